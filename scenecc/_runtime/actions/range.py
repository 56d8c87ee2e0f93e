"""Actions that span each actuator's control range."""

import jax
import mujoco
import numpy as np

from scenecc._link.actuators import has_range
from scenecc._runtime.actions.command import Command


def controls(command: Command) -> jax.Array:
    driven = command.driven
    return onto_control_range(command.index.model, driven.actuators, command.action, driven.group.scale or 0)


def onto_control_range(model: mujoco.MjModel, actuators: list[int], action: jax.Array, scale: float = 0) -> jax.Array:
    """Maps -1 to 1 onto each actuator's range, or onto -scale to scale where it has none."""
    ranged = has_range(model)[actuators, None]
    low, high = np.where(ranged, model.actuator_ctrlrange[actuators], [-scale, scale]).T
    return (low + high) / 2 + action * ((high - low) / 2)
