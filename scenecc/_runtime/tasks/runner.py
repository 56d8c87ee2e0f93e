"""The engine's interface to tasks, and the runner of the task that a scene names."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

import jax
import jax.numpy as jnp

from scenecc._derivatives import with_derivative_of
from scenecc._link.index import SceneIndex
from scenecc._link.names import entity_of
from scenecc._link.tasks import TASKS
from scenecc._runtime.batching import batched_cond, chunked
from scenecc._runtime.data import Data
from scenecc._runtime.derived import DerivedState
from scenecc._runtime.kinds import implementations
from scenecc._runtime.placement.given import GivenLayout
from scenecc._runtime.placement.placer import Placer
from scenecc._runtime.stepping import Starts
from scenecc._runtime.tasks.press import marking_any_button
from scenecc._runtime.tasks.spl import Trip

_SCORES = implementations("tasks", TASKS, "score")


class Transition(NamedTuple):
    before: DerivedState
    after: DerivedState
    action: jax.Array
    """Clipped."""
    key: jax.Array
    """New for each step."""
    steps: jax.Array
    """Counting this one."""
    starts: Starts
    may_respawn: bool = True
    """If not, a step that would respawn the task's target gives only `layout_failed`, and the rest is of no use."""


class TaskStep(NamedTuple):
    state: DerivedState
    """The world as the task leaves it."""
    reward: Any = 0.0
    cost: Any = 0.0
    terminated: Any = False
    layout_failed: Any = False
    memory: Any = None
    metrics: Mapping[str, Any] = {}


class TaskRunner(Protocol):
    def reset(self, state: DerivedState, key: jax.Array, starts: Starts, given: GivenLayout) -> TaskStep: ...

    def step(self, transition: Transition, memory: Any) -> TaskStep: ...


class SceneTaskRunner:
    """Runs the scene's own task, if it has one."""

    def __init__(self, index: SceneIndex, placer: Placer) -> None:
        self.index = index
        self.placer = placer
        self.task = index.program.task
        self.target = entity_of(self.task.target.name) if self.task else ""

    def reset(self, state: DerivedState, key: jax.Array, starts: Starts, given: GivenLayout) -> TaskStep:
        if self.task is None:
            return TaskStep(state)
        if (self.task.on_success == "respawn" or self.task.buttons) and self.target not in given:
            # The first target is sampled like every later one. If that fails, the layout's own is still valid.
            data, _ = chunked(self._respawn, 1)(state.data, key, starts)
            state = state.with_data(data)
        metrics = {name: jnp.zeros((), dtype) for name, dtype in TASKS[self.task.kind].metrics.items()}
        trip = None
        if self.task.distance == "geodesic":
            trip = Trip.begin(self.task, state)
            metrics["spl"] = jnp.zeros(())
        return TaskStep(state, memory=trip, metrics=metrics | {"success": jnp.array(False)})

    def step(self, transition: Transition, memory: Any) -> TaskStep:
        state = transition.after
        if self.task is None:
            return TaskStep(state)
        score = _SCORES[self.task.kind](self.task, transition.before, state)
        data = score.data
        layout_failed = jnp.array(False)
        if self.task.on_success == "respawn":
            scored = state.data if data is None else data
            unchanged = (scored, layout_failed)
            arguments = (scored, transition.key, transition.starts)
            respawn = self._respawn if transition.may_respawn else _fail
            data, layout_failed = batched_cond(score.success, respawn, unchanged, *arguments)
            data = with_derivative_of(data, scored, where=jnp.equal)  # only the target has jumped
        if data is not None:
            state = state.with_data(data, affects_physics=self.index.affects_physics(self.target))
        metrics = score.metrics | {"success": score.success}
        if self.task.distance == "geodesic":
            memory = memory.advanced(self.task, transition.before, transition.after)
            metrics["spl"] = memory.spl(score.success)
            if self.task.on_success == "respawn":
                memory = memory.begun_again_if(score.success, self.task, state)
        return TaskStep(
            state,
            reward=score.reward,
            cost=score.cost,
            terminated=score.success & (self.task.on_success == "terminate"),
            layout_failed=layout_failed,
            memory=memory,
            metrics=metrics,
        )

    def _respawn(self, data: Data, key: jax.Array, starts: Starts) -> tuple[Data, jax.Array]:
        if self.task and self.task.buttons:
            return marking_any_button(self.index, self.task, data, key), jnp.array(False)
        return self.placer.respawn(data, key, self.target, starts)


def _fail(data: Data, key: jax.Array, starts: Starts) -> tuple[Data, jax.Array]:
    """It changes the data so that the branch stays, since XLA's rounding depends on the code around."""
    return jax.tree.map(jnp.zeros_like, data), jnp.array(True)
