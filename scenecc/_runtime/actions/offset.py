"""Actions around the controls that hold the initial pose."""

import jax
import numpy as np

from scenecc._runtime.actions.command import Command


def controls(command: Command) -> jax.Array:
    actuators = np.array(command.driven.actuators, int)
    return command.initial.ctrl[actuators] + (command.driven.group.scale or 0) * command.action
