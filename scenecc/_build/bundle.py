"""Writes and reads bundles: `scene.xml`, `assets/` and `manifest.json`.

Assets are named by their contents, so new ones never disturb an earlier bundle. The new manifest is staged first, and
replacing `scene.xml` is then the one step that switches bundles: a reader takes whichever manifest describes it.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from scenecc._build.assets import FOLDER
from scenecc._build.manifest import plain, read_program
from scenecc._diagnostics import file_error, quoted
from scenecc._files import write_atomically
from scenecc._link.compiled import Compiled, digest

FORMAT, VERSION = "scenecc-bundle", 1
XML, MANIFEST, _STAGED = "scene.xml", "manifest.json", ".manifest.next.json"
_OWN_NAME = re.compile(rf"scene\.xml|{FOLDER}/[0-9a-f]{{20}}\.[a-z0-9]+")


def write_bundle(compiled: Compiled, folder: Path) -> None:
    files = {**compiled.assets, XML: compiled.xml.encode()}
    manifest = {
        "format": FORMAT,
        "version": VERSION,
        "fingerprint": compiled.fingerprint,
        "files": {name: digest(content) for name, content in files.items()},
        "program": plain(compiled.program),
    }
    try:
        earlier = {(name, hashed) for found in _manifests(folder) for name, hashed in found["files"].items()}
        _refuse_foreign_files(folder, manifest["files"], earlier)
        _finish_interrupted_write(folder)
        write_atomically(folder / _STAGED, (json.dumps(manifest, indent=1, sort_keys=True) + "\n").encode())
        for name, content in files.items():
            if _hash_of(folder / name) != manifest["files"][name]:
                write_atomically(folder / name, content)
        (folder / _STAGED).replace(folder / MANIFEST)
        for name, hashed in earlier:
            if name not in files and _hash_of(folder / name) == hashed:
                (folder / name).unlink()
    except OSError as error:
        raise file_error(folder, "cannot-write", f"cannot write the bundle: {error}", "choose another folder") from None


def _hash_of(path: Path) -> str | None:
    return digest(path.read_bytes()) if path.is_file() else None


def _read_manifest(path: Path) -> Any:
    """None unless scenecc wrote it."""
    try:
        found = json.loads(path.read_bytes())
        ours = found["format"] == FORMAT and (
            found["version"] != VERSION or all(map(_OWN_NAME.fullmatch, found["files"].keys()))
        )
    except (OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return None
    if ours and found["version"] != VERSION:
        message = f"the bundle's version is {found['version']}, and this release reads version {VERSION}"
        raise file_error(path, "unknown-version", message, "upgrade scenecc")
    return found if ours else None


def _manifests(folder: Path) -> Iterator[Any]:
    return filter(None, (_read_manifest(folder / name) for name in (MANIFEST, _STAGED)))


def _refuse_foreign_files(folder: Path, wanted: dict[str, str], earlier: set[tuple[str, str]]) -> None:
    foreign = [name for name in (FOLDER, MANIFEST, _STAGED, *wanted) if (folder / name).is_symlink()]
    foreign += [name for name in (MANIFEST, _STAGED) if (folder / name).exists() and not _read_manifest(folder / name)]
    for name, hashed in wanted.items():
        found = _hash_of(folder / name)
        if (folder / name).exists() and found != hashed and (name, found) not in earlier:
            foreign.append(name)
    if foreign:
        message = (
            f"`{folder}` holds {quoted(dict.fromkeys(foreign))}, which scenecc did not write or which has been edited"
        )
        raise file_error(folder, "foreign-file", message, "choose another folder, or move that away")


def _finish_interrupted_write(folder: Path) -> None:
    staged = _read_manifest(folder / _STAGED)
    if staged and _damaged(folder, staged) is None:
        (folder / _STAGED).replace(folder / MANIFEST)


def _damaged(folder: Path, manifest: Any) -> str | None:
    """The first file that is not as the manifest says."""
    return next((name for name, hashed in manifest["files"].items() if _hash_of(folder / name) != hashed), None)


def read_bundle(folder: Path) -> Compiled:
    manifests = list(_manifests(folder))
    if not manifests:
        remedy = "name a folder written by `scenecc build`; a YAML file goes to `scenecc.build`"
        raise file_error(folder, "not-a-bundle", f"`{folder}` holds no readable {MANIFEST} of scenecc's", remedy)
    try:
        manifest = next((found for found in manifests if _damaged(folder, found) is None), None)
        if manifest is None:
            raise ValueError(f"`{_damaged(folder, manifests[0])}` is missing or has been changed")
        files = {name: (folder / name).read_bytes() for name in sorted(manifest["files"])}
        return Compiled(files.pop(XML).decode(), files, read_program(manifest["program"]), manifest["fingerprint"])
    except (OSError, ValueError, KeyError) as error:
        raise file_error(folder, "damaged-bundle", f"the bundle is damaged: {error}", "build it again") from None
