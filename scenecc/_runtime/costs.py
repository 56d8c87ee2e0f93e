"""The cost of a state."""

from collections.abc import Callable, Container
from typing import Any

import jax
import jax.numpy as jnp

from scenecc import _rotations as rot
from scenecc._ir.program import Cost
from scenecc._ir.values import Ref
from scenecc._link.contact_queries import ContactQuery
from scenecc._link.kinds import KindTable
from scenecc._link.solid_surface import surface_of
from scenecc._runtime.derived import DerivedState
from scenecc._runtime.draws import draw_of, unless_absent
from scenecc._runtime.kinematics import separation
from scenecc._runtime.surface_distance import surface_distances

_Size = Any
"""Three numbers, or three arrays shaped (instances,)."""


def total_cost(state: DerivedState, only: Container[str] | None = None) -> jax.Array:
    """Of all entities, or of `only` some."""
    total = jnp.zeros(())
    for entity, cost in state.index.program.costs:
        if only is not None and entity not in only:
            continue
        amount = _AMOUNTS[cost.kind](state, entity, cost)
        total += cost.weight * amount.astype(total.dtype)
    return total


def _penetrations(state: DerivedState, entity: str, cost: Cost) -> jax.Array:
    """How far the target is below each instance's surface, shaped (instances,); 0 outside."""
    roots = state.index.roots(entity)
    zones = state.kinematics.poses(roots)
    measure = _depths_of_surface if cost.measure_from == "surface" else _depths_of_origin
    depths = measure(state, entity, cost, zones)
    return unless_absent(state.index, state.data, [root.body for root in roots], jnp.maximum(depths, 0))


def _depths_of_origin(state: DerivedState, entity: str, cost: Cost, zones: rot.Pose) -> jax.Array:
    offset = separation(state.pose(cost.target).pos, zones, flat=state.index.is_disc(Ref(entity)))
    if cost.follows_shape:
        return _depths_in_drawn_shapes(state, entity, zones.quat, offset)
    return _SIGNED_DEPTHS[cost.shape](cost.size, zones.quat, offset)


def _depths_of_surface(state: DerivedState, entity: str, cost: Cost, zones: rot.Pose) -> jax.Array:
    """The zones are balls, so the depth of a center is the radius."""
    radius: Any = cost.size[0]
    if cost.follows_shape:
        radius = _depths_in_drawn_shapes(state, entity, zones.quat, jnp.zeros_like(zones.pos))
    return radius - surface_distances(state, surface_of(state.index, cost.target), zones.pos)


def _depths_in_drawn_shapes(state: DerivedState, entity: str, quat: jax.Array, offset: jax.Array) -> jax.Array:
    draw = draw_of(state.index, state.data, entity)
    assert draw is not None
    shapes = [candidate.primitive for candidate in draw.library.candidates if candidate.primitive]
    size = draw.pick([each.size for each in shapes]) + draw.size_offsets
    is_disc = state.index.is_disc(Ref(entity))
    zones = ["ball" if is_disc or each.shape == "sphere" else each.shape for each in shapes]
    kinds = sorted(set(zones))
    is_drawn = [draw.pick([zone == kind for zone in zones]) for kind in kinds]
    return jnp.select(is_drawn, [_SIGNED_DEPTHS[kind](size.T, quat, offset) for kind in kinds])


def _ball(size: _Size, quat: jax.Array, offset: jax.Array) -> jax.Array:
    return size[0] - rot.norm(offset)


def _box(size: _Size, quat: jax.Array, offset: jax.Array) -> jax.Array:
    return (jnp.asarray(size).T.reshape(-1, 3) - jnp.abs(rot.unrotate(quat, offset))).min(axis=1)


def _cylinder(size: _Size, quat: jax.Array, offset: jax.Array) -> jax.Array:
    radius, half_length, _ = size
    local = jnp.abs(rot.unrotate(quat, offset))
    return jnp.minimum(radius - rot.norm(local[:, :2]), half_length - local[:, 2])


def _capsule(size: _Size, quat: jax.Array, offset: jax.Array) -> jax.Array:
    radius, half_length, _ = size
    local = jnp.abs(rot.unrotate(quat, offset))
    return radius - jnp.hypot(rot.norm(local[:, :2]), jnp.maximum(local[:, 2] - half_length, 0))


_SIGNED_DEPTHS = KindTable("zone", {"ball": _ball, "box": _box, "cylinder": _cylinder, "capsule": _capsule})
_AMOUNTS = KindTable[Callable[[DerivedState, str, Cost], jax.Array]](
    "cost",
    {
        "depth": lambda state, entity, cost: _penetrations(state, entity, cost).sum(),
        "inside": lambda state, entity, cost: (_penetrations(state, entity, cost) > 0).any(),
        "contact": lambda state, entity, cost: state.touching(ContactQuery(Ref(entity), (cost.target,))),
    },
)
