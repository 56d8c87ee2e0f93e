"""Attaches robots to the scene, and settles whose floor they stand on."""

from collections.abc import Sequence

import mujoco
import numpy as np

from scenecc._build.arrange import Attachment
from scenecc._build.robots.files import file_elements
from scenecc._build.robots.robot import Robot
from scenecc._diagnostics import Report

_PLANE = mujoco.mjtGeom.mjGEOM_PLANE
_PAIR_FIELDS = ("condim", "friction", "solref", "solreffriction", "solimp", "margin", "gap")


def attach_robot(spec: mujoco.MjSpec, seat: Attachment, robot: Robot, floor: str | None, report: Report) -> str | None:
    """Returns the name of the scene's floor geom, which is this robot's if there was none and it lies at z = 0."""
    name, pose = seat.thing.name, seat.poses[0]
    planes = [geom for geom in robot.spec.geoms if geom.type == _PLANE and _is_floor(robot, geom.name)]
    grounded = seat.host == "world" and not seat.mocap and np.allclose([pose.pos[2], *pose.quat[1:3]], 0)
    pairs = []
    if planes and floor is None and grounded:
        floor = f"{name}/{planes[0].name}"
    elif planes:
        remedy = "nothing needs doing" if floor else "add `ground: {kind: floor}` if the scene needs a floor"
        outcome = "the scene's floor replaces it" if floor else "it is left out, since it would move with the robot"
        message = f"`{name}` brings a floor of its own; {outcome}"
        report.warn((*seat.thing.at, "file"), "robot-floor", message, f"{remedy}; the robot's bare file has none")
        pairs = _remove_floors(robot.spec, planes)
    if seat.mocap:
        frame = spec.worldbody.add_body(name=name, mocap=True, pos=pose.pos, quat=pose.quat).add_frame()
    else:
        frame = spec.body(seat.host).add_frame(pos=pose.pos, quat=pose.quat)
    if robot.model.nbody == 1 and not seat.mocap:  # loose geoms only: the entity still needs a root
        spec.body(seat.host).add_body(name=name, pos=pose.pos, quat=pose.quat)
    files = [
        (element, element.file, list(getattr(element, "cubefiles", ()))) for element, _ in file_elements(robot.spec)
    ]
    spec.attach(robot.spec, prefix=f"{name}/", frame=frame)
    for element, file, cube_files in files:  # attaching puts the prefix into file names too
        element.file = file
        if any(cube_files):
            element.cubefiles = cube_files
    for geom, settings in pairs if floor else ():
        spec.add_pair(geomname1=floor, geomname2=f"{name}/{geom}", **settings)
    return floor


def _is_floor(robot: Robot, geom: str) -> bool:
    return bool(robot.start.geom(geom).xmat[8] > 0.999)


def _remove_floors(spec: mujoco.MjSpec, planes: Sequence[mujoco.MjsGeom]) -> list[tuple[str, dict[str, object]]]:
    """Returns the explicit contact pairs that the planes were in."""
    names, pairs = {plane.name for plane in planes}, []
    for pair in list(spec.pairs):
        if len(others := {pair.geomname1, pair.geomname2} - names) == 1:
            pairs.append((others.pop(), {field: np.array(getattr(pair, field)).tolist() for field in _PAIR_FIELDS}))
            spec.delete(pair)
    for sensor in [sensor for sensor in spec.sensors if {sensor.objname, sensor.refname} & names]:
        spec.delete(sensor)
    for plane in planes:
        spec.delete(plane)
    return pairs
