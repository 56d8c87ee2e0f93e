"""Attaches robots to the scene, and settles whose floor they stand on."""

from collections.abc import Sequence

import mujoco
import numpy as np

from scenecc._build.arrangement import Attachment
from scenecc._build.robots.asset_files import file_elements
from scenecc._build.robots.robot import Robot
from scenecc._diagnostics import Report
from scenecc._ir.world import EntitySpec

_PAIR_FIELDS = ("condim", "friction", "solref", "solreffriction", "solimp", "margin", "gap")
_FloorPair = tuple[str, dict[str, object]]
"""The robot's geom in an explicit contact pair with its floor, and the pair's settings."""


def attach_robot(
    spec: mujoco.MjSpec, attachment: Attachment, robot: Robot, floor: str | None, report: Report
) -> str | None:
    """Returns the name of the scene's floor geom, which is this robot's if there was none and it lies at z = 0."""
    name = attachment.entity.name
    own_floors = [geom for geom in robot.spec.geoms if _is_floor(robot, geom)]
    floor_pairs = []
    if own_floors and floor is None and _is_level_with_ground(attachment):
        floor = f"{name}/{own_floors[0].name}"
    elif own_floors:
        _warn_of_own_floor(attachment.entity, report, replaced=floor is not None)
        floor_pairs = _remove_floors(robot.spec, own_floors)
    _attach_keeping_file_names(spec, robot.spec, name, _add_frame(spec, attachment, robot))
    if floor:
        for geom, settings in floor_pairs:
            spec.add_pair(geomname1=floor, geomname2=f"{name}/{geom}", **settings)
    return floor


def _add_frame(spec: mujoco.MjSpec, attachment: Attachment, robot: Robot) -> mujoco.MjsFrame:
    """The frame that stands for the world of the robot's file."""
    name = attachment.entity.name
    (pose,) = attachment.poses
    if attachment.mocap:
        return spec.worldbody.add_body(name=name, mocap=True, pos=pose.pos, quat=pose.quat).add_frame()
    parent = spec.body(attachment.parent_body)
    frame = parent.add_frame(pos=pose.pos, quat=pose.quat)
    if robot.model.nbody == 1:  # the file has geoms only, and the entity still needs a root
        parent.add_body(name=name, pos=pose.pos, quat=pose.quat)
    return frame


def _attach_keeping_file_names(spec: mujoco.MjSpec, child: mujoco.MjSpec, name: str, frame: mujoco.MjsFrame) -> None:
    """MuJoCo puts the prefix into file names too."""
    files = [(element, element.file, list(getattr(element, "cubefiles", ()))) for element, _ in file_elements(child)]
    spec.attach(child, prefix=f"{name}/", frame=frame)
    for element, file, cube_files in files:
        element.file = file
        if any(cube_files):
            element.cubefiles = cube_files


def _is_floor(robot: Robot, geom: mujoco.MjsGeom) -> bool:
    """Whether it is a plane that faces up."""
    return geom.type == mujoco.mjtGeom.mjGEOM_PLANE and bool(robot.initial.geom(geom.name).xmat[8] > 0.999)


def _is_level_with_ground(attachment: Attachment) -> bool:
    if attachment.parent_body != "world" or attachment.mocap:
        return False
    (pose,) = attachment.poses
    return np.allclose([pose.pos[2], *pose.quat[1:3]], 0)


def _warn_of_own_floor(entity: EntitySpec, report: Report, *, replaced: bool) -> None:
    if replaced:
        outcome = "the scene's floor replaces it"
        remedy = "nothing needs doing"
    else:
        outcome = "it is left out, since it would move with the robot"
        remedy = "add `ground: {kind: floor}` if the scene needs a floor"
    message = f"`{entity.name}` brings a floor of its own; {outcome}"
    report.warn((*entity.at, "file"), "robot-floor", message, f"{remedy}; the robot's bare file has none")


def _remove_floors(spec: mujoco.MjSpec, floors: Sequence[mujoco.MjsGeom]) -> list[_FloorPair]:
    """Also removes their sensors and their explicit contact pairs, and returns those pairs."""
    floor_names = {floor.name for floor in floors}
    removed_pairs = []
    for pair in list(spec.pairs):
        others = {pair.geomname1, pair.geomname2} - floor_names
        if len(others) == 1:
            settings = {field: np.array(getattr(pair, field)).tolist() for field in _PAIR_FIELDS}
            removed_pairs.append((others.pop(), settings))
            spec.delete(pair)
    for sensor in list(spec.sensors):
        if {sensor.objname, sensor.refname} & floor_names:
            spec.delete(sensor)
    for floor in floors:
        spec.delete(floor)
    return removed_pairs
