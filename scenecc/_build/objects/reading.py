"""Reads an object's file into a spec that can hang from one body: no free joint, no floor and no actuators."""

import dataclasses
from pathlib import Path

import mujoco
import numpy as np

from scenecc import _limits
from scenecc._build.assets import Assets
from scenecc._build.robots.compiler_settings import set_angle_unit
from scenecc._build.robots.files import is_urdf, locate, mujoco_refusal, read_spec
from scenecc._build.robots.names import name_unnamed_elements
from scenecc._build.robots.robot import Robot, robot_from_spec
from scenecc._build.robots.world import replace_floors
from scenecc._diagnostics import PlacedFaultError, Report, quoted
from scenecc._faults import FaultError
from scenecc._ir.world import EntitySpec, ObjectFile
from scenecc._link.pairs import collision_pairs

_ROBOSUITE_SITES = ("bottom_site", "top_site", "horizontal_radius_site")  # it requires them of every object


def load_object(entity: EntitySpec, content: ObjectFile, folder: Path, assets: Assets, report: Report) -> Robot:
    path = locate(content.source.file, folder)
    source = dataclasses.replace(content.source, free_base=content.free and is_urdf(path))
    spec = read_spec(entity, source, folder, assets, report)
    if source.angle:
        set_angle_unit(spec, entity, source, path)
    else:
        _warn_of_robosuite_angles(entity, spec, report)
    name_unnamed_elements(spec)
    try:
        for key in list(spec.keys):
            spec.delete(key)
        _remove_actuators(entity, spec, report)
        _remove_floors(entity, spec, report)
        _exclude_what_never_collides(spec)
        _remove_free_joint(spec, path)
    except (ValueError, mujoco.FatalError) as error:
        raise mujoco_refusal(path, error) from None
    _apply_physical_keys(spec, content)
    imported = robot_from_spec(spec, entity, source, folder, report)
    _check_masses(entity, content, imported.model)
    _check_size(entity, imported.model)
    return imported


def _warn_of_robosuite_angles(entity: EntitySpec, spec: mujoco.MjSpec, report: Report) -> None:
    """robosuite merges an object into a world that counts in radians, so its files do not name their unit."""
    sets_angle = mujoco.MjSpec.from_string('<mujoco><compiler angle="degree"/></mujoco>').compiler.authored
    if spec.compiler.authored & sets_angle or not all(spec.site(name) for name in _ROBOSUITE_SITES):
        return
    hinges = [joint.name for joint in spec.joints if joint.type == mujoco.mjtJoint.mjJNT_HINGE and any(joint.range)]
    if hinges:
        message = f"MuJoCo reads the range of {quoted(hinges)} in degrees, where robosuite reads this file in radians"
        remedy = "add `angle: radian`"
        report.warn((*entity.at, "file"), "angle-unit", message, remedy)


def _remove_actuators(entity: EntitySpec, spec: mujoco.MjSpec, report: Report) -> None:
    if not spec.actuators:
        return
    message = f"an object adds no actions, so {quoted(each.name for each in spec.actuators)} of its file are left out"
    report.warn((*entity.at, "file"), "object-actuators", message, "to drive them, use `kind: robot`")
    for sensor in [sensor for sensor in spec.sensors if sensor.objtype == mujoco.mjtObj.mjOBJ_ACTUATOR]:
        spec.delete(sensor)
    for actuator in list(spec.actuators):
        spec.delete(actuator)


def _remove_floors(entity: EntitySpec, spec: mujoco.MjSpec, report: Report) -> None:
    if planes := [geom.name for geom in spec.geoms if geom.type == mujoco.mjtGeom.mjGEOM_PLANE]:
        message = f"`{entity.name}` brings a floor of its own; it is left out, since it would move with the object"
        report.warn((*entity.at, "file"), "robot-floor", message, "add `ground: {kind: floor}` if the scene needs one")
        replace_floors(spec, planes, None)


def _exclude_what_never_collides(spec: mujoco.MjSpec) -> None:
    """Parts that pass through each other as the file is written go on doing so.

    The object's geoms will get the scene's contact bits. And MuJoCo lets a body pass through its parent unless that is
    fixed to the world, which a free root may become.
    """
    trial = spec.copy()
    trial.compiler.fusestatic = False
    trial.compiler.discardvisual = False
    model = trial.compile()
    as_written = _body_pairs(model)
    solid = (model.geom_contype | model.geom_conaffinity) != 0
    model.geom_contype[solid] = model.geom_conaffinity[solid] = 1
    model.opt.disableflags = int(mujoco.mjtDisableBit.mjDSBL_FILTERPARENT)
    for first, second in sorted(_body_pairs(model) - as_written):
        spec.add_exclude(bodyname1=model.body(first).name, bodyname2=model.body(second).name)


def _body_pairs(model: mujoco.MjModel) -> set[tuple[int, int]]:
    bodies = np.sort(model.geom_bodyid[collision_pairs(model)[model.npair :]])
    return {(first, second) for first, second in bodies.tolist()}


def _remove_free_joint(spec: mujoco.MjSpec, path: Path) -> None:
    """The scene decides whether the object is free. Where a free body is in its file is only where it started."""
    roots = spec.worldbody.bodies
    free = [joint for joint in spec.joints if joint.type == mujoco.mjtJoint.mjJNT_FREE]
    has_other_parts = len(roots) > 1 or bool(spec.worldbody.geoms)
    if any(root.mocap for root in roots) or (free and has_other_parts):
        message = f"`{path.name}` holds more than one object: it has a mocap body, or a free body beside other parts"
        remedy = "give each object a file of its own, or bring the file in whole with `kind: robot`"
        raise FaultError("mixed-roots", message, remedy)
    for joint in free:
        joint.parent.pos = np.zeros(3)
        spec.delete(joint)


def _apply_physical_keys(spec: mujoco.MjSpec, content: ObjectFile) -> None:
    """Before the file is compiled alone, so that the scene is compared with what was asked for."""
    if content.mass:
        spec.compiler.settotalmass = content.mass.nominal[0]
    for geom in spec.geoms:
        if content.friction:
            geom.friction[0] = content.friction.nominal[0]
        if content.rolling_friction:
            geom.condim = 6


def _check_masses(entity: EntitySpec, content: ObjectFile, model: mujoco.MjModel) -> None:
    has_world_geoms = 0 in model.geom_bodyid  # they weigh nothing in the file, and do once a body holds them
    if content.mass and (has_world_geoms or not model.body_mass.any()):
        message = "`mass` scales the masses of the file's bodies, and this file has parts without any"
        remedy = "remove `mass`, or put each geom of the file in a body that has mass"
        raise PlacedFaultError((*entity.at, "mass"), "unused-key", message, remedy)
    if content.free and not has_world_geoms and not model.body_mass[model.body_weldid == 0].any():
        message = f"`{entity.name}` cannot be free, since all of its mass hangs on joints from the file's world"
        raise PlacedFaultError((*entity.at, "file"), "no-base", message, "add `fixed: true`")


def _check_size(entity: EntitySpec, model: mujoco.MjModel) -> None:
    bodies = model.nbody * (entity.count or 1)
    if entity.count and bodies > _limits.BODIES:
        message = f"`{entity.name}` has {bodies:,} bodies in all, beyond the limit of {_limits.BODIES:,}"
        raise PlacedFaultError((*entity.at, "count"), "limit", message, "lower `count`")
