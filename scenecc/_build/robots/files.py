"""From a robot's `file` to an MjSpec whose meshes and textures are all among the bundle's assets."""

import os
import re
from pathlib import Path

import mujoco

from scenecc._build.assets import Assets
from scenecc._build.meshes import resolve_path
from scenecc._build.robots.asset_files import gather_asset_files, refuse_lfs_pointer
from scenecc._diagnostics import PlacedFaultError, Report, suggest
from scenecc._faults import FaultError
from scenecc._inputs import note_mjcf
from scenecc._ir.world import EntitySpec, Import, ObjectFile
from scenecc._suites.robots import ROBOT_SCHEMES, robot_file

BUILTIN = {"builtin:point": None, "builtin:arm": "home", "builtin:rover": None}
"""Each with the keyframe that it starts from."""
IMPORT_REMEDY = "change or remove that in the file, or give the file as the scene's `model`, which is taken as it is"
"""For what is right in a file alone, and is lost or refused when the file is attached."""


def locate(file: str, folder: Path) -> Path:
    scheme, _, rest = file.partition(":")
    if scheme.lower() == "builtin":
        if file not in BUILTIN:
            raise FaultError("unknown-robot", f"there is no `{file}`", suggest(file, BUILTIN))
        return Path(__file__).with_name(f"{rest}.xml")
    if scheme.lower() == "menagerie":
        return _menagerie(rest.strip())
    if scheme.lower() in ROBOT_SCHEMES:
        return robot_file(scheme.lower(), rest.strip())
    return resolve_path(file, folder)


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


def read_spec(entity: EntitySpec, source: Import, folder: Path, assets: Assets, report: Report) -> mujoco.MjSpec:
    path = locate(source.file, folder)
    if source.file not in BUILTIN:
        assets.note_source(path)
    if is_urdf(path):
        spec = _read_urdf(entity, source, path, folder, assets, report)
    else:
        _refuse_urdf_keys(entity, source)
        spec = read_mjcf(path)
    try:
        gather_asset_files(spec, path.parent, assets)
    except FaultError:
        if not spec.compiler.discardvisual or is_urdf(path) or not _loads_by_itself(path):
            raise
        spec = read_mjcf(path)  # MuJoCo never opens the files of the visuals that it discards
        spec.discard_visual()
        gather_asset_files(spec, path.parent, assets)
    return spec


def _refuse_urdf_keys(entity: EntitySpec, source: Import) -> None:
    urdf_keys = {"free_base": source.free_base, "position_actuators": source.servo_gains, "packages": source.packages}
    for name, value in urdf_keys.items():
        if value:
            message = f"`{name}` is for URDF files, and `{source.file}` is MJCF"
            raise PlacedFaultError((*entity.at, name), "unused-key", message, "remove it, or edit the MJCF")


def is_urdf(path: Path) -> bool:
    """By the root element, since either format may end in `.xml`."""
    with path.open("rb") as file:
        head = file.read(1 << 16)
    refuse_lfs_pointer(head, str(path))
    without_comments = re.sub(rb"<!--.*?(-->|$)", b"", head.replace(b"\0", b""), flags=re.DOTALL)
    root = re.search(rb"<([A-Za-z]\w*)", without_comments)
    if not root or root[1] not in (b"mujoco", b"robot"):
        remedy = (
            "name the file that starts with <mujoco> or <robot>; a mesh goes in an object's `shape` or a `background`"
        )
        raise FaultError("bad-robot", f"`{path}` is neither MJCF nor URDF", remedy)
    return root[1] == b"robot"


def read_mjcf(path: Path) -> mujoco.MjSpec:
    note_mjcf(path)
    try:
        if path.suffix == ".xml":
            return mujoco.MjSpec.from_file(str(path))
        # MuJoCo picks its parser by the extension, and finds includes by the folder.
        vfs_name = str(path.with_suffix(".xml"))
        return mujoco.MjSpec.from_file(vfs_name, include={vfs_name: path.read_bytes()})
    except (ValueError, mujoco.FatalError) as error:
        raise mujoco_refusal(path, error) from None


def mujoco_refusal(path: Path, error: Exception) -> FaultError:
    """Blames the file only if MuJoCo refuses it by itself too."""
    reason = "; ".join(line.strip() for line in str(error).splitlines() if line.strip())
    if _loads_by_itself(path):
        message = f"MuJoCo loads `{path.name}` by itself, but not as a part of a scene: {reason}"
        return FaultError("unsupported", message, IMPORT_REMEDY)
    return FaultError(
        "bad-robot", f"MuJoCo refuses `{path.name}`: {reason}", "fix the file, so that it loads by itself"
    )


def _loads_by_itself(path: Path) -> bool:
    try:
        mujoco.MjModel.from_xml_path(str(path))
    except (ValueError, mujoco.FatalError):
        return False
    return True


def _read_urdf(
    entity: EntitySpec, source: Import, path: Path, folder: Path, assets: Assets, report: Report
) -> mujoco.MjSpec:
    from scenecc._build.urdf import read_urdf

    packages = {name: folder / os.path.expanduser(text.replace("\\", "/")) for name, text in source.packages.items()}  # noqa: PTH111
    urdf = read_urdf(path, packages=packages, free_base=source.free_base, position_actuators=source.servo_gains)
    for problem in urdf.warnings:
        report.add("warning", (*entity.at, "file"), problem)
    owner = entity.name if entity.count is None else f"{entity.name}/0"  # instances share the first one's assets
    recolored = isinstance(entity.content, ObjectFile) and entity.content.color is not None
    for mesh, colors in urdf.vertex_colors.items():
        if not recolored:
            assets.color_vertices(f"{owner}/{mesh}", colors)
    assets.alpha_cutoffs.update({f"{owner}/{name}": cutoff for name, cutoff in urdf.alpha_cutoffs.items()})
    assets.unlit.update(f"{owner}/{name}" for name in urdf.unlit)
    return urdf.spec
