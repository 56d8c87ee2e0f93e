"""An accelerometer, a gyroscope, a velocimeter, a magnetometer and the direction of gravity."""

import jax
import jax.numpy as jnp
import mujoco

from scenecc import _rotations as rot
from scenecc._ir.program import Sensor
from scenecc._runtime.derived import DerivedState
from scenecc._runtime.kinematics import Twist


def measure(state: DerivedState, sensor: Sensor, channel: str) -> jax.Array:
    """In the sensor's axes, shaped (3,)."""
    frame = state.index.sensor_frame(sensor)
    gravity, magnetic = (state.kinematics.model_array(name) for name in ("opt.gravity", "opt.magnetic"))
    if state.index.model.opt.disableflags & mujoco.mjtDisableBit.mjDSBL_GRAVITY:
        gravity = jnp.zeros(3)

    if channel == "gravity":
        return state.in_axes_of(frame, rot.unit(gravity))

    def twist() -> Twist:
        return state.kinematics.twist(lambda kinematics: kinematics.pose(frame))

    in_world = {
        "acceleration": lambda: state.kinematics.acceleration(frame, state.dynamics.qacc) - gravity,
        "angular_velocity": lambda: twist().angular,
        "velocity": lambda: twist().linear,
        "magnetic_field": lambda: jnp.asarray(magnetic),
    }
    return rot.unrotate(state.kinematics.pose(frame).quat, in_world[channel]())
