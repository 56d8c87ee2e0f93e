"""The cost of a state."""

import jax
import jax.numpy as jnp
import numpy as np

from scenecc import _rotations as rot
from scenecc._ir.program import Cost
from scenecc._ir.values import Ref
from scenecc._runtime.derived import DerivedState
from scenecc._runtime.kinematics import separation


def total_cost(moment: DerivedState) -> jax.Array:
    total = jnp.zeros(())
    for entity, cost in moment.index.program.costs:
        if cost.kind == "contact":
            amount = moment.contact(Ref(entity), [cost.target])[0]
        else:
            depths = jnp.maximum(_depths(moment, entity, cost), 0)
            amount = depths.sum() if cost.kind == "depth" else (depths > 0).any()
        total += cost.weight * amount.astype(total.dtype)
    return total


def _depths(moment: DerivedState, entity: str, cost: Cost) -> jax.Array:
    """How far the target's origin is below each instance's surface; negative outside."""
    zones = moment.kinematics.poses(moment.index.roots(entity))
    offset = separation(moment.pose(cost.target).pos, zones, moment.index.is_disc(Ref(entity)))
    radius, half, _ = cost.size
    if cost.shape == "ball":
        return radius - rot.norm(offset)
    local = jnp.abs(rot.unrotate(zones.quat, offset))
    if cost.shape == "box":
        return (np.array([cost.size]) - local).min(axis=1)
    from_axis, along = rot.norm(local[:, :2]), local[:, 2]
    if cost.shape == "cylinder":
        return jnp.minimum(radius - from_axis, half - along)
    return radius - jnp.hypot(from_axis, jnp.maximum(along - half, 0))
