"""The observation function."""

from typing import Any

import jax

from scenecc._forks import refuse_if_forked
from scenecc._link.compiled import Compiled
from scenecc._runtime import streams
from scenecc._runtime.batching import over_batch
from scenecc._runtime.data import FIELDS, Data, as_floats, batch_shape, copied_from
from scenecc._runtime.derived import derive_on_demand
from scenecc._runtime.jax_setup import configure_jax
from scenecc._runtime.sensors.pipeline import SensorPipeline


class Observer:
    """Call it with `mjx.Data`, `mujoco.MjData` or a State's `data`, and with a key for sensor noise."""

    def __init__(self, compiled: Compiled, physics: str | None, tracer: str) -> None:
        refuse_if_forked()
        configure_jax()
        self._derive = derive_on_demand(compiled, physics)
        self._sensors = SensorPipeline(compiled, tracer)
        sensors = compiled.index.sensors
        if delayed := [".".join(channel) for channel in self._sensors.observed if sensors[channel[0]].history]:
            raise ValueError(
                f"{', '.join(delayed)} need earlier steps for `delay` or `stack`, and an observer has no history; "
                "use scene.env() or scene.vector_env()"
            )
        self._jitted = jax.jit(self._observe)

    def __call__(self, data: Any, key: jax.Array | None = None) -> dict[str, jax.Array]:
        refuse_if_forked()
        return self._jitted(_state_of(data), key)

    def lower(self, data: Any, key: jax.Array | None = None) -> jax.stages.Lowered:
        """As on any jitted function, for a look at the program."""
        return self._jitted.lower(_state_of(data), key)

    def _observe(self, data: Data, key: jax.Array | None) -> dict[str, jax.Array]:
        batch = batch_shape(self._sensors.index.model, data)
        if key is not None:
            key = streams.own_key(key)
            if batch:
                key = jax.random.bits(streams.typed(key), (*batch, 2), key.dtype)
        return over_batch(self._observe_one, batch)(as_floats(data), key)

    def _observe_one(self, data: Data, key: jax.Array | None) -> dict[str, jax.Array]:
        readings = self._sensors.read(self._derive(data), self._sensors.observed, key)
        for channel in readings:
            if self._sensors.index.sensors[channel[0]].stack:  # a stack of one
                readings[channel] = readings[channel][None]
        return self._sensors.assemble(readings)


def _state_of(data: Any) -> Data:
    if not all(hasattr(data, name) for name in FIELDS):
        raise TypeError(f"expected mjx.Data, mujoco.MjData or a State's `data`, and got {type(data).__name__}")
    return copied_from(data)
