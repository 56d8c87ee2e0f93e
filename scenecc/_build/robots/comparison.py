"""Compares a robot in the finished scene with its file compiled alone, so that no difference passes in silence."""

from collections.abc import Iterator
from typing import NamedTuple

import mujoco
import numpy as np

from scenecc import _rotations as rot
from scenecc._build.arrangement import Attachment
from scenecc._build.frames import instance_names
from scenecc._build.robots.files import IMPORT_REMEDY
from scenecc._build.robots.robot import Robot
from scenecc._diagnostics import Report
from scenecc._link.pairs import collision_pairs
from scenecc._rotations import ORIGIN, Pose

_MOST_WARNINGS = 5
_TOLERANCE = 1e-6


class _Kind(NamedTuple):
    noun: str
    total: str
    """The model's field that counts them."""
    prefix: str
    """Of the model's arrays."""
    fields: str
    substitutable: str = ""
    """Fields that a substitute for what MJX lacks may change, with a warning of its own."""
    parent: str = ""
    """For those with a pose, the field that holds the body which it is given in."""


_KINDS = (
    _Kind("body", "nbody", "body", "mass ipos gravcomp", parent="parentid"),
    _Kind("geom", "ngeom", "geom", "type size", "friction condim margin solref solimp", parent="bodyid"),
    _Kind("site", "nsite", "site", "type size", parent="bodyid"),
    _Kind("camera", "ncam", "cam", "mode fovy", parent="bodyid"),
    _Kind("joint", "njnt", "jnt", "type pos axis limited range actfrcrange"),
    _Kind("tendon", "ntendon", "tendon", "limited range lengthspring", "stiffness damping"),
    _Kind("sensor", "nsensor", "sensor", "type dim cutoff"),
    _Kind(
        "actuator", "nactuator", "actuator",
        "trntype gear ctrllimited ctrlrange forcelimited forcerange actrange lengthrange",
        "dyntype gaintype biastype dynprm gainprm biasprm",
    ),
)  # fmt: skip


def warn_of_differences(attachment: Attachment, scene: mujoco.MjModel, report: Report) -> None:
    entity, robot = attachment.entity, attachment.loaded.robot or attachment.loaded.imported
    assert robot is not None
    codes = {found.code for found in report.diagnostics}
    parent_from_file = ORIGIN if attachment.mocap or attachment.loaded.imported else attachment.poses[0]
    name = instance_names(entity)[-1]
    messages = [
        message for kind in _KINDS for message in _differences(kind, robot, scene, name, parent_from_file, codes)
    ]
    if len(messages) > _MOST_WARNINGS:
        messages[_MOST_WARNINGS - 1 :] = [f"{messages[_MOST_WARNINGS - 1]}; and {len(messages) - _MOST_WARNINGS} more"]
    for message in messages:
        report.warn((*entity.at, "file"), "robot-differs", message, IMPORT_REMEDY)
    if attachment.loaded.robot and (lost := _lost_contacts(robot.model, scene, entity.name)):
        first, second = lost[0]
        message = f"`{first}` and `{second}` collide in the file alone, but here the body of one carries the other's"
        remedy = "give the robot a fixed pose in the world, or add a `<pair>` of the two to its file"
        report.warn((*entity.at, "file"), "robot-differs", message, remedy)


def _lost_contacts(alone: mujoco.MjModel, scene: mujoco.MjModel, entity: str) -> list[tuple[str, str]]:
    """MuJoCo never collides a body with its parent, unless that is the world. A robot that is moved has another."""
    in_world = (alone.geom_bodyid == 0) & (alone.geom_type != int(mujoco.mjtGeom.mjGEOM_PLANE))
    if not in_world.any() or scene.opt.disableflags & int(mujoco.mjtDisableBit.mjDSBL_FILTERPARENT):
        return []
    pairs = collision_pairs(alone)[alone.npair :]
    lost = []
    for pair in pairs[in_world[pairs].any(axis=1)]:
        fixed, moving = (
            f"{entity}/{alone.geom(geom).name}" for geom in sorted(pair, key=lambda geom: not in_world[geom])
        )
        ids = [mujoco.mj_name2id(scene, mujoco.mjtObj.mjOBJ_GEOM, name) for name in (fixed, moving)]
        carrier, child = scene.body_weldid[scene.geom_bodyid[ids]]
        if min(ids) >= 0 and carrier and scene.body_weldid[scene.body_parentid[child]] == carrier:
            lost.append((fixed, moving))
    return lost


def _differences(
    kind: _Kind, robot: Robot, scene: mujoco.MjModel, entity: str, parent_from_file: Pose, codes: set[str]
) -> Iterator[str]:
    """`codes` are those of the warnings so far, which have reported what was changed on purpose."""
    alone = robot.model
    object_type = mujoco.mju_str2Type(kind.noun)
    substituted = "mjx-substitute" in codes
    for own_id in range(kind.noun == "body", getattr(alone, kind.total)):
        own_name = mujoco.mj_id2name(alone, object_type, own_id)
        if not own_name:
            continue
        name = f"{entity}/{own_name}"
        scene_id = mujoco.mj_name2id(scene, object_type, name)
        if scene_id < 0:
            is_floor = kind.noun == "geom" and alone.geom_type[own_id] == int(mujoco.mjtGeom.mjGEOM_PLANE)
            left_out = kind.noun == "sensor" and codes & {"mjx-substitute", "robot-floor"}
            if not is_floor and not left_out:
                yield f"the file has the {kind.noun} `{name}`, and the scene lacks it"
            continue
        expected = _values(kind, alone, own_id, substituted=substituted)
        found = _values(kind, scene, scene_id, substituted=substituted)
        if kind.parent and getattr(alone, f"{kind.prefix}_{kind.parent}")[own_id] == 0:
            found["pos"], found["quat"] = parent_from_file.inverse() @ Pose(found["pos"], found["quat"])
        if "biasprm" in expected and own_name in robot.damping_ratios:
            # Its damping follows the inertia that it drives, with whatever the scene mounts on it.
            found["biasprm"][2] = expected["biasprm"][2]
        if kind.noun == "body" and found["gravcomp"] == 1:  # as `gravity_compensation` sets it, also on what is carried
            del expected["gravcomp"]
        for field, value in expected.items():
            if not _agree(field, value, found[field]):
                values = f"{_shown(found[field])} in the scene, and {_shown(value)} in its file alone"
                yield f"the {kind.noun} `{name}` has the {field} {values}"


def _values(kind: _Kind, model: mujoco.MjModel, element: int, *, substituted: bool) -> dict[str, np.ndarray]:
    fields = kind.fields.split()
    if kind.parent:
        fields += ["pos", "quat"]
    if not substituted:
        fields += kind.substitutable.split()
    values = {field: np.array(getattr(model, f"{kind.prefix}_{field}")[element], float) for field in fields}
    if kind.noun == "body":
        # Principal axes are not unique, so the tensor is compared, in the order of MJCF's `fullinertia`.
        axes = rot.rotate(model.body_iquat[element], np.eye(3)).T
        values["inertia"] = (axes * model.body_inertia[element] @ axes.T)[[0, 1, 2, 0, 0, 1], [0, 1, 2, 1, 2, 2]]
    if kind.noun == "joint" and not substituted:
        dof = model.jnt_dofadr[element]
        values |= {field: getattr(model, f"dof_{field}")[dof] for field in ("armature", "frictionloss")}
    return values


def _agree(field: str, expected: np.ndarray, found: np.ndarray) -> bool:
    if field == "quat" and expected @ found < 0:
        found = -found
    floor = 0.0 if field in ("mass", "inertia") else 1e-8  # those can be tiny, and still matter
    return bool(np.abs(found - expected).max() <= _TOLERANCE * np.abs(expected).max() + floor)


def _shown(values: np.ndarray) -> str:
    numbers = np.ravel(values)
    if len(numbers) > 6:  # an actuator's parameters are padded with zeros
        numbers = numbers[: max(3, len(np.trim_zeros(numbers, "b")))]
    return " ".join(f"{number + 0.0:.7g}" for number in numbers.round(15))
