"""A six-axis force and torque sensor, between its parent's body and the one before it."""

import jax

from scenecc import _rotations as rot
from scenecc._ir.program import Sensor
from scenecc._runtime.derived import DerivedState


def measure(state: DerivedState, sensor: Sensor, channel: str) -> jax.Array:
    """What holds the body, about the sensor's origin and in its axes, shaped (3,)."""
    frame = state.index.sensor_frame(sensor)
    offset = state.kinematics.offset(frame)
    torque, force = state.dynamics.wrenches[state.backend().weighed_bodies.index(frame.body)]
    in_body = {"force": force, "torque": torque - rot.cross(offset.pos, force)}
    return rot.unrotate(offset.quat, in_body[channel])
