"""MuJoCo's `cinert`, `cvel` and `cacc`, for a free body that carries a tree of hinges.

A spatial vector is (angular, linear), in the world's axes and about the tree's center of mass.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import mujoco
import numpy as np

from scenecc import _rotations as rot
from scenecc._rotations import Pose

_FREE_DOFS = 6


class Motion(NamedTuple):
    poses: Pose
    """(bodies, 3) and (bodies, 4)"""
    center: jax.Array
    """(3,)"""
    cinert: jax.Array
    """(bodies, 10): xx, yy, zz, xy, xz, yz, the mass times its offset from `center`, and the mass."""
    cdof: jax.Array
    """(dofs, 6)"""
    cvel: jax.Array
    """(bodies, 6)"""


class Tree:
    """The root must be the model's first body, so that its joints come first in `qpos` and `qvel`."""

    def __init__(self, model: mujoco.MjModel) -> None:
        self.model = model
        self.bodies = np.flatnonzero(model.body_rootid == 1)
        self.hinges = np.flatnonzero(np.isin(model.jnt_bodyid, self.bodies))[1:]
        self.dofs = _FREE_DOFS + len(self.hinges)

        # Frame 0 is the world. Each body has one where it rests, followed by one for each of its hinges.
        parents, last = [0], {0: 0}
        self._rest_frames, self._hinge_frames = [], []
        for body in self.bodies.tolist():
            self._rest_frames.append(len(parents))
            parents.append(last[model.body_parentid[body]])
            for _ in self.hinges[model.jnt_bodyid[self.hinges] == body]:
                self._hinge_frames.append(len(parents))
                parents.append(len(parents) - 1)
            last[body] = len(parents) - 1
        self._body_frames = np.array([last[body] for body in self.bodies.tolist()])
        self._ancestors = [np.array(parents)]  # those 1, 2, 4 and so on frames up
        while self._ancestors[-1].any():
            self._ancestors.append(self._ancestors[-1][self._ancestors[-1]])

        self._carries = np.eye(self.dofs)  # whether the column's dof moves the row's
        for dof in range(1, self.dofs):
            self._carries[dof] += self._carries[model.dof_parentid[dof]]
        welded = model.body_weldid[self.bodies]
        self._last_dofs = model.body_dofadr[welded] + model.body_dofnum[welded] - 1

    def motion(self, qpos: jax.Array, qvel: jax.Array) -> Motion:
        model, bodies = self.model, self.bodies
        frames = self._frames(qpos)
        poses = frames.pick(self._body_frames)
        mass = model.body_mass[bodies, None]
        centers = poses.apply(model.body_ipos[bodies])
        center = (mass * centers).sum(0) / mass.sum()

        offsets = centers - center
        principal = rot.rotate(rot.multiply(poses.quat, model.body_iquat[bodies])[:, None], np.eye(3))
        tensor = (model.body_inertia[bodies, :, None, None] * _outer(principal)).sum(1)
        tensor += mass[..., None] * ((offsets**2).sum(1)[:, None, None] * np.eye(3) - _outer(offsets))
        entries = tensor[:, [0, 1, 2, 0, 0, 1], [0, 1, 2, 1, 2, 2]]
        cinert = jnp.concatenate([entries, mass * offsets, mass], axis=1)

        hinges = frames.pick(np.array(self._hinge_frames))
        axes = jnp.concatenate(
            [rot.rotate(poses.quat[0], np.eye(3)), rot.rotate(hinges.quat, model.jnt_axis[self.hinges])]
        )
        anchors = jnp.concatenate([jnp.tile(poses.pos[0], (3, 1)), hinges.apply(model.jnt_pos[self.hinges])])
        turns = jnp.concatenate([axes, jnp.cross(axes, center - anchors)], axis=1)
        cdof = jnp.concatenate([np.eye(3, 6, 3), turns])
        return Motion(poses, center, cinert, cdof, self._summed(cdof * qvel[: self.dofs, None])[self._last_dofs])

    def net_wrenches(self, motion: Motion, qvel: jax.Array, qacc: jax.Array) -> jax.Array:
        """What acts on each body besides gravity, I a + v x I v, shaped (bodies, 6)."""
        own = motion.cdof * qvel[: self.dofs, None]
        carriers = self._summed(own)
        carriers = carriers.at[3:_FREE_DOFS].set(carriers[_FREE_DOFS - 1])  # the root's axes turn together
        spin, drift = jnp.split(carriers, 2, axis=1)
        bias = [jnp.cross(spin, own[:, :3]), jnp.cross(spin, own[:, 3:]) + jnp.cross(drift, own[:, :3])]
        cacc = self._summed(motion.cdof * qacc[: self.dofs, None] + jnp.concatenate(bias, axis=1))[self._last_dofs]
        cacc -= np.r_[0, 0, 0, self.model.opt.gravity]

        spin, drift = jnp.split(motion.cvel, 2, axis=1)
        angular, linear = jnp.split(_times_inertia(motion.cinert, motion.cvel), 2, axis=1)
        bias = [jnp.cross(spin, angular) + jnp.cross(drift, linear), jnp.cross(spin, linear)]
        return _times_inertia(motion.cinert, cacc) + jnp.concatenate(bias, axis=1)

    def _frames(self, qpos: jax.Array) -> Pose:
        """Each round doubles the length of the chains, which keeps XLA's program small."""
        model, count = self.model, len(self._ancestors[0])
        turns = rot.about(model.jnt_axis[self.hinges], qpos[7 : self.dofs + 1] - model.qpos0[7 : self.dofs + 1])
        pivots = model.jnt_pos[self.hinges]
        local = np.tile([0.0, 0, 0, 1, 0, 0, 0], (count, 1))
        local[self._rest_frames] = np.hstack([model.body_pos[self.bodies], model.body_quat[self.bodies]])
        hinged = jnp.concatenate([pivots - rot.rotate(turns, pivots), turns], axis=1)
        root = jnp.concatenate([qpos[:3], rot.unit(qpos[3:7])])
        rows = jnp.asarray(local).at[np.array(self._hinge_frames)].set(hinged).at[1].set(root)

        def join(frames: Pose, ancestors: jax.Array) -> tuple[Pose, None]:
            return frames.pick(ancestors) @ frames, None

        return jax.lax.scan(join, Pose(rows[:, :3], rows[:, 3:]), jnp.array(self._ancestors[:-1]))[0]

    def _summed(self, of_dofs: jax.Array) -> jax.Array:
        """Over each dof and those that carry it: (dofs, 6) -> (dofs, 6)."""
        return jnp.matmul(self._carries, of_dofs, precision="highest")


def _outer(vectors: jax.Array) -> jax.Array:
    return vectors[..., :, None] * vectors[..., None, :]


def _times_inertia(cinert: jax.Array, motion: jax.Array) -> jax.Array:
    """(n, 10), (n, 6) -> (n, 6)."""
    tensor = cinert[:, np.array([[0, 3, 4], [3, 1, 5], [4, 5, 2]])]
    moment, mass = cinert[:, 6:9], cinert[:, 9:]
    angular, linear = jnp.split(motion, 2, axis=1)
    torque = (tensor * angular[:, None]).sum(-1) + jnp.cross(moment, linear)
    return jnp.concatenate([torque, mass * linear - jnp.cross(moment, angular)], axis=1)
