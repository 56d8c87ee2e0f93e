"""A robot's starting state: its keyframe, then its `joints`."""

from collections.abc import Iterator

import mujoco
import numpy as np

from scenecc._diagnostics import PlacedFaultError, Report, quoted, suggest
from scenecc._ir.program import RandomJoint
from scenecc._ir.world import Import, EntitySpec
from scenecc._link.index import HINGE, SLIDE

_SLACK = 1e-3  # joint limits are soft, and people round them


def starting_state(
    thing: EntitySpec, source: Import, keyframe: str | None, model: mujoco.MjModel, report: Report
) -> tuple[mujoco.MjData, tuple[RandomJoint, ...]]:
    data = mujoco.MjData(model)
    keys = [model.key(index).name for index in range(model.nkey) if model.key(index).name]
    if keyframe in keys:
        mujoco.mj_resetDataKeyframe(model, data, model.key(keyframe).id)
    elif keyframe is not None:
        message = f"`{thing.name}` has no keyframe `{keyframe}`"
        report.error((*thing.at, "keyframe"), "unknown-keyframe", message, suggest(keyframe, keys))
    scalar = {model.joint(j).name: j for j in range(model.njnt) if model.jnt_type[j] in (HINGE, SLIDE)}
    given: dict[int, RandomJoint] = {}
    for name, value in source.joints.items():
        with report.catching(value.at):
            if name not in scalar:
                message = f"`{thing.name}` has no hinge or slide joint named `{name}`"
                raise PlacedFaultError(value.at, "unknown-joint", message, suggest(name, scalar))
            if any(_outside(model, scalar[name], extreme) for extreme in value.extremes):
                low, high = model.jnt_range[scalar[name]]
                remedy = f"keep it from {low:g} to {high:g}; angles are in radians"
                raise PlacedFaultError(value.at, "out-of-range", f"`{name}` would start outside its range", remedy)
            given[scalar[name]] = RandomJoint(f"{thing.name}/{name}", value)
    given |= dict(_followers(thing, model, given))
    for joint, start in given.items():
        data.qpos[model.jnt_qposadr[joint]] = start.offset + start.scale * start.value.nominal[0]
    outside = [name for name, j in scalar.items() if _outside(model, j, data.qpos[model.jnt_qposadr[j]])]
    if outside and not report.failed:
        remedy = f"set `keyframe: {keys[0]}`, or set `joints`" if keys and not keyframe else "set `joints`"
        report.warn(
            thing.at, "joint-limit", f"{quoted(outside)} of `{thing.name}` start out of range", remedy, on_key=True
        )
    mujoco.mj_kinematics(model, data)
    return data, tuple(start for start in given.values() if start.value.random)


def _outside(model: mujoco.MjModel, joint: int, position: float) -> bool:
    low, high = model.jnt_range[joint]
    return bool(model.jnt_limited[joint]) and not low - _SLACK <= position <= high + _SLACK


def _followers(thing: EntitySpec, model: mujoco.MjModel, given: dict[int, RandomJoint]) -> Iterator[tuple[int, RandomJoint]]:
    """Joints that a linear equality ties to a given one, such as a gripper's second finger."""
    for equality in np.flatnonzero((model.eq_type == mujoco.mjtEq.mjEQ_JOINT) & (model.eq_obj2id >= 0)):
        y, x = int(model.eq_obj1id[equality]), int(model.eq_obj2id[equality])
        constant, slope, *higher = model.eq_data[equality, :5].tolist()
        if any(higher) or not slope or not model.eq_active0[equality] or (x in given) == (y in given):
            continue
        offset = float(model.qpos0[model.jnt_qposadr[y]] + constant - slope * model.qpos0[model.jnt_qposadr[x]])
        leader, follower, offset, slope = (x, y, offset, slope) if x in given else (y, x, -offset / slope, 1 / slope)
        yield follower, RandomJoint(f"{thing.name}/{model.joint(follower).name}", given[leader].value, offset, slope)
