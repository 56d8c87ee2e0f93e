"""Reads every shape that an entity can have: each file of its globs, at each step of its scale."""

import itertools
import math
from dataclasses import dataclass, replace
from pathlib import Path

from scenecc import _limits
from scenecc._build.assets import Assets
from scenecc._build.mesh_loading import LoadedGeom, load_mesh, mesh_paths, os_errors_as_faults
from scenecc._build.meshes.scaling import scaled_mesh, scaled_msh, scaled_solid
from scenecc._diagnostics import AlreadyReportedError, Diagnostic, PlacedFaultError, Report
from scenecc._ir.values import Ref, Value
from scenecc._ir.world import Body, EntitySpec, Geom, MeshFile, ShapeOption


@dataclass(frozen=True)
class LoadedCandidate:
    """One shape that an instance can draw, with one file and one scale for each mesh."""

    geoms: tuple[LoadedGeom, ...]
    probability: float
    dimensions: tuple[Value, ...]


def load_candidates(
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
            with report.catching(ref.at), os_errors_as_faults():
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
        with report.catching(file.at), os_errors_as_faults():
            first = load_mesh(body, geom, path, assets, own_report)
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
        return load_mesh(body, geom, path, Assets(), Report(report.source))
    hulls = tuple(scaled_msh(hull, factor) for hull in loaded.hulls)
    return LoadedGeom(
        geom, scaled_mesh(loaded.mesh, factor), hulls, loaded.solid and scaled_solid(loaded.solid, factor)
    )
