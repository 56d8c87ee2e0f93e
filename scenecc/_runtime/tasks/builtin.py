"""The tasks that a scene file can name. Each scores a step from the moments before and after it."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp

from scenecc import _rotations as rot
from scenecc._ir.program import Task
from scenecc._link.index import FREE, addresses, ancestors, joints_of
from scenecc._runtime.data import Data
from scenecc._runtime.derived import DerivedState
from scenecc._runtime.kinematics import separation

_GRIP = 0.5  # newtons on each finger
_STILL = 0.2  # the fastest joint's speed
_WIPING_HEIGHT = 0.01
_GONE = 1e4  # a wiped instance waits this far off along each negative axis, where nothing senses it


class Score(NamedTuple):
    reward: jax.Array
    success: jax.Array
    metrics: dict[str, jax.Array]
    data: Data | None = None
    """If the task changed it."""


def _within(task: Task, moment: DerivedState) -> float:
    entity = moment.index.entity(task.target)
    return task.within or (entity and entity.radius) or 0.0


def _reach(task: Task, before: DerivedState, after: DerivedState) -> Score:
    old, new = (moment.distance(moment.point(task.frame, task.point), task.target) for moment in (before, after))
    success = new <= _within(task, after)
    return Score(old - new + jnp.where(success, task.bonus, 0), success, {"distance": new})


def _gaps(task: Task, moment: DerivedState) -> tuple[jax.Array, jax.Array]:
    """From the frame to the object, and from the object to the target."""
    assert task.object is not None
    to_object = moment.distance(moment.point(task.frame, task.point), task.object)
    return to_object, moment.distance(moment.pose(task.object).pos, task.target)


def _push(task: Task, before: DerivedState, after: DerivedState) -> Score:
    old, new = _gaps(task, before), _gaps(task, after)
    success = new[1] <= _within(task, after)
    reward = (old[0] - new[0]) + (old[1] - new[1]) + jnp.where(success, task.bonus, 0)
    return Score(reward, success, {"distance": new[1]})


def _pick(task: Task, before: DerivedState, after: DerivedState) -> Score:
    """With t(d) = 1 - tanh(5 d): t(hand to object) + grasped (1 + t(object to target)) + placed t(joint speed)."""
    assert task.object is not None
    model, (to_object, to_target) = after.index.model, _gaps(task, after)
    chain = [j for body in ancestors(model, after.index.frame(task.frame).body) for j in joints_of(model, body)]
    speeds = after.data.qvel[addresses(model, [j for j in chain if model.jnt_type[j] != FREE], velocity=True)]
    grasped = jnp.stack([rot.norm(after.contact(finger, [task.object])[1]) >= _GRIP for finger in task.fingers]).all()
    placed = to_target <= _within(task, after)
    near, carried, still = 1 - jnp.tanh(5 * jnp.stack([to_object, to_target, rot.norm(speeds)]))
    success = placed & (jnp.abs(speeds) <= _STILL).all()
    reward = near + jnp.where(grasped, 1 + carried, 0) + jnp.where(placed, still, 0)
    return Score(jnp.where(success, task.bonus, reward), success, {"distance": to_target, "grasped": grasped})


def _wipe(task: Task, before: DerivedState, after: DerivedState) -> Score:
    """The share wiped in this step, plus the metres by which the tool neared the closest instance."""
    index, frames = after.index, after.index.roots(task.target.name)
    marks, tool = after.kinematics.poses(frames), after.point(task.frame, task.point)
    present = marks.pos[:, 2] > -_GONE / 2
    x, y, height = rot.unrotate(marks.quat, separation(tool, marks, flat=False)).T
    wiped = present & (jnp.hypot(x, y) <= _within(task, after)) & (jnp.abs(height) <= _WIPING_HEIGHT)
    gaps = [
        rot.norm(separation(point, marks, flat=False)).min() for point in (before.point(task.frame, task.point), tool)
    ]
    left = present & ~wiped
    success = ~left.any()
    reward = wiped.mean(dtype=tool.dtype) + jnp.where(present.any(), gaps[0] - gaps[1], 0)
    mocap = index.model.body_mocapid[[frame.body for frame in frames]]
    data = after.data.replace(
        mocap_pos=after.data.mocap_pos.at[mocap].set(jnp.where(wiped[:, None], -_GONE, marks.pos))
    )
    return Score(reward + jnp.where(success, task.bonus, 0), success, {"wiped": 1 - left.mean(dtype=tool.dtype)}, data)


SCORERS: dict[str, Callable[[Task, DerivedState, DerivedState], Score]] = {
    "reach": _reach,
    "push": _push,
    "pick": _pick,
    "wipe": _wipe,
}
METRICS = {
    "reach": {"distance": float},
    "push": {"distance": float},
    "pick": {"distance": float, "grasped": bool},
    "wipe": {"wiped": float},
}
