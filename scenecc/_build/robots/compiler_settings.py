"""Writes the results of a file's `<compiler>` settings into its elements, since a scene has one such element for all.

Angle units and Euler sequences are left to MuJoCo, which converts them when it saves the scene.
"""

from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from scenecc import _rotations as rot
from scenecc._build.robots.files import is_urdf
from scenecc._build.robots.inertials import write_inertials
from scenecc._diagnostics import PlacedFaultError
from scenecc._ir.world import EntitySpec, Import
from scenecc._rotations import Pose

_RESET = (
    "alignfree", "autolimits", "balanceinertia", "boundinertia", "boundmass", "fitaabb", "inertiafromgeom",
    "inertiagrouprange", "passthrough", "saveinertial", "settotalmass",
)  # fmt: skip
_MESH_TYPES = (int(mujoco.mjtGeom.mjGEOM_MESH), int(mujoco.mjtGeom.mjGEOM_SDF))


def set_angle_unit(spec: mujoco.MjSpec, entity: EntitySpec, source: Import, path: Path) -> None:
    """Before `spec`, which was read from `path`, is first compiled."""
    if is_urdf(path):
        message = f"`angle` is for MJCF files, and `{source.file}` is URDF, which is always in radians"
        raise PlacedFaultError((*entity.at, "angle"), "unused-key", message, "remove it")
    spec.compiler.degree = source.angle == "degree"


def aligned_joints(spec: mujoco.MjSpec) -> list[mujoco.MjsJoint]:
    """The free joints that ask for their body's frame to be its inertial frame."""
    align = mujoco.mjtAlignFree
    return [
        joint
        for joint in spec.joints
        if joint.type == mujoco.mjtJoint.mjJNT_FREE
        and (
            joint.align == align.mjALIGNFREE_TRUE
            or (joint.align == align.mjALIGNFREE_AUTO and joint.compiler.alignfree)
        )
    ]


def apply_compiler_settings(spec: mujoco.MjSpec, model: mujoco.MjModel) -> None:
    """Afterwards `spec`, whose elements all have names, compiles to its `model` under MuJoCo's default settings."""
    _write_length_ranges(spec, model)
    _align_free_bodies(spec)
    for geom in spec.geoms:
        if geom.compiler.fitaabb and geom.meshname and int(geom.type) not in _MESH_TYPES:
            _write_fit(geom, model)
    _reset_settings(spec)
    write_inertials(spec, model)
    if model.actuator_lengthrange.any() and any((frame.scale != 1).any() for frame in spec.frames):
        _unscale_length_ranges(spec, model)


def _reset_settings(spec: mujoco.MjSpec) -> None:
    defaults = mujoco.MjSpec()
    # A model that the file attaches has settings of its own, which only its elements lead to.
    elements = (*spec.bodies, *spec.frames, *spec.geoms, *spec.joints, *spec.tendons, *spec.actuators, *spec.textures)
    for compiler in (spec.compiler, *(element.compiler for element in elements)):
        for name in _RESET:
            setattr(compiler, name, getattr(defaults.compiler, name))
    spec.compiler.LRopt.mode = mujoco.mjtLRMode.mjLRMODE_NONE


def _write_length_ranges(spec: mujoco.MjSpec, model: mujoco.MjModel) -> None:
    for actuator in spec.actuators:
        actuator.lengthrange = model.actuator(actuator.name).lengthrange


def _unscale_length_ranges(spec: mujoco.MjSpec, model: mujoco.MjModel) -> None:
    """A frame's `scale` applies to the ranges that were written out, although they already hold it."""
    scaled = spec.compile()
    for actuator in spec.actuators:
        wanted = model.actuator(actuator.name).lengthrange
        if span := np.ptp(scaled.actuator(actuator.name).lengthrange):
            actuator.lengthrange = wanted * np.ptp(wanted) / span


def _align_free_bodies(spec: mujoco.MjSpec) -> None:
    """Moves each such body's frame, and puts its contents in a frame that takes them back to where they were."""
    bodies = [joint.parent for joint in aligned_joints(spec) if not joint.parent.bodies]
    for joint in aligned_joints(spec):
        joint.align = mujoco.mjtAlignFree.mjALIGNFREE_AUTO
        joint.compiler.alignfree = False
    if not bodies:
        return
    unaligned = spec.compile()
    for body in bodies:
        compiled = unaligned.body(body.name)
        body_from_inertial = Pose(compiled.ipos / _scale_around(body), compiled.iquat)
        _set_pose(body, Pose(body.pos.copy(), _quat(body)) @ body_from_inertial)
        contents = (*body.frames, *body.geoms, *body.sites, *body.cameras, *body.lights)
        outermost = [element for element in contents if element.frame is None]
        back = body_from_inertial.inverse()
        frame = body.add_frame(pos=back.pos, quat=back.quat)
        for element in outermost:
            element.set_frame(frame)


def _write_fit(geom: mujoco.MjsGeom, model: mujoco.MjModel) -> None:
    """Replaces a primitive's mesh by the size and pose that were fitted to it."""
    compiled = model.geom(geom.name)
    scale = _scale_around(geom.parent)
    if geom.frame is not None:
        geom.set_frame(geom.parent.add_frame())
    geom.meshname = ""
    if compiled.matid[0] >= 0:  # it may be the mesh's
        geom.material = model.material(compiled.matid[0]).name
    geom.size = compiled.size / scale
    _set_pose(geom, Pose(compiled.pos / scale, compiled.quat))


def _scale_around(body: mujoco.MjsBody) -> np.ndarray:
    """(3,): the product of the scales of all frames that the body lies in."""
    scale = np.ones(3)
    while body.name != "world":
        frame = body.frame
        while frame is not None:
            scale *= frame.scale
            frame = frame.frame
        body = body.parent
    return scale


def _quat(body: mujoco.MjsBody) -> np.ndarray:
    if body.alt.type == mujoco.mjtOrientation.mjORIENTATION_QUAT:
        return body.quat / rot.norm(body.quat)
    compiler = body.compiler
    return np.array(mujoco.MjSpec.resolve_orientation(compiler.degree, compiler.eulerseq, body.alt))


def _set_pose(element: Any, pose: Pose) -> None:
    element.pos = pose.pos
    element.quat = pose.quat
    element.alt.type = mujoco.mjtOrientation.mjORIENTATION_QUAT
