"""Edits a robot's spec so that it behaves in the scene as it does alone."""

from collections.abc import Sequence
from typing import Any

import mujoco
import numpy as np


def pin_equalities_to_origin(spec: mujoco.MjSpec) -> None:
    """Gives the file's world a body for its equalities to hold on to, since the scene's world is somewhere else."""
    kinds = (mujoco.mjtEq.mjEQ_CONNECT, mujoco.mjtEq.mjEQ_WELD)
    world_ends = [
        (equality, end)
        for equality in spec.equalities
        if equality.type in kinds and equality.objtype == mujoco.mjtObj.mjOBJ_BODY
        for end in ("name1", "name2")
        if getattr(equality, end) in ("", "world")
    ]
    if not world_ends:
        return
    # Beside free bodies it is a mocap body, so that a reset can move it with them.
    has_free_joint = any(joint.type == mujoco.mjtJoint.mjJNT_FREE for joint in spec.joints)
    name = _unused_name("origin", {body.name for body in spec.bodies})
    spec.worldbody.add_body(name=name, mocap=has_free_joint)
    for equality, end in world_ends:
        setattr(equality, end, name)


def name_unnamed_elements(spec: mujoco.MjSpec) -> None:
    """Names are how elements are found again, and how they are known to be this robot's."""
    for actuator in spec.actuators:
        if not actuator.name and actuator.target and all(other.name != actuator.target for other in spec.actuators):
            actuator.name = actuator.target
    _number(spec.bodies, "body")
    _number(spec.geoms, "geom")
    _number(spec.joints, "joint")
    _number(spec.sites, "site")
    _number(spec.actuators, "actuator")
    _number(spec.keys, "key")


def _number(elements: Sequence[Any], noun: str) -> None:
    taken = {element.name for element in elements}
    for index, element in enumerate(elements):
        if not element.name:
            element.name = _unused_name(f"{noun}{index}", taken)


def _unused_name(name: str, taken: set[str]) -> str:
    while name in taken:
        name += "_"
    return name


def make_inertias_explicit(spec: mujoco.MjSpec, model: mujoco.MjModel) -> None:
    """Writes out the masses that the file's own compiler settings gave, since the scene has other settings."""
    for body in spec.bodies[1:]:
        if body.compiler.inertiafromgeom == mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_TRUE:
            body.compiler.inertiafromgeom = mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_AUTO
        compiled = model.body(body.name)
        body.mass = compiled.mass[0]
        body.inertia = compiled.inertia
        body.ipos = compiled.ipos
        body.iquat = compiled.iquat
        body.fullinertia = [np.nan, 0, 0, 0, 0, 0]  # MuJoCo's "unset"
        body.ialt.type = mujoco.mjtOrientation.mjORIENTATION_QUAT
        body.explicitinertial = True
