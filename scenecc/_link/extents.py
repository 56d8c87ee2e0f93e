"""How much room a geom takes: its resting height above a surface, and the radius of its footprint.

It is written for NumPy at build time, and for JAX where a size is drawn at a reset.
"""

import itertools
from typing import NamedTuple

import numpy as np

from scenecc import _rotations as rot
from scenecc._ir.values import Mount
from scenecc._link.primitives import half_extents
from scenecc._rotations import Array, Pose

CUBE_VERTICES = np.array(list(itertools.product((-1.0, 1.0), repeat=3)))
_RIM = np.linspace(0, 2 * np.pi, 64, endpoint=False)
_POLES = np.outer([-1, 1], rot.Z)
_UNIT_HULLS = {
    "box": CUBE_VERTICES,
    "ellipsoid": CUBE_VERTICES,
    "cylinder": np.array([(np.cos(angle), np.sin(angle), z) for angle in _RIM for z in (-1, 1)]),
}


class Extents(NamedTuple):
    lift: Array
    """How far the entity reaches below its origin."""
    footprint: Array
    """How far its colliders reach sideways from its origin."""


class Cover(NamedTuple):
    """Spheres whose convex hull holds a geom."""

    centers: Array
    """(n, 3)."""
    radius: Array = 0.0

    def moved(self, pose: Pose) -> "Cover":
        return Cover(pose.apply(self.centers), self.radius)


def primitive_cover(shape: str, size: Array) -> Cover:
    """`size` is (3,)."""
    if shape in ("sphere", "capsule"):
        return Cover(_POLES * size[1], size[0])
    return Cover(_UNIT_HULLS[shape] * half_extents(shape, size)[None])


def cover_extents(cover: Cover, mount: Mount) -> Extents:
    """With the entity's rotation applied. If its roll or pitch is random, the extents hold for any rotation."""
    centers = rot.rotate(mount.pose().quat, cover.centers)
    below = -centers[:, 2].min()
    sideways = rot.namespace(centers).hypot(centers[:, 0], centers[:, 1]).max()
    if _has_random_tilt(mount):
        below = sideways = rot.norm(centers).max()
    return Extents(below + cover.radius, sideways + cover.radius)


def primitive_extents(shape: str, size: Array, body_from_geom: Pose, mount: Mount) -> Extents:
    extents = cover_extents(primitive_cover(shape, size).moved(body_from_geom), mount)
    if shape != "ellipsoid" or _has_random_tilt(mount):
        return extents
    up = rot.unrotate(mount.pose().quat, rot.Z)  # its box would leave it hovering
    return extents._replace(lift=rot.norm(rot.unrotate(body_from_geom.quat, up) * size) - up @ body_from_geom.pos)


def _has_random_tilt(mount: Mount) -> bool:
    if mount.euler_deg is None:
        return False
    roll, pitch, _ = (part.kind for part in mount.euler_deg.parts for _ in part.rows[0])
    return roll != "fixed" or pitch != "fixed"
