"""Attaches robots to the scene, and settles whose floor they stand on."""

import itertools

import mujoco
import numpy as np

from scenecc._build.arrangement import Attachment
from scenecc._build.randomization import RandomizationPlan
from scenecc._build.robots import world
from scenecc._build.robots.asset_files import file_elements
from scenecc._build.robots.robot import Robot
from scenecc._diagnostics import Report, quoted
from scenecc._ir.world import EntitySpec, Import
from scenecc._link.names import entity_of
from scenecc._link.terrain import CONTACT_BIT


def attach_robot(
    spec: mujoco.MjSpec, attachment: Attachment, robot: Robot, floor: str | None, report: Report, *, has_terrain: bool
) -> str | None:
    """Returns the name of the scene's floor geom, which is this robot's if there was none and it lies at z = 0."""
    name = attachment.entity.name
    own_floors = [geom for geom in robot.spec.geoms if _is_floor(robot, geom)]
    source = attachment.entity.content
    assert isinstance(source, Import)
    if not source.keeps_floor and not own_floors:
        message = f"`floor` has no effect, since the file of `{name}` has none"
        report.error((*attachment.entity.at, "floor"), "unused-key", message, "remove it", on_key=True)
    keeps_floor = source.keeps_floor and floor is None and not has_terrain and _is_level_with_ground(attachment)
    left_out = [] if keeps_floor else [geom.name for geom in own_floors]
    world_geoms = {geom.name for geom in robot.spec.worldbody.geoms}
    frame = _add_frame(spec, attachment, robot)
    # The bodies of the scene that hold the geoms of the file's world.
    holders = [frame.parent.name] if world_geoms.difference(left_out) else []
    floor_bodies = [_body_of(spec, floor)] if floor else []
    if world_geoms.intersection(left_out):
        holders += floor_bodies

    holder = next(iter(holders + floor_bodies), "world")
    targets = [(reference, holder) for reference in world.geom_references(robot.spec)]
    targets += [(reference, "world") for reference in world.geom_references(robot.spec, subtrees=True)]
    targets += _subtree_targets(attachment.entity, robot, report)
    if _has_muscle_without_range(robot.model):  # every other range has been written out
        spec.compiler.LRopt.mode = mujoco.mjtLRMode.mjLRMODE_NONE
    excluded_from_world = world.remove_excludes(robot.spec)
    with world.redirecting(spec, robot.spec, f"{name}/", targets):
        attach_keeping_file_names(spec, robot.spec, name, frame)
    for body, other in itertools.product(excluded_from_world, dict.fromkeys(holders)):
        spec.add_exclude(bodyname1=other, bodyname2=f"{name}/{body}")

    if left_out:
        planes = [f"{name}/{geom}" for geom in left_out]
        if source.keeps_floor:
            _warn_of_own_floor(attachment.entity, report, replaced=floor is not None, has_terrain=has_terrain)
        if has_terrain:
            _pair_with_terrain(spec, planes)
        world.replace_floors(spec, planes, floor)
    elif own_floors:
        floor = own_floors[0].name  # by now it has the prefix
    return floor


def _pair_with_terrain(spec: mujoco.MjSpec, planes: list[str]) -> None:
    """Terrain has too many geoms for explicit pairs, so what has one with these planes meets it through a bit."""
    for pair in spec.pairs:
        for geom, other in itertools.permutations((pair.geomname1, pair.geomname2)):
            if other in planes:
                spec.geom(geom).conaffinity |= CONTACT_BIT


def _has_muscle_without_range(model: mujoco.MjModel) -> bool:
    muscles = model.actuator_gaintype == int(mujoco.mjtGain.mjGAIN_MUSCLE)
    muscles |= model.actuator_biastype == int(mujoco.mjtBias.mjBIAS_MUSCLE)
    return any(np.ptp(model.actuator(muscle).lengthrange) == 0 for muscle in np.flatnonzero(muscles))


def _body_of(spec: mujoco.MjSpec, floor: str) -> str:
    """A robot's floor is in the spec by now. A `floor` entity's comes later, in a body of the entity's name."""
    geom = spec.geom(floor)
    return geom.parent.name if geom else entity_of(floor)


def _subtree_targets(entity: EntitySpec, robot: Robot, report: Report) -> list[tuple[world.Reference, str]]:
    """The subtree of the file's world is that of its one root with mass. For several, the scene has no such body."""
    references = world.subtree_references(robot.spec)
    roots = [root for root in robot.roots if robot.model.body_subtreemass[root]] or robot.roots
    if len(roots) == 1:
        return [(reference, f"{entity.name}/{robot.model.body(roots[0]).name}") for reference in references]
    if references:
        names = quoted(f"{entity.name}/{element.name}" for element, _ in references)
        message = f"in {names}, the subtree of `world` is now the whole scene"
        remedy = "in the robot's file, name the body that is meant in place of `world`"
        report.warn((*entity.at, "file"), "robot-world", message, remedy)
    return [(reference, "world") for reference in references]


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


def attach_keeping_file_names(spec: mujoco.MjSpec, child: mujoco.MjSpec, name: str, frame: mujoco.MjsFrame) -> None:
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


def _warn_of_own_floor(entity: EntitySpec, report: Report, *, replaced: bool, has_terrain: bool) -> None:
    if has_terrain:
        outcome = "the terrain replaces it, and the settings of any contact pairs with it do not hold there"
        remedy = "give the terrain a `friction` if it needs one"
    elif replaced:
        outcome = "the scene's floor replaces it"
        remedy = "nothing needs doing, or say so with `floor: false`"
    else:
        outcome = "it is left out, since it would move with the robot"
        remedy = "add `ground: {kind: floor}` if the scene needs a floor"
    message = f"`{entity.name}` brings a floor of its own; {outcome}"
    report.warn((*entity.at, "file"), "robot-floor", message, f"{remedy}; the robot's bare file has none")


def finish_properties(spec: mujoco.MjSpec, robot: Robot, friction_priority: int, plan: RandomizationPlan) -> None:
    """Once the robot is in the scene. As with objects, a friction that is written wins over one that is not."""
    for geom in map(spec.geom, robot.properties.friction_geoms):
        geom.priority = friction_priority
    for randomization in robot.properties.random:
        plan.add_property(randomization)
