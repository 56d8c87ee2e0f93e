"""From a solver's contacts to the forces between the pairs of parts that a scene asks about."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import mujoco

from scenecc._runtime.physics.backend import Backend


class Contacts(NamedTuple):
    """A solver's n contacts."""

    geoms: jax.Array
    """(n, 2), in the backend's model."""
    active: jax.Array
    """(n,)"""
    constraint_forces: jax.Array
    """(n, at least 4), padded with zeros."""
    friction: jax.Array
    """(n, 5), and zero for a frictionless contact."""
    frame: jax.Array
    """(n, 3, 3): the normal and the two tangents."""


def pair_forces(backend: Backend, contacts: Contacts) -> tuple[jax.Array, jax.Array]:
    """Whether each contact is of each pair (n, pairs), and its force on the pair's second part (n, pairs, 3)."""
    model = backend.model
    rows = contacts.constraint_forces
    if model.opt.cone == mujoco.mjtCone.mjCONE_PYRAMIDAL:
        tangential = (rows[:, 0:4:2] - rows[:, 1:4:2]) * contacts.friction[:, :2]
        rows = jnp.concatenate([rows.sum(axis=1, keepdims=True), tangential], axis=1)
    active = contacts.active[:, None]
    force = jnp.where(active, (rows[:, :3, None] * contacts.frame).sum(axis=1), 0)

    first, second = jnp.asarray(backend.geom_parts)[contacts.geoms].T[:, :, None]
    low, high = backend.contact_pairs.parts.T[:, None]
    in_order = (first == low) & (second == high)
    swapped = (first == high) & (second == low)
    sign = in_order.astype(force.dtype) - swapped
    return (in_order | swapped) & active, sign[..., None] * force[:, None]
