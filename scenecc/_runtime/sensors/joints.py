"""Proprioception: joint positions, velocities and actuator forces."""

import jax
import jax.numpy as jnp
import numpy as np

from scenecc import _rotations as rot
from scenecc._ir.program import Sensor
from scenecc._link.elements import initial_mj_data
from scenecc._link.index import BALL, POSITIONS, VELOCITIES
from scenecc._runtime.batching import reproducible
from scenecc._runtime.derived import DerivedState
from scenecc._runtime.draws import unless_absent


def measure(state: DerivedState, sensor: Sensor, channel: str) -> jax.Array:
    return read_joints(state, state.index.joints(sensor.probe.targets), channel)


def read_joints(state: DerivedState, joints: list[int], channel: str) -> jax.Array:
    """A number for each hinge or slide. A ball has 4 in `position`, and 3 in the other channels."""
    index = state.index
    channels = {
        "position": lambda: state.data.qpos[index.qpos_addresses(joints)],
        "velocity": lambda: state.data.qvel[index.dof_addresses(joints)],
        "torque": lambda: state.actuation.qfrc_actuator[index.dof_addresses(joints)],
        "displacement": lambda: _displacement(state, joints),
    }
    widths = POSITIONS if channel == "position" else VELOCITIES
    bodies = np.repeat(index.model.jnt_bodyid[joints], [widths[kind] for kind in index.model.jnt_type[joints]])
    return unless_absent(index, state.data, bodies.tolist(), channels[channel]())


def _displacement(state: DerivedState, joints: list[int]) -> jax.Array:
    """From the `initial` keyframe, as `mj_differentiatePos` gives it."""
    index = state.index
    initial = initial_mj_data(index.model).qpos
    qpos = state.data.qpos
    is_ball = index.model.jnt_type[joints] == BALL
    scalars = index.qpos_addresses(np.array(joints, int)[~is_ball])
    travel = qpos[scalars] - initial[scalars]
    if not is_ball.any():
        return travel
    quats = index.qpos_addresses(np.array(joints)[is_ball]).reshape(-1, 4)
    turns = reproducible(_turns)(jnp.asarray(initial[quats]), qpos[quats])
    of_ball = np.repeat(is_ball, np.where(is_ball, 3, 1))
    return jnp.zeros(len(of_ball)).at[~of_ball].set(travel).at[of_ball].set(turns.ravel())


def _turns(start: jax.Array, end: jax.Array) -> jax.Array:
    """Rotation vectors (n, 3) between quaternions (n, 4), the short way round."""
    quats = rot.multiply(rot.conjugate(start), end)
    quats = rot.unit(jnp.where(quats[:, :1] < 0, -quats, quats))
    half_angle = jnp.arctan2(rot.norm(quats[:, 1:]), quats[:, 0])
    return 2 * quats[:, 1:] / jnp.sinc(half_angle / jnp.pi)[:, None]
