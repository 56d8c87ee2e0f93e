"""What a built-in task returns, and the distances that several of them use."""

from typing import NamedTuple

import jax

from scenecc._ir.program import Task
from scenecc._runtime.data import Data
from scenecc._runtime.derived import DerivedState
from scenecc._runtime.draws import draw_of


class Score(NamedTuple):
    reward: jax.Array
    success: jax.Array
    metrics: dict[str, jax.Array]
    """Those that the task's row names."""
    data: Data | None = None
    """If the task changed it."""
    cost: jax.Array | float = 0.0


def tolerance(task: Task, state: DerivedState) -> float | jax.Array:
    """The distance that counts as arrived."""
    entity = state.index.entity(task.target)
    if task.within or not (entity and entity.radius):
        return task.within or 0.0
    draw = draw_of(state.index, state.data, entity.name)
    if draw is None:
        return entity.radius
    return entity.radius + draw.size_offsets[entity.roots.index(state.index.names.frame(task.target)), 0]


def frame_to_object(task: Task, state: DerivedState) -> jax.Array:
    assert task.object is not None
    return state.distance(state.point(task.frame, task.point), task.object)


def object_to_target(task: Task, state: DerivedState) -> jax.Array:
    assert task.object is not None
    return state.distance(state.pose(task.object).pos, task.target)
