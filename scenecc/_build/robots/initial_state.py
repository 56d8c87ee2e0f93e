"""A robot's initial state: its keyframe, then its `joints`."""

import mujoco
import numpy as np

from scenecc._diagnostics import PlacedFaultError, Report, quoted, suggest
from scenecc._ir.program import RandomJoint
from scenecc._ir.world import EntitySpec, Import
from scenecc._link.index import HINGE, SLIDE

_LIMIT_SLACK = 1e-3  # joint limits are soft, and people round them


def initial_state(
    entity: EntitySpec, source: Import, keyframe: str | None, model: mujoco.MjModel, report: Report
) -> tuple[mujoco.MjData, tuple[RandomJoint, ...]]:
    """The state of the robot alone, and the joints whose initial position is random."""
    data = mujoco.MjData(model)
    keyframes = [model.key(key).name for key in range(model.nkey) if model.key(key).name]
    if keyframe in keyframes:
        mujoco.mj_resetDataKeyframe(model, data, model.key(keyframe).id)
    elif keyframe is not None:
        message = f"`{entity.name}` has no keyframe `{keyframe}`"
        report.error((*entity.at, "keyframe"), "unknown-keyframe", message, suggest(keyframe, keyframes))

    positions = _written_positions(entity, source, model, report)
    positions |= _coupled_positions(entity, model, positions)
    for joint, position in positions.items():
        data.joint(joint).qpos = position.offset + position.scale * position.value.nominal[0]

    out_of_range = [
        name
        for name, joint in _scalar_joints(model).items()
        if name not in source.joints and _beyond_limits(model, joint, data.joint(joint).qpos[0])
    ]
    if out_of_range and not report.failed:
        message = f"{quoted(out_of_range)} of `{entity.name}` start out of range"
        remedy = "set `joints`"
        if keyframes and not keyframe:
            remedy = f"set `keyframe: {keyframes[0]}`, or {remedy}"
        report.warn(entity.at, "joint-limit", message, remedy, on_key=True)
    mujoco.mj_kinematics(model, data)
    return data, tuple(position for position in positions.values() if position.value.random)


def _scalar_joints(model: mujoco.MjModel) -> dict[str, int]:
    return {model.joint(joint).name: joint for joint in range(model.njnt) if model.jnt_type[joint] in (HINGE, SLIDE)}


def _beyond_limits(model: mujoco.MjModel, joint: int, position: float) -> bool:
    low, high = model.jnt_range[joint]
    return bool(model.jnt_limited[joint]) and not low - _LIMIT_SLACK <= position <= high + _LIMIT_SLACK


def _written_positions(
    entity: EntitySpec, source: Import, model: mujoco.MjModel, report: Report
) -> dict[int, RandomJoint]:
    """The scene's `joints`, by joint id."""
    joint_ids = _scalar_joints(model)
    positions = {}
    for name, value in source.joints.items():
        with report.catching(value.at):
            if name not in joint_ids:
                message = f"`{entity.name}` has no hinge or slide joint named `{name}`"
                raise PlacedFaultError(value.at, "unknown-joint", message, suggest(name, joint_ids))
            joint = joint_ids[name]
            reference = model.qpos0[model.jnt_qposadr[joint]]  # some files mean to start there, out of range
            if any(extreme != reference and _beyond_limits(model, joint, extreme) for extreme in value.extremes):
                low, high = model.jnt_range[joint]
                remedy = f"keep it from {low:g} to {high:g}; angles are in radians"
                raise PlacedFaultError(value.at, "out-of-range", f"`{name}` would start outside its range", remedy)
            positions[joint] = RandomJoint(f"{entity.name}/{name}", value)
    return positions


def _coupled_positions(
    entity: EntitySpec, model: mujoco.MjModel, written: dict[int, RandomJoint]
) -> dict[int, RandomJoint]:
    """Joints that a linear equality ties to a written one, such as a gripper's second finger.

    MuJoCo's equality is `y - y0 = constant + slope * (x - x0)`, where x0 and y0 are from `qpos0`.
    """
    coupled = {}
    for equality in np.flatnonzero((model.eq_type == mujoco.mjtEq.mjEQ_JOINT) & (model.eq_obj2id >= 0)):
        y = int(model.eq_obj1id[equality])
        x = int(model.eq_obj2id[equality])
        constant, slope, *higher_terms = model.eq_data[equality, :5].tolist()
        if any(higher_terms) or not slope or not model.eq_active0[equality]:
            continue
        x0, y0 = model.qpos0[model.jnt_qposadr[[x, y]]]
        offset = float(y0 + constant - slope * x0)
        if x in written and y not in written:
            name = f"{entity.name}/{model.joint(y).name}"
            coupled[y] = RandomJoint(name, written[x].value, offset=offset, scale=slope)
        elif y in written and x not in written:
            name = f"{entity.name}/{model.joint(x).name}"
            coupled[x] = RandomJoint(name, written[y].value, offset=-offset / slope, scale=1 / slope)
    return coupled
