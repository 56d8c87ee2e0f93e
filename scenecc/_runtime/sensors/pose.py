"""A target's pose and velocity, relative to the sensor and in its axes."""

import jax

from scenecc import _rotations as rot
from scenecc._ir.program import Sensor
from scenecc._runtime.derived import DerivedState
from scenecc._runtime.draws import unless_absent
from scenecc._runtime.kinematics import Kinematics


def measure(state: DerivedState, sensor: Sensor, channel: str) -> jax.Array:
    """`quat` is shaped (4,), and the others (3,). All are zero for an absent target."""
    sensor_frame = state.index.sensor_frame(sensor)
    target_frame = state.index.frame(sensor.probe.targets[0])

    def relative_pose(kinematics: Kinematics) -> rot.Pose:
        own = kinematics.pose(sensor_frame)
        target = kinematics.pose(target_frame)
        pos = rot.unrotate(own.quat, target.pos - own.pos)
        return rot.Pose(pos, rot.multiply(rot.conjugate(own.quat), target.quat))

    channels = {
        "position": lambda: relative_pose(state.kinematics).pos,
        "quat": lambda: relative_pose(state.kinematics).quat,
        "velocity": lambda: state.kinematics.twist(relative_pose).linear,
        "angular_velocity": lambda: state.kinematics.twist(relative_pose).angular,
    }
    return unless_absent(state.index, state.data, [target_frame.body], channels[channel]()[None])[0]
