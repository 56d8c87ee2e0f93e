"""End-effector poses and deltas, by inverse kinematics on the joints' commanded positions.

Working from the command and not the measured pose keeps an arm that sags under gravity from drifting down.
"""

import jax
import mujoco
import numpy as np

from scenecc._runtime.actions.arm_dynamics import ArmDynamics
from scenecc._runtime.actions.cartesian import Arm
from scenecc._runtime.actions.command import Command
from scenecc._runtime.inverse_kinematics import Chain

_FILTERS = (mujoco.mjtDyn.mjDYN_FILTER.value, mujoco.mjtDyn.mjDYN_FILTEREXACT.value)


def controls(command: Command) -> jax.Array:
    """The controls of the arm's servos, shaped (joints,)."""
    arm = Arm(command)
    model = arm.model
    actuators = arm.actuators
    chain = Chain(model, command.data, arm.joints, arm.tip)

    # A servo rests where gain * ctrl + bias0 + bias1 * gear * q is zero.
    bias = model.actuator_biasprm[actuators]
    gain = model.actuator_gainprm[actuators, 0]
    slope = -bias[:, 1] * model.actuator_gear[actuators, 0] / gain
    intercept = -bias[:, 0] / gain
    angles = (command.data.ctrl[actuators] - intercept) / slope

    commanded, _ = chain.forward(angles)
    unhindered, _ = chain.forward(_unhindered_angles(command, arm))
    goal = arm.goal(commanded, unhindered)
    return intercept + slope * chain.solve(angles, goal, far=arm.group.workspace is not None)


def _unhindered_angles(command: Command, arm: Arm) -> jax.Array:
    """The command (joints,) at which a free arm would move as this one does: ahead by the servos' lag and sag."""
    model = arm.model
    actuators = arm.actuators
    dynamics = ArmDynamics(model, command.data, arm.joints)
    bias = command.model_array("actuator_biasprm")[actuators] * model.actuator_gear[actuators, :1] ** 2
    stiffness = -bias[:, 1]
    damping = command.model_array("dof_damping")[dynamics.dofs] - bias[:, 2]
    filter_time = model.actuator_dynprm[actuators, 0] * np.isin(model.actuator_dyntype[actuators], _FILTERS)
    lag = (damping / stiffness + filter_time) * dynamics.qvel
    return command.data.qpos[model.jnt_qposadr[arm.joints]] + lag + dynamics.gravity() / stiffness
