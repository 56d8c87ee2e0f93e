"""End-effector deltas, by damped least squares on the joints' commanded positions.

Working from the command and not the measured pose keeps an arm that sags under gravity from drifting down.
"""

import jax
import jax.numpy as jnp
import numpy as np

from scenecc import _rotations as rot
from scenecc._ir.values import Ref
from scenecc._link.actuators import ActuatorGroup
from scenecc._link.index import HINGE, Frame, SceneIndex
from scenecc._link.names import entity_of
from scenecc._runtime.data import Data
from scenecc._runtime.kinematics import Kinematics

_DAMPING = 0.01
_AT_LIMIT = 1e-4
_TURN_WEIGHTS = (0.2, 0.2, 0.0, 0.0)
"""Metres that a radian counts for, in each iteration. Position has the last word when an arm cannot give both."""
_LEAD_STEPS, _LEAST_LEAD = 3, 0.03  # how far the command may run ahead of a blocked hand: in steps, and in metres
_MOST_TURN = 0.3  # radians of rotation error corrected in one iteration


def move_end_effector(
    index: SceneIndex, drive: ActuatorGroup, initial: Data, data: Data, action: jax.Array
) -> jax.Array:
    """Returns the controls of the arm's joints."""
    model, group, actuators = index.model, drive.group, np.array(drive.actuators)
    assert drive.frame is not None
    assert group.scale is not None
    joints = model.actuator_trnid[actuators, 0]
    where, hinges = model.jnt_qposadr[joints], (model.jnt_type[joints] == HINGE)[:, None]
    tip = Frame(drive.frame.body, drive.frame.offset @ rot.Pose(np.array(group.point), rot.IDENTITY))
    root = index.frame(Ref(entity_of(model.joint(joints[0]).name)))
    # A servo rests where gain * ctrl + bias0 + bias1 * gear * q is zero.
    bias, gain = model.actuator_biasprm[actuators], model.actuator_gainprm[actuators, 0]
    slope, intercept = -bias[:, 1] * model.actuator_gear[actuators, 0] / gain, -bias[:, 0] / gain
    low, high = np.where(model.jnt_limited[joints, None], model.jnt_range[joints], [-np.inf, np.inf]).T

    def posed(angles: jax.Array) -> tuple[rot.Pose, jax.Array]:
        kinematics = Kinematics(model, data.replace(qpos=data.qpos.at[where].set(angles)))
        pose = kinematics.pose(tip)
        anchors, axes = (jnp.stack(each) for each in zip(*(kinematics.joint_axes[j] for j in joints), strict=True))
        linear = jnp.where(hinges, rot.cross(axes, pose.pos[None] - anchors), axes)
        return pose, jnp.concatenate([linear, axes * hinges], axis=1).T

    angles, now = (data.ctrl[actuators] - intercept) / slope, Kinematics(model, data)
    commanded, actual, base = posed(angles)[0], now.pose(tip).pos, now.pose(root).quat
    lead = commanded.pos + rot.rotate(base, action[:3] * group.scale) - actual
    goal = actual + _at_most(lead, max(_LEAD_STEPS * group.scale, _LEAST_LEAD))
    if group.rotation_scale:
        turn = rot.rotate(base, action[3:6] * group.rotation_scale)
        attitude = rot.multiply(rot.about(rot.unit(turn), rot.norm(turn)), commanded.quat)
    else:
        start = Kinematics(model, initial)
        attitude = rot.multiply(base, rot.multiply(rot.conjugate(start.pose(root).quat), start.pose(tip).quat))

    def improve(angles: jax.Array, turn_weight: jax.Array) -> tuple[jax.Array, None]:
        pose, jacobian = posed(angles)
        off = rot.multiply(attitude, rot.conjugate(pose.quat))
        error = jnp.concatenate(
            [goal - pose.pos, turn_weight * _at_most(jnp.where(off[0] < 0, -2, 2) * off[1:], _MOST_TURN)]
        )
        jacobian = jacobian.at[3:].multiply(turn_weight)
        # A joint that the error presses against its limit is left out, so that the others make up for it.
        pull = (jacobian * error[:, None]).sum(axis=0)
        jacobian *= ~jnp.where(pull > 0, angles >= high - _AT_LIMIT, angles <= low + _AT_LIMIT)[None]
        system = (jacobian[:, None] * jacobian[None]).sum(axis=-1) + _DAMPING**2 * jnp.eye(6)
        return jnp.clip(angles + (jacobian * _solve(system, error)[:, None]).sum(axis=0), low, high), None

    return intercept + slope * jax.lax.scan(improve, angles, jnp.array(_TURN_WEIGHTS))[0]


def _at_most(vector: jax.Array, length: float) -> jax.Array:
    return vector * (length / jnp.maximum(rot.norm(vector), length))


def _solve(system: jax.Array, rhs: jax.Array) -> jax.Array:
    """Gauss-Jordan on a small positive definite system, which for a batch is far quicker than calling LAPACK."""

    def eliminate(column: jax.Array, rows: jax.Array) -> jax.Array:
        pivot = rows[column] / rows[column, column]
        return (rows - rows[:, column, None] * pivot[None]).at[column].set(pivot)

    return jax.lax.fori_loop(0, len(rhs), eliminate, jnp.column_stack([system, rhs]))[:, -1]
