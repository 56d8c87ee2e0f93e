"""How much room an entity takes: its resting height above a surface, and the radius of its footprint."""

import itertools
from collections.abc import Callable
from typing import NamedTuple

import mujoco
import numpy as np

from scenecc import _rotations as rot
from scenecc._build.loading import LoadedEntity, LoadedGeom
from scenecc._build.meshes.msh import decode_msh
from scenecc._build.objects.outline import outline
from scenecc._build.robots.robot import Robot
from scenecc._ir.values import Mount, Vec3
from scenecc._ir.world import MeshFile, ObjectFile, Primitive
from scenecc._link.index import ancestors

_CUBE_VERTICES = np.array(list(itertools.product((-1.0, 1.0), repeat=3)))
_CYLINDER_SIDES = 64
_DIGITS = 9


class Extents(NamedTuple):
    lift: float
    """How far the entity reaches below its origin."""
    footprint: float
    """How far its colliders reach sideways from its origin."""


class _Cover(NamedTuple):
    """Spheres whose convex hull holds a geom."""

    centers: np.ndarray
    """(n, 3)."""
    radius: float = 0.0


def _cover_box(size: Vec3) -> _Cover:
    return _Cover(_CUBE_VERTICES * size)


def _cover_capsule(size: Vec3) -> _Cover:
    radius, half_length, _ = size
    return _Cover(np.outer([-half_length, half_length], rot.Z), radius)


def _cover_cylinder(size: Vec3) -> _Cover:
    radius, half_length, _ = size
    angles = np.linspace(0, 2 * np.pi, _CYLINDER_SIDES, endpoint=False)
    rims = [(radius * np.cos(a), radius * np.sin(a), z) for a in angles for z in (-half_length, half_length)]
    return _Cover(np.array(rims))


_PRIMITIVE_COVERS: dict[Primitive, Callable[[Vec3], _Cover]] = {
    "box": _cover_box,
    "ellipsoid": _cover_box,
    "sphere": _cover_capsule,
    "capsule": _cover_capsule,
    "cylinder": _cover_cylinder,
}


def cover_of(loaded: LoadedGeom) -> _Cover:
    """In the body's frame."""
    geom = loaded.geom
    if not isinstance(geom.shape, MeshFile):
        cover = _PRIMITIVE_COVERS[geom.shape](geom.size)
    elif loaded.hulls:
        cover = _Cover(np.concatenate([decode_msh(hull)[0] for hull in loaded.hulls]))
    else:
        assert loaded.mesh is not None
        cover = _Cover(np.where(_CUBE_VERTICES < 0, *loaded.mesh.bounds))
    body_from_geom = rot.Pose(np.array(geom.pos), np.array(geom.quat))
    return _Cover(body_from_geom.apply(cover.centers), cover.radius)


def measure(loaded: LoadedEntity) -> Extents:
    """With the entity's rotation applied. If its roll or pitch is random, the extents hold for any rotation."""
    if loaded.robot:
        return Extents(lift=0.0, footprint=_robot_footprint(loaded.robot))
    geoms = list(loaded.geoms)
    if loaded.imported and isinstance(loaded.entity.content, ObjectFile):
        geoms = outline(loaded.imported, collides=loaded.entity.content.collides)
    each = [_measure_geom(geom, loaded.entity.mount) for geom in geoms] or [Extents(0.0, 0.0)]
    return Extents(
        lift=round(float(max(extents.lift for extents in each)), _DIGITS),
        footprint=round(float(max(extents.footprint for extents in each)), _DIGITS),
    )


def _measure_geom(loaded: LoadedGeom, mount: Mount) -> Extents:
    geom = loaded.geom
    quat = mount.pose().quat
    cover = cover_of(loaded)
    centers = rot.rotate(quat, cover.centers)
    below = -centers[:, 2].min()
    sideways = np.hypot(centers[:, 0], centers[:, 1]).max()
    if geom.shape == "ellipsoid":  # its box would leave it hovering
        up = rot.unrotate(quat, rot.Z)
        below = np.linalg.norm(rot.unrotate(np.array(geom.quat), up) * geom.size) - up @ geom.pos
    if _has_random_tilt(mount):
        below = sideways = rot.norm(centers).max()
    return Extents(lift=below + cover.radius, footprint=sideways + cover.radius if geom.collides else 0.0)


def _has_random_tilt(mount: Mount) -> bool:
    if mount.euler_deg is None:
        return False
    roll, pitch, _ = (part.kind for part in mount.euler_deg.parts for _ in part.rows[0])
    return roll != "fixed" or pitch != "fixed"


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
