"""Reset and step for one world, from which every kind of environment is made.

A step runs actions, events, physics with the motions, the costs, the terms and the task, and then observations.
"""

import functools
from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from scenecc._ir.program import BACKENDS
from scenecc._link.compiled import Compiled
from scenecc._link.specs import blank_observation
from scenecc._runtime import streams
from scenecc._runtime.actions.controller import Controller
from scenecc._runtime.actions.last import with_last_action
from scenecc._runtime.air_time import count_air_times
from scenecc._runtime.batching import batched_cond
from scenecc._runtime.costs import total_cost
from scenecc._runtime.data import Data, as_floats, initial_data, is_finite
from scenecc._runtime.derived import DerivedState
from scenecc._runtime.ending import Ending
from scenecc._runtime.events import EVENTS
from scenecc._runtime.jax_setup import configure_jax
from scenecc._runtime.physics import make_backend
from scenecc._runtime.placement.given import GivenLayout
from scenecc._runtime.placement.placer import Placer
from scenecc._runtime.programs.program import Programs
from scenecc._runtime.sensors.history import History
from scenecc._runtime.sensors.pipeline import SensorPipeline
from scenecc._runtime.state import Episode, State, scene_id
from scenecc._runtime.stepping import Starts, Stepper
from scenecc._runtime.tasks.protocol import Task
from scenecc._runtime.tasks.python import PythonTaskRunner
from scenecc._runtime.tasks.runner import SceneTaskRunner, TaskRunner, Transition
from scenecc._runtime.terms.runner import blank_metrics, clipped, evaluate_terms
from scenecc._runtime.terms.swings import follow_swings
from scenecc._suites.catalog import make_python_task


class Engine:
    def __init__(self, compiled: Compiled, task: Task | None, physics: str, tracer: str, *, lean: bool = True) -> None:
        configure_jax()
        self.compiled = compiled
        self.index = compiled.index
        self.initial = initial_data(compiled.model)
        self.sensors = SensorPipeline(compiled, tracer)
        self.physics = physics
        self.remake = functools.partial(Engine, compiled, task, physics, tracer, lean=lean)
        self.backend = make_backend(physics, compiled, lean=lean)
        settings = ("engine", physics, tracer, lean) if task is None and lean else None
        self.programs = Programs(compiled, settings, backend=lambda: self.backend, sensors=lambda: self.sensors)
        self.controller = Controller(self.index, self.initial, self.backend)
        self.events = [event(self.index) for event in EVENTS]
        self.placer = Placer(self.index, self.derive)
        self.stepper = Stepper(self.index, self.backend, self.controller)
        self.history = History(self.sensors, self.derive)
        scene_task = SceneTaskRunner(self.index, self.placer)
        task = make_python_task(compiled) if task is None else task
        self.python_task = None if task is None else PythonTaskRunner(task, self.sensors, scene_task)
        self.task_runner: TaskRunner = self.python_task or scene_task
        self.own_observations = self.python_task.own_observations if self.python_task else {}
        self.action_names = self.controller.names + (self.python_task.own_actions if self.python_task else ())

    def __reduce__(self) -> tuple[Any, ...]:
        return self.remake, ()

    def check_action(self, action: object, batch: tuple[int, ...] = ()) -> jax.Array | np.ndarray:
        return self.controller.check(action, batch, self.action_names)

    def _scene_action(self, action: jax.Array) -> jax.Array:
        """Without a Python task's own numbers."""
        return action[: len(self.controller.names)]

    def physics_id(self) -> jax.Array:
        return jnp.asarray(BACKENDS.index(self.physics), jnp.uint8)

    def scene_id(self) -> jax.Array:
        return jnp.asarray(scene_id(self.compiled.fingerprint))

    def derive(self, data: Data) -> DerivedState:
        return DerivedState(self.index, lambda: self.backend, data)

    def ending(self, state: State) -> Ending | None:
        """What the next episode needs of this one, in one world or a batch; None if nothing is carried over."""
        if not any(each and each.carries for each in (*self.events, self.python_task)):
            return None
        episode = state._episode
        data = as_floats(state.data)
        return Ending(data, episode.steps, state.terminated, state.truncated, state.metrics, episode.memory)

    def reset(self, key: jax.Array, given: GivenLayout, last: Ending | None = None) -> State:
        data = as_floats(self.initial)
        for event in self.events:
            data = event.reset(data, key)
        if last is not None:
            for event in self.events:
                data = event.carry_over(data, key, last)
        steps = jnp.zeros((), jnp.int32)
        if self.python_task:
            lasting = self.python_task.lasting_memory(last and last.memory)
            given = self.python_task.layout(_task_key(key, steps), lasting) | given
        data, layout_failed = self.placer.place(data, key, given)
        for event in self.events:
            data = event.after_placement(data, key)
        starts = self.stepper.starts(data)
        if self.python_task:
            task = self.python_task.reset(self.derive(data), _task_key(key, steps), starts, given, lasting)
            starts = self.stepper.starts(task.state.data)
            layout_failed |= task.layout_failed
        else:
            task = self.task_runner.reset(self.derive(data), _task_key(key, steps), starts, given)
        obs, recent = self.history.observe(task.state, key, steps, None)
        obs |= self._task_observations(task.state, key, steps, starts, task.memory)
        metrics = _with_terms(task.metrics, blank_metrics(self.index.program))
        return State(
            data=task.state.data,
            obs=obs,
            reward=jnp.zeros(()),
            cost=jnp.zeros(()),
            terminated=jnp.array(False),
            truncated=layout_failed,
            metrics=self._metrics(metrics, data, diverged=False, layout_failed=layout_failed, contact_overflow=False),
            _episode=Episode(
                key=key,
                steps=steps,
                starts=starts,
                memory=task.memory,
                recent=recent,
                layout_failed=layout_failed,
                physics=self.physics_id(),
                scene=self.scene_id(),
            ),
            _action=jnp.zeros(len(self.action_names)),
        )

    def next_episode(self, key: jax.Array, last: Ending | None) -> State:
        """The episode that follows the one with this key."""
        return self.reset(streams.next_episode(key), {}, last)

    def simulate(self, state: State, action: jax.Array) -> tuple[Data, jax.Array]:
        """Actions, events and physics. Returns the data, and whether a contact buffer overflowed."""
        episode = state._episode
        data = self.controller.apply(as_floats(state.data), self._scene_action(action))
        data = with_last_action(self.index, data, self._scene_action(action))
        for event in self.events:
            data = event.step(data, episode.key, episode.steps)
        if self.python_task:
            before = self.derive(as_floats(state.data))
            key = _task_key(episode.key, episode.steps)
            data = self.python_task.before_physics(before, data, jnp.clip(action, -1, 1), key, episode)
        return self.stepper.step(data, episode.starts, episode.steps)

    def step(self, state: State, action: jax.Array, *, may_respawn: bool = True) -> State:
        episode = state._episode
        steps = episode.steps + 1
        stepped, overflowed = self.simulate(state, action)

        after = follow_swings(count_air_times(self.derive(stepped)))
        cost = total_cost(after)
        transition = Transition(
            before=self.derive(as_floats(state.data)),
            after=after,
            action=jnp.clip(action, -1, 1),
            key=_task_key(episode.key, steps),
            steps=steps,
            starts=episode.starts,
            may_respawn=may_respawn,
        )
        terms = evaluate_terms(transition.before, after, self._scene_action(transition.action))
        task = self.task_runner.step(transition, episode.memory)
        observed = self._after_task(task.state, episode.key, steps)
        obs, recent = self.history.observe(observed, episode.key, steps, episode.recent)
        obs |= self._task_observations(observed, episode.key, steps, episode.starts, task.memory)

        diverged = ~is_finite(stepped)
        invalid = diverged | episode.layout_failed  # such a step earns and costs nothing
        layout_failed = episode.layout_failed | task.layout_failed
        terminated = diverged | ((jnp.asarray(task.terminated, bool) | terms.terminated) & ~invalid)
        program = self.index.program
        out_of_steps = steps >= program.episode_steps
        metrics = _with_terms(task.metrics, terms.metrics)
        metrics = jax.tree.map(lambda value: jnp.where(invalid, jnp.zeros_like(value), value), metrics)
        return State(
            data=observed.data,
            obs=self._blank_if(diverged, obs),
            reward=jnp.where(invalid, 0, clipped(task.reward + terms.reward, program.reward_clip)).astype(cost.dtype),
            cost=jnp.where(invalid, 0, clipped(cost + terms.cost + task.cost, program.cost_clip)),
            terminated=terminated,
            truncated=(layout_failed | out_of_steps | terms.truncated) & ~terminated,
            metrics=self._metrics(
                metrics, stepped, diverged=diverged, layout_failed=layout_failed, contact_overflow=overflowed
            ),
            _episode=episode._replace(
                steps=steps,
                memory=task.memory,
                recent=recent,
                layout_failed=layout_failed,
                physics=self.physics_id(),
                scene=self.scene_id(),
            ),
            _action=jnp.nan_to_num(transition.action),  # NaN would outlast the reset of the world that it broke
        )

    def _task_observations(
        self, state: DerivedState, key: jax.Array, steps: jax.Array, starts: Starts, memory: Any
    ) -> dict[str, jax.Array]:
        if self.python_task is None:
            return {}
        return self.python_task.observe(state, _task_key(key, steps), steps, starts, memory)

    def with_task_observations(self, state: State) -> State:
        """For a state whose observations have been computed again from the scene alone."""
        episode = state._episode
        own = self._task_observations(
            self.derive(state.data), episode.key, episode.steps, episode.starts, episode.memory
        )
        return state.replace(obs=state.obs | own)

    def _after_task(self, state: DerivedState, key: jax.Array, steps: jax.Array) -> DerivedState:
        data = state.data
        for event in self.events:
            data = event.after_task(data, key, steps)
        return state if data is state.data else state.with_data(data, affects_physics=False)

    def _metrics(self, task_metrics: Mapping[str, Any], data: Data, **flags: Any) -> dict[str, jax.Array]:
        own = {name: jnp.asarray(flag, bool) for name, flag in flags.items()}
        for event in self.events:
            own |= event.metrics(data)
        if taken := task_metrics.keys() & {*own, "cost"}:
            raise ValueError(f"the task's metrics may not use the name {min(taken)!r}, which is the environment's")
        return {**task_metrics, **own}

    def _blank_if(self, diverged: jax.Array, obs: dict[str, jax.Array]) -> dict[str, jax.Array]:
        """Keeps NaN out of a learner's buffers."""
        blanked = obs | {name: jnp.where(diverged, 0, obs[name]) for name in self.own_observations}
        for observation in self.index.program.observations:
            value = obs[observation.name]
            if jnp.issubdtype(value.dtype, jnp.floating):
                blanked[observation.name] = jnp.where(diverged, blank_observation(self.index, observation), value)
        return blanked

    def reset_if(self, ended: jax.Array, state: State) -> State:
        return batched_cond(ended, self.next_episode, state, state._episode.key, self.ending(state))

    def step_or_reset(self, state: State, action: jax.Array) -> State:
        """If the episode has already ended, the action is ignored and the next episode begins."""
        ended = state.terminated | state.truncated
        return batched_cond(ended, self.next_episode, self.step(state, action), state._episode.key, self.ending(state))

    def step_and_reset(self, state: State, action: jax.Array, time_out: jax.Array | None = None) -> State:
        """The action, reward, cost, flags and metrics describe the step; the rest may be the next episode's.

        `time_out` truncates an episode that would go on.
        """
        state = self.step(state, action)
        if time_out is not None:
            state = state.replace(truncated=state.truncated | (time_out & ~state.terminated))

        def begin(key: jax.Array, last: Ending | None) -> Any:
            fresh = self.next_episode(key, last)
            return fresh.data, fresh.obs, fresh._episode

        ended = state.terminated | state.truncated
        unchanged = (state.data, state.obs, state._episode)
        data, obs, episode = batched_cond(ended, begin, unchanged, state._episode.key, self.ending(state))
        metrics = state.metrics | {"layout_failed": state.metrics["layout_failed"] | episode.layout_failed}
        return state.replace(data=data, obs=obs, final_obs=state.obs, metrics=metrics, _episode=episode)


def _task_key(key: jax.Array, steps: jax.Array) -> jax.Array:
    return streams.fold(streams.stream(key, "task"), steps)


def _with_terms(task_metrics: Mapping[str, Any], term_metrics: Mapping[str, Any]) -> dict[str, Any]:
    if taken := task_metrics.keys() & term_metrics.keys():
        raise ValueError(f"the task's metrics may not use the name {min(taken)!r}, which is a term's in the scene")
    return {**task_metrics, **term_metrics}
