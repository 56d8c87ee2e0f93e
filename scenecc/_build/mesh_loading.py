"""Finds and reads the mesh of one geom, with its colliders."""

import contextlib
import glob
import itertools
import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from scenecc import _limits
from scenecc._build.assets import Assets
from scenecc._build.meshes import Mesh, Solid, concave_solid, convex_parts, read_mesh, resolve_path
from scenecc._diagnostics import Report
from scenecc._faults import FaultError
from scenecc._inputs import note_search
from scenecc._ir.world import Body, Geom, MeshFile
from scenecc._link.names import is_pattern
from scenecc._text import plain_spaces

_METERS_PER_UNIT = {"m": 1.0, "mm": 0.001, "cm": 0.01, "in": 0.0254}


@dataclass(frozen=True)
class LoadedGeom:
    """A geom, with its mesh if it has one."""

    geom: Geom
    mesh: Mesh | None = None
    hulls: tuple[bytes, ...] = ()
    """The mesh's convex colliders, as MSH files."""
    solid: Solid | None = None
    """What gives the body its inertia, where the hulls do not."""


@contextlib.contextmanager
def os_errors_as_faults() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise FaultError("unreadable-file", f"cannot read the file: {error}", "check its permissions") from None


def mesh_paths(text: str, folder: Path) -> list[Path]:
    """One file, or the files that a glob matches, by name."""
    try:
        return [resolve_path(text, folder)]
    except FaultError:
        if not is_pattern(text):
            raise
    pattern = os.path.expanduser(text.replace("\\", "/"))  # noqa: PTH111

    def search() -> list[Path]:
        return _matches(pattern, folder) or _matches(plain_spaces(pattern).strip(), folder)

    note_search(str(folder / pattern), search)
    paths = search()
    if not paths:
        raise FaultError("missing-file", f"no file matches `{folder / pattern}`", "check the glob")
    if len(paths) > _limits.COUNT:
        raise FaultError("limit", f"the glob matches more than the limit of {_limits.COUNT:,} files", "narrow it")
    return paths


def _matches(pattern: str, folder: Path) -> list[Path]:
    """Stops at the first file beyond the limit."""
    matches = glob.iglob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207 (Path.glob takes no absolute pattern)
    files = (folder / match for match in matches if (folder / match).is_file())
    return sorted(itertools.islice(files, _limits.COUNT + 1))


def load_mesh(body: Body, geom: Geom, path: Path, assets: Assets, report: Report) -> LoadedGeom:
    file = geom.shape
    assert isinstance(file, MeshFile)
    mesh = read_mesh(path, up_axis=file.up_axis, scale=file.scale)
    assets.note_source(path)
    warnings = list(mesh.warnings)
    hulls: tuple[bytes, ...] = ()
    solid = None
    if geom.collides or body.free or body.mass:  # hulls also carry the inertia
        hulls, concave = convex_parts(mesh, decompose=file.decompose)
        solid = concave_solid(mesh)
        if body.free and solid is None:
            note = "; it is not closed, so its inertia is the hull's too"
            concave = tuple(replace(problem, message=problem.message + note) for problem in concave)
        if geom.collides:
            warnings += concave
    for warning in warnings:
        report.add("warning", file.at, warning)
    _check_units(path, file, mesh, report)
    return LoadedGeom(geom, mesh, hulls, solid)


def _check_units(path: Path, file: MeshFile, mesh: Mesh, report: Report) -> None:
    extent = mesh.bounds[1] - mesh.bounds[0]
    smallest, largest = file.usual_size
    longest_side = float(extent.max())
    if smallest <= longest_side <= largest:
        return
    unscaled = longest_side / abs(file.scale[0])
    remedies = [
        f"`units: {unit}` makes it {unscaled * meters:.3g} m"
        for unit, meters in _METERS_PER_UNIT.items()
        if smallest <= unscaled * meters <= largest
    ]
    remedies.append("if the size is right, say so with `scale: 1`")
    message = f"`{path.name}` is {' x '.join(f'{side:.4g}' for side in extent)} m, which suggests other units"
    report.warn(file.at, "units", message, "; ".join(remedies))
