"""Reads and writes an entity's pose through its handles: mocap bodies, free joints, or a planar base."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

import jax
import jax.numpy as jnp
import mujoco
import numpy as np

from scenecc import _rotations as rot
from scenecc._ir.program import Handle, Placement
from scenecc._link.index import Frame, SceneIndex, joints_of
from scenecc._link.kinds import KindTable
from scenecc._rotations import Pose
from scenecc._runtime.data import Data
from scenecc._runtime.kinematics import Kinematics


def form_of(placement: Placement) -> Hashable:
    """Placements with equal forms can be `merged`."""
    handles = placement.handles[0]
    if handles[0].kind == "planar":
        return placement.entity
    return tuple(replace(handle, body="") for handle in handles)


def merged(placements: Sequence[Placement]) -> Placement:
    """One placement with the instances of all, to read or write them at once."""
    return replace(placements[0], handles=tuple(each for placement in placements for each in placement.handles))


def read_poses(index: SceneIndex, data: Data, placement: Placement) -> Pose:
    """Where each instance is now, shaped (instances, 3 and 4)."""
    handles = [instance[0] for instance in placement.handles]
    frames = [Frame(index.body_ids[handle.body]) for handle in handles]
    return Kinematics(index.model, data).poses(frames) @ _offset(handles[0]).inverse()


def write_poses(index: SceneIndex, data: Data, placement: Placement, poses: Pose, yaw: jax.Array) -> Data:
    """`poses` are in the world, one for each instance. `yaw` (instances,) tells a planar base its whole turns."""
    for handles in zip(*placement.handles, strict=True):
        bodies = np.array([index.body_ids[handle.body] for handle in handles])
        data = _WRITERS[handles[0].kind](index, data, bodies, poses @ _offset(handles[0]), yaw)
    return data


def _offset(handle: Handle) -> Pose:
    return Pose(np.array(handle.pos), np.array(handle.quat))


def _write_mocap(index: SceneIndex, data: Data, bodies: np.ndarray, poses: Pose, yaw: jax.Array) -> Data:
    mocap = index.model.body_mocapid[bodies]
    return data.replace(
        mocap_pos=data.mocap_pos.at[mocap].set(poses.pos),
        mocap_quat=data.mocap_quat.at[mocap].set(poses.quat),
    )


def _write_free(index: SceneIndex, data: Data, bodies: np.ndarray, poses: Pose, yaw: jax.Array) -> Data:
    """A starting velocity turns with the body."""
    model = index.model
    joints = model.body_jntadr[bodies]
    addresses = model.jnt_qposadr[joints, None] + np.arange(7)
    linear_dofs = model.jnt_dofadr[joints, None] + np.arange(3)
    turn = rot.multiply(poses.quat, rot.conjugate(data.qpos[addresses[:, 3:]]))
    return data.replace(
        qpos=data.qpos.at[addresses].set(jnp.concatenate([poses.pos, poses.quat], axis=1)),
        qvel=data.qvel.at[linear_dofs].set(rot.rotate(turn, data.qvel[linear_dofs])),
    )


def _write_planar(index: SceneIndex, data: Data, bodies: np.ndarray, poses: Pose, yaw: jax.Array) -> Data:
    model: mujoco.MjModel = index.model
    body = int(bodies[0])
    rest = Frame(model.body_parentid[body], Pose(model.body_pos[body], model.body_quat[body]))
    moved = Kinematics(model, data).pose(rest).inverse() @ poses.pick(0)
    angle = rot.heading(moved.quat)
    angle += 2 * jnp.pi * jnp.round((yaw[0] - angle) / (2 * jnp.pi))
    addresses = index.qpos_addresses(joints_of(model, body))
    return data.replace(qpos=data.qpos.at[addresses].set(model.qpos0[addresses] + jnp.append(moved.pos[:2], angle)))


_WRITERS = KindTable("handle", {"mocap": _write_mocap, "free": _write_free, "planar": _write_planar})
