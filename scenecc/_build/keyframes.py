"""The `initial` keyframe, and each robot's own keyframes, moved to where the robot is."""

import copy
import itertools

import mujoco
import numpy as np

from scenecc import _rotations as rot
from scenecc._build.arrangement import Arrangement
from scenecc._build.frames import instance_names
from scenecc._link.actuators import control_limits, holding, servos
from scenecc._link.elements import INITIAL_KEY
from scenecc._link.index import FREE, SceneIndex, joints_of
from scenecc._rotations import Pose


def add_keyframes(
    spec: mujoco.MjSpec, index: SceneIndex, arrangement: Arrangement, initial: mujoco.MjData
) -> mujoco.MjData:
    """Puts the robots into `initial`, and returns it."""
    robots = arrangement.tree.robots()
    for name, robot in robots.items():
        _copy_robot_state(index, arrangement, name, source=robot.initial, target=initial)
    for name, imported in arrangement.tree.object_files().items():
        for root, joint in itertools.product(instance_names(arrangement.tree.entity(name)), imported.spec.joints):
            initial.joint(f"{root}/{joint.name}").qpos = imported.initial.joint(joint.name).qpos
    _hold_pose(index.model, initial)
    _add_key(spec, INITIAL_KEY, initial)

    for name, robot in robots.items():
        for key in map(robot.model.key, range(robot.model.nkey)):
            if not key.name:  # `nkey` adds blank ones
                continue
            robot_state = mujoco.MjData(robot.model)
            mujoco.mj_resetDataKeyframe(robot.model, robot_state, key.id)
            scene_state = copy.copy(initial)
            _copy_robot_state(index, arrangement, name, source=robot_state, target=scene_state)
            _add_key(spec, f"{name}/{key.name}", scene_state)
    if any((frame.scale != 1).any() or frame.massscale for frame in spec.frames):
        _undo_scaling(spec)
    mujoco.mj_kinematics(index.model, initial)
    return initial


def _undo_scaling(spec: mujoco.MjSpec) -> None:
    """MuJoCo applies a frame's `scale` to keyframes, and these already hold it. Two compilations measure its effect."""
    fields = ("qpos", "qvel", "act", "ctrl", "mpos")
    wanted = [(key, field, np.array(getattr(key, field))) for key in spec.keys for field in fields]
    scaled = spec.compile()
    for key, field, values in wanted:
        setattr(key, field, values + 1)
    stepped = spec.compile()
    for key, field, values in wanted:
        got = getattr(scaled.key(key.name), field)
        slope = getattr(stepped.key(key.name), field) - got
        moved = ~np.isclose(got, values, rtol=0, atol=1e-10)
        values[moved] += (values - got)[moved] / slope[moved]
        setattr(key, field, values)


def _hold_pose(model: mujoco.MjModel, data: mujoco.MjData) -> None:
    """Sets controls and activations so that position actuators keep the pose in `data`."""
    data.ctrl = np.clip(holding(model, data), *control_limits(model))
    # A servo with a filter, or one that integrates its control, holds its activation instead.
    has_activation = (model.actuator_actnum == 1) & (model.actuator_biasprm[:, 1] < 0)
    held = np.where(servos(model), data.ctrl, data.actuator_length)
    data.act[model.actuator_actadr[has_activation]] = held[has_activation]


def _add_key(spec: mujoco.MjSpec, name: str, data: mujoco.MjData) -> None:
    state = {
        "qpos": data.qpos,
        "qvel": data.qvel,
        "act": data.act,
        "ctrl": data.ctrl,
        "mpos": data.mocap_pos,
        "mquat": data.mocap_quat,
    }
    # Adding 0 turns -0.0 into 0.0, which keeps the text the same everywhere.
    spec.add_key(name=name, **{field: values.ravel().round(12) + 0.0 for field, values in state.items()})


def _copy_robot_state(
    index: SceneIndex, arrangement: Arrangement, name: str, *, source: mujoco.MjData, target: mujoco.MjData
) -> None:
    """Copies `source`, a state of the robot alone, into `target`, a state of the scene."""
    scene_model = index.model
    robot_model = arrangement.tree.robots()[name].model
    world_from_file = arrangement.entity_pose(name)

    for joint in range(robot_model.njnt):
        source_joint = source.joint(joint)
        target_joint = target.joint(f"{name}/{robot_model.joint(joint).name}")
        target_joint.qpos = source_joint.qpos
        target_joint.qvel = source_joint.qvel
        if robot_model.jnt_type[joint] == FREE:
            target_joint.qpos = np.concatenate(world_from_file @ Pose(source_joint.qpos[:3], source_joint.qpos[3:]))
            target_joint.qvel[:3] = rot.rotate(world_from_file.quat, source_joint.qvel[:3])

    for body in np.flatnonzero(robot_model.body_mocapid >= 0):
        source_id = robot_model.body_mocapid[body]
        target_id = scene_model.body(f"{name}/{robot_model.body(body).name}").mocapid[0]
        pose = world_from_file @ Pose(source.mocap_pos[source_id], source.mocap_quat[source_id])
        target.mocap_pos[target_id] = pose.pos
        target.mocap_quat[target_id] = pose.quat

    for source_id in range(robot_model.nu):
        target_id = index.actuator_ids[f"{name}/{robot_model.actuator(source_id).name}"]
        target.ctrl[target_id] = source.ctrl[source_id]
        slots = np.arange(robot_model.actuator_actnum[source_id])
        activations = source.act[robot_model.actuator_actadr[source_id] + slots]
        target.act[scene_model.actuator_actadr[target_id] + slots] = activations

    if arrangement.tree.kinds[name] == "planar" and arrangement.tree.entity(name).region:
        _place_planar_robot(index, arrangement, name, source=source, target=target)


def _place_planar_robot(
    index: SceneIndex, arrangement: Arrangement, name: str, *, source: mujoco.MjData, target: mujoco.MjData
) -> None:
    """It is attached at its parent's origin, so its x, y and yaw joints take it to where it was placed."""
    robot = arrangement.tree.robots()[name]
    mujoco.mj_kinematics(robot.model, source)
    for root in robot.roots:
        parent_from_root = arrangement.local_poses[name][0] @ Pose(source.xpos[root], source.xquat[root])
        parent_from_rest = Pose(robot.model.body_pos[root], robot.model.body_quat[root])
        displacement = parent_from_rest.inverse() @ parent_from_root
        body = index.body_ids[f"{name}/{robot.model.body(root).name}"]
        qpos_ids = index.qpos_addresses(joints_of(index.model, body))
        target.qpos[qpos_ids] = index.model.qpos0[qpos_ids] + [*displacement.pos[:2], rot.heading(displacement.quat)]
