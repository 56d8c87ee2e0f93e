"""Sensors of a model or of a robot's file, as the physics engine computes them in this very state."""

import jax
import numpy as np

from scenecc._ir.program import Probe, Sensor
from scenecc._runtime.derived import DerivedState


def measure(state: DerivedState, sensor: Sensor, channel: str) -> jax.Array:
    """Shaped (the sum of the MJCF sensors' dimensions,)."""
    probe = sensor.probe
    assert isinstance(probe, Probe)
    sources = state.index.mjcf_sensors(probe.targets)
    if probe.sort:
        sources.sort(key=lambda source: state.index.model.sensor(source).name)
    addresses = [address for source in sources for address in state.backend().sensor_addresses(source)]
    return state.dynamics.sensordata[np.array(addresses, int)]
