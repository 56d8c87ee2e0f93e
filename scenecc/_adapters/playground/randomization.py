"""Follows the `mjx.Model` that Playground's domain randomization hands to each world."""

import copy
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import jax
import jax.numpy as jnp

from scenecc._link.model_fields import FOLLOWED
from scenecc._runtime import streams
from scenecc._runtime.data import ExternalData, ForcedData
from scenecc._runtime.env import Env
from scenecc._runtime.model_changes import ModelComparer
from scenecc._runtime.state import State

_FOLLOWED = frozenset().union(*FOLLOWED.values()) - {"opt.timestep"}  # which sets `dt`


class RandomizedEnv:
    """An episode keeps the model's arrays in its data, where physics, sensors and tasks find them."""

    def __init__(self, env: Env) -> None:
        self._plain = env
        self._comparer = ModelComparer(env._index)
        self._reset = jax.jit(self._reset_with)

    @cached_property
    def env(self) -> Env:
        """Its backend keeps every body and geom, as the model has them."""
        return Env(self._plain._engine.remake(lean=False))

    def reset(self, key: jax.Array, model: Any) -> State:
        changes = self._comparer.changes(model)
        arrays = {name: jnp.asarray(array) for name, array in changes.arrays.items()}
        followed = {name for name in arrays.keys() & _FOLLOWED if jnp.issubdtype(arrays[name].dtype, jnp.floating)}
        if refused := sorted({*arrays, *changes.differing} - followed):
            listed = ", ".join(f"model.{name}" for name in refused)
            raise ValueError(f"an environment cannot follow a change to {listed}; leave that out of the randomizer")
        if self._plain._engine.python_task and isinstance(jax.eval_shape(self._plain.reset, key).data, ForcedData):
            raise ValueError("a Python task that applies forces cannot run under a randomizer; randomize in the YAML")
        return self._reset(key, arrays)

    def _reset_with(self, key: jax.Array, arrays: Mapping[str, jax.Array]) -> State:
        engine = copy.copy(self.env._engine)
        engine.initial = ExternalData(**vars(engine.initial), applied={}, model_arrays=dict(arrays))
        return engine.reset(streams.own_key(key), {})
