"""Contact between the sensor's parent and its targets."""

import jax

from scenecc import _rotations as rot
from scenecc._ir.program import Sensor
from scenecc._runtime.derived import DerivedState


def measure(state: DerivedState, sensor: Sensor, channel: str) -> jax.Array:
    """`touching` is shaped (1,). `force` is in the sensor's axes, shaped (3,)."""
    parent = sensor.mount.parent
    targets = sensor.probe.targets
    quat = state.kinematics.pose(state.index.sensor_frame(sensor)).quat
    channels = {
        "touching": lambda: state.touching(parent, targets)[None],
        "force": lambda: rot.unrotate(quat, state.contact_force(parent, targets)),
    }
    return channels[channel]()
