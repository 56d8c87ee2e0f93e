"""Latency and frame stacking.

A state holds the recent readings, so that each is computed once. It also holds the recent simulator states, which are
far smaller and from which a snapshot's readings are computed again.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from scenecc._link.compiled import Compiled
from scenecc._runtime import streams
from scenecc._runtime.data import Data
from scenecc._runtime.derived import Derive, DerivedState, derive_on_demand
from scenecc._runtime.jax_setup import configure_jax
from scenecc._runtime.sensors.assembly import assemble
from scenecc._runtime.sensors.pipeline import Readings, SensorPipeline


class Recent(NamedTuple):
    """Along a first axis of steps, oldest first. Before an episode's first step, that step is repeated."""

    states: Data | None
    readings: Readings


def _pushed(buffer: jax.Array, newest: jax.Array) -> jax.Array:
    return jnp.concatenate([buffer[1:], newest[None]])


def _repeated(value: jax.Array, times: int) -> jax.Array:
    return jnp.broadcast_to(value, (times, *value.shape))


def noise_key(key: jax.Array, step: Any) -> jax.Array:
    return streams.fold(streams.stream(key, "noise"), step)


class History:
    def __init__(self, sensors: SensorPipeline, derive: Derive) -> None:
        self.sensors = sensors
        self.derive = derive
        earlier_steps = {channel: sensors.index.sensors[channel[0]].history for channel in sensors.observed}
        self.lengths = {channel: steps + 1 for channel, steps in earlier_steps.items() if steps}
        """The channels that need a buffer, and the length of each."""
        self.longest = max(self.lengths.values(), default=0)

    def observe(
        self, state: DerivedState, key: jax.Array, step: Any, before: Recent | None
    ) -> tuple[dict[str, jax.Array], Recent]:
        """`before` is None at the start of an episode."""
        now = self.sensors.read(state, self.sensors.observed, noise_key(key, step))
        if not self.longest:
            recent = Recent(None, {})
        elif before is None:
            states = jax.tree.map(lambda field: _repeated(field, self.longest), state.data)
            readings = {channel: _repeated(now[channel], length) for channel, length in self.lengths.items()}
            recent = Recent(states, readings)
        else:
            newest = Recent(state.data, {channel: now[channel] for channel in self.lengths})
            recent = jax.tree.map(_pushed, before, newest)
        return self._assemble(now, recent), recent

    def recall(
        self, data: Data, key: jax.Array, step: jax.Array, states: Data | None
    ) -> tuple[dict[str, jax.Array], Recent]:
        """What `observe` gave, from the states alone."""

        def read_buffered(then: Data, step_then: jax.Array) -> Readings:
            return self.sensors.read(self.derive(then), self.lengths, noise_key(key, step_then))

        unbuffered = [channel for channel in self.sensors.observed if channel not in self.lengths]
        now = self.sensors.read(self.derive(data), unbuffered, noise_key(key, step))
        readings = {}
        if states is not None:
            steps = jnp.maximum(step + jnp.arange(1 - self.longest, 1), 0)
            past = jax.vmap(read_buffered)(states, steps)
            readings = {channel: values[-self.lengths[channel] :] for channel, values in past.items()}
        recent = Recent(states, readings)
        return self._assemble(now, recent), recent

    def _assemble(self, now: Readings, recent: Recent) -> dict[str, jax.Array]:
        shown = {}
        for channel in self.sensors.observed:
            stack = self.sensors.index.sensors[channel[0]].stack
            frames = recent.readings[channel] if channel in self.lengths else now[channel][None]
            shown[channel] = frames[0] if stack is None else frames[:stack]
        return assemble(self.sensors.index, shown)


def replay_history(compiled: Compiled, physics: str, tracer: str) -> History:
    """For observing snapshots without an environment."""
    configure_jax()
    return History(SensorPipeline(compiled, tracer), derive_on_demand(compiled, physics))
