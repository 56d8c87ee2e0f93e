"""The parts of an attempt at a crowded layout that differ, so that many run fast side by side under `vmap`."""

from typing import Any

import jax
import jax.numpy as jnp

from scenecc._ir.program import Placement
from scenecc._link import layout
from scenecc._link.layout import Obstacles
from scenecc._rotations import Pose
from scenecc._runtime import streams


def shifted(table: jax.Array, shift: jax.Array) -> jax.Array:
    """Points (SAMPLES, 3) of the unit cube, moved by `shift` (3,) modulo 1.

    Random numbers would take most of the time, so the attempts of a round share one table, and each shifts it at
    random. Within an attempt the samples are still independent and uniform.
    """
    moved = table + shift[None]
    return moved - jnp.floor(moved)


def tables(key: jax.Array, placement: Placement, round_number: Any) -> jax.Array:
    """(instances, SAMPLES, 3)."""
    assert placement.region is not None
    key = streams.fold(streams.stream(key, *placement.region.at, "crowded"), round_number)
    return streams.uniform(key, (len(placement.handles), layout.SAMPLES, 3))


def has_room(placement: Placement, parent: Pose, points: jax.Array, others: Obstacles, count: Any) -> jax.Array:
    """`layout.has_room` for the first `count` of the others. Taking them in turn lets XLA vectorize the points."""
    theirs = parent.inverse().apply(others.centers)
    x, y, z = points.T
    vertical = 1 - others.flat * layout.is_planar(placement)
    needed = (others.clearances + placement.clearance) * others.present

    def and_clear_of(other: Any, free: jax.Array) -> jax.Array:
        dx, dy, dz = x - theirs[other, 0], y - theirs[other, 1], z - theirs[other, 2]
        return free & (dx * dx + dy * dy + dz * dz * vertical[other] >= needed[other] ** 2)

    return jax.lax.fori_loop(0, count, and_clear_of, jnp.ones(len(points), bool))
