"""Actions that add to the last controls."""

import jax
import numpy as np

from scenecc._runtime.actions.command import Command


def controls(command: Command) -> jax.Array:
    actuators = np.array(command.driven.actuators, int)
    return command.data.ctrl[actuators] + (command.driven.group.scale or 0) * command.action
