"""The last action."""

import jax

from scenecc._ir.program import Sensor
from scenecc._runtime.actions.last import last_action
from scenecc._runtime.derived import DerivedState


def measure(state: DerivedState, sensor: Sensor, channel: str) -> jax.Array:
    """Shaped (actions,)."""
    return last_action(state.index, state.data)
