"""The public interface of tasks that are written in Python."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from scenecc._runtime.tasks.context import Context

__all__ = ["Context", "Task", "TaskResult"]


@dataclass(frozen=True, kw_only=True)
class TaskResult:
    """What a task's `reset` and `step` return. A reset has no `reward`, `terminated` or `cost`."""

    reward: Any = 0.0
    terminated: Any = False
    cost: Any = 0.0
    """Added to the costs that the scene declares."""
    memory: Any = None
    """Any pytree of arrays, with the same structure at every step. It is handed to the next `step`."""
    metrics: Mapping[str, Any] = field(default_factory=dict)
    """Joins `state.metrics`. One that only `reset` gives keeps its value through the episode."""
    world: Context | None = None
    """The world to go on from, as the context's `with_` methods have changed it."""
    lasting_memory: Any = None
    """A new value for that which outlives the episode. Unset, it stays as it is."""


class Task(Protocol):
    """A reward in pure JAX, for one world. It may also have any of these:

    - `own_observations`, a mapping from names to shapes or ArraySpecs, and `observe(context, memory)` to give them.
    - `own_actions`, the names of numbers that follow the scene's in an action.
    - `before_physics(context, memory)`, which returns the context to simulate from.
    - `lasting_memory`, the first value of a pytree that outlives episodes.
    - `next_layout(key, lasting_memory)`, which returns a `layout` for the episode that begins.
    - `keeps_scene_task = True`, to run beside the scene's `task` and not in its place.
    """

    def reset(self, context: Context) -> TaskResult: ...

    def step(self, context: Context, memory: Any) -> TaskResult: ...
