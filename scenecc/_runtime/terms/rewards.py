"""Each kind of reward, before its weight. The rows in `_link/terms.py` state the formulas."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from scenecc import _rotations as rot
from scenecc._ir.terms import Reward
from scenecc._link.parts import limited_joints
from scenecc._runtime.actions.last import last_action
from scenecc._runtime.derived import DerivedState
from scenecc._runtime.draws import unless_absent
from scenecc._runtime.kinematics import Twist
from scenecc._runtime.sensors.clock import phase_angle
from scenecc._runtime.sensors.joints import read_joints
from scenecc._runtime.terms import measures
from scenecc._runtime.terms.swings import swing_of


class Step(NamedTuple):
    before: DerivedState
    after: DerivedState
    action: jax.Array
    """Clipped."""
    terminated: jax.Array
    """By one of the scene's `terminations`."""


def _total(term: Reward, step: Step, values: jax.Array) -> jax.Array:
    """The sum of `values` (parts,), without the absent."""
    return jnp.where(measures.present(step.after, term.parts), values, 0).sum()


def _squared(vectors: jax.Array) -> jax.Array:
    return jnp.square(vectors).sum(axis=-1)


def _shaped(term: Reward, squared_error: jax.Array) -> jax.Array:
    return squared_error if term.std is None else jnp.exp(-squared_error / term.std**2)


def _own_twist(term: Reward, state: DerivedState) -> Twist:
    """Of the one target, in its own axes."""
    frame = state.index.frame(term.targets[0])
    twist = state.kinematics.twist(lambda kinematics: kinematics.pose(frame))
    return Twist(*(rot.unrotate(state.kinematics.pose(frame).quat, vector) for vector in twist))


def track_linear_velocity(term: Reward, step: Step) -> jax.Array:
    error = measures.commanded(step.after, term)[:2] - _own_twist(term, step.after).linear[:2]
    return _shaped(term, _squared(error))


def track_angular_velocity(term: Reward, step: Step) -> jax.Array:
    error = measures.commanded(step.after, term)[2] - _own_twist(term, step.after).angular[2]
    return _shaped(term, jnp.square(error))


def _in_own_axes(term: Reward, step: Step, vectors: jax.Array) -> jax.Array:
    """The term for `vectors` (parts, 3) of the world."""
    own = rot.unrotate(measures.poses(step.after, term.parts).quat, vectors)
    return _shaped(term, _total(term, step, _squared(measures.along_axes(term, own))))


def linear_velocity(term: Reward, step: Step) -> jax.Array:
    return _in_own_axes(term, step, measures.twists(step.after, term.parts).linear)


def angular_velocity(term: Reward, step: Step) -> jax.Array:
    return _in_own_axes(term, step, measures.twists(step.after, term.parts).angular)


def orientation(term: Reward, step: Step) -> jax.Array:
    return _shaped(term, _total(term, step, _squared(measures.up_vectors(step.after, term)[:, :2])))


def height(term: Reward, step: Step) -> jax.Array:
    return _shaped(term, _total(term, step, jnp.square(measures.heights(step.after, term) - term.height)))


def distance(term: Reward, step: Step) -> jax.Array:
    least, exists = measures.least_distance(step.after, term)
    return least if term.std is None else jnp.where(exists, 1 - jnp.tanh(least / term.std), 0)


def progress(term: Reward, step: Step) -> jax.Array:
    return measures.least_distance(step.before, term)[0] - measures.least_distance(step.after, term)[0]


def contact(term: Reward, step: Step) -> jax.Array:
    return _total(term, step, measures.touching(step.after, term))


def _joints(term: Reward, state: DerivedState, channel: str) -> jax.Array:
    return read_joints(state, state.index.joints(term.targets), channel)


def joint_deviation(term: Reward, step: Step) -> jax.Array:
    return _shaped(term, _squared(_joints(term, step.after, "displacement")))


def joint_limits(term: Reward, step: Step) -> jax.Array:
    index, data = step.after.index, step.after.data
    model = index.model
    joints = limited_joints(model, index.joints(term.targets))
    low, high = model.jnt_range[joints].T
    beyond = jnp.abs(data.qpos[index.qpos_addresses(joints)] - (low + high) / 2) - term.soft_limit * (high - low) / 2
    return unless_absent(index, data, model.jnt_bodyid[joints].tolist(), jnp.maximum(beyond, 0)).sum()


def joint_velocity(term: Reward, step: Step) -> jax.Array:
    return _squared(_joints(term, step.after, "velocity"))


def joint_acceleration(term: Reward, step: Step) -> jax.Array:
    index = step.after.index
    change = _joints(term, step.after, "velocity") - _joints(term, step.before, "velocity")
    return _squared(change / (index.program.substeps * index.model.opt.timestep))


def joint_torque(term: Reward, step: Step) -> jax.Array:
    return _squared(_joints(term, step.after, "torque"))


def energy(term: Reward, step: Step) -> jax.Array:
    return jnp.abs(_joints(term, step.after, "torque") * _joints(term, step.after, "velocity")).sum()


def action_magnitude(term: Reward, step: Step) -> jax.Array:
    return _squared(step.action)


def action_rate(term: Reward, step: Step) -> jax.Array:
    return _squared(step.action - last_action(step.before.index, step.before.data))


def _on_landing(term: Reward, step: Step, values: jax.Array) -> jax.Array:
    lands = measures.touching(step.after, term) & (swing_of(step.before, term).air_time > 0)
    return _total(term, step, jnp.where(lands, values, 0))


def feet_air_time(term: Reward, step: Step) -> jax.Array:
    return _on_landing(term, step, swing_of(step.before, term).air_time - term.threshold)


def feet_swing_height(term: Reward, step: Step) -> jax.Array:
    return _on_landing(term, step, jnp.square(swing_of(step.before, term).peak / term.height - 1))


def feet_clearance(term: Reward, step: Step) -> jax.Array:
    speeds = rot.norm(measures.twists(step.after, term.parts).linear[:, :2])
    return _total(term, step, jnp.abs(measures.foot_heights(step.after, term) - term.height) * speeds)


def feet_slip(term: Reward, step: Step) -> jax.Array:
    slips = _squared(measures.twists(step.after, term.parts).linear[:, :2])
    return _total(term, step, jnp.where(measures.touching(step.after, term), slips, 0))


def feet_gait(term: Reward, step: Step) -> jax.Array:
    assert term.sensor is not None
    angle = phase_angle(step.after, step.after.index.sensors[term.sensor.name])
    wanted = term.height * jnp.maximum(jnp.sin(angle + 2 * np.pi * np.array(term.phases)), 0)
    return _shaped(term, _total(term, step, jnp.square(measures.foot_heights(step.after, term) - wanted)))


def alive(term: Reward, step: Step) -> jax.Array:
    return jnp.ones(())


def termination(term: Reward, step: Step) -> jax.Array:
    return step.terminated
