"""A six-axis force and torque sensor, between its parent's body and the one before it."""

import jax

from scenecc import _rotations as rot
from scenecc._ir.program import Sensor
from scenecc._runtime.derived import DerivedState


def measure(state: DerivedState, sensor: Sensor, channel: str) -> jax.Array:
    """What holds the body, about the sensor's origin and in its axes, shaped (3,)."""
    frame = state.index.sensor_frame(sensor)
    pose = state.kinematics.pose(frame)
    torque, force, point = state.dynamics.wrenches[state.backend().weighed_bodies.index(frame.body)]
    in_world = {"force": force, "torque": torque + rot.cross(point - pose.pos, force)}
    return rot.unrotate(pose.quat, in_world[channel])
