"""From a solver's contacts to the forces between the pairs of bodies that a scene asks about."""

import jax
import jax.numpy as jnp
import mujoco
import numpy as np

from scenecc._runtime.physics.backend import Backend


def pair_forces(
    backend: Backend, geoms: jax.Array, active: jax.Array, rows: jax.Array, friction: jax.Array, frame: jax.Array
) -> tuple[jax.Array, jax.Array]:
    """Whether each contact is of each pair, shaped (contacts, pairs), and its force on the pair's second body.

    `rows` holds each contact's constraint forces, padded with zeros to at least four. A frictionless contact must have
    zero `friction`.
    """
    model, (low, high) = backend.model, backend.touches.pairs.T[:, None]
    if model.opt.cone == mujoco.mjtCone.mjCONE_PYRAMIDAL:
        sideways = (rows[:, 0:4:2] - rows[:, 1:4:2]) * friction[:, :2]
        rows = jnp.concatenate([rows.sum(axis=1, keepdims=True), sideways], axis=1)
    force = jnp.where(active[:, None], (rows[:, :3, None] * frame).sum(axis=1), 0)
    body_of = np.array([backend.index.body_ids[model.body(body).name] for body in model.geom_bodyid])
    first, second = jnp.asarray(body_of)[geoms].T[:, :, None]
    forwards, backwards = (first == low) & (second == high), (first == high) & (second == low)
    return (forwards | backwards) & active[:, None], (forwards.astype(force.dtype) - backwards)[..., None] * force[
        :, None
    ]
