"""Latency of actions. `userdata` queues them, newest first, each followed by a 1 that an empty row lacks."""

import jax
import jax.numpy as jnp

from scenecc._ir.program import ActionGroup
from scenecc._runtime.data import Data


def delayed(group: ActionGroup, data: Data, action: jax.Array) -> tuple[Data, jax.Array, jax.Array | bool]:
    """Queues `action` (n,). Returns the data, the action that is due, and whether any is yet."""
    if group.queue_address is None:
        return data, action, True
    width = len(action) + 1
    place = slice(group.queue_address, group.queue_address + group.delay * width)
    rows = jnp.concatenate([action, jnp.ones(1), data.userdata[place]]).reshape(-1, width)
    steps: jax.Array | int = group.delay
    if drawn := group.random_delay:
        steps = jnp.round(drawn.steps.nominal[0] + data.userdata[drawn.address]).astype(jnp.int32)
    due = jnp.where(jnp.isnan(action).any(), rows[0], rows[steps])  # a NaN ends the episode at once
    return data.replace(userdata=data.userdata.at[place].set(rows[:-1].ravel())), due[:-1], due[-1] > 0
