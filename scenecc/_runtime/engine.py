"""Reset and step for one world, from which every kind of environment is made."""

from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp

from scenecc._link.compiled import Compiled
from scenecc._runtime import streams
from scenecc._runtime.actions import Controls
from scenecc._runtime.batching import batched_cond
from scenecc._runtime.costs import total_cost
from scenecc._runtime.data import as_floats, initial_data, is_finite
from scenecc._runtime.placement import Given, Placer
from scenecc._runtime.sensors.history import History
from scenecc._runtime.sensors.pipeline import SensorPipeline
from scenecc._runtime.state import Episode, State
from scenecc._runtime.stepping import Stepper
from scenecc._runtime.tasks.custom import Task
from scenecc._runtime.tasks.runner import PythonTaskRunner, TaskRunner
from scenecc._runtime.variations import vary


class Engine:
    def __init__(self, compiled: Compiled, task: Task | None, physics: str, tracer: str) -> None:
        self.compiled, self.index = compiled, compiled.index
        self.initial = initial_data(compiled.model)
        self.senses, self.placer = SensorPipeline(compiled, physics, tracer), Placer(self.index)
        self.history, self.controls = History(self.senses), Controls(self.index, self.initial)
        self.stepper = Stepper(self.index, self.senses.backend)
        self.referee = TaskRunner(self.senses, self.placer)
        if task is not None:
            self.referee = PythonTaskRunner(self.senses, self.placer, task, len(self.controls.names))

    def reset(self, key: jax.Array, given: Given) -> State:
        data, failed = self.placer.place(vary(self.index, as_floats(self.initial), key), key, given)
        starts, steps = self.stepper.starts(data), jnp.zeros((), jnp.int32)
        verdict = self.referee.reset(data, _task_key(key, steps), starts, given)
        obs, recent = self.history.observe(verdict.moment, key, steps, None)
        return State(
            data=verdict.moment.data,
            obs=obs,
            reward=jnp.zeros(()),
            cost=jnp.zeros(()),
            terminated=jnp.array(False),
            truncated=failed,
            metrics=_metrics(verdict.metrics, diverged=False, layout_failed=failed, contact_overflow=False),
            _episode=Episode(key, steps, starts, verdict.memory, recent, failed),
        )

    def next_episode(self, key: jax.Array) -> State:
        return self.reset(streams.stream(key, "next"), {})

    def step(self, state: State, action: jax.Array) -> State:
        episode, data = state._episode, as_floats(state.data)
        stepped, overflowed = self.stepper.step(self.controls.apply(data, action), episode.starts, episode.steps)
        after, steps = self.senses.moment(stepped), episode.steps + 1
        cost, key = total_cost(after), _task_key(episode.key, steps)
        action = jnp.clip(action, -1, 1)
        verdict = self.referee.step(self.senses.moment(data), after, action, key, steps, episode.starts, episode.memory)
        obs, recent = self.history.observe(verdict.moment, episode.key, steps, episode.recent)
        diverged, failed = ~is_finite(stepped), episode.layout_failed | verdict.layout_failed
        void = diverged | episode.layout_failed
        terminated = diverged | (jnp.asarray(verdict.terminated, bool) & ~void)
        metrics = jax.tree.map(lambda value: jnp.where(void, jnp.zeros_like(value), value), dict(verdict.metrics))
        return State(
            data=verdict.moment.data,
            obs={name: _blanked(value, diverged) for name, value in obs.items()},
            reward=jnp.where(void, 0, verdict.reward).astype(cost.dtype),
            cost=jnp.where(void, 0, cost + verdict.cost),
            terminated=terminated,
            truncated=(failed | (steps >= self.index.program.episode_steps)) & ~terminated,
            metrics=_metrics(metrics, diverged=diverged, layout_failed=failed, contact_overflow=overflowed),
            _episode=Episode(episode.key, steps, episode.starts, verdict.memory, recent, failed),
        )

    def step_and_reset(self, state: State, action: jax.Array) -> State:
        """The reward, cost, flags and metrics describe the step; the rest may already be the next episode's."""
        state = self.step(state, action)

        def begin(key: jax.Array) -> Any:
            fresh = self.next_episode(key)
            return fresh.data, fresh.obs, fresh._episode

        ended, carried_on = state.terminated | state.truncated, (state.data, state.obs, state._episode)
        data, obs, episode = batched_cond(ended, begin, carried_on, state._episode.key)
        metrics = state.metrics | {"layout_failed": state.metrics["layout_failed"] | episode.layout_failed}
        return state.replace(data=data, obs=obs, final_obs=state.obs, metrics=metrics, _episode=episode)


def _task_key(key: jax.Array, steps: jax.Array) -> jax.Array:
    return streams.fold(streams.stream(key, "task"), steps)


def _metrics(own: Mapping[str, Any], **flags: Any) -> dict[str, jax.Array]:
    if taken := own.keys() & {*flags, "cost"}:
        raise ValueError(f"the task's metrics may not use the name {min(taken)!r}, which is the environment's")
    return {**own, **{name: jnp.asarray(flag, bool) for name, flag in flags.items()}}


def _blanked(value: jax.Array, diverged: jax.Array) -> jax.Array:
    """Keeps NaN out of a learner's buffers."""
    return jnp.where(diverged, 0, value) if jnp.issubdtype(value.dtype, jnp.floating) else value
