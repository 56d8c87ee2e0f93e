"""An arm's equation of motion, M qacc + coriolis + gravity = torque, from the scene's nominal masses.

The base counts as still. Vectors are in the world's axes, and moments are about the first joint's anchor.
"""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import mujoco
import numpy as np

from scenecc import _rotations as rot
from scenecc._link.index import HINGE, Frame
from scenecc._link.links import links_of
from scenecc._runtime.data import Data
from scenecc._runtime.kinematics import Kinematics

einsum = functools.partial(jnp.einsum, precision="highest")  # a GPU would otherwise keep three digits


class _Motion(NamedTuple):
    """Spatial vectors, each part shaped (n, 3)."""

    angular: jax.Array
    linear: jax.Array

    def at(self, points: jax.Array) -> jax.Array:
        return self.linear + rot.cross(self.angular, points)


class ArmDynamics:
    """Of n hinges and slides in a chain, from the base outwards."""

    def __init__(self, model: mujoco.MjModel, data: Data, joints: np.ndarray) -> None:
        self.model = model
        self.links = links_of(model, joints)
        self.dofs = model.jnt_dofadr[joints]
        self.qvel = data.qvel[self.dofs]
        self.kinematics = Kinematics(model, data)
        bodies = self.kinematics.poses([Frame(body) for body in model.jnt_bodyid[joints]])
        anchors = jnp.stack([self.kinematics.joint_axes[joint].anchor for joint in joints])
        axes = jnp.stack([self.kinematics.joint_axes[joint].axis for joint in joints])
        self._origin = anchors[0]
        self._bodies = rot.Pose(bodies.pos - self._origin[None], bodies.quat)
        is_hinge = (model.jnt_type[joints] == HINGE)[:, None]
        self._joints = _Motion(axes * is_hinge, jnp.where(is_hinge, rot.cross(anchors - anchors[:1], axes), axes))
        self._moves = np.tri(len(joints))
        """(links, joints): 1 where the joint moves the link."""

    def gravity(self) -> jax.Array:
        """The torques (n,) that hold the arm up."""
        if self.model.opt.disableflags & mujoco.mjtDisableBit.mjDSBL_GRAVITY or not self.links.weighing_mass.any():
            return jnp.zeros(len(self.dofs))
        forces = jnp.asarray(-np.outer(self.links.weighing_mass, self.model.opt.gravity))
        return self._joint_torques(rot.cross(self._bodies.apply(self.links.weighing_center), forces), forces)

    def mass_matrix(self) -> jax.Array:
        """(n, n)."""
        centers = self._bodies.apply(self.links.center)
        moves = self._moves[..., None]
        angular = moves * self._joints.angular[None]
        linear = moves * self._joints.linear[None] + rot.cross(angular, centers[:, None])
        translation = einsum("l,lia,lja->ij", self.links.mass, linear, linear)
        rotation = einsum("lia,lab,ljb->ij", angular, self._inertia, angular)
        return translation + rotation + np.diag(self.model.dof_armature[self.dofs])

    def coriolis(self) -> jax.Array:
        """The torques (n,) that keep each joint at its speed."""
        velocity, acceleration = self._link_motions
        centers = self._bodies.apply(self.links.center)
        center_acceleration = acceleration.at(centers) + rot.cross(velocity.angular, velocity.at(centers))
        forces = self.links.mass[:, None] * center_acceleration
        momentum = einsum("lab,lb->la", self._inertia, velocity.angular)
        torques = einsum("lab,lb->la", self._inertia, acceleration.angular) + rot.cross(velocity.angular, momentum)
        return self._joint_torques(torques + rot.cross(centers, forces), forces)

    def jacobian(self, point: jax.Array) -> jax.Array:
        """(6, n) of a point (3,) of the last link: linear rows, then angular."""
        return jnp.concatenate([self._joints.at(point - self._origin), self._joints.angular], axis=1).T

    def bias_acceleration(self, point: jax.Array) -> jax.Array:
        """(6,): that point's acceleration while each joint keeps its speed."""
        velocity, acceleration = self._link_motions
        point = point - self._origin
        linear = acceleration.at(point) + rot.cross(velocity.angular, velocity.at(point))
        return jnp.concatenate([linear[-1], acceleration.angular[-1]])

    @functools.cached_property
    def _inertia(self) -> jax.Array:
        """(n, 3, 3)."""
        axes = rot.rotate(self._bodies.quat[:, None], np.eye(3)[None])
        return einsum("lia,lij,ljb->lab", axes, self.links.inertia, axes)

    @functools.cached_property
    def _link_motions(self) -> tuple[_Motion, _Motion]:
        """Velocities, and accelerations while each joint keeps its speed."""
        own = _Motion(*(part * self.qvel[:, None] for part in self._joints))
        velocity = _Motion(*(jnp.cumsum(part, axis=0) for part in own))
        angular = rot.cross(velocity.angular, own.angular)
        linear = rot.cross(velocity.angular, own.linear) + rot.cross(velocity.linear, own.angular)
        return velocity, _Motion(jnp.cumsum(angular, axis=0), jnp.cumsum(linear, axis=0))

    def _joint_torques(self, torques: jax.Array, forces: jax.Array) -> jax.Array:
        """(n,), from what each link needs, shaped (n, 3)."""
        power = torques[:, None] * self._joints.angular[None] + forces[:, None] * self._joints.linear[None]
        return (self._moves * power.sum(axis=-1)).sum(axis=0)
