"""One action that opens a gripper at +1."""

import jax
import numpy as np

from scenecc._runtime.actions.command import Command
from scenecc._runtime.actions.range import onto_control_range


def controls(command: Command) -> jax.Array:
    signs = np.where(np.array(command.driven.group.opens_at) == "high", 1.0, -1.0)
    return onto_control_range(command.index.model, command.driven.actuators, command.action * signs)
