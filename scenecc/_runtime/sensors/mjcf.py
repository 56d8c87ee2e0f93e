"""A sensor of a model or of a robot's file, as the physics engine computes it in this very state."""

import jax

from scenecc._ir.program import Sensor
from scenecc._runtime.derived import DerivedState


def measure(state: DerivedState, sensor: Sensor, channel: str) -> jax.Array:
    """Shaped (the MJCF sensor's dimension,)."""
    source = state.index.mjcf_sensor(sensor.probe.targets[0])
    return state.dynamics.sensordata[state.backend().sensor_addresses(source)]
