"""The base of every event."""

from collections.abc import Mapping

import jax
import jax.numpy as jnp
import numpy as np

from scenecc._link.index import SceneIndex
from scenecc._runtime.data import Data


class Event:
    """`key` is the episode's. An event samples from its own stream of it, so that adding one moves no other."""

    def __init__(self, index: SceneIndex) -> None:
        self.index = index

    def reset(self, data: Data, key: jax.Array) -> Data:
        """At the start of an episode, before entities are placed."""
        return data

    def step(self, data: Data, key: jax.Array, steps: jax.Array) -> Data:
        """After the action has set the controls, and before physics. `steps` counts the steps already taken."""
        return data

    def after_task(self, data: Data, key: jax.Array, steps: jax.Array) -> Data:
        """Between the rewards and the observations, for changes that physics cannot feel. `steps` counts this one."""
        return data


def with_block(data: Data, address: int, parts: Mapping[int, jax.Array]) -> Data:
    """Writes a whole block, whose `parts` are keyed by where they start in it."""
    return with_offsets(data, address, jnp.concatenate([parts[start] for start in sorted(parts)]))


def with_offsets(data: Data, addresses: int | np.ndarray, offsets: jax.Array) -> Data:
    """Writes `offsets` (..., width) into `userdata`, starting at `addresses` (...)."""
    where = np.asarray(addresses)[..., None] + np.arange(offsets.shape[-1])
    return data.replace(userdata=data.userdata.at[where].set(offsets.astype(data.userdata.dtype)))
