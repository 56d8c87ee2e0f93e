"""Joins readings into observations."""

from collections.abc import Mapping

import jax
import jax.numpy as jnp

from scenecc._ir.program import Channel
from scenecc._link.index import SceneIndex
from scenecc._link.specs import observation_spec


def assemble(index: SceneIndex, readings: Mapping[Channel, jax.Array]) -> dict[str, jax.Array]:
    obs = {}
    for observation in index.program.observations:
        parts = [readings[channel] for channel in observation.channels]
        if observation.joined:
            dtype = observation_spec(index, observation).dtype
            obs[observation.name] = jnp.concatenate([part.ravel().astype(dtype) for part in parts])
        else:
            obs[observation.name] = parts[0]
    return obs
