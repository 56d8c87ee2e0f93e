"""A reset from a NumPy generator, so that a seed gives the same worlds under every library's interface."""

from collections.abc import Mapping
from typing import Any

import jax
import numpy as np

from scenecc._adapters.synchronous import synchronous_device
from scenecc._devices import default_platform
from scenecc._forks import refuse_if_forked
from scenecc._runtime.env import Env, VectorEnv
from scenecc._runtime.state import State


def begin(
    env: Env | VectorEnv,
    random: np.random.Generator,
    options: Mapping[str, Any] | None,
    previous: State | None,
    *,
    synchronous: bool = False,
) -> State:
    """If `synchronous`, a CPU's state lies on `synchronous_device`, and so do all that follow from it."""
    refuse_if_forked()
    if unknown := set(options or ()) - {"layout"}:
        raise ValueError(f"reset's only option is 'layout', not {min(unknown)!r}")
    key = jax.random.key(random.integers(2**31))
    if synchronous and default_platform() == "cpu":
        key = jax.device_put(key, synchronous_device())
    return env.reset(key, layout=(options or {}).get("layout"), previous=previous)
