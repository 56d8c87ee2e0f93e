"""Draws each random command at a reset, and again whenever its time is up."""

import jax
import jax.numpy as jnp

from scenecc._ir import userdata
from scenecc._ir.signals import CommandGenerator
from scenecc._link.index import SceneIndex
from scenecc._link.signals import commands_of
from scenecc._runtime import streams
from scenecc._runtime.commands import command_of, steps_left, with_command
from scenecc._runtime.data import Data
from scenecc._runtime.events.event import Event


class DrawCommands(Event):
    def __init__(self, index: SceneIndex) -> None:
        super().__init__(index)
        self.commands = [command for command in commands_of(index.program).values() if command.random]

    def reset(self, data: Data, key: jax.Array) -> Data:
        for command in self.commands:
            data = with_command(command, data, *self._draw(command, key, 0))
        return data

    def after_task(self, data: Data, key: jax.Array, steps: jax.Array) -> Data:
        for command in self.commands:
            if command.every is None:
                continue
            value, duration = self._draw(command, key, steps)
            left = steps_left(command, data)
            is_held = left == userdata.HELD
            is_due = (left <= 1) & ~is_held
            value = jnp.where(is_due, value, command_of(command, data))
            data = with_command(command, data, value, jnp.select([is_held, is_due], [left, duration], left - 1))
        return data

    def after_steps(self, data: Data, key: jax.Array, steps: jax.Array) -> Data:
        """What `after_task` makes of a reset's data in so many steps, going from one draw straight to the next."""
        for command in self.commands:
            if command.every is not None:
                data = with_command(command, data, *self._in_force(command, key, steps))
        return data

    def _in_force(self, command: CommandGenerator, key: jax.Array, steps: jax.Array) -> tuple[jax.Array, jax.Array]:
        """The value (size,), and the steps that it has left."""

        def following(drawn: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
            _, end = drawn
            value, duration = self._draw(command, key, end.astype(jnp.int32))
            return value, end + duration

        value, end = jax.lax.while_loop(lambda drawn: drawn[1] <= steps, following, self._draw(command, key, 0))
        return value, end - steps

    def _draw(self, command: CommandGenerator, key: jax.Array, steps: jax.Array | int) -> tuple[jax.Array, jax.Array]:
        """A value (size,), and the steps that it lasts for."""
        sample = streams.sampler(key, steps)
        value = jnp.asarray(sample(command.value))
        if command.zero_chance:
            own = streams.fold(streams.stream(key, *command.value.at, "zero"), steps)
            value = jnp.where(streams.uniform(own, ()) < command.zero_chance, 0, value)
        if command.every is None:
            return value, jnp.array(userdata.HELD)
        dt = self.index.program.substeps * self.index.model.opt.timestep
        return value, jnp.maximum(jnp.round(sample(command.every)[0] / dt), 1)
