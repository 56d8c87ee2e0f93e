"""Inverse kinematics of a chain of hinges and slides, by a few iterations of damped least squares."""

import jax
import jax.numpy as jnp
import mujoco
import numpy as np

from scenecc import _rotations as rot
from scenecc._link.index import HINGE, Frame
from scenecc._runtime.data import Data
from scenecc._runtime.kinematics import Kinematics

_DAMPING = 0.01
_AT_LIMIT = 1e-4
_ROTATION_WEIGHTS = (0.2, 0.2, 0.0, 0.0)
"""Meters that a radian counts for, in each iteration. Position has the last word when an arm cannot give both."""
_MAX_ROTATION = 0.3  # radians of error corrected in one iteration
_FAR_ITERATIONS = 16
_FAR_DAMPING = 0.5  # meters; times the error it is a squared damping, which calms an arm that cannot reach


class Chain:
    """The n joints that move `tip`. Every other joint stays as `data` has it."""

    def __init__(self, model: mujoco.MjModel, data: Data, joints: np.ndarray, tip: Frame) -> None:
        self.model = model
        self.data = data
        self.joints = joints
        self.tip = tip
        self.low, self.high = np.where(model.jnt_limited[joints, None], model.jnt_range[joints], [-np.inf, np.inf]).T

    def forward(self, angles: jax.Array) -> tuple[rot.Pose, jax.Array]:
        """The tip's pose at `angles` (n,), and its Jacobian (6, n): linear rows, then angular, in the world."""
        qpos = self.data.qpos.at[self.model.jnt_qposadr[self.joints]].set(angles)
        kinematics = Kinematics(self.model, self.data.replace(qpos=qpos))
        pose = kinematics.pose(self.tip)
        anchors = jnp.stack([kinematics.joint_axes[joint].anchor for joint in self.joints])
        axes = jnp.stack([kinematics.joint_axes[joint].axis for joint in self.joints])
        is_hinge = (self.model.jnt_type[self.joints] == HINGE)[:, None]
        linear = jnp.where(is_hinge, rot.cross(axes, pose.pos[None] - anchors), axes)
        return pose, jnp.concatenate([linear, axes * is_hinge], axis=1).T

    def solve(self, angles: jax.Array, goal: rot.Pose, *, far: bool = False) -> jax.Array:
        """Angles (n,) within the joints' limits that bring the tip near `goal`, starting from `angles`.

        A goal that may be `far`, or out of reach, gets more iterations with shorter steps.
        """

        def iterate(angles: jax.Array, rotation_weight: jax.Array) -> tuple[jax.Array, None]:
            pose, jacobian = self.forward(angles)
            difference = rot.multiply(goal.quat, rot.conjugate(pose.quat))
            rotation_error = limit_length(jnp.where(difference[0] < 0, -2, 2) * difference[1:], _MAX_ROTATION)
            error = jnp.concatenate([goal.pos - pose.pos, rotation_weight * rotation_error])
            jacobian = jacobian.at[3:].multiply(rotation_weight)
            # A joint that the error presses against its limit is left out, so that the others make up for it.
            gradient = (jacobian * error[:, None]).sum(axis=0)
            blocked = jnp.where(gradient > 0, angles >= self.high - _AT_LIMIT, angles <= self.low + _AT_LIMIT)
            jacobian *= ~blocked[None]
            damping = _DAMPING**2 + (_FAR_DAMPING * rot.norm(error) if far else 0)
            system = (jacobian[:, None] * jacobian[None]).sum(axis=-1) + damping * jnp.eye(6)
            change = (jacobian * solve_linear(system, error)[:, None]).sum(axis=0)
            return jnp.clip(angles + change, self.low, self.high), None

        weights = _ROTATION_WEIGHTS[:1] * (_FAR_ITERATIONS if far else 0) + _ROTATION_WEIGHTS
        solved, _ = jax.lax.scan(iterate, angles, jnp.array(weights))
        return solved


def limit_length(vector: jax.Array, length: float) -> jax.Array:
    return vector * (length / jnp.maximum(rot.norm(vector), length))


def solve_linear(system: jax.Array, rhs: jax.Array) -> jax.Array:
    """Gauss-Jordan on a small positive definite system, which for a batch is far quicker than calling LAPACK.

    `system` is (n, n), and the result is shaped as `rhs` is: (n,) or (n, k).
    """

    def eliminate(column: jax.Array, rows: jax.Array) -> jax.Array:
        pivot = rows[column] / rows[column, column]
        return (rows - rows[:, column, None] * pivot[None]).at[column].set(pivot)

    solved = jax.lax.fori_loop(0, len(rhs), eliminate, jnp.column_stack([system, rhs]))
    return solved[:, len(rhs) :].reshape(rhs.shape)
