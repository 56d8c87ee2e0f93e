"""Reads the mesh and robot files that each entity names."""

from dataclasses import dataclass
from pathlib import Path
from typing import assert_never

from scenecc._build.assets import Assets
from scenecc._build.candidates import LoadedCandidate, load_candidates
from scenecc._build.mesh_loading import LoadedGeom, load_mesh, mesh_paths, os_errors_as_faults
from scenecc._build.objects.reading import load_object
from scenecc._build.robots.robot import Robot, load_robot
from scenecc._build.terrain.relief import Relief, image_relief, tiled_relief
from scenecc._diagnostics import AlreadyReportedError, Report
from scenecc._ir.terrain import HeightImage, TerrainSource
from scenecc._ir.world import Body, EntitySpec, Import, Light, MeshFile, ObjectFile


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
    relief: Relief | None = None
    """Of a terrain."""


def load_entity(entity: EntitySpec, folder: Path, assets: Assets, report: Report) -> LoadedEntity:
    """Raises AlreadyReportedError if a file cannot be used."""
    match entity.content:
        case Import() as source:
            with report.catching((*entity.at, "file")), os_errors_as_faults():
                return LoadedEntity(entity, robot=load_robot(entity, source, folder, assets, report))
            raise AlreadyReportedError
        case ObjectFile() as content:
            with report.catching((*entity.at, "file")), os_errors_as_faults():
                return LoadedEntity(entity, imported=load_object(entity, content, folder, assets, report))
            raise AlreadyReportedError
        case Body() as body:
            _warn_of_unused_friction(entity, body, report)
            if body.one_of:
                return LoadedEntity(entity, geoms=_load_geoms(body, folder, assets, report))
            candidates = load_candidates(entity, body, folder, assets, report)
            is_drawn = len(candidates) > 1 or bool(candidates[0].dimensions)
            return LoadedEntity(entity, geoms=candidates[0].geoms, candidates=candidates if is_drawn else ())
        case TerrainSource(shape=shape):
            if not isinstance(shape, HeightImage):
                return LoadedEntity(entity, relief=tiled_relief(shape, entity.at))
            with report.catching((*entity.at, "file")), os_errors_as_faults():
                return LoadedEntity(entity, relief=image_relief(shape, folder, assets))
            raise AlreadyReportedError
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
        with report.catching(file.at), os_errors_as_faults():
            loaded += [load_mesh(body, geom, path, assets, report) for path in mesh_paths(file.file, folder)]
            continue
        failed = True
    if failed:
        raise AlreadyReportedError
    return tuple(loaded)
