"""The changes that a Python task can make to a world. Each checks what the task gave it."""

from collections.abc import Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from scenecc import _rotations as rot
from scenecc._derivatives import with_derivative_of
from scenecc._diagnostics import suggest
from scenecc._ir.program import Placement
from scenecc._ir.values import Ref
from scenecc._link.index import FREE, Frame, SceneIndex
from scenecc._runtime.batching import batched_cond
from scenecc._runtime.data import Data, forced
from scenecc._runtime.draws import park_absent
from scenecc._runtime.kinematics import Kinematics
from scenecc._runtime.placement.handles import read_poses, write_poses
from scenecc._runtime.placement.placer import Placer
from scenecc._runtime.stepping import Starts

_SETTABLE = ("qpos", "qvel", "act", "ctrl", "mocap_pos", "mocap_quat")


def _fitted(value: Any, shape: tuple[int, ...], what: str) -> jax.Array:
    """One number, or one row, serves for all."""
    array = jnp.asarray(value, jnp.result_type(float))
    if array.shape not in (shape, shape[1:], ()):
        wanted = shape[1:] if len(shape) == 2 and shape[0] == 1 else shape
        raise ValueError(f"{what} has shape {array.shape}, where {wanted} belongs")
    return jnp.broadcast_to(array, shape)


def _placement(index: SceneIndex, entity: str) -> Placement:
    if entity in index.placements:
        return index.placements[entity]
    if entity in index.names.entities:
        raise ValueError(f"`{entity}` is fixed in the model; give it a `place`, whose `extent` may be [0, 0]")
    raise ValueError(f"`{entity}` is no whole entity that is placed or free; {suggest(entity, index.placements)}")


def with_fields(data: Data, fields: Mapping[str, Any]) -> Data:
    if unknown := fields.keys() - _SETTABLE:
        raise ValueError(f"a task cannot set `{min(unknown)}`; {suggest(min(unknown), _SETTABLE)}")
    return data.replace(**{name: _fitted(new, getattr(data, name).shape, f"`{name}`") for name, new in fields.items()})


def with_joints(index: SceneIndex, data: Data, target: str, position: Any, velocity: Any) -> Data:
    joints = index.joints([Ref(target)])
    if position is not None:
        where = index.qpos_addresses(joints)
        data = data.replace(qpos=data.qpos.at[where].set(_fitted(position, where.shape, f"`position` of `{target}`")))
    if velocity is not None:
        where = index.dof_addresses(joints)
        data = data.replace(qvel=data.qvel.at[where].set(_fitted(velocity, where.shape, f"`velocity` of `{target}`")))
    return data


def with_pose(index: SceneIndex, data: Data, entity: str, pos: Any, quat: Any) -> Data:
    """`pos` and `quat` are of the body that the entity's name stands for, which its handles may be offset from."""
    placement = _placement(index, entity)
    counted = index.names.entities[entity].counted
    frames = index.roots(entity) if counted else [index.frame(Ref(entity))]
    now = Kinematics(index.model, data).poses(frames)
    wanted = rot.Pose(
        now.pos if pos is None else _fitted(pos, now.pos.shape, f"`pos` of `{entity}`"),
        now.quat if quat is None else rot.unit(_fitted(quat, now.quat.shape, f"`quat` of `{entity}`")),
    )
    poses = wanted @ (now.inverse() @ read_poses(index, data, placement))
    moved = write_poses(index, data, placement, poses, jax.vmap(rot.heading)(poses.quat))
    return park_absent(index, moved.replace(qvel=data.qvel))


def with_velocity(index: SceneIndex, data: Data, name: str, frames: Sequence[Frame], linear: Any, angular: Any) -> Data:
    model = index.model
    joints = model.body_jntadr[[frame.body for frame in frames]]
    if (joints < 0).any() or (model.jnt_type[joints] != FREE).any() or any(frame.site is not None for frame in frames):
        raise ValueError(f"`{name}` is no body with a free joint; set the velocities of its joints with `with_joints`")
    dofs = model.jnt_dofadr[joints, None] + np.arange(3)
    qvel = data.qvel
    if linear is not None:
        qvel = qvel.at[dofs].set(_fitted(linear, dofs.shape, f"`linear` of `{name}`"))
    if angular is not None:
        quats = Kinematics(model, data).poses(frames).quat
        qvel = qvel.at[dofs + 3].set(rot.unrotate(quats, _fitted(angular, dofs.shape, f"`angular` of `{name}`")))
    return park_absent(index, data.replace(qvel=qvel))


def with_force(index: SceneIndex, data: Data, name: str, frames: Sequence[Frame], force: Any, torque: Any) -> Data:
    model = index.model
    bodies = np.array([frame.body for frame in frames], int)
    if any(frame.site is not None for frame in frames):
        raise ValueError(f"`{name}` is a site, and a force acts on a body; name `{list(index.body_ids)[bodies[0]]}`")
    if not model.body_dofnum[model.body_weldid[bodies]].all():
        raise ValueError(f"no joint moves `{name}`, so a force on it would do nothing; name a body that can move")
    parts = {"force": force, "torque": torque}
    shape = (len(bodies), 3)
    wrench = [_fitted(0 if part is None else part, shape, f"`{key}` on `{name}`") for key, part in parts.items()]
    data = forced(model, data)
    return data.replace(xfrc_applied=data.xfrc_applied.at[bodies].add(jnp.concatenate(wrench, axis=1)))


def respawned(
    placer: Placer, data: Data, entity: str, key: jax.Array, starts: Starts, when: Any
) -> tuple[Data, jax.Array]:
    """Also returns whether no room was found."""
    placement = _placement(placer.index, entity)
    if placement.region is None or len(placement.handles) != 1:
        raise ValueError(f"only one instance with a `place` can respawn; move `{entity}` with `with_pose`")
    if jnp.shape(when):
        raise ValueError(f"`when` has shape {jnp.shape(when)}; it must be one flag, for one world")

    def respawn(data: Data, key: jax.Array, starts: Starts) -> tuple[Data, jax.Array]:
        moved, failed = placer.respawn(data, key, entity, starts)
        return park_absent(placer.index, moved), failed

    moved, failed = batched_cond(jnp.asarray(when, bool), respawn, (data, jnp.array(False)), data, key, starts)
    return with_derivative_of(moved, data, where=jnp.equal), failed  # only the entity has jumped
