"""The room that each instance takes in this episode."""

import jax
import jax.numpy as jnp
import numpy as np

from scenecc._ir.library import LonePrimitive
from scenecc._ir.program import Placement
from scenecc._link.extents import primitive_extents
from scenecc._link.index import SceneIndex
from scenecc._link.layout import is_flat
from scenecc._rotations import Pose
from scenecc._runtime.data import Data
from scenecc._runtime.draws import Draw, draw_of, presence


def rested(index: SceneIndex, data: Data, placement: Placement, points: jax.Array) -> jax.Array:
    """Raises `points` (instances, 3) from the resting height of the MJCF's shape to that of each drawn one."""
    draw = draw_of(index, data, placement.entity)
    if draw is None or placement.region is None or not is_flat(placement):
        return points
    return points.at[:, 2].add(_extent(draw, placement, "lift") - placement.lift)


def clearances(index: SceneIndex, data: Data, placement: Placement) -> jax.Array:
    """(instances,)."""
    draw = draw_of(index, data, placement.entity)
    if draw is None or placement.region is None or placement.region.keepout is not None or not placement.clearance:
        return jnp.full(len(placement.handles), placement.clearance)
    return _extent(draw, placement, "footprint")


def present(index: SceneIndex, data: Data, placement: Placement) -> jax.Array:
    """bool (instances,)."""
    found = presence(index, data, [index.body_ids[handles[0].body] for handles in placement.handles])
    return jnp.ones(len(placement.handles), bool) if found is None else found


def _extent(draw: Draw, placement: Placement, name: str) -> jax.Array:
    def at_size(_: int, primitive: LonePrimitive, sizes: jax.Array) -> jax.Array:
        pose = Pose(np.array(primitive.pos), np.array(primitive.quat))
        return getattr(
            jax.vmap(lambda size: primitive_extents(primitive.shape, size, pose, placement.mount))(sizes), name
        )

    return draw.resized(draw.pick([getattr(candidate, name) for candidate in draw.library.candidates]), at_size)
