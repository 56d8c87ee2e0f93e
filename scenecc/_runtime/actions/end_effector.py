"""End-effector deltas, by inverse kinematics on the joints' commanded positions.

Working from the command and not the measured pose keeps an arm that sags under gravity from drifting down.
"""

import jax
import jax.numpy as jnp
import numpy as np

from scenecc import _rotations as rot
from scenecc._derivatives import differentiated_as
from scenecc._ir.values import Ref
from scenecc._link.index import Frame, SceneIndex
from scenecc._runtime.actions.command import Command
from scenecc._runtime.inverse_kinematics import Chain, limit_length
from scenecc._runtime.kinematics import Kinematics

# How far the command may run ahead of a blocked hand: this many steps, and at least this many meters.
_LEAD_STEPS = 3
_LEAST_LEAD = 0.03


def controls(command: Command) -> jax.Array:
    """The controls of the arm's servos, shaped (joints,)."""
    index = command.index
    driven = command.driven
    action = command.action
    data = command.data
    model = index.model
    group = driven.group
    assert driven.frame is not None
    assert group.scale is not None
    actuators = np.array(driven.actuators)
    joints = model.actuator_trnid[actuators, 0]
    tip = Frame(driven.frame.body, driven.frame.offset @ rot.Pose(np.array(group.point), rot.IDENTITY))
    base = _base(index, joints[0])
    chain = Chain(model, data, joints, tip)

    # A servo rests where gain * ctrl + bias0 + bias1 * gear * q is zero.
    bias = model.actuator_biasprm[actuators]
    gain = model.actuator_gainprm[actuators, 0]
    slope = -bias[:, 1] * model.actuator_gear[actuators, 0] / gain
    intercept = -bias[:, 0] / gain
    angles = (data.ctrl[actuators] - intercept) / slope
    commanded, _ = chain.forward(angles)

    now = Kinematics(model, data)
    measured = now.pose(tip).pos
    base_quat = now.pose(base).quat
    lead = commanded.pos + rot.rotate(base_quat, action[:3] * group.scale) - measured
    goal_pos = measured + limit_length(lead, max(_LEAD_STEPS * group.scale, _LEAST_LEAD))
    if group.rotation_scale:
        turn = rot.rotate(base_quat, action[3:6] * group.rotation_scale)
        goal_quat = rot.multiply(differentiated_as(_quat_of, _smooth_quat_of)(turn), commanded.quat)
    else:
        start = Kinematics(model, command.initial)
        base_from_tip = rot.multiply(rot.conjugate(start.pose(base).quat), start.pose(tip).quat)
        goal_quat = rot.multiply(base_quat, base_from_tip)
    return intercept + slope * chain.solve(angles, rot.Pose(goal_pos, goal_quat))


def _quat_of(turn: jax.Array) -> jax.Array:
    """From a rotation vector (3,)."""
    return jnp.asarray(rot.about(rot.unit(turn), rot.norm(turn)))


def _smooth_quat_of(turn: jax.Array) -> jax.Array:
    """The same, with the right derivative at no turn, where there is no axis."""
    angle = rot.norm(turn)
    return jnp.append(jnp.cos(angle / 2), turn / 2 * jnp.sinc(angle / (2 * np.pi)))


def _base(index: SceneIndex, first_joint: int) -> Frame:
    """The root of the arm's entity. In the user's own model, the body that the arm's first link is mounted on."""
    owner = index.names.owner(list(index.joint_ids)[first_joint])
    if owner == "world":
        return Frame(index.model.body_parentid[index.model.jnt_bodyid[first_joint]])
    return index.frame(Ref(owner))
