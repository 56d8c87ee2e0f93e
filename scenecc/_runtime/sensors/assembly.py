"""Transforms readings, and joins them into observations."""

from collections.abc import Mapping

import jax
import jax.numpy as jnp
import numpy as np

from scenecc import _rotations as rot
from scenecc._ir.program import Channel
from scenecc._ir.signals import Transform
from scenecc._link.index import SceneIndex
from scenecc._link.specs import FLOAT, observation_spec, part_bounds
from scenecc._runtime.batching import reproducible
from scenecc._runtime.sensors.repeatable import product


def assemble(
    index: SceneIndex, noisy: Mapping[Channel, jax.Array], clean: Mapping[Channel, jax.Array]
) -> dict[str, jax.Array]:
    """The readings are already delayed and stacked."""
    obs = {}
    for observation in index.program.observations:
        parts = []
        for channel, transform in observation.parts:
            reading = clean[channel] if transform.clean else noisy[channel]
            parts.append(_transformed(index, channel, transform, reading))
        if observation.joined:
            dtype = observation_spec(index, observation).dtype
            obs[observation.name] = jnp.concatenate([part.ravel().astype(dtype) for part in parts])
        else:
            obs[observation.name] = parts[0]
    return obs


def _sin_cos(angles: jax.Array) -> jax.Array:
    """(..., n) -> (..., 2 n), with each cosine after its sine."""
    return jnp.stack([jnp.sin(angles), jnp.cos(angles)], axis=-1).reshape(*angles.shape[:-1], -1)


def _rotation_matrices(numbers: jax.Array) -> jax.Array:
    """(..., 4 n) -> (..., 9 n). Noise may have changed a quaternion's length."""
    quats = rot.unit(numbers.reshape(*numbers.shape[:-1], -1, 1, 4))
    rows: jax.Array = rot.unrotate(quats, np.eye(3, dtype=FLOAT))
    return rows.reshape(*numbers.shape[:-1], -1)


_ENCODINGS = {"sin_cos": _sin_cos, "rotation_matrix": _rotation_matrices}


def _transformed(index: SceneIndex, channel: Channel, transform: Transform, reading: jax.Array) -> jax.Array:
    if not transform.changes_values:
        return reading
    # At a reset, XLA could otherwise fold the noise's size into `scale`, and a snapshot's last bit would differ.
    value: jax.Array = jax.lax.optimization_barrier(reading.astype(FLOAT))
    if transform.components:
        value = value[..., np.array(transform.components)]
    if transform.encoding:
        value = reproducible(_ENCODINGS[transform.encoding])(value)
    if transform.scale:
        value = product(value, np.array(transform.scale, FLOAT))
    if transform.offset:
        value = value + np.array(transform.offset, FLOAT)
    if transform.clip or transform.encoding or reading.dtype != FLOAT:  # rounding must not pass the bounds
        value = jnp.clip(value, *part_bounds(index, channel, transform))
    return value
