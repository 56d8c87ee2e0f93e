"""The named frames, bodies and sites, that an entity offers as parents and targets."""

from typing import NamedTuple

import mujoco
import numpy as np

from scenecc import _rotations as rot
from scenecc._build.loading import LoadedEntity
from scenecc._build.robots.robot import Robot
from scenecc._ir.world import Body, EntitySpec
from scenecc._link.elements import element_ids, initial_mj_data
from scenecc._rotations import ORIGIN, Pose


class EntityFrame(NamedTuple):
    body: str | None
    """The body that holds it. None for a site that a robot's file fixes to its world."""
    pose_in_body: Pose
    pose_in_entity: Pose
    weld_body: str | None = None
    """The nearest body above it with a joint, or None if no joint lies between it and the entity's own frame."""
    instance: int = 0


def instance_names(entity: EntitySpec) -> list[str]:
    if entity.count is None:
        return [entity.name]
    return [f"{entity.name}/{instance}" for instance in range(entity.count)]


def entity_frames(loaded: LoadedEntity) -> dict[str, EntityFrame]:
    """By their names in the scene."""
    entity = loaded.entity
    if loaded.robot and loaded.robot.roots:
        return _robot_frames(entity.name, loaded.robot)
    frames = {
        body: EntityFrame(body, ORIGIN, ORIGIN, instance=instance)
        for instance, body in enumerate(instance_names(entity))
    }
    if loaded.imported:
        for instance, root in enumerate(instance_names(entity)):
            for name, frame in _robot_frames(root, loaded.imported).items():
                frames[name] = frame._replace(body=frame.body or root, instance=instance)
    if isinstance(entity.content, Body):
        for site, pos in entity.content.sites.items():
            pose = Pose(np.array(pos), rot.IDENTITY)
            for instance, body in enumerate(instance_names(entity)):
                frames[f"{body}/{site}"] = EntityFrame(body, pose, pose, instance=instance)
    return frames


def model_frames(model: mujoco.MjModel) -> dict[str, EntityFrame]:
    """Those of a user's own model, whose own frame is the world."""
    data = initial_mj_data(model)
    mujoco.mj_kinematics(model, data)
    bodies = list(element_ids(model, "body"))

    def frame(body: int, pose_in_body: Pose) -> EntityFrame:
        weld = model.body_weldid[body]
        if not weld and model.body_mocapid[model.body_rootid[body]] >= 0:
            weld = model.body_rootid[body]
        world_from_body = Pose(data.xpos[body].copy(), data.xquat[body].copy())
        return EntityFrame(bodies[body], pose_in_body, world_from_body @ pose_in_body, bodies[weld] if weld else None)

    frames = {
        name: frame(model.site_bodyid[site], Pose(model.site_pos[site], model.site_quat[site]))
        for name, site in element_ids(model, "site").items()
    }
    return frames | {name: frame(body, ORIGIN) for body, name in enumerate(bodies) if body}


def _robot_frames(name: str, robot: Robot) -> dict[str, EntityFrame]:
    model = robot.model

    def body_name(body: int) -> str | None:
        return f"{name}/{model.body(body).name}" if body else None

    def frame(body: int, pose_in_body: Pose) -> EntityFrame:
        pose_in_entity = robot.body_pose(body) @ pose_in_body
        return EntityFrame(body_name(body), pose_in_body, pose_in_entity, body_name(model.body_weldid[body]))

    frames = {}
    for site in map(model.site, range(model.nsite)):
        frames[f"{name}/{site.name}"] = frame(site.bodyid[0], Pose(site.pos, site.quat))
    for body in range(1, model.nbody):  # a body wins over a site of the same name
        frames[f"{name}/{model.body(body).name}"] = frame(body, ORIGIN)
    return frames
