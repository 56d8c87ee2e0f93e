"""Latency and frame stacking.

A state holds the recent readings, so that each is computed once. It also holds the recent simulator states, which are
far smaller and from which a snapshot's readings are computed again.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from scenecc._ir.program import Sensor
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
    clean: Readings
    """The stacks that are observed without noise and delay."""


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
        self.noisy = sensors.index.program.channels_observed(clean=False)
        self.clean = sensors.index.program.channels_observed(clean=True)
        self._owners = {channel: sensors.index.sensors[channel[0]] for channel in sensors.observed}
        spans = {channel: sensor.history + 1 for channel, sensor in self._owners.items() if sensor.history}
        self.longest = max(spans.values(), default=0)
        self.lengths = {channel: spans[channel] for channel in self.noisy if channel in spans}
        """The channels that need a buffer, and the length of each."""
        stacks = {channel: self._owners[channel].stack or 1 for channel in self.clean}
        self.clean_lengths = {channel: stack for channel, stack in stacks.items() if stack > 1}

    def observe(
        self, state: DerivedState, key: jax.Array, step: Any, before: Recent | None
    ) -> tuple[dict[str, jax.Array], Recent]:
        """`before` is None at the start of an episode."""
        noisy, clean = self.sensors.read_both(state, self.noisy, self.clean, noise_key(key, step))
        if not self.longest:
            recent = Recent(None, {}, {})
        elif before is None:
            recent = Recent(
                jax.tree.map(lambda field: _repeated(field, self.longest), state.data),
                {channel: _repeated(noisy[channel], length) for channel, length in self.lengths.items()},
                {channel: _repeated(clean[channel], length) for channel, length in self.clean_lengths.items()},
            )
        else:
            newest = Recent(
                state.data,
                {channel: noisy[channel] for channel in self.lengths},
                {channel: clean[channel] for channel in self.clean_lengths},
            )
            recent = jax.tree.map(_pushed, before, newest)
        return self._assemble(state.data, noisy, clean, recent), recent

    def recall(
        self, data: Data, key: jax.Array, step: jax.Array, states: Data | None
    ) -> tuple[dict[str, jax.Array], Recent]:
        """What `observe` gave, from the states alone."""

        def read_buffered(then: Data, step_then: jax.Array) -> tuple[Readings, Readings]:
            key_then = noise_key(key, step_then)
            return self.sensors.read_both(self.derive(then), self.lengths, self.clean_lengths, key_then)

        noisy, clean = self.sensors.read_both(
            self.derive(data),
            [channel for channel in self.noisy if channel not in self.lengths],
            [channel for channel in self.clean if channel not in self.clean_lengths],
            noise_key(key, step),
        )
        recent = Recent(states, {}, {})
        if states is not None:
            steps = jnp.maximum(step + jnp.arange(1 - self.longest, 1), 0)
            past_noisy, past_clean = jax.vmap(read_buffered)(states, steps)
            recent = Recent(
                states,
                {channel: past_noisy[channel][-length:] for channel, length in self.lengths.items()},
                {channel: past_clean[channel][-length:] for channel, length in self.clean_lengths.items()},
            )
        return self._assemble(data, noisy, clean, recent), recent

    def _assemble(self, data: Data, noisy: Readings, clean: Readings, recent: Recent) -> dict[str, jax.Array]:
        shown = {}
        for channel in self.noisy:
            frames = recent.readings[channel] if channel in self.lengths else noisy[channel][None]
            shown[channel] = _delayed(self._owners[channel], frames, data)
        shown_clean = {}
        for channel in self.clean:
            frames = recent.clean[channel] if channel in self.clean_lengths else clean[channel][None]
            shown_clean[channel] = _oldest(self._owners[channel], frames)
        return assemble(self.sensors.index, shown, shown_clean)


def _oldest(sensor: Sensor, frames: jax.Array) -> jax.Array:
    return frames[0] if sensor.stack is None else frames[: sensor.stack]


def _delayed(sensor: Sensor, frames: jax.Array, data: Data) -> jax.Array:
    """`frames` (history + 1, ...) reach back to the longest delay, and an episode with a shorter one skips some."""
    if drawn := sensor.random_delay:
        delay = jnp.round(drawn.steps.nominal[0] + data.userdata[drawn.address]).astype(jnp.int32)
        frames = jax.lax.dynamic_slice_in_dim(frames, sensor.delay - delay, sensor.stack or 1)
    return _oldest(sensor, frames)


def replay_history(compiled: Compiled, physics: str, tracer: str) -> History:
    """For observing snapshots without an environment."""
    configure_jax()
    return History(SensorPipeline(compiled, tracer), derive_on_demand(compiled, physics))
