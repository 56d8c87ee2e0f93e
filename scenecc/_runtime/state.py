"""What an environment carries from one step to the next."""

import dataclasses
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import jax
import numpy as np

from scenecc._runtime.data import Data
from scenecc._runtime.sensors.history import Recent


def scene_id(fingerprint: str) -> np.ndarray:
    """The fingerprint's start, shaped (2,)."""
    return np.frombuffer(bytes.fromhex(fingerprint[:16]), "<u4")


class Episode(NamedTuple):
    key: jax.Array
    """Every sample of this episode, and the next episode's key, come from it."""
    steps: jax.Array
    starts: dict[str, jax.Array]
    """Where the entities with a motion began."""
    memory: Any
    recent: Recent
    layout_failed: jax.Array
    physics: jax.Array
    """The index in `BACKENDS` of the one that made this state, for a recording to name."""
    scene: jax.Array
    """The `scene_id` of the scene that made it, for a recorder to check."""


@jax.tree_util.register_dataclass
@dataclass(frozen=True, kw_only=True)
class State:
    """One world, or a batch along the first axis of every array. It is a pytree."""

    data: Data
    """`qpos`, `qvel`, `ctrl`, `time`, `mocap_pos` and `mocap_quat`, for `scene.mj_model()`."""
    obs: dict[str, jax.Array]
    reward: jax.Array
    cost: jax.Array
    terminated: jax.Array
    """The task ended the episode, or the physics diverged."""
    truncated: jax.Array
    """The episode ran out of steps, or no layout was found."""
    metrics: dict[str, jax.Array]
    """The flags `diverged`, `layout_failed` and `contact_overflow`, and the task's own, such as `success`."""
    final_obs: dict[str, jax.Array] | None = None
    """From `vector_env`: what each world saw after the step, before any reset."""
    _episode: Episode = field(repr=False)
    _action: jax.Array = field(repr=False)
    """What the step that made this state was given, within [-1, 1], for a recording. Like `reward`, 0 after a reset."""

    def replace(self, **changes: Any) -> "State":
        return dataclasses.replace(self, **changes)
