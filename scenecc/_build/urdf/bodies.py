"""Builds the tree of bodies and joints. Every link stays a body, so that sensors can be mounted on it."""

from dataclasses import dataclass

import mujoco
import numpy as np

from scenecc._build.urdf.description import Description, Joint

_HINGE, _SLIDE, _BALL = mujoco.mjtJoint.mjJNT_HINGE, mujoco.mjtJoint.mjJNT_SLIDE, mujoco.mjtJoint.mjJNT_BALL
_LOCK_PLAY = 1e-4  # radians or meters: MuJoCo refuses an empty range
_LOCK_ARMATURE = 1.0


@dataclass(frozen=True)
class WeldGroup:
    """Links that fixed joints hold together. The first is the one nearest the root."""

    links: list[str]
    parent: "WeldGroup | None"
    moves: bool


def add_bodies(
    spec: mujoco.MjSpec, description: Description, *, free_base: bool
) -> tuple[dict[str, mujoco.MjsBody], list[WeldGroup]]:
    """Returns the bodies by link name."""
    joints = list(description.joints.values())
    anchor = _anchor(description)
    root = description.root if anchor is None else joints.pop(0).child
    base = spec.worldbody.add_body(name=_body_name(description, root))
    if anchor is not None:
        base.pos, base.quat = anchor.pose.pos, anchor.pose.quat
    floats = anchor is not None and anchor.kind == "floating"
    if anchor is not None and floats:
        base.add_freejoint(name=anchor.name)
    elif free_base:
        base.add_freejoint(name=_unused("free_base", set(description.joints)))

    bodies = {root: base}
    weld_groups = [WeldGroup([root], parent=None, moves=free_base or floats)]
    weld_group_of = {root: weld_groups[0]}
    for joint in joints:
        name = _body_name(description, joint.child)
        bodies[joint.child] = bodies[joint.parent].add_body(name=name, pos=joint.pose.pos, quat=joint.pose.quat)
        weld_group = weld_group_of[joint.parent]
        if joint.kind != "fixed":
            weld_group = WeldGroup([], weld_group, moves=True)
            weld_groups.append(weld_group)
            if joint.is_scalar:
                _add_scalar_joint(spec, bodies[joint.child], joint, description)
            else:
                _add_compound_joint(bodies[joint.child], joint)
        weld_group.links.append(joint.child)
        weld_group_of[joint.child] = weld_group
    return bodies, weld_groups


def _anchor(description: Description) -> Joint | None:
    """The joint from a root link that only stands for the world, if there is one."""
    link = description.links[description.root]
    below = [joint for joint in description.joints.values() if joint.parent == link.name]
    if len(below) != 1 or link.visuals or link.collisions:
        return None
    is_anchor = below[0].kind == "floating" or (below[0].kind == "fixed" and link.name == "world")
    return below[0] if is_anchor else None


def _body_name(description: Description, link: str) -> str:
    return _unused("world_link", set(description.links)) if link == "world" else link


def _unused(name: str, taken: set[str]) -> str:
    while name in taken:
        name += "_"
    return name


def _rest(joint: Joint, description: Description) -> float:
    """Zero, or the nearest position that the limits allow."""
    if joint.mimic is not None:
        return joint.mimic.multiplier * _rest(description.joints[joint.mimic.joint], description) + joint.mimic.offset
    return 0.0 if joint.limits is None else float(np.clip(0, *joint.limits))


def _limits(joint: Joint, description: Description) -> tuple[float, float] | None:
    """A mimic's limits widen to wherever its leader takes it, or the two would fight."""
    if joint.limits is not None and joint.is_locked:
        return joint.limits[0] - _LOCK_PLAY, joint.limits[1] + _LOCK_PLAY
    if joint.mimic is None or joint.limits is None:
        return joint.limits
    leader = description.joints[joint.mimic.joint].limits
    if leader is None:
        return None
    ends = [*joint.limits, *(joint.mimic.multiplier * end + joint.mimic.offset for end in leader)]
    return min(ends), max(ends)


def _add_scalar_joint(spec: mujoco.MjSpec, body: mujoco.MjsBody, joint: Joint, description: Description) -> None:
    slides = joint.kind == "prismatic"
    rest = _rest(joint, description)
    added = _add_joint(body, joint, joint.name, _SLIDE if slides else _HINGE, joint.axis)
    if limits := _limits(joint, description):
        added.limited = mujoco.mjtLimited.mjLIMITED_TRUE
        added.range = limits
    if joint.effort is not None:
        added.actfrclimited = mujoco.mjtLimited.mjLIMITED_TRUE
        added.actfrcrange = (-joint.effort, joint.effort)

    # The body is stored at rest and `ref` says so: positions keep their meaning, and the default pose is a legal one.
    added.ref = rest
    moved = np.zeros(3)
    quat = joint.pose.quat.copy()
    if slides:
        mujoco.mju_rotVecQuat(moved, joint.axis * rest, quat)
    else:
        mujoco.mju_quatIntegrate(quat, joint.axis, rest)
    body.pos, body.quat = joint.pose.pos + moved, quat

    if joint.mimic is not None:
        _add_equality(spec, f"{joint.name}_mimic", joint.name, joint.mimic.joint, joint.mimic.multiplier)
    if joint.is_locked:  # It stays a joint, so that scenes, sensors and mimics can name it.
        _add_equality(spec, f"{joint.name}_lock", joint.name, leader="", multiplier=0)
        added.armature = _LOCK_ARMATURE  # A constraint gives way in proportion to the inverse of the inertia.


def _add_equality(spec: mujoco.MjSpec, name: str, joint: str, leader: str, multiplier: float) -> None:
    equality = spec.add_equality(name=name, type=mujoco.mjtEq.mjEQ_JOINT, name1=joint, name2=leader)
    equality.objtype = mujoco.mjtObj.mjOBJ_JOINT
    equality.data[:5] = (0, multiplier, 0, 0, 0)  # Measured from rest, which holds the offset.
    equality.solref = (0.005, 1)  # A gear, not a spring.
    equality.solimp[:2] = (0.99, 0.999)


def _add_compound_joint(body: mujoco.MjsBody, joint: Joint) -> None:
    if joint.kind == "planar":
        first = np.eye(3)[np.abs(joint.axis).argmin()]
        first = first - joint.axis * (first @ joint.axis)
        first /= np.linalg.norm(first)
        _add_joint(body, joint, f"{joint.name}_x", _SLIDE, first)
        _add_joint(body, joint, f"{joint.name}_y", _SLIDE, np.cross(joint.axis, first))
        _add_joint(body, joint, f"{joint.name}_yaw", _HINGE, joint.axis)
        return
    if joint.kind == "floating":  # MuJoCo's free joint exists only at the top of the tree.
        for letter, axis in zip("xyz", np.eye(3), strict=True):
            _add_joint(body, joint, f"{joint.name}_{letter}", _SLIDE, axis)
    _add_joint(body, joint, joint.name, _BALL, np.array([0.0, 0, 1]))


def _add_joint(body: mujoco.MjsBody, joint: Joint, name: str, kind: int, axis: np.ndarray) -> mujoco.MjsJoint:
    return body.add_joint(name=name, type=kind, axis=axis, damping=joint.damping, frictionloss=joint.friction)
