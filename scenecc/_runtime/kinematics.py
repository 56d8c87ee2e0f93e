"""Poses of frames from `qpos` and the mocap fields, in JAX.

Only the chains that are asked for are computed, and never from a simulator's derived fields, which lag after a step.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import mujoco
import numpy as np

from scenecc import _rotations as rot
from scenecc._link.index import BALL, FREE, HINGE, POSITIONS, SLIDE, Frame, joints_of
from scenecc._link.model_fields import FOLLOWED, field_of
from scenecc._rotations import ORIGIN, Pose
from scenecc._runtime.data import Data, model_arrays_of

_SCALAR_COORDINATES = {FREE: 3, BALL: 0, SLIDE: 1, HINGE: 1}  # those before any quaternion


class Twist(NamedTuple):
    """Velocities, each shaped (..., 3), in the axes that the pose was given in."""

    linear: jax.Array
    angular: jax.Array


class JointAxis(NamedTuple):
    """In the world, each shaped (3,)."""

    anchor: jax.Array
    axis: jax.Array


class Kinematics:
    def __init__(self, model: mujoco.MjModel, data: Data) -> None:
        self.model = model
        self.data = data
        self.joint_axes: dict[int, JointAxis] = {}
        """Of each hinge and slide above a frame that has been posed."""
        self._bodies: dict[int, Pose] = {0: ORIGIN}
        self._model_arrays = model_arrays_of(data, FOLLOWED["poses"])

    def model_array(self, name: str) -> rot.Array:
        """A field of this world's model: NumPy's unless it differs from the scene's."""
        return self._model_arrays[name] if name in self._model_arrays else field_of(self.model, name)

    def pose(self, frame: Frame) -> Pose:
        """In the world, shaped (3,) and (4,)."""
        pose = _compose(self._body(frame.body), self.offset(frame))
        return Pose(jnp.asarray(pose.pos), jnp.asarray(pose.quat))

    def offset(self, frame: Frame) -> Pose:
        """In its body's frame. It follows a site that this world's model has moved."""
        if frame.site is None or self._model_arrays.keys().isdisjoint({"site_pos", "site_quat"}):
            return frame.offset
        written = Pose(self.model.site_pos[frame.site], self.model.site_quat[frame.site])
        return self._rest_pose("site", frame.site) @ (written.inverse() @ frame.offset)

    def poses(self, frames: Sequence[Frame]) -> Pose:
        """Shaped (frames, 3) and (frames, 4). Many mocap or free bodies are read in one gather."""
        if not frames:
            return Pose(jnp.zeros((0, 3)), jnp.zeros((0, 4)))
        model = self.model
        bodies = np.array([frame.body for frame in frames])
        if all(frame.offset is ORIGIN for frame in frames):
            mocap = model.body_mocapid[bodies]
            if mocap.min() >= 0:
                return Pose(self.data.mocap_pos[mocap], self.data.mocap_quat[mocap])
            joints = model.body_jntadr[bodies]
            if joints.min() >= 0 and (model.jnt_type[joints] == FREE).all():
                qpos = self._free_coordinates(joints)
                return Pose(qpos[:, :3], rot.unit(qpos[:, 3:]))
        poses = [self.pose(frame) for frame in frames]
        return Pose(jnp.stack([pose.pos for pose in poses]), jnp.stack([pose.quat for pose in poses]))

    def twist(self, pose_of: Callable[["Kinematics"], Pose]) -> Twist:
        """How fast any pose that is computed from frames changes."""
        pose, rate = jax.jvp(lambda time: pose_of(_Displaced(self, self.data.qvel * time)), (0.0,), (1.0,))
        return Twist(rate.pos, 2 * rot.multiply(rate.quat, rot.conjugate(pose.quat))[..., 1:])

    def acceleration(self, frame: Frame, qacc: jax.Array) -> jax.Array:
        """Of the frame's origin, in the world, shaped (3,)."""

        def position(time: jax.Array) -> jax.Array:
            return _Displaced(self, self.data.qvel * time + qacc * (time * time / 2)).pose(frame).pos

        def velocity(time: jax.Array) -> jax.Array:
            return jax.jvp(position, (time,), (1.0,))[1]

        return jax.jvp(velocity, (0.0,), (1.0,))[1]

    def _rest_pose(self, element: str, number: int) -> Pose:
        pos, quat = (self.model_array(f"{element}_{part}")[number] for part in ("pos", "quat"))
        return Pose(pos, quat if isinstance(quat, np.ndarray) else rot.unit(quat))

    def _body(self, body: int) -> Pose:
        if body not in self._bodies:
            model = self.model
            if (mocap := model.body_mocapid[body]) >= 0:
                pose = Pose(self.data.mocap_pos[mocap], rot.unit(self.data.mocap_quat[mocap]))
            else:
                parent = self._body(model.body_parentid[body])
                pose = _compose(parent, self._rest_pose("body", body))
            for joint in joints_of(model, body):
                pose = self._apply_joint(joint, pose)
            self._bodies[body] = pose
        return self._bodies[body]

    def _apply_joint(self, joint: int, pose: Pose) -> Pose:
        model = self.model
        qpos = self._coordinates(joint)
        start = model.jnt_qposadr[joint]
        kind = model.jnt_type[joint]
        if kind == FREE:
            return Pose(qpos[:3], rot.unit(qpos[3:]))
        pivot = self.model_array("jnt_pos")[joint]
        local_axis = self.model_array("jnt_axis")[joint]
        anchor = pose.pos if _is_zero(pivot) else pose.apply(pivot)
        axis = rot.rotate(pose.quat, local_axis)
        self.joint_axes[joint] = JointAxis(anchor, axis)
        amount = qpos[0] - self.model_array("qpos0")[start]
        if kind == SLIDE:
            return Pose(pose.pos + axis * amount, pose.quat)
        turn = rot.about(local_axis, amount) if kind == HINGE else rot.unit(qpos)
        quat = rot.multiply(pose.quat, turn)
        if _is_zero(pivot):
            return Pose(anchor, quat)
        return Pose(anchor - rot.rotate(quat, pivot), quat)

    def _coordinates(self, joint: int) -> jax.Array:
        """The joint's part of `qpos`."""
        start = self.model.jnt_qposadr[joint]
        return self.data.qpos[start : start + POSITIONS[self.model.jnt_type[joint]]]

    def _free_coordinates(self, joints: np.ndarray) -> jax.Array:
        """(joints, 7)."""
        return self.data.qpos[self.model.jnt_qposadr[joints, None] + np.arange(7)]


class _Displaced(Kinematics):
    """With the joints moved by a small `travel` (nv,); exact to second order, which is all that derivatives need."""

    def __init__(self, unmoved: Kinematics, travel: jax.Array) -> None:
        super().__init__(unmoved.model, unmoved.data)
        self._travel = travel

    def _coordinates(self, joint: int) -> jax.Array:
        qpos = super()._coordinates(joint)
        dof = self.model.jnt_dofadr[joint]
        scalars = _SCALAR_COORDINATES[self.model.jnt_type[joint]]
        moved = qpos[:scalars] + self._travel[dof : dof + scalars]
        if scalars == len(qpos):
            return moved
        turn = jnp.concatenate([jnp.ones(1), self._travel[dof + scalars : dof + scalars + 3] / 2])
        return jnp.concatenate([moved, rot.multiply(qpos[scalars:], turn)])

    def _free_coordinates(self, joints: np.ndarray) -> jax.Array:
        qpos = super()._free_coordinates(joints)
        travel = self._travel[self.model.jnt_dofadr[joints, None] + np.arange(6)]
        turns = jnp.concatenate([jnp.ones((len(joints), 1)), travel[:, 3:] / 2], axis=1)
        return jnp.concatenate([qpos[:, :3] + travel[:, :3], rot.multiply(qpos[:, 3:], turns)], axis=1)


def _is_zero(vector: rot.Array) -> bool:
    """Whether it is so in every world."""
    return isinstance(vector, np.ndarray) and not vector.any()


def _compose(pose: Pose, offset: Pose) -> Pose:
    """`pose @ offset`, without the arithmetic that would change nothing."""
    if pose is ORIGIN:
        return offset
    pos = pose.pos if _is_zero(offset.pos) else pose.apply(offset.pos)
    quat = pose.quat if _is_zero(offset.quat[1:]) else rot.multiply(pose.quat, offset.quat)
    return Pose(pos, quat)


def separation(point: jax.Array, other: Pose, *, flat: bool) -> jax.Array:
    """From a point (3,) to each of `other`'s origins (..., 3); if `flat`, only the part in its xy plane."""
    offset = other.pos - jnp.broadcast_to(point, other.pos.shape)
    if not flat:
        return offset
    normal = rot.rotate(other.quat, rot.Z)
    return offset - normal * (offset * normal).sum(axis=-1, keepdims=True)
