"""The direction to a target."""

import jax

from scenecc import _rotations as rot
from scenecc._ir.program import Probe, Sensor
from scenecc._runtime.derived import DerivedState
from scenecc._runtime.draws import unless_absent
from scenecc._runtime.kinematics import separation

_SOFTENING = 0.001  # meters added to the length, as in Safety-Gymnasium and GUARD


def measure(state: DerivedState, sensor: Sensor, channel: str) -> jax.Array:
    """In the sensor's axes, shaped (components,); by default, (2,) for a disc and otherwise (3,)."""
    probe = sensor.probe
    assert isinstance(probe, Probe)
    (target,) = probe.targets
    pose = state.kinematics.pose(state.index.sensor_frame(sensor))
    flat = state.index.is_disc(target) and not probe.components
    offset = rot.unrotate(pose.quat, separation(pose.pos, state.pose(target), flat=flat))
    if flat or probe.components == "xy":
        offset = offset[:2]
    direction = offset / (rot.norm(offset) + _SOFTENING)
    return unless_absent(state.index, state.data, [state.index.frame(target).body], direction[None])[0]
