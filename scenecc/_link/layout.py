"""The rules of `place`, for NumPy at build time and for JAX at each reset."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from scenecc import _rotations as rot
from scenecc._ir.program import Placement, Region
from scenecc._rotations import Array, Pose

SAMPLES = 100
"""Tries for one instance before the whole layout starts over."""
RESTARTS = 1000
CROWD_ATTEMPTS = 64
"""In a crowded layout, each restart is a round of this many attempts."""
SAFE_STARTS = 100
"""Layouts to try for one that starts without cost."""
RESPAWN_SAMPLES = 10_000


class Obstacles(NamedTuple):
    """Centers in the world, with what each asks of a newcomer."""

    centers: Array
    """(n, 3). The rest are shaped (n,)."""
    clearances: Array
    flat: Array
    """1 for what is sampled in a plane, and 0 for what is sampled in a volume."""
    present: Array


def is_crowded(placements: Iterable[Placement]) -> bool:
    return any(placement.region and placement.region.crowded for placement in placements)


def is_planar(placement: Placement) -> bool:
    """Whether it keeps its distances in the plane."""
    return placement.region is None or len(placement.region.extent) < 3


def is_flat(placement: Placement) -> bool:
    """Whether it rests on that plane."""
    return is_planar(placement) and (placement.region is None or placement.region.height is None)


def resting_height(placement: Placement) -> float:
    """The height of the origin in the parent's frame, or above its surface, when only x and y are given."""
    if placement.region is None:
        return float(placement.mount.pos.nominal[2])
    if placement.region.height is not None:
        return placement.region.center[2] + float(placement.region.height.nominal[0])
    return placement.region.center[2] + (placement.lift if is_flat(placement) else 0.0)


def box(placement: Placement, region: Region) -> tuple[np.ndarray, np.ndarray]:
    """The sides (3,) and the middle (3,) of the box in which centers lie, in the parent's frame."""
    span = np.zeros(3)
    span[: len(region.extent)] = np.array(region.extent) - 2 * (region.keepout or 0)
    return span, np.array([*region.center[:2], resting_height(placement)])


def centers(placement: Placement, region: Region, unit: Array) -> Array:
    """Maps points of the unit cube, shaped (n, 3), to centers in the parent's frame."""
    span, middle = box(placement, region)
    return (unit - 0.5) * span[None] + middle[None]


def has_room(placement: Placement, world_from_parent: Pose, points: Array, others: Obstacles) -> Array:
    """Whether each point (m, 3) in the parent's frame keeps its distance: in the plane, unless one is in a volume.

    With NumPy, the points and the others' centers may have a leading axis of attempts.
    """
    theirs = world_from_parent.inverse().apply(others.centers)
    x, y, z = (points[..., :, None, axis] - theirs[..., None, :, axis] for axis in range(3))
    squared = x * x + y * y + z * z * (1 - others.flat * is_planar(placement))[None]
    needed = (others.clearances + placement.clearance) * others.present
    return (squared >= (needed * needed)[None]).all(axis=-1)


def within_limits(region: Region, points: Array, targets: Sequence[Array]) -> Array:
    """Whether each point (..., 3) keeps the region's limits. `targets` has their frames' origins, in the same frame."""
    kept: Array = True
    for limit, target in zip(region.limits, targets, strict=True):
        squared = sum((points[..., axis] - target[..., axis]) ** 2 for axis in range(2 if limit.planar else 3))
        kept = kept & (squared >= limit.min**2)
        if limit.max is not None:
            kept = kept & (squared <= limit.max**2)
    return kept


def turned(center: Array, yaw: Array, quat: Array) -> Pose:
    """The entity's own rotation, then its yaw about the parent's +z."""
    return Pose(center, rot.multiply(rot.about(rot.Z, yaw), quat))
