"""Poses of frames from `qpos` and the mocap fields, in JAX.

Only the chains that are asked for are computed, and never from a simulator's derived fields, which lag after a step.
"""

from collections.abc import Callable, Sequence
from typing import TypeVar

import jax
import jax.numpy as jnp
import mujoco
import numpy as np

from scenecc import _rotations as rot
from scenecc._link.index import BALL, FREE, HINGE, SLIDE, Frame, joints_of
from scenecc._rotations import ORIGIN, Pose
from scenecc._runtime.data import Data

T = TypeVar("T")


def shifted(pose: Pose, offset: Pose) -> Pose:
    """`pose @ offset` for a constant offset, without the arithmetic that would change nothing."""
    if pose is ORIGIN:
        return offset
    pos = pose.apply(offset.pos) if offset.pos.any() else pose.pos
    return Pose(pos, rot.multiply(pose.quat, offset.quat) if offset.quat[1:].any() else pose.quat)


class Kinematics:
    def __init__(self, model: mujoco.MjModel, data: Data) -> None:
        self.model, self.data = model, data
        self._bodies: dict[int, Pose] = {0: ORIGIN}
        self.joint_axes: dict[int, tuple[jax.Array, jax.Array]] = {}
        """The anchor and axis, in the world, of each hinge and slide above a frame that has been posed."""

    def pose(self, frame: Frame) -> Pose:
        return Pose(*map(jnp.asarray, shifted(self._body(frame.body), frame.offset)))

    def poses(self, frames: Sequence[Frame]) -> Pose:
        """Stacked. Many mocap or free bodies are read in one gather."""
        model, bodies = self.model, np.array([frame.body for frame in frames])
        if all(frame.offset is ORIGIN for frame in frames):
            if (mocap := model.body_mocapid[bodies]).min() >= 0:
                return Pose(self.data.mocap_pos[mocap], self.data.mocap_quat[mocap])
            if (joints := model.body_jntadr[bodies]).min() >= 0 and (model.jnt_type[joints] == FREE).all():
                state = self.data.qpos[model.jnt_qposadr[joints, None] + np.arange(7)]
                return Pose(state[:, :3], rot.unit(state[:, 3:]))
        return Pose(*map(jnp.stack, zip(*map(self.pose, frames), strict=True)))

    def _body(self, body: int) -> Pose:
        if body not in self._bodies:
            model = self.model
            if (mocap := model.body_mocapid[body]) >= 0:
                pose = Pose(self.data.mocap_pos[mocap], rot.unit(self.data.mocap_quat[mocap]))
            else:
                pose = shifted(self._body(model.body_parentid[body]), Pose(model.body_pos[body], model.body_quat[body]))
            for joint in joints_of(model, body):
                pose = self._through(joint, pose)
            self._bodies[body] = pose
        return self._bodies[body]

    def _through(self, joint: int, pose: Pose) -> Pose:
        model, start = self.model, self.model.jnt_qposadr[joint]
        kind, axis, pivot, qpos = model.jnt_type[joint], model.jnt_axis[joint], model.jnt_pos[joint], self.data.qpos
        if kind == FREE:
            return Pose(qpos[start : start + 3], rot.unit(qpos[start + 3 : start + 7]))
        anchor, direction = pose.apply(pivot) if pivot.any() else pose.pos, rot.rotate(pose.quat, axis)
        self.joint_axes[joint] = anchor, direction
        amount = qpos[start] - model.qpos0[start]
        if kind == SLIDE:
            return Pose(pose.pos + direction * amount, pose.quat)
        quat = rot.multiply(pose.quat, rot.about(axis, amount) if kind == HINGE else rot.unit(qpos[start : start + 4]))
        return Pose(anchor - rot.rotate(quat, pivot) if pivot.any() else anchor, quat)

    def rate(self, measure: Callable[["Kinematics"], T]) -> tuple[T, T]:
        """Anything computed from poses, and its derivative in time."""
        return jax.jvp(lambda time: measure(self._after(self.data.qvel * time)), (0.0,), (1.0,))

    def acceleration(self, frame: Frame, qacc: jax.Array) -> jax.Array:
        def position(time: jax.Array) -> jax.Array:
            return self._after(self.data.qvel * time + qacc * (time * time / 2)).pose(frame).pos

        return jax.jvp(lambda time: jax.jvp(position, (time,), (1.0,))[1], (0.0,), (1.0,))[1]

    def _after(self, travel: jax.Array) -> "Kinematics":
        """Moves the joints by a small amount; exact to second order, which is all that derivatives need."""
        model, pieces = self.model, []
        for kind, start, dof in zip(model.jnt_type, model.jnt_qposadr, model.jnt_dofadr, strict=True):
            straight = {FREE: 3, BALL: 0}.get(kind, 1)
            pieces.append(self.data.qpos[start : start + straight] + travel[dof : dof + straight])
            if kind in (FREE, BALL):
                turn = jnp.concatenate([jnp.ones(1), travel[dof + straight : dof + straight + 3] / 2])
                pieces.append(rot.multiply(self.data.qpos[start + straight : start + straight + 4], turn))
        return Kinematics(model, self.data.replace(qpos=jnp.concatenate(pieces))) if pieces else self


def spin(quat: jax.Array, quat_rate: jax.Array) -> jax.Array:
    """Angular velocity, in the axes that the rotation maps into."""
    return 2 * rot.multiply(quat_rate, rot.conjugate(quat))[1:]


def separation(point: jax.Array, other: Pose, flat: bool) -> jax.Array:
    """From a point to each of `other`'s origins; if `flat`, only the part in the plane of its x and y axes."""
    offset = other.pos - jnp.broadcast_to(point, other.pos.shape)
    if not flat:
        return offset
    normal = rot.rotate(other.quat, rot.Z)
    return offset - normal * (offset * normal).sum(axis=-1, keepdims=True)
