"""The cost of a state."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np

from scenecc import _rotations as rot
from scenecc._ir.program import Cost
from scenecc._ir.values import Ref, Vec3
from scenecc._link.kinds import KindTable
from scenecc._runtime.derived import DerivedState
from scenecc._runtime.kinematics import separation


def total_cost(state: DerivedState) -> jax.Array:
    total = jnp.zeros(())
    for entity, cost in state.index.program.costs:
        amount = _AMOUNTS[cost.kind](state, entity, cost)
        total += cost.weight * amount.astype(total.dtype)
    return total


def _penetrations(state: DerivedState, entity: str, cost: Cost) -> jax.Array:
    """How far the target's origin is below each instance's surface, shaped (instances,); 0 outside."""
    zones = state.kinematics.poses(state.index.roots(entity))
    offset = separation(state.pose(cost.target).pos, zones, flat=state.index.is_disc(Ref(entity)))
    return jnp.maximum(_SIGNED_DEPTHS[cost.shape](cost.size, zones.quat, offset), 0)


def _ball(size: Vec3, quat: jax.Array, offset: jax.Array) -> jax.Array:
    return size[0] - rot.norm(offset)


def _box(size: Vec3, quat: jax.Array, offset: jax.Array) -> jax.Array:
    return (np.array([size]) - jnp.abs(rot.unrotate(quat, offset))).min(axis=1)


def _cylinder(size: Vec3, quat: jax.Array, offset: jax.Array) -> jax.Array:
    radius, half_length, _ = size
    local = jnp.abs(rot.unrotate(quat, offset))
    return jnp.minimum(radius - rot.norm(local[:, :2]), half_length - local[:, 2])


def _capsule(size: Vec3, quat: jax.Array, offset: jax.Array) -> jax.Array:
    radius, half_length, _ = size
    local = jnp.abs(rot.unrotate(quat, offset))
    return radius - jnp.hypot(rot.norm(local[:, :2]), jnp.maximum(local[:, 2] - half_length, 0))


_SIGNED_DEPTHS = KindTable("zone", {"ball": _ball, "box": _box, "cylinder": _cylinder, "capsule": _capsule})
_AMOUNTS = KindTable[Callable[[DerivedState, str, Cost], jax.Array]](
    "cost",
    {
        "depth": lambda state, entity, cost: _penetrations(state, entity, cost).sum(),
        "inside": lambda state, entity, cost: (_penetrations(state, entity, cost) > 0).any(),
        "contact": lambda state, entity, cost: state.touching(Ref(entity), [cost.target]),
    },
)
