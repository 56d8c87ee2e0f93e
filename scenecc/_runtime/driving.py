"""Sets a command from Python, to drive a policy."""

import jax
import jax.numpy as jnp

from scenecc._ir.signals import CommandGenerator
from scenecc._runtime.commands import with_command
from scenecc._runtime.data import as_floats
from scenecc._runtime.sensors.history import History
from scenecc._runtime.state import State


def hold_command(history: History, command: CommandGenerator, state: State, value: jax.Array) -> State:
    """One world's state, with `value` (size,) in force until its episode ends, and with observations that show it."""
    episode = state._episode
    data = with_command(command, as_floats(state.data), value)
    states = episode.recent.states
    if states is not None:
        # The present state also stands in for those before the episode began.
        is_present = jnp.maximum(episode.steps + jnp.arange(1 - history.longest, 1), 0) == episode.steps
        states = states.replace(userdata=jnp.where(is_present[:, None], data.userdata, states.userdata))
    obs, recent = history.recall(data, episode.key, episode.steps, states)
    return state.replace(data=data, obs=obs, _episode=episode._replace(recent=recent))
