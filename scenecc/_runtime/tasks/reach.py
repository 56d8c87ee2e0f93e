"""Bring a frame to a target."""

import jax.numpy as jnp

from scenecc._ir.program import Task
from scenecc._runtime.derived import DerivedState
from scenecc._runtime.tasks.score import Score, tolerance


def score(task: Task, before: DerivedState, after: DerivedState) -> Score:
    """The meters by which the frame neared the target, plus the bonus."""
    distance_before = before.distance(before.point(task.frame, task.point), task.target)
    distance = after.distance(after.point(task.frame, task.point), task.target)
    success = distance <= tolerance(task, after)
    reward = distance_before - distance + jnp.where(success, task.bonus, 0)
    return Score(reward, success, {"distance": distance})
