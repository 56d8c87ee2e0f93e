"""The `initial` keyframe, and each robot's own keyframes, moved to where the robot is."""

import copy

import mujoco
import numpy as np

from scenecc import _rotations as rot
from scenecc._build.arrange import Arrangement
from scenecc._build.robots.robot import Robot
from scenecc._link.actuators import control_limits, holding, servos
from scenecc._link.index import FREE, SceneIndex, addresses, joints_of
from scenecc._rotations import Pose


def add_keyframes(spec: mujoco.MjSpec, index: SceneIndex, arrangement: Arrangement) -> mujoco.MjData:
    """Returns the initial state."""
    model = index.model
    initial = mujoco.MjData(model)
    robots = {name: robot for name in sorted(arrangement.parents) if (robot := arrangement.parts[name].robot)}
    for name, robot in robots.items():
        _transplant(index, arrangement, name, robot, robot.start, initial)
    initial.ctrl = np.clip(holding(model, initial), *control_limits(model))
    # A servo with a filter, or one that integrates its control, holds its activation instead.
    for actuator in np.flatnonzero((model.actuator_actnum == 1) & (model.actuator_biasprm[:, 1] < 0)):
        held = initial.ctrl if servos(model)[actuator] else initial.actuator_length
        initial.act[model.actuator_actadr[actuator]] = held[actuator]
    _add_key(spec, "initial", initial)
    for name, robot in robots.items():
        for key in filter(lambda key: robot.model.key(key).name, range(robot.model.nkey)):  # `nkey` adds blank ones
            alone, state = mujoco.MjData(robot.model), copy.copy(initial)
            mujoco.mj_resetDataKeyframe(robot.model, alone, key)
            _transplant(index, arrangement, name, robot, alone, state)
            _add_key(spec, f"{name}/{robot.model.key(key).name}", state)
    mujoco.mj_kinematics(model, initial)
    return initial


def _add_key(spec: mujoco.MjSpec, name: str, data: mujoco.MjData) -> None:
    state = {"qpos": data.qpos, "qvel": data.qvel, "act": data.act, "ctrl": data.ctrl}
    state |= {"mpos": data.mocap_pos, "mquat": data.mocap_quat}
    spec.add_key(name=name, **{field: values.ravel().round(12) + 0.0 for field, values in state.items()})


def _transplant(
    index: SceneIndex, arrangement: Arrangement, name: str, robot: Robot, alone: mujoco.MjData, data: mujoco.MjData
) -> None:
    """Copies a state of the robot alone into the scene's."""
    model, own, world_from_file = index.model, robot.model, arrangement.entity_pose(name)
    for joint in range(own.njnt):
        source, target = alone.joint(joint), data.joint(f"{name}/{own.joint(joint).name}")
        target.qpos, target.qvel = source.qpos, source.qvel
        if own.jnt_type[joint] == FREE:
            target.qpos = np.concatenate(world_from_file @ Pose(source.qpos[:3], source.qpos[3:]))
            target.qvel[:3] = rot.rotate(world_from_file.quat, source.qvel[:3])
    for body in np.flatnonzero(own.body_mocapid >= 0):
        here, there = own.body_mocapid[body], model.body(f"{name}/{own.body(body).name}").mocapid[0]
        data.mocap_pos[there], data.mocap_quat[there] = world_from_file @ Pose(
            alone.mocap_pos[here], alone.mocap_quat[here]
        )
    for actuator in range(own.nu):
        there = index.actuator_ids[f"{name}/{own.actuator(actuator).name}"]
        data.ctrl[there] = alone.ctrl[actuator]
        for k in range(own.actuator_actnum[actuator]):
            data.act[model.actuator_actadr[there] + k] = alone.act[own.actuator_actadr[actuator] + k]
    if arrangement.holders[name] == "planar" and arrangement.parts[name].thing.region:
        # It is attached at its parent's origin, so its joints take it to where it was placed.
        mujoco.mj_kinematics(own, alone)
        for top in robot.tops:
            placed = arrangement.local[name][0] @ Pose(alone.xpos[top], alone.xquat[top])
            moved = Pose(own.body_pos[top], own.body_quat[top]).inverse() @ placed
            where = addresses(model, joints_of(model, index.body_ids[f"{name}/{own.body(top).name}"]))
            data.qpos[where] = model.qpos0[where] + [*moved.pos[:2], rot.heading(moved.quat)]
