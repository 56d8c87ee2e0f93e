"""Operational-space control: torques under which the tip nears its goal as a damped spring would (Khatib, 1987).

The goal is kept in `userdata`, in the frame of the arm's base. Its quaternion is zero until an episode's first step.
"""

import jax
import jax.numpy as jnp

from scenecc import _rotations as rot
from scenecc._ir import userdata
from scenecc._runtime.actions.arm_dynamics import ArmDynamics, einsum
from scenecc._runtime.actions.cartesian import Arm, quat_of
from scenecc._runtime.actions.command import Command
from scenecc._runtime.data import Data
from scenecc._runtime.inverse_kinematics import limit_length, solve_linear

_POSTURE_RATE = 3.0  # 1/s, at which spare joints return to the initial pose
_REGULARIZATION = 2e-3  # of the tip's mean inverse mass; it bounds the torques near a singularity
_MOST_ERROR = 0.25  # meters; a farther goal pulls no harder


def with_goal(command: Command, arrived: jax.Array | bool) -> Data:
    """Until the first action has `arrived`, the goal is where the tip started."""
    arm = Arm(command)
    dynamics = ArmDynamics(arm.model, command.data, arm.joints)
    base = dynamics.kinematics.pose(arm.base)
    tip = dynamics.kinematics.pose(arm.tip)
    stored = command.data.userdata[_place(arm)]
    is_unset = (stored[userdata.GOAL_QUAT :] == 0).all()
    last = jnp.where(is_unset, jnp.concatenate(base.inverse() @ tip), stored)

    lag = einsum("aj,j->a", dynamics.jacobian(tip.pos), dynamics.qvel) * (arm.group.damping / arm.group.stiffness)
    unhindered = rot.Pose(tip.pos + lag[:3], rot.multiply(quat_of(lag[3:]), tip.quat))
    goal = base.inverse() @ arm.goal(base @ _pose(last), unhindered)
    block = jnp.where(arrived, jnp.concatenate(goal), last)
    return command.data.replace(userdata=command.data.userdata.at[_place(arm)].set(block))


def controls(command: Command) -> jax.Array:
    """The motors' controls for one substep, shaped (joints,).

    With the tip's Jacobian J and its wanted acceleration a, the joints' is p + M⁻¹ Jᵀ (J M⁻¹ Jᵀ)⁻¹ (a - J' qvel - J p),
    where p pulls towards the initial pose.
    """
    arm = Arm(command)
    model = arm.model
    data = command.data
    dynamics = ArmDynamics(model, data, arm.joints)
    tip = dynamics.kinematics.pose(arm.tip)
    goal = dynamics.kinematics.pose(arm.base) @ _pose(data.userdata[_place(arm)])
    jacobian = dynamics.jacobian(tip.pos)

    turn = rot.multiply(goal.quat, rot.conjugate(tip.quat))
    error = jnp.concatenate([limit_length(goal.pos - tip.pos, _MOST_ERROR), jnp.where(turn[0] < 0, -2, 2) * turn[1:]])
    wanted = arm.group.stiffness * error - arm.group.damping * einsum("aj,j->a", jacobian, dynamics.qvel)
    positions = model.jnt_qposadr[arm.joints]
    displacement = data.qpos[positions] - command.initial.qpos[positions]
    posture = -_POSTURE_RATE * (_POSTURE_RATE * displacement + 2 * dynamics.qvel)
    missing = wanted - dynamics.bias_acceleration(tip.pos) - einsum("aj,j->a", jacobian, posture)

    mass = dynamics.mass_matrix()
    inverse_mass = einsum("aj,jb->ab", jacobian, solve_linear(mass, jacobian.T))
    inverse_mass += _REGULARIZATION * jnp.trace(inverse_mass[:3, :3]) / 3 * jnp.eye(6)
    wrench = solve_linear(inverse_mass, missing)
    torques = einsum("aj,a->j", jacobian, wrench) + einsum("ij,j->i", mass, posture)
    torques += dynamics.coriolis() + dynamics.gravity()
    return torques / (model.actuator_gainprm[arm.actuators, 0] * model.actuator_gear[arm.actuators, 0])


def _place(arm: Arm) -> slice:
    address = arm.group.goal_address
    assert address is not None
    return slice(address, address + userdata.GOAL_SIZE)


def _pose(block: jax.Array) -> rot.Pose:
    return rot.Pose(block[: userdata.GOAL_QUAT], rot.unit(block[userdata.GOAL_QUAT :]))
