"""Checks what a Python task declares, and what it returns."""

import operator
import warnings
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from scenecc._link.specs import FLOAT, ArraySpec
from scenecc._runtime.tasks.context import Context
from scenecc._runtime.tasks.protocol import Task, TaskResult

_ENVIRONMENT_METRICS = {"cost", "diverged", "layout_failed", "contact_overflow"}


def check_task(task: Task) -> None:
    if isinstance(task, type) or not all(callable(getattr(task, name, None)) for name in ("reset", "step")):
        raise TypeError("`task` must be an object with reset(context) and step(context, memory); see scenecc.Task")


def own_actions(task: Task) -> tuple[str, ...]:
    names = getattr(task, "own_actions", ())
    if isinstance(names, str) or not isinstance(names, Sequence) or not all(isinstance(name, str) for name in names):
        raise TypeError(f"the task's `own_actions` must list a name for each number, as ['thrust'] does, not {names!r}")
    return tuple(names)


def own_observations(task: Task, taken: Collection[str]) -> dict[str, ArraySpec]:
    """`taken` are the names of the scene's."""
    declared = getattr(task, "own_observations", {})
    example = "own_observations = {'timer': (1,)}"
    if not isinstance(declared, Mapping):
        raise TypeError(f"the task's `own_observations` must map names to shapes, as in {example}")
    observes = callable(getattr(task, "observe", None))
    if declared and not observes:
        raise TypeError("a task with `own_observations` needs the method observe(context, memory), which gives them")
    if observes and not hasattr(task, "own_observations"):
        warnings.warn(f"the task's `observe` is called only if it declares their shapes, as in {example}", stacklevel=2)
    if shared := declared.keys() & taken:
        raise ValueError(
            f"both the scene and the task have an observation `{min(shared)}`; "
            "rename the task's, or write `observations: {}` in the scene"
        )
    return {name: _spec(name, spec) for name, spec in declared.items()}


def _spec(name: str, declared: Any) -> ArraySpec:
    shape, dtype = (declared.shape, declared.dtype) if isinstance(declared, ArraySpec) else (declared, FLOAT)
    try:
        sizes = tuple(map(operator.index, shape))
    except TypeError:
        raise TypeError(f"the task's observation `{name}` needs a shape such as (3,), not {shape!r}") from None
    if np.dtype(dtype).name not in ("float32", "int32", "uint8"):
        raise ValueError(f"the task's observation `{name}` must be float32, int32 or uint8, not {np.dtype(dtype)}")
    return ArraySpec(sizes, np.dtype(dtype))


def checked_observations(given: Any, specs: Mapping[str, ArraySpec]) -> dict[str, jax.Array]:
    if not isinstance(given, Mapping) or given.keys() != specs.keys():
        found = list(given) if isinstance(given, Mapping) else type(given).__name__
        raise ValueError(f"the task's `observe` must return a mapping with the keys {list(specs)}, not {found}")
    arrays = {name: jnp.asarray(given[name], spec.dtype) for name, spec in specs.items()}
    for name, array in arrays.items():
        if array.shape != specs[name].shape:
            raise ValueError(
                f"`observe` gave `{name}` the shape {array.shape}; `own_observations` says {specs[name].shape}"
            )
    return arrays


def check_result(result: TaskResult, method: str) -> None:
    if not isinstance(result, TaskResult):
        raise TypeError(f"the task's `{method}` must return a scenecc.TaskResult, not {type(result).__name__}")
    for name in ("reward", "terminated", "cost"):
        if shape := jnp.shape(getattr(result, name)):
            raise ValueError(f"the task's `{name}` has shape {shape}; it must be one number, for one world")


def checked_world(world: Any, what: str) -> Context:
    if not isinstance(world, Context):
        raise TypeError(f"{what} must be the context, or what its `with_` methods return, not {type(world).__name__}")
    return world


def strongly_typed(tree: Any) -> Any:
    """A weakly typed leaf would make JAX compile the step a second time."""
    return jax.tree.map(lambda value: jnp.asarray(value, jnp.asarray(value).dtype), tree)


def checked_metrics(metrics: Mapping[str, Any]) -> dict[str, jax.Array]:
    return {name: strongly_typed(jnp.asarray(value)) for name, value in metrics.items()}


def checked_memory(new: Any, old: Any, name: str, origin: str) -> Any:
    """`new`, with the types of `old`, which came from `origin`."""
    if jax.tree.map(jnp.shape, new) != jax.tree.map(jnp.shape, old):
        raise ValueError(f"the task must return a `{name}` with the structure and shapes that {origin} gave it")
    leaves = zip(jax.tree.leaves(new), jax.tree.leaves(old), strict=True)
    if any(jnp.result_type(new_leaf, old_leaf) != old_leaf.dtype for new_leaf, old_leaf in leaves):
        raise ValueError(
            f"the task must return a `{name}` with the dtypes that {origin} gave it, such as 0.0 for a float"
        )
    return jax.tree.map(lambda new_leaf, old_leaf: jnp.asarray(new_leaf, old_leaf.dtype), new, old)


def held_metrics(of_reset: Mapping[str, Any], of_step: Mapping[str, Any]) -> dict[str, jax.Array]:
    """Those that only a reset gives. Release 0.1.0 let them have any name, so a taken one is no error."""
    held = {name: value for name, value in of_reset.items() if name not in of_step}
    for name in sorted(held.keys() & _ENVIRONMENT_METRICS):
        warnings.warn(f"the reset's metric `{name}` is left out, since that name is the environment's", stacklevel=2)
        del held[name]
    return held


def first_metric(name: str, value: jax.Array, like: Any) -> jax.Array:
    """A reset's metric, with the shape and type that it has in a step."""
    if value.shape not in ((), like.shape):
        message = (
            f"the metric `{name}` reads 0 at a reset, since it is shaped {value.shape} there and {like.shape} later"
        )
        warnings.warn(message, stacklevel=2)
        return jnp.zeros(like.shape, like.dtype)
    return jnp.broadcast_to(value, like.shape).astype(like.dtype)
