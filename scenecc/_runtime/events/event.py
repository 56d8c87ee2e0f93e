"""The base of every event."""

from collections.abc import Mapping

import jax
import jax.numpy as jnp
import numpy as np

from scenecc._link.index import SceneIndex
from scenecc._runtime.data import Data
from scenecc._runtime.ending import Ending


class Event:
    """`key` is the episode's. An event samples from its own stream of it, so that adding one moves no other."""

    carries = False
    """Whether this scene needs `carry_over`. Unless something does, a reset is not shown the last episode."""

    def __init__(self, index: SceneIndex) -> None:
        self.index = index

    def reset(self, data: Data, key: jax.Array) -> Data:
        """At the start of an episode, before entities are placed."""
        return data

    def carry_over(self, data: Data, key: jax.Array, last: Ending) -> Data:
        """After every `reset` and before placement, unless this is the world's first episode.

        Keep what must last in `userdata`, where snapshots and placement find it, and read it from `last.data`.
        """
        return data

    def after_placement(self, data: Data, key: jax.Array) -> Data:
        """At the start of an episode, before the task's reset."""
        return data

    def step(self, data: Data, key: jax.Array, steps: jax.Array) -> Data:
        """After the action has set the controls, and before physics. `steps` counts the steps already taken."""
        return data

    def after_task(self, data: Data, key: jax.Array, steps: jax.Array) -> Data:
        """Between the rewards and the observations, for changes that physics cannot feel. `steps` counts this one."""
        return data

    def metrics(self, data: Data) -> dict[str, jax.Array]:
        """What it reports after a reset and after each step."""
        return {}


def with_block(data: Data, address: int, parts: Mapping[int, jax.Array]) -> Data:
    """Writes a whole block, whose `parts` are keyed by where they start in it."""
    return with_offsets(data, address, jnp.concatenate([parts[start] for start in sorted(parts)]))


def with_offsets(data: Data, addresses: int | np.ndarray, offsets: jax.Array) -> Data:
    """Writes `offsets` (..., width) into `userdata`, starting at `addresses` (...)."""
    where = np.asarray(addresses)[..., None] + np.arange(offsets.shape[-1])
    return data.replace(userdata=data.userdata.at[where].set(offsets.astype(data.userdata.dtype)))
