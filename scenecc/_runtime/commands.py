"""Reads and sets commands in `userdata`."""

from typing import Any

import jax
import jax.numpy as jnp

from scenecc._diagnostics import suggest
from scenecc._ir import userdata
from scenecc._ir.signals import CommandGenerator
from scenecc._link.index import SceneIndex
from scenecc._link.signals import commands_of
from scenecc._runtime.data import Data


def _place(command: CommandGenerator) -> slice:
    assert command.address is not None
    return slice(command.address, command.address + userdata.COMMAND_VALUE + command.size)


def steps_left(command: CommandGenerator, data: Data) -> jax.Array:
    """Until it is drawn again; `HELD` if never, and 0 if it has been neither drawn nor set."""
    return data.userdata[_place(command)][userdata.COMMAND_STEPS_LEFT]


def command_of(command: CommandGenerator, data: Data) -> jax.Array:
    """The command in force, shaped (size,). During a step's rewards, it is the one that the policy saw."""
    stored = data.userdata[_place(command)][userdata.COMMAND_VALUE :]
    return jnp.where(steps_left(command, data) == 0, command.value.nominal, stored)


def with_command(command: CommandGenerator, data: Data, value: jax.Array, steps: Any = userdata.HELD) -> Data:
    """Puts `value` (..., size) in force for so many steps. `data` may have batch axes."""
    block = data.userdata[..., _place(command)]
    block = block.at[..., userdata.COMMAND_STEPS_LEFT].set(steps).at[..., userdata.COMMAND_VALUE :].set(value)
    return data.replace(userdata=data.userdata.at[..., _place(command)].set(block))


def find_command(index: SceneIndex, name: str) -> CommandGenerator:
    commands = commands_of(index.program)
    if name not in commands:
        remedy = suggest(str(name), commands) if commands else "add a sensor with `kind: command` to the scene"
        raise ValueError(f"there is no command `{name}`; {remedy}")
    return commands[name]


def checked_value(name: str, value: Any, size: int, batch: tuple[int, ...]) -> jax.Array:
    """What a user gives for the sensor `name`, for every world or with a row for each, as (*batch, size)."""
    array = jnp.atleast_1d(jnp.asarray(value, jnp.result_type(float)))
    shapes = dict.fromkeys([(size,), (*batch, size)])
    if array.shape not in shapes:
        wanted = " or ".join(map(str, shapes))
        raise ValueError(f"the value for `{name}` has shape {array.shape}, and it must have shape {wanted}")
    if not isinstance(array, jax.core.Tracer) and not jnp.isfinite(array).all():
        raise ValueError(f"the value for `{name}` must be finite, and is {array}")
    return jnp.broadcast_to(array, (*batch, size))
