"""Reads the mesh and robot files that each entity names."""

import contextlib
import glob
import itertools
import math
import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import assert_never

from scenecc import _limits
from scenecc._build.assets import Assets
from scenecc._build.meshes import Mesh, Solid, concave_solid, convex_parts, read_mesh, resolve_path
from scenecc._build.objects.reading import load_object
from scenecc._build.meshes.scaling import scaled_mesh, scaled_msh, scaled_solid
from scenecc._build.robots.robot import Robot, load_robot
from scenecc._diagnostics import AlreadyReportedError, Diagnostic, PlacedFaultError, Report
from scenecc._faults import FaultError
from scenecc._ir.values import Ref, Value
from scenecc._ir.world import Body, EntitySpec, Geom, Import, Light, MeshFile, ObjectFile, ShapeOption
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


@dataclass(frozen=True)
class LoadedCandidate:
    """One shape that an instance can draw, with one file and one scale for each mesh."""

    geoms: tuple[LoadedGeom, ...]
    probability: float
    dimensions: tuple[Value, ...]


@dataclass(frozen=True)
class LoadedEntity:
    """An entity, with the contents of its files."""

    entity: EntitySpec
    geoms: tuple[LoadedGeom, ...] = ()
    robot: Robot | None = None
    imported: Robot | None = None
    """The file of an object."""
    candidates: tuple[LoadedCandidate, ...] = ()
    """If its shape is drawn for each episode. `geoms` are then the first's."""


def load_entity(entity: EntitySpec, folder: Path, assets: Assets, report: Report) -> LoadedEntity:
    """Raises AlreadyReportedError if a file cannot be used."""
    match entity.content:
        case Import() as source:
            with report.catching((*entity.at, "file")), _os_errors_as_faults():
                return LoadedEntity(entity, robot=load_robot(entity, source, folder, assets, report))
            raise AlreadyReportedError
        case ObjectFile() as content:
            with report.catching((*entity.at, "file")), _os_errors_as_faults():
                return LoadedEntity(entity, imported=load_object(entity, content, folder, assets, report))
            raise AlreadyReportedError
        case Body() as body:
            _warn_of_unused_friction(entity, body, report)
            if body.one_of:
                return LoadedEntity(entity, geoms=_load_geoms(body, folder, assets, report))
            candidates = _load_candidates(entity, body, folder, assets, report)
            is_drawn = len(candidates) > 1 or bool(candidates[0].dimensions)
            return LoadedEntity(entity, geoms=candidates[0].geoms, candidates=candidates if is_drawn else ())
        case Light():
            return LoadedEntity(entity)
        case unknown:
            assert_never(unknown)


def _warn_of_unused_friction(entity: EntitySpec, body: Body, report: Report) -> None:
    if any(geom.collides for geom in body.geoms):
        return
    written = {
        "friction": any(geom.friction for geom in body.geoms),
        "rolling_friction": any(geom.condim > 3 for geom in body.geoms),
    }
    for key in filter(written.get, written):
        message = f"`{key}` has no effect, since `{entity.name}` has no contacts"
        report.warn((*entity.at, key), "unused-key", message, f"remove `{key}` or `collides: false`", on_key=True)


def _load_geoms(body: Body, folder: Path, assets: Assets, report: Report) -> tuple[LoadedGeom, ...]:
    """Tries every file before it gives up, so that one run reports them all."""
    loaded = []
    failed = False
    for geom in body.geoms:
        file = geom.shape
        if not isinstance(file, MeshFile):
            loaded.append(LoadedGeom(geom))
            continue
        with report.catching(file.at), _os_errors_as_faults():
            loaded += [_load_mesh(body, geom, path, assets, report) for path in mesh_paths(file.file, folder)]
            continue
        failed = True
    if failed:
        raise AlreadyReportedError
    return tuple(loaded)


def _load_candidates(
    entity: EntitySpec, body: Body, folder: Path, assets: Assets, report: Report
) -> tuple[LoadedCandidate, ...]:
    """Every combination of the files and scales of each option."""
    options = body.options or (ShapeOption(body.geoms),)
    paths: dict[Geom, list[Path]] = {}
    for geom in dict.fromkeys(geom for option in options for geom in option.geoms):
        paths[geom] = _geom_paths(geom, folder, report)
    _check_library_size(entity, options, paths)
    loaded = {geom: _load_alternatives(body, geom, own, assets, report) for geom, own in paths.items()}
    if not all(loaded.values()):
        raise AlreadyReportedError
    candidates = []
    for option in options:
        combinations = list(itertools.product(*(loaded[geom] for geom in option.geoms)))
        probability = option.probability / len(combinations)
        candidates += [LoadedCandidate(geoms, probability, option.dimensions) for geoms in combinations]
    return tuple(candidates)


def _geom_paths(geom: Geom, folder: Path, report: Report) -> list[Path]:
    file = geom.shape
    paths = []
    if isinstance(file, MeshFile):
        for ref in file.files or (Ref(file.file, file.at),):
            with report.catching(ref.at), _os_errors_as_faults():
                paths += mesh_paths(ref.name, folder)
    return paths


def _check_library_size(entity: EntitySpec, options: tuple[ShapeOption, ...], paths: dict[Geom, list[Path]]) -> None:
    def alternatives(geom: Geom) -> int:
        return len(paths[geom]) * max(len(geom.shape.scales), 1) if isinstance(geom.shape, MeshFile) else 1

    shapes = [math.prod(map(alternatives, option.geoms)) for option in options]
    geoms = (entity.count or 1) * sum(count * len(option.geoms) for count, option in zip(shapes, options, strict=True))
    at = (*entity.at, "shape")
    remedy = "use fewer files, or fewer steps of `scale` with `choice`"
    if sum(shapes) > _limits.CANDIDATES:
        message = f"`{entity.name}` draws from {sum(shapes):,} shapes, beyond the limit of {_limits.CANDIDATES:,}"
        raise PlacedFaultError(at, "limit", message, remedy)
    if sum(shapes) > 1 and geoms > _limits.CANDIDATE_GEOMS:
        message = f"its instances hold {geoms:,} shapes to draw from, beyond the limit of {_limits.CANDIDATE_GEOMS:,}"
        raise PlacedFaultError(at, "limit", message, f"lower `count`, or {remedy}")


def _load_alternatives(body: Body, geom: Geom, paths: list[Path], assets: Assets, report: Report) -> list[LoadedGeom]:
    """A mesh from each file, at each scale. Of the warnings that several files cause, the first stands for all."""
    file = geom.shape
    if not isinstance(file, MeshFile):
        return [LoadedGeom(geom)]
    loaded = []
    warnings: dict[str, dict[Path, Diagnostic]] = {}
    for path in paths:
        own_report = report if len(paths) == 1 else Report(report.source)
        with report.catching(file.at), _os_errors_as_faults():
            first = _load_mesh(body, geom, path, assets, own_report)
            loaded += [first, *(_rescaled(body, first, path, scale, report) for scale in file.scales[1:])]
        for warning in own_report.diagnostics if own_report is not report else ():
            warnings.setdefault(warning.code, {})[path] = warning
    for by_path in warnings.values():
        path, warning = next(iter(by_path.items()))
        named = warning.message if path.name in warning.message else f"`{path.name}`: {warning.message}"
        others = f" (and likewise {len(by_path) - 1} more of the files)" if len(by_path) > 1 else ""
        report.warn(file.at, warning.code, named + others, warning.help)
    return loaded


def _rescaled(
    body: Body, loaded: LoadedGeom, path: Path, scale: tuple[float, float, float], report: Report
) -> LoadedGeom:
    """The file is read again only if its proportions change."""
    file = loaded.geom.shape
    assert isinstance(file, MeshFile)
    assert loaded.mesh is not None
    geom = replace(loaded.geom, shape=replace(file, scale=scale))
    factor, *others = (new / old for new, old in zip(scale, file.scale, strict=True))
    if factor < 0 or not all(math.isclose(factor, other) for other in others):
        return _load_mesh(body, geom, path, Assets(), Report(report.source))
    hulls = tuple(scaled_msh(hull, factor) for hull in loaded.hulls)
    return LoadedGeom(
        geom, scaled_mesh(loaded.mesh, factor), hulls, loaded.solid and scaled_solid(loaded.solid, factor)
    )


@contextlib.contextmanager
def _os_errors_as_faults() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise FaultError("unreadable-file", f"cannot read the file: {error}", "check its permissions") from None


def mesh_paths(text: str, folder: Path) -> list[Path]:
    """One file, or the files that a glob matches, by name."""
    try:
        return [resolve_path(text, folder)]
    except FaultError:
        if not any(char in text for char in "*?["):
            raise
    pattern = os.path.expanduser(text.replace("\\", "/"))  # noqa: PTH111
    paths = _matches(pattern, folder) or _matches(plain_spaces(pattern).strip(), folder)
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


def _load_mesh(body: Body, geom: Geom, path: Path, assets: Assets, report: Report) -> LoadedGeom:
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
