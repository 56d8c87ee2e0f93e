"""The room that each instance takes in this episode."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from scenecc._ir.library import LonePrimitive
from scenecc._ir.program import Placement
from scenecc._link.extents import primitive_extents
from scenecc._link.index import SceneIndex
from scenecc._link.layout import is_flat, is_planar
from scenecc._rotations import Pose
from scenecc._runtime.data import Data
from scenecc._runtime.draws import Draw, draw_of, presence
from scenecc._runtime.placement.instances import Instances, row_of


def rested(index: SceneIndex, data: Data, placement: Placement, points: jax.Array) -> jax.Array:
    """Raises `points` (instances, 3) from the resting height of the MJCF's shape to that of each drawn one."""
    return raised(points, rises(index, data, placement))


def raised(points: jax.Array, by: Any) -> jax.Array:
    return points if isinstance(by, np.ndarray) else points.at[:, 2].add(by)


def rises(index: SceneIndex, data: Data, placement: Placement) -> Any:
    """By how much `rested` raises each instance, shaped (instances,). NumPy's zeros if nothing is drawn."""
    draw = draw_of(index, data, placement.entity)
    if draw is None or placement.region is None or not is_flat(placement):
        return np.zeros(len(placement.handles))
    return _extent(draw, placement, "lift") - placement.lift


class Footprints(NamedTuple):
    """What instances ask of a newcomer in this episode. Each is shaped (rows,), and is NumPy's unless it is drawn."""

    clearances: Any
    present: Any
    flat: np.ndarray

    @classmethod
    def of(cls, index: SceneIndex, data: Data, instances: Instances) -> "Footprints":
        bodies = [index.body_ids[handles[0].body] for each in instances.placements for handles in each.handles]
        present = presence(index, data, bodies)
        return cls(
            instances.joined(lambda placement: _clearances(index, data, placement)),
            np.ones(len(bodies), bool) if present is None else present,
            instances.column(is_planar),
        )

    def distances(self, row: Any) -> jax.Array:
        """How far one of the instances must be from each, shaped (rows,)."""
        return (jnp.asarray(self.clearances) + row_of(self.clearances, row)) * self.present


def _clearances(index: SceneIndex, data: Data, placement: Placement) -> Any:
    """(instances,)."""
    draw = draw_of(index, data, placement.entity)
    if draw is None or placement.region is None or placement.region.keepout is not None or not placement.clearance:
        return np.full(len(placement.handles), placement.clearance)
    return _extent(draw, placement, "footprint")


def _extent(draw: Draw, placement: Placement, name: str) -> jax.Array:
    def at_size(_: int, primitive: LonePrimitive, sizes: jax.Array) -> jax.Array:
        pose = Pose(np.array(primitive.pos), np.array(primitive.quat))
        return getattr(
            jax.vmap(lambda size: primitive_extents(primitive.shape, size, pose, placement.mount))(sizes), name
        )

    return draw.resized(draw.pick([getattr(candidate, name) for candidate in draw.library.candidates]), at_size)
