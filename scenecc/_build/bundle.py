"""Writes and reads bundles: `scene.xml`, `assets/` and `manifest.json`.

Assets are named by their contents, so new ones never disturb an earlier bundle. The new manifest is staged first, and
replacing `scene.xml` is then the one step that switches bundles: a reader takes whichever manifest describes it.
Writers take turns. A reader needs no turn, unless a writer changes the files under it.
"""

import contextlib
import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from scenecc._build.assets import FOLDER
from scenecc._build.format_versions import VERSIONS, lowest_version
from scenecc._build.manifest import fingerprint, plain, read_program, unknown_fields
from scenecc._diagnostics import SceneError, file_error, quoted
from scenecc._files import locked, write_atomically
from scenecc._inputs import note_file
from scenecc._ir.program import Program
from scenecc._link.compiled import Compiled, digest
from scenecc._link.program_kinds import unknown_kinds

FORMAT = "scenecc-bundle"
XML = "scene.xml"
MANIFEST = "manifest.json"

Manifest = dict[str, Any]
WriteFile = Callable[[Path, bytes], None]

_STAGED = ".manifest.next.json"
_DRAFT = ".scenecc-draft.tmp"  # always the same, so that the next writer clears what a killed one left
_MANIFEST_FIELDS = ("format", "version", "fingerprint", "files", "program")
_OWN_NAME = re.compile(rf"scene\.xml|{FOLDER}/[0-9a-f]{{20}}\.[a-z0-9]+")
_UPGRADE_OR_REBUILD = "upgrade scenecc if a later release wrote the bundle, or else build it again from its scene file"


def write_bundle(compiled: Compiled, folder: Path) -> None:
    with writing_to(folder) as write:
        replace_bundle(compiled, folder, write)


@contextlib.contextmanager
def writing_to(folder: Path) -> Iterator[WriteFile]:
    """Waits for this writer's turn, and yields the function that writes a file. An OSError becomes a SceneError."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with locked(folder):
            (folder / _DRAFT).unlink(missing_ok=True)
            yield lambda path, content: write_atomically(path, content, folder / _DRAFT)
    except OSError as error:
        raise file_error(folder, "cannot-write", f"cannot write the bundle: {error}", "choose another folder") from None


def replace_bundle(compiled: Compiled, folder: Path, write: WriteFile) -> None:
    """Call it inside `writing_to`."""
    files = {**compiled.assets, XML: compiled.xml.encode()}
    hashes = {name: digest(content) for name, content in files.items()}
    program = plain(compiled.program)
    manifest = {
        "format": FORMAT,
        "version": lowest_version(program),
        "fingerprint": compiled.fingerprint,
        "files": hashes,
        "program": program,
    }
    manifest_text = json.dumps(manifest, indent=1, sort_keys=True) + "\n"
    earlier_files = {entry for earlier in _manifests(folder) for entry in earlier["files"].items()}
    _refuse_foreign_files(folder, hashes, earlier_files)
    _finish_interrupted_write(folder)
    added_files = {(name, new_hash) for name, new_hash in hashes.items() if not (folder / name).exists()}
    try:
        write(folder / _STAGED, manifest_text.encode())
        for name, content in files.items():
            if _hash_of(folder / name) != hashes[name]:
                write(folder / name, content)
        (folder / _STAGED).replace(folder / MANIFEST)
    finally:  # also after a failure or Ctrl-C, the folder is left with one bundle and nothing of the other
        _finish_interrupted_write(folder)
        _remove_unlisted(folder, earlier_files | added_files)
        (folder / _STAGED).unlink(missing_ok=True)


def _remove_unlisted(folder: Path, own_files: set[tuple[str, str]]) -> None:
    """Removes those of these names and hashes that the manifest does not list, unless they have been edited."""
    manifest = _read_manifest(folder / MANIFEST)
    listed = manifest["files"] if manifest else {}
    for name, own_hash in own_files:
        if name not in listed and _hash_of(folder / name) == own_hash:
            (folder / name).unlink()


def _refuse_foreign_files(folder: Path, hashes: dict[str, str], earlier_files: set[tuple[str, str]]) -> None:
    """Raises SceneError if writing would follow a link, or replace a file that no manifest accounts for."""
    foreign = [name for name in (FOLDER, MANIFEST, _STAGED, *hashes) if (folder / name).is_symlink()]
    for name in (MANIFEST, _STAGED):
        if (folder / name).exists() and _read_manifest(folder / name) is None:
            foreign.append(name)
    for name, new_hash in hashes.items():
        present_hash = _hash_of(folder / name)
        accounted_for = present_hash == new_hash or (name, present_hash) in earlier_files
        if (folder / name).exists() and not accounted_for:
            foreign.append(name)
    if foreign:
        names = quoted(dict.fromkeys(foreign))
        message = f"`{folder}` holds {names}, which scenecc did not write or which has been edited"
        raise file_error(folder, "foreign-file", message, "choose another folder, or move that away")


def _finish_interrupted_write(folder: Path) -> None:
    staged = _read_manifest(folder / _STAGED)
    if staged and all(_hash_of(folder / name) == listed for name, listed in staged["files"].items()):
        (folder / _STAGED).replace(folder / MANIFEST)


def read_bundle(folder: Path) -> Compiled:
    note_file(folder / MANIFEST)
    with contextlib.suppress(SceneError):
        return _read_once(folder)
    # A writer may have been at work, so wait for it. A folder that cannot be locked is still read again.
    with contextlib.ExitStack() as stack:
        if folder.is_dir():
            with contextlib.suppress(OSError):
                stack.enter_context(locked(folder))
        return _read_once(folder)


def _read_once(folder: Path) -> Compiled:
    try:
        manifest, assets = _current_files(folder)
        program = _whole_program(folder, manifest)
        xml = assets.pop(XML).decode()
        _check_fingerprint(folder, manifest, xml)
    except (OSError, UnicodeDecodeError) as error:
        raise _damaged(folder, str(error)) from None
    except KeyError as error:
        raise _damaged(folder, f"{MANIFEST} lacks `{error.args[0]}`") from None
    return Compiled(xml, assets, program, manifest["fingerprint"])


def _current_files(folder: Path) -> tuple[Manifest, dict[str, bytes]]:
    """The files, and the manifest that describes them, which after an interrupted write may be the staged one."""
    manifests = _manifests(folder)
    if not manifests:
        remedy = "name a folder written by `scenecc build`; a YAML file goes to `scenecc.build`"
        raise file_error(folder, "not-a-bundle", f"`{folder}` holds no readable {MANIFEST} of scenecc's", remedy)
    faults = []
    for manifest in manifests:
        # The very bytes that are returned are checked, since a writer may replace a file at any moment.
        names = sorted(manifest["files"])
        for name in names:
            note_file(folder / name)
        files = {name: (folder / name).read_bytes() for name in names if (folder / name).is_file()}
        changed = [name for name in names if name not in files or digest(files[name]) != manifest["files"][name]]
        if not changed:
            return manifest, files
        faults += changed
    raise _damaged(folder, f"`{faults[0]}` is missing or has been changed")


def _whole_program(folder: Path, manifest: Manifest) -> Program:
    """Refuses a manifest that this release can read only in part, since the scene would then behave differently."""
    try:
        program = read_program(manifest["program"])
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, ("program", *first["loc"])))
        message = f"this release of scenecc cannot read `{place}` in the manifest: {first['msg']}"
        raise file_error(folder / MANIFEST, "damaged-bundle", message, _UPGRADE_OR_REBUILD) from None
    unknown = [name for name in manifest if name not in _MANIFEST_FIELDS]
    unknown += unknown_fields(manifest["program"], program, "program")
    if unknown:
        message = f"the manifest holds {quoted(unknown, most=5)}, which this release of scenecc does not know"
        raise file_error(folder / MANIFEST, "unknown-field", message, _UPGRADE_OR_REBUILD)
    if kinds := unknown_kinds(program):
        message = f"the manifest uses {kinds[0]}, which this release of scenecc does not know"
        raise file_error(folder / MANIFEST, "unknown-kind", message, _UPGRADE_OR_REBUILD)
    return program


def _check_fingerprint(folder: Path, manifest: Manifest, xml: str) -> None:
    # The fingerprint covers an asset through its name, which is the start of its hash.
    asset_hashes = {name: file_hash for name, file_hash in manifest["files"].items() if name != XML}
    assets_match = all(file_hash.startswith(Path(name).stem) for name, file_hash in asset_hashes.items())
    if not assets_match or fingerprint(xml, manifest["program"]) != manifest["fingerprint"]:
        message = "the bundle does not match its fingerprint, so it has been edited since it was built"
        remedy = "make the change in the scene file, and build the bundle again"
        raise file_error(folder / MANIFEST, "wrong-fingerprint", message, remedy)


def _damaged(folder: Path, fault: str) -> SceneError:
    return file_error(folder, "damaged-bundle", f"the bundle is damaged: {fault}", "build it again")


def _manifests(folder: Path) -> list[Manifest]:
    candidates = [_read_manifest(folder / name) for name in (MANIFEST, _STAGED)]
    return [manifest for manifest in candidates if manifest is not None]


def _read_manifest(path: Path) -> Manifest | None:
    """None unless scenecc wrote it."""
    try:
        manifest = json.loads(path.read_bytes())
        if manifest["format"] != FORMAT:
            return None
        version = manifest["version"]
        # Any other name could lead outside the folder.
        if version in VERSIONS and not all(map(_OWN_NAME.fullmatch, manifest["files"].keys())):
            return None
    except (OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return None
    if version not in VERSIONS:
        message = f"the bundle's version is {version!r}, and this release reads up to version {VERSIONS[-1]}"
        raise file_error(path, "unknown-version", message, "upgrade scenecc")
    return manifest


def _hash_of(path: Path) -> str | None:
    return digest(path.read_bytes()) if path.is_file() else None
