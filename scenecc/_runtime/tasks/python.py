"""Runs a task that is written in Python, and checks what it returns."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from scenecc._runtime import streams
from scenecc._runtime.air_time import next_air_time
from scenecc._runtime.data import Data
from scenecc._runtime.derived import DerivedState
from scenecc._runtime.placement.given import GivenLayout
from scenecc._runtime.sensors.pipeline import SensorPipeline
from scenecc._runtime.stepping import Starts
from scenecc._runtime.tasks.protocol import Context, Task, TaskResult
from scenecc._runtime.tasks.runner import TaskStep, Transition


class _Memory(NamedTuple):
    own: Any
    air_times: dict[str, Any]
    """Those that the task reads and the scene does not observe, by sensor."""


class PythonTaskRunner:
    def __init__(self, task: Task, sensors: SensorPipeline, action_size: int) -> None:
        if isinstance(task, type) or not all(callable(getattr(task, name, None)) for name in ("reset", "step")):
            raise TypeError("`task` must be an object with reset(context) and step(context, memory); see scenecc.Task")
        self.task = task
        self.sensors = sensors
        self.action_size = action_size

    def reset(self, state: DerivedState, key: jax.Array, starts: Starts, given: GivenLayout) -> TaskStep:
        no_action = jnp.zeros(self.action_size)
        steps = jnp.zeros((), jnp.int32)
        state.task_air_times = {}
        result = self.task.reset(Context(self.sensors, state, no_action, streams.typed(key), steps, None))
        _check_result(result, "reset")
        memory = jax.tree.map(_strongly_typed, result.memory)

        air_times: dict[str, Any] = {}

        def step_metrics(data: Data, memory: Any) -> Mapping[str, Any]:
            later = state.with_data(data)
            stepped = self.step(Transition(later, later, no_action, key, steps, starts), _Memory(memory, {}))
            air_times.update(later.task_air_times or {})  # the trial has shown which it reads
            return stepped.metrics

        shapes = jax.eval_shape(step_metrics, state.data, memory)
        zeros = jax.tree.map(lambda like: jnp.zeros(like.shape, like.dtype), shapes)
        return TaskStep(state, memory=_Memory(memory, {name: jnp.zeros(1) for name in air_times}), metrics=zeros)

    def step(self, transition: Transition, memory: _Memory) -> TaskStep:
        sensors = self.sensors.index.sensors
        air_times = {name: next_air_time(transition.after, sensors[name], t) for name, t in memory.air_times.items()}
        transition.before.task_air_times = dict(memory.air_times)
        transition.after.task_air_times = dict(air_times)
        key = streams.typed(transition.key)
        context = Context(self.sensors, transition.after, transition.action, key, transition.steps, transition.before)
        result = self.task.step(context, memory.own)
        _check_result(result, "step")
        _check_memory(result.memory, memory.own)
        own = jax.tree.map(lambda new, old: jnp.asarray(new, old.dtype), result.memory, memory.own)
        return TaskStep(
            transition.after,
            reward=result.reward,
            cost=result.cost,
            terminated=result.terminated,
            memory=_Memory(own, air_times),
            metrics={name: _strongly_typed(value) for name, value in result.metrics.items()},
        )


def _strongly_typed(value: Any) -> jax.Array:
    """A weakly typed leaf would make JAX compile the step a second time."""
    return jnp.asarray(value, jnp.asarray(value).dtype)


def _check_result(result: TaskResult, method: str) -> None:
    if not isinstance(result, TaskResult):
        raise TypeError(f"the task's `{method}` must return a scenecc.TaskResult, not {type(result).__name__}")
    for name in ("reward", "terminated", "cost"):
        if shape := jnp.shape(getattr(result, name)):
            raise ValueError(f"the task's `{name}` has shape {shape}; it must be one number, for one world")


def _check_memory(new: Any, old: Any) -> None:
    if jax.tree.map(jnp.shape, new) != jax.tree.map(jnp.shape, old):
        raise ValueError("the task's `step` must return a `memory` with the structure and shapes that `reset` gave it")
    leaves = zip(jax.tree.leaves(new), jax.tree.leaves(old), strict=True)
    if any(jnp.result_type(new_leaf, old_leaf) != old_leaf.dtype for new_leaf, old_leaf in leaves):
        raise ValueError(
            "the task's `step` must return a `memory` with the dtypes that `reset` gave it, such as 0.0 for a float"
        )
