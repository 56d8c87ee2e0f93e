"""The last action, which `userdata` keeps in a scene where something reads it."""

import jax
import jax.numpy as jnp

from scenecc._link.actions import action_names
from scenecc._link.index import SceneIndex
from scenecc._runtime.data import Data


def _place(index: SceneIndex) -> slice:
    address = index.program.action_address
    assert address is not None
    return slice(address, address + len(action_names(index)))


def last_action(index: SceneIndex, data: Data) -> jax.Array:
    """Shaped (actions,), and within [-1, 1]. It is 0 after a reset."""
    return data.userdata[_place(index)]


def with_last_action(index: SceneIndex, data: Data, action: jax.Array) -> Data:
    """`data` and `action` may have batch axes."""
    if index.program.action_address is None:
        return data
    return data.replace(userdata=data.userdata.at[..., _place(index)].set(jnp.clip(action, -1, 1)))
