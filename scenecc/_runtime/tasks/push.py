"""Bring an object to a target."""

import jax.numpy as jnp

from scenecc._ir.program import Task
from scenecc._runtime.derived import DerivedState
from scenecc._runtime.tasks.score import Score, frame_to_object, object_to_target, tolerance


def score(task: Task, before: DerivedState, after: DerivedState) -> Score:
    """The meters by which the frame neared the object and the object the target, plus the bonus."""
    distance = object_to_target(task, after)
    approach = frame_to_object(task, before) - frame_to_object(task, after)
    progress = object_to_target(task, before) - distance
    success = distance <= tolerance(task, after)
    return Score(approach + progress + jnp.where(success, task.bonus, 0), success, {"distance": distance})
