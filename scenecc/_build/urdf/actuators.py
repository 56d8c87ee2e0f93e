"""Position servos for a robot's joints."""

import math
from typing import NamedTuple

import mujoco
import numpy as np

from scenecc._build.meshes.source import Source
from scenecc._build.urdf.description import Description, Joint, listing

_TIMESTEP = 0.002
_FREQUENCY = 40.0  # rad/s: the slowest that a servo responds
_GRAVITY = 9.81


class _Tolerance(NamedTuple):
    """How far a joint may give way, in radians or meters."""

    carrying: float  # under the links that it carries
    standing: float  # under the whole of a free robot
    at_effort: float  # at its effort limit, so that light fingers still grip


_HINGE_SAG = _Tolerance(carrying=0.01, standing=0.1, at_effort=1.0)
_SLIDE_SAG = _Tolerance(carrying=0.001, standing=0.01, at_effort=0.1)


def add_position_actuators(
    source: Source,
    spec: mujoco.MjSpec,
    data: mujoco.MjData,
    description: Description,
    kp: float | None,
    kv: float | None,
) -> None:
    """Adds a servo to each joint that turns or slides by itself. `data` holds the robot at rest."""
    model = data.model
    weak = []
    for joint in description.joints.values():
        if not joint.is_scalar or joint.mimic is not None or joint.is_locked:
            continue
        followers = [
            (j, j.mimic.multiplier) for j in description.joints.values() if j.mimic and j.mimic.joint == joint.name
        ]
        geared = [(joint, 1.0), *followers]
        inertia = sum(ratio**2 * model.joint(each.name).M0[0] for each, ratio in geared)
        stiffness = _rounded(_stiffness(data, joint, inertia)) if kp is None else kp
        damping = _rounded(_damping(stiffness, inertia)) if kv is None else kv

        actuator = spec.add_actuator(name=joint.name, trntype=mujoco.mjtTrn.mjTRN_JOINT, target=joint.name)
        actuator.set_to_position(kp=stiffness, kv=damping)
        actuator.ctrllimited = mujoco.mjtLimited.mjLIMITED_TRUE
        actuator.ctrlrange = joint.limits or ((-1, 1) if joint.kind == "prismatic" else (-math.pi, math.pi))
        # A motor has a rotor. This much keeps a light link steady when its servo saturates or pushes on something.
        spec.joint(joint.name).armature = _rounded(max(_TIMESTEP * damping, (4 * _TIMESTEP) ** 2 * stiffness))

        holding = sum(ratio * data.joint(each.name).qfrc_bias[0] for each, ratio in geared)
        if joint.effort is not None and abs(holding) > joint.effort:
            weak.append(joint.name)
    if weak:
        source.warn(
            "urdf-limits",
            f"gives {listing(weak)} too little effort to hold the robot up at rest",
            "raise `effort` in the joint's `<limit>`, or correct the links' masses",
        )


def _stiffness(data: mujoco.MjData, joint: Joint, inertia: float) -> float:
    model = data.model
    slides = joint.kind == "prismatic"
    sag = _SLIDE_SAG if slides else _HINGE_SAG
    top = model.joint(joint.name).bodyid[0]
    # The farthest that each carried body, and then its center of mass, can get from the joint.
    reach = {top: 0.0}
    for body in range(top + 1, model.nbody):
        if model.body_parentid[body] in reach:
            reach[body] = reach[model.body_parentid[body]] + float(np.linalg.norm(model.body_pos[body]))
    carried = list(reach)
    levers = np.array([*reach.values()]) + np.linalg.norm(model.body_ipos[carried], axis=1)
    if slides:
        levers = np.ones_like(levers)
    needs = [inertia * _FREQUENCY**2, _GRAVITY * float(model.body_mass[carried] @ levers) / sag.carrying]
    if (model.jnt_type == mujoco.mjtJoint.mjJNT_FREE).any():
        lever = 1.0 if slides else max(levers.max(), np.linalg.norm(data.xpos[top] - data.subtree_com[0]))
        needs.append(_GRAVITY * model.body_subtreemass[0] * lever / sag.standing)
    if joint.effort is not None:  # Placeholder efforts of thousands are common, hence the cap.
        needs.append(min(joint.effort / sag.at_effort, 1000.0 if slides else 20.0))
    return max(needs)


def _damping(stiffness: float, inertia: float) -> float:
    """Critical, and enough for a saturated servo to brake in time."""
    return max(2 * math.sqrt(stiffness * inertia), 2 * stiffness / _FREQUENCY)


def _rounded(value: float) -> float:
    return float(f"{value:.3g}")
