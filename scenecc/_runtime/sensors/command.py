"""The command that is in force."""

import jax

from scenecc._ir.program import Sensor
from scenecc._ir.signals import CommandGenerator
from scenecc._runtime.commands import command_of
from scenecc._runtime.derived import DerivedState


def measure(state: DerivedState, sensor: Sensor, channel: str) -> jax.Array:
    """Shaped like the command's `value`."""
    assert isinstance(sensor.probe, CommandGenerator)
    return command_of(sensor.probe, state.data)
