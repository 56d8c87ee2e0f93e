"""Stepping one world on the caller's own thread.

XLA's CPU runtime hands a program to another thread, and spreads it over more unless all of its arrays are small. For
one world, waking those threads takes several times as long as the step.
"""

import functools
from typing import Any

import jax
import numpy as np
from jaxlib import xla_client

from scenecc._runtime.env import Env
from scenecc._runtime.state import State


@functools.cache
def synchronous_device() -> Any:
    """A CPU that runs a program within the call. JAX's own switch for that would hold for the user's programs too."""
    client: Any = xla_client.make_cpu_client(asynchronous=False, num_devices=1)
    return client.devices()[0]


def number(scalar: jax.Array) -> Any:
    """A Python float or bool. Through NumPy it avoids the checks that slow `float` and `bool` of a JAX array."""
    return np.asarray(scalar).item()


def step_now(env: Env, state: State, action: Any) -> State:
    """`env.step`. The large arrays of a respawn are kept out of all the steps that need none."""
    if env._may_skip_respawns:
        stepped = env._step_without_respawn(state, action)
        if not number(stepped.metrics["layout_failed"]):
            return stepped
    return env.step(state, action)
