"""One interface over the scene's task, a Python task, and none."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from scenecc._link.names import entity_of
from scenecc._runtime import streams
from scenecc._runtime.batching import batched_cond, chunked
from scenecc._runtime.data import Data
from scenecc._runtime.derived import DerivedState
from scenecc._runtime.placement import Given, Placer
from scenecc._runtime.sensors.pipeline import SensorPipeline
from scenecc._runtime.stepping import affects_physics
from scenecc._runtime.tasks.builtin import METRICS, SCORERS
from scenecc._runtime.tasks.custom import Context, Task, TaskResult

Starts = Mapping[str, jax.Array]


class TaskStep(NamedTuple):
    moment: DerivedState
    """The world as the task leaves it."""
    reward: Any = 0.0
    cost: Any = 0.0
    terminated: Any = False
    layout_failed: Any = False
    memory: Any = None
    metrics: Mapping[str, Any] = {}


class TaskRunner:
    """Runs the scene's own task, if it has one."""

    def __init__(self, senses: SensorPipeline, placer: Placer) -> None:
        self.senses, self.placer, self.task = senses, placer, senses.index.program.task
        self.target = entity_of(self.task.target.name) if self.task else ""

    def reset(self, data: Data, key: jax.Array, starts: Starts, given: Given) -> TaskStep:
        if self.task is None:
            return TaskStep(self.senses.moment(data))
        if self.task.on_success == "respawn" and self.target not in given:
            # The first target is drawn like every later one. If that fails, the layout's own is still valid.
            data, _ = chunked(self._respawn, 1)(data, key, starts)
        metrics = {name: jnp.zeros((), kind) for name, kind in METRICS[self.task.kind].items()}
        return TaskStep(self.senses.moment(data), metrics=metrics | {"success": jnp.array(False)})

    def step(
        self,
        before: DerivedState,
        after: DerivedState,
        action: jax.Array,
        key: jax.Array,
        steps: jax.Array,
        starts: Starts,
        memory: Any,
    ) -> TaskStep:
        if (task := self.task) is None:
            return TaskStep(after)
        score = SCORERS[task.kind](task, before, after)
        data, failed = score.data, jnp.array(False)
        if task.on_success == "respawn":
            data, failed = batched_cond(score.success, self._respawn, (after.data, failed), after.data, key, starts)
        if data is not None:
            felt = affects_physics(after.index, [frame.body for frame in after.index.roots(self.target)])
            after = self.senses.moment(data) if felt else after.with_markers_moved(data)
        terminated = score.success & (task.on_success == "terminate")
        return TaskStep(after, score.reward, 0.0, terminated, failed, None, score.metrics | {"success": score.success})

    def _respawn(self, data: Data, key: jax.Array, starts: Starts) -> tuple[Data, jax.Array]:
        return self.placer.respawn(data, key, self.target, starts)


class PythonTaskRunner(TaskRunner):
    def __init__(self, senses: SensorPipeline, placer: Placer, task: Task, action_size: int) -> None:
        if isinstance(task, type) or not all(callable(getattr(task, name, None)) for name in ("reset", "step")):
            raise TypeError("`task` must be an object with reset(context) and step(context, memory); see scenecc.Task")
        super().__init__(senses, placer)
        self.custom, self.action_size = task, action_size

    def reset(self, data: Data, key: jax.Array, starts: Starts, given: Given) -> TaskStep:
        moment, idle, steps = self.senses.moment(data), jnp.zeros(self.action_size), jnp.zeros((), jnp.int32)
        result = _checked(
            self.custom.reset(Context(self.senses, moment, idle, streams.typed(key), steps, None)), "reset"
        )
        memory = jax.tree.map(lambda leaf: jnp.asarray(leaf, jnp.asarray(leaf).dtype), result.memory)

        def metrics(data: Data, memory: Any) -> Mapping[str, Any]:
            later = self.senses.moment(data)
            return self.step(later, later, idle, key, steps, starts, memory).metrics

        zeros = jax.tree.map(lambda like: jnp.zeros(like.shape, like.dtype), jax.eval_shape(metrics, data, memory))
        return TaskStep(moment, memory=memory, metrics=zeros)

    def step(
        self,
        before: DerivedState,
        after: DerivedState,
        action: jax.Array,
        key: jax.Array,
        steps: jax.Array,
        starts: Starts,
        memory: Any,
    ) -> TaskStep:
        context = Context(self.senses, after, action, streams.typed(key), steps, before)
        result = _checked(self.custom.step(context, memory), "step")
        if jax.tree.map(jnp.shape, result.memory) != jax.tree.map(jnp.shape, memory):
            raise ValueError(
                "the task's `step` must return a `memory` with the structure and shapes that `reset` gave it"
            )
        if any(
            jnp.result_type(new, old) != old.dtype
            for new, old in zip(*map(jax.tree.leaves, (result.memory, memory)), strict=True)
        ):
            raise ValueError(
                "the task's `step` must return a `memory` with the dtypes that `reset` gave it, such as 0.0 for a float"
            )
        kept = jax.tree.map(lambda new, old: jnp.asarray(new, old.dtype), result.memory, memory)
        metrics = {name: jnp.asarray(value, jnp.asarray(value).dtype) for name, value in result.metrics.items()}
        return TaskStep(after, result.reward, result.cost, result.terminated, False, kept, metrics)


def _checked(result: TaskResult, method: str) -> TaskResult:
    if not isinstance(result, TaskResult):
        raise TypeError(f"the task's `{method}` must return a scenecc.TaskResult, not {type(result).__name__}")
    for name in ("reward", "terminated", "cost"):
        if shape := jnp.shape(getattr(result, name)):
            raise ValueError(f"the task's `{name}` has shape {shape}; it must be one number, for one world")
    return result
