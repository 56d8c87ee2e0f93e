"""Success weighted by path length: success x shortest / max(traveled, shortest), both lengths along the floor."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from scenecc import _rotations as rot
from scenecc._ir.program import Task
from scenecc._runtime.derived import DerivedState
from scenecc._runtime.tasks.geodesic import task_geodesics
from scenecc._runtime.tasks.reach import frame_to_target


class Trip(NamedTuple):
    """The way to one target. It is the task's memory, so snapshots depend on the order of its fields."""

    shortest: jax.Array
    traveled: jax.Array

    @classmethod
    def begin(cls, task: Task, state: DerivedState) -> "Trip":
        shortest = frame_to_target(task, state)
        return cls(shortest, jnp.zeros_like(shortest))

    def advanced(self, task: Task, before: DerivedState, after: DerivedState) -> "Trip":
        points = jnp.stack([state.point(task.frame, task.point) for state in (before, after)])
        start, end = task_geodesics(after.index).on_floor(after.index, after.data, points)
        return self._replace(traveled=self.traveled + rot.norm(end - start))

    def begun_again_if(self, needed: jax.Array, task: Task, state: DerivedState) -> "Trip":
        return Trip(*(jnp.where(needed, new, old) for new, old in zip(Trip.begin(task, state), self, strict=True)))

    def spl(self, success: jax.Array) -> jax.Array:
        is_longer = self.traveled > self.shortest
        return success * jnp.where(is_longer, self.shortest / jnp.where(is_longer, self.traveled, 1), 1)
