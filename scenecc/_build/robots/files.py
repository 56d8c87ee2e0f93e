"""From a robot's `file` to an MjSpec whose meshes and textures are all among the bundle's assets."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import mujoco

from scenecc._build.assets import Assets
from scenecc._build.meshes import resolve_path
from scenecc._diagnostics import PlacedFaultError, Report, suggest
from scenecc._faults import FaultError
from scenecc._ir.world import Import, EntitySpec

BUILTIN = {"builtin:point": None, "builtin:arm": "home"}
"""Each with the keyframe that it starts from."""
_LFS_POINTER = b"version https://git-lfs"


def locate(file: str, folder: Path) -> Path:
    scheme, _, rest = file.partition(":")
    if scheme.lower() == "builtin":
        if file not in BUILTIN:
            raise FaultError("unknown-robot", f"there is no `{file}`", suggest(file, BUILTIN))
        return Path(__file__).with_name(f"{rest}.xml")
    return _menagerie(rest.strip()) if scheme.lower() == "menagerie" else resolve_path(file, folder)


def _menagerie(name: str) -> Path:
    try:
        import mujoco_menagerie as menagerie
    except ImportError:
        remedy = "install scenecc's `menagerie` extra, or run `pip install mujoco-menagerie`"
        raise FaultError("missing-extra", "`menagerie:` needs the mujoco-menagerie package", remedy) from None
    model, _, entry = name.partition("/")
    if model not in menagerie.names():
        raise FaultError("unknown-robot", f"Menagerie has no model `{model}`", suggest(model, menagerie.names()))
    robot = menagerie.get(model)
    entry = entry.removesuffix(".xml") or robot.default_model
    if entry not in robot.entry_names:
        remedy = suggest(entry, robot.entry_names, f"menagerie:{model}/")
        raise FaultError("unknown-robot", f"`{model}` has no entry `{entry}`", remedy)
    try:
        return Path(robot.xml(entry))
    except (menagerie.MenagerieError, OSError) as error:
        remedy = "check the network, or set MENAGERIE_ROOT to a copy of the Menagerie"
        raise FaultError("missing-file", f"cannot fetch `{model}`: {error}", remedy) from None


def read_spec(thing: EntitySpec, source: Import, folder: Path, assets: Assets, report: Report) -> mujoco.MjSpec:
    path = locate(source.file, folder)
    if source.file not in BUILTIN:
        assets.note_source(path)
    if _is_urdf(path):
        spec = _read_urdf(thing, source, path, folder, assets, report)
    else:
        for name, value in (
            ("free_base", source.free_base),
            ("position_actuators", source.servo_gains),
            ("packages", source.packages),
        ):
            if value:
                message = f"`{name}` is for URDF files, and `{source.file}` is MJCF"
                raise PlacedFaultError((*thing.at, name), "unused-key", message, "remove it, or edit the MJCF")
        spec = _read_mjcf(path)
    _gather_files(spec, path.parent, assets)
    return spec


def _is_urdf(path: Path) -> bool:
    """By the root element, since either format may end in `.xml`."""
    with path.open("rb") as file:
        head = file.read(1 << 16)
    if head.startswith(_LFS_POINTER):
        raise FaultError("lfs-pointer", f"`{path}` is a Git LFS pointer, not the file", "run `git lfs pull`")
    root = re.search(rb"<([A-Za-z]\w*)", re.sub(rb"<!--.*?(-->|$)", b"", head.replace(b"\0", b""), flags=re.DOTALL))
    if not root or root[1] not in (b"mujoco", b"robot"):
        remedy = "name the file that starts with <mujoco> or <robot>; a mesh goes in an `object` or a `background`"
        raise FaultError("bad-robot", f"`{path}` is neither MJCF nor URDF", remedy)
    return root[1] == b"robot"


def _read_mjcf(path: Path) -> mujoco.MjSpec:
    try:
        if path.suffix == ".xml":
            return mujoco.MjSpec.from_file(str(path))
        # MuJoCo picks its parser by the ending, and finds includes by the folder.
        vfs_name = str(path.with_suffix(".xml"))
        return mujoco.MjSpec.from_file(vfs_name, include={vfs_name: path.read_bytes()})
    except (ValueError, mujoco.FatalError) as error:
        raise refused(path.name, error) from None


def refused(file: str, error: Exception) -> FaultError:
    reason = "; ".join(line.strip() for line in str(error).splitlines() if line.strip())
    return FaultError("bad-robot", f"MuJoCo refuses `{file}`: {reason}", "mend the file, so that it loads by itself")


def _read_urdf(thing: EntitySpec, source: Import, path: Path, folder: Path, assets: Assets, report: Report) -> mujoco.MjSpec:
    from scenecc._build.urdf import read_urdf

    packages = {name: folder / os.path.expanduser(text.replace("\\", "/")) for name, text in source.packages.items()}  # noqa: PTH111
    urdf = read_urdf(path, packages=packages, free_base=source.free_base, position_actuators=source.servo_gains)
    for problem in urdf.warnings:
        report.add("warning", (*thing.at, "file"), problem)
    for mesh, colors in urdf.vertex_colors.items():
        assets.color_vertices(f"{thing.name}/{mesh}", colors)
    assets.alpha_cutoffs.update({f"{thing.name}/{name}": cutoff for name, cutoff in urdf.alpha_cutoffs.items()})
    assets.unlit.update(f"{thing.name}/{name}" for name in urdf.unlit)
    return urdf.spec


def _gather_files(spec: mujoco.MjSpec, folder: Path, assets: Assets) -> None:
    held, gathered = dict(spec.assets), {}

    def gather(file: str, directory: str) -> str:
        file = re.split(r"[/\\]", file)[-1] if spec.strippath else file
        content = held[file] if file in held else _find(file, directory, folder).read_bytes()
        if content.startswith(_LFS_POINTER):
            raise FaultError("lfs-pointer", f"`{file}` is a Git LFS pointer, not the file", "run `git lfs pull`")
        name = assets.add(content, Path(file).suffix)
        gathered[name] = content
        return name

    for texture in [texture for texture in spec.textures if texture.type == mujoco.mjtTexture.mjTEXTURE_SKYBOX]:
        spec.delete(texture)
    for element, directory in file_elements(spec):
        if element.file:
            element.file = gather(element.file, directory)
        if any(getattr(element, "cubefiles", ())):
            element.cubefiles = [file and gather(file, directory) for file in element.cubefiles]
    for compiler in (spec.compiler, *(element.compiler for element, _ in file_elements(spec))):
        compiler.meshdir = compiler.texturedir = ""
    spec.assets.clear()  # assigning only adds
    spec.modelfiledir, spec.strippath, spec.assets = "", False, gathered


def file_elements(spec: mujoco.MjSpec) -> Iterator[tuple[Any, str]]:
    for element in (*spec.meshes, *spec.hfields, *spec.skins):
        yield element, element.compiler.meshdir
    for texture in spec.textures:
        yield texture, texture.compiler.texturedir


def _find(file: str, directory: str, folder: Path) -> Path:
    try:
        return resolve_path(file, folder / directory.replace("\\", "/"))
    except FaultError:
        # A model attached from another file keeps that file's folder, which MjSpec does not show.
        tail = Path(directory, file.replace("\\", "/"))
        for model in folder.glob("*.xml"):
            for attached in re.findall(r'<model\b[^>]*\bfile="([^"]+)"', model.read_text(errors="replace")):
                if (candidate := (folder / attached).parent / tail).is_file():
                    return candidate
        raise
