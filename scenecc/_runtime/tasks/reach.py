"""Bring a frame to a target."""

import jax
import jax.numpy as jnp

from scenecc._ir.program import Task
from scenecc._runtime.derived import DerivedState
from scenecc._runtime.tasks.geodesic import task_geodesics
from scenecc._runtime.tasks.score import Score, tolerance


def score(task: Task, before: DerivedState, after: DerivedState) -> Score:
    """The meters by which the frame neared the target, plus the bonus."""
    distance_before = frame_to_target(task, before)
    distance = frame_to_target(task, after)
    success = distance <= tolerance(task, after)
    reward = distance_before - distance + jnp.where(success, task.bonus, 0)
    return Score(reward, success, {"distance": distance})


def frame_to_target(task: Task, state: DerivedState) -> jax.Array:
    point = state.point(task.frame, task.point)
    if task.distance == "geodesic":
        return task_geodesics(state.index).distance(state.index, state.data, point, state.pose(task.target).pos)
    return state.distance(point, task.target)
