"""How much room an entity takes: its resting height above a surface, and the radius of its footprint."""

from collections.abc import Sequence
from dataclasses import replace

import mujoco
import numpy as np

from scenecc._build.candidates import LoadedCandidate
from scenecc._build.loading import LoadedEntity
from scenecc._build.mesh_loading import LoadedGeom
from scenecc._build.meshes.msh import decode_msh
from scenecc._build.objects.outline import outline
from scenecc._build.robots.robot import Robot
from scenecc._ir.values import Mount
from scenecc._ir.world import MeshFile, ObjectFile
from scenecc._link.extents import CUBE_VERTICES, Cover, Extents, cover_extents, primitive_cover, primitive_extents
from scenecc._link.index import ancestors
from scenecc._link.primitives import largest_size
from scenecc._rotations import Pose

_DIGITS = 9


def measure(loaded: LoadedEntity) -> Extents:
    """As the MJCF has the entity."""
    if loaded.robot:
        return Extents(lift=0.0, footprint=_robot_footprint(loaded.robot))
    geoms = list(loaded.geoms)
    if loaded.imported and isinstance(loaded.entity.content, ObjectFile):
        geoms = outline(loaded.imported, collides=loaded.entity.content.collides)
    return measure_geoms(geoms, loaded.entity.mount)


def largest_shapes(loaded: LoadedEntity) -> list[LoadedEntity]:
    """The entity as each shape that it can draw, at that shape's largest."""
    return [replace(loaded, geoms=_at_largest(each), candidates=()) for each in loaded.candidates] or [loaded]


def largest_footprint(loaded: LoadedEntity) -> float:
    return float(max(measure(each).footprint for each in largest_shapes(loaded)))


def measure_geoms(geoms: Sequence[LoadedGeom], mount: Mount) -> Extents:
    each = [_measure_geom(geom, mount) for geom in geoms]
    footprints = [extents.footprint for extents, loaded in zip(each, geoms, strict=True) if loaded.geom.collides]
    return Extents(
        lift=round(float(max((extents.lift for extents in each), default=0.0)), _DIGITS),
        footprint=round(float(max(footprints, default=0.0)), _DIGITS),
    )


def _at_largest(candidate: LoadedCandidate) -> tuple[LoadedGeom, ...]:
    if not candidate.dimensions:
        return candidate.geoms
    geom = candidate.geoms[0].geom
    return (LoadedGeom(replace(geom, size=tuple(largest_size(str(geom.shape), candidate.dimensions).tolist()))),)


def cover_of(loaded: LoadedGeom) -> Cover:
    """In the body's frame."""
    geom = loaded.geom
    if not isinstance(geom.shape, MeshFile):
        cover = primitive_cover(geom.shape, np.array(geom.size))
    elif loaded.hulls:
        cover = Cover(np.concatenate([decode_msh(hull)[0] for hull in loaded.hulls]))
    else:
        assert loaded.mesh is not None
        cover = Cover(np.where(CUBE_VERTICES < 0, *loaded.mesh.bounds))
    return cover.moved(Pose(np.array(geom.pos), np.array(geom.quat)))


def _measure_geom(loaded: LoadedGeom, mount: Mount) -> Extents:
    geom = loaded.geom
    if isinstance(geom.shape, MeshFile):
        return cover_extents(cover_of(loaded), mount)
    return primitive_extents(geom.shape, np.array(geom.size), Pose(np.array(geom.pos), np.array(geom.quat)), mount)


def _robot_footprint(robot: Robot) -> float:
    """All of a mobile robot, and the base of a fixed one."""
    model = robot.model
    base = robot.roots[0] if robot.roots else 0
    counted = model.geom_bodyid == base
    if base and robot.root_kind(base) != "fixed":
        counted |= np.array([base in ancestors(model, body) for body in model.geom_bodyid], dtype=bool)
    counted &= model.geom_type != mujoco.mjtGeom.mjGEOM_PLANE
    centers = robot.initial.geom_xpos
    reach = np.hypot(centers[:, 0], centers[:, 1]) + model.geom_rbound
    return round(float(reach[counted].max(initial=0)), _DIGITS)
