"""Runs a task that is written in Python, in place of the scene's own or after it."""

import dataclasses
from collections.abc import Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from scenecc._link.actions import action_names
from scenecc._runtime import streams
from scenecc._runtime.air_time import next_air_time
from scenecc._runtime.data import Data, ForcedData, forced, is_finite
from scenecc._runtime.derived import DerivedState
from scenecc._runtime.placement.given import GivenLayout, checked_layout
from scenecc._runtime.sensors.pipeline import SensorPipeline
from scenecc._runtime.state import Episode
from scenecc._runtime.stepping import Starts
from scenecc._runtime.tasks import contract
from scenecc._runtime.tasks.context import Call, Context
from scenecc._runtime.tasks.protocol import Task, TaskResult
from scenecc._runtime.tasks.runner import SceneTaskRunner, TaskStep, Transition


class Memory(NamedTuple):
    """Snapshots number its arrays, so a new field goes last, and is empty for a task that does not use it."""

    own: Any
    air_times: dict[str, Any]
    """Those that the task reads and the scene does not observe, by sensor."""
    lasting: Any
    of_scene_task: Any
    held_metrics: dict[str, jax.Array]
    """Those that only the reset gave."""


class PythonTaskRunner:
    def __init__(self, task: Task, sensors: SensorPipeline, scene_task: SceneTaskRunner) -> None:
        contract.check_task(task)
        index = sensors.index
        self.task: Any = task
        self.sensors = sensors
        self.placer = scene_task.placer
        self.own_actions = contract.own_actions(task)
        self.own_observations = contract.own_observations(task, [each.name for each in index.program.observations])
        self.action_size = len(action_names(index)) + len(self.own_actions)
        self.carries = getattr(task, "lasting_memory", None) is not None
        self.scene_task = scene_task if getattr(task, "keeps_scene_task", False) else None
        if self.scene_task and index.program.task is None:
            raise ValueError(
                "the scene has no `task` to keep; remove `keeps_scene_task`, since its other terms run anyway"
            )

    def lasting_memory(self, last: Memory | None) -> Any:
        """At the start of an episode. `last` is None for a world's first."""
        if last is None:
            return contract.strongly_typed(self.task.lasting_memory) if self.carries else None
        return last.lasting

    def layout(self, key: jax.Array, lasting: Any) -> GivenLayout:
        if not hasattr(self.task, "next_layout"):
            return {}
        layout = self.task.next_layout(_key_for("next_layout", key), lasting)
        if not isinstance(layout, Mapping):
            raise TypeError(f"the task's `next_layout` must return a mapping, as `layout=` takes, not {layout!r:.80}")
        return checked_layout(self.sensors.index, layout)

    def reset(
        self, state: DerivedState, key: jax.Array, starts: Starts, given: GivenLayout, lasting: Any = None
    ) -> TaskStep:
        scene = TaskStep(state)
        if self.scene_task:
            scene = self.scene_task.reset(state, key, starts, given)
        scene.state.task_air_times = {}
        call = self._call("reset", starts, lasting, scene)
        steps = jnp.zeros((), jnp.int32)
        context = Context(self.sensors, scene.state, jnp.zeros(self.action_size), streams.typed(key), steps, None, call)
        result = self.task.reset(context)
        world = _world_of(result, context)
        state = world._state
        if self.scene_task and world is not context:  # a path is measured from where the episode really starts
            scene = self.scene_task.reset(state, key, starts, {self.scene_task.target: {}})
        memory = Memory(contract.strongly_typed(result.memory), {}, _lasting(result, lasting), scene.memory, {})

        later = self._try_step(state, key, starts, memory)
        if later.applies_forces:
            state = state.with_data(forced(state.index.model, state.data), affects_physics=False)
        first = _joined(scene.metrics, contract.checked_metrics(result.metrics))
        metrics = {
            name: contract.first_metric(name, first.get(name, jnp.zeros(())), like)
            for name, like in later.metrics.items()
        }
        held = contract.held_metrics(first, metrics)
        memory = memory._replace(air_times={name: jnp.zeros(1) for name in later.air_times}, held_metrics=held)
        return TaskStep(state, layout_failed=world._call.layout_failed, memory=memory, metrics=metrics | held)

    def _try_step(self, state: DerivedState, key: jax.Array, starts: Starts, memory: Memory) -> "_Trial":
        """Traces a step without running it, since a reset must give a state with the same structure."""
        action = jnp.zeros(self.action_size)
        steps = jnp.zeros((), jnp.int32)
        air_times: set[str] = set()
        applies_forces = False

        def trial(data: Data, memory: Memory) -> Mapping[str, Any]:
            nonlocal applies_forces
            derived = [state.with_data(data) for _ in range(4)]
            before, controlled, after, observed = derived
            acted = self._before_physics(before, controlled, action, key, steps, starts, memory)
            applies_forces = isinstance(acted, ForcedData)
            stepped = self.step(Transition(before, after, action, key, steps, starts), memory)
            self.observe(observed, key, steps, starts, memory)
            for each in derived:
                air_times.update(each.task_air_times or {})
            return stepped.metrics

        metrics = jax.eval_shape(trial, state.data, memory)
        return _Trial(metrics, air_times, applies_forces)

    def before_physics(
        self, before: DerivedState, data: Data, action: jax.Array, key: jax.Array, episode: Episode
    ) -> Data:
        """`data` has the controls that the scene's actions have set, and `before` is the world without them."""
        if isinstance(data, ForcedData):
            data = data.replace(xfrc_applied=jnp.zeros_like(data.xfrc_applied))
        controlled = before.with_data(data)
        return self._before_physics(before, controlled, action, key, episode.steps, episode.starts, episode.memory)

    def _before_physics(
        self,
        before: DerivedState,
        controlled: DerivedState,
        action: jax.Array,
        key: jax.Array,
        steps: jax.Array,
        starts: Starts,
        memory: Memory,
    ) -> Data:
        if not hasattr(self.task, "before_physics"):
            return controlled.data
        before.task_air_times = dict(memory.air_times)
        controlled.task_air_times = dict(memory.air_times)
        call = self._call("before_physics", starts, memory.lasting)
        context = Context(self.sensors, controlled, action, _key_for(call.method, key), steps, before, call)
        context.previous.steps = steps
        world = contract.checked_world(self.task.before_physics(context, memory.own), "what `before_physics` returns")
        return world.data

    def step(self, transition: Transition, memory: Memory) -> TaskStep:
        scene = TaskStep(transition.after)
        if self.scene_task:
            scene_action = transition.action[: self.action_size - len(self.own_actions)]
            scene = self.scene_task.step(transition._replace(action=scene_action), memory.of_scene_task)
        sensors = self.sensors.index.sensors
        air_times = {name: next_air_time(transition.after, sensors[name], t) for name, t in memory.air_times.items()}
        transition.before.task_air_times = memory.air_times | (transition.before.task_air_times or {})
        transition.after.task_air_times = scene.state.task_air_times = dict(air_times)
        call = self._call("step", transition.starts, memory.lasting, scene)
        key = streams.typed(transition.key)
        context = Context(self.sensors, scene.state, transition.action, key, transition.steps, transition.before, call)
        result = self.task.step(context, memory.own)
        world = _world_of(result, context)
        own = contract.checked_memory(result.memory, memory.own, "memory", "`reset`")
        # What a diverged world gives would spoil every later episode.
        lasting = _if(is_finite(transition.after.data), _lasting(result, memory.lasting), memory.lasting)
        metrics = _joined(scene.metrics, contract.checked_metrics(result.metrics))
        return TaskStep(
            world._state,
            reward=scene.reward + result.reward,
            cost=scene.cost + result.cost,
            terminated=jnp.logical_or(scene.terminated, result.terminated),
            layout_failed=scene.layout_failed | world._call.layout_failed,
            memory=Memory(own, air_times, lasting, scene.memory, memory.held_metrics),
            metrics=memory.held_metrics | metrics,
        )

    def observe(
        self, state: DerivedState, key: jax.Array, steps: jax.Array, starts: Starts, memory: Memory
    ) -> dict[str, jax.Array]:
        if not self.own_observations:
            return {}
        state.task_air_times = dict(memory.air_times)
        call = self._call("observe", starts, memory.lasting)
        context = Context(self.sensors, state, None, _key_for(call.method, key), steps, None, call)
        return contract.checked_observations(self.task.observe(context, memory.own), self.own_observations)

    def _call(self, method: str, starts: Starts, lasting: Any, scene: TaskStep | None = None) -> Call:
        call = Call(method=method, placer=self.placer, starts=starts, lasting_memory=lasting)
        if scene is None or self.scene_task is None:
            return call
        result = TaskResult(reward=scene.reward, terminated=scene.terminated, metrics=scene.metrics)
        return dataclasses.replace(call, scene_task=result)


class _Trial(NamedTuple):
    metrics: Mapping[str, jax.ShapeDtypeStruct]
    air_times: set[str]
    """The sensors whose air times the task reads."""
    applies_forces: bool


def _key_for(method: str, key: jax.Array) -> jax.Array:
    return streams.typed(streams.stream(key, method))


def _world_of(result: TaskResult, context: Context) -> Context:
    contract.check_result(result, context._call.method)
    return context if result.world is None else contract.checked_world(result.world, "a TaskResult's `world`")


def _lasting(result: TaskResult, old: Any) -> Any:
    if result.lasting_memory is None:
        return old
    if old is None:
        raise ValueError("a task that returns `lasting_memory` needs an attribute of that name, with the first value")
    return contract.checked_memory(result.lasting_memory, old, "lasting_memory", "its attribute")


def _if(condition: jax.Array, new: Any, old: Any) -> Any:
    return jax.tree.map(lambda new_leaf, old_leaf: jax.lax.select(condition, new_leaf, old_leaf), new, old)


def _joined(of_scene_task: Mapping[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
    if shared := of_scene_task.keys() & own.keys():
        raise ValueError(f"the task's metrics may not use the name {min(shared)!r}, which the scene's task has")
    return {**of_scene_task, **own}
