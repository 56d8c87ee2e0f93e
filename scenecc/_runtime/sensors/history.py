"""Delay and frame stacking.

A state holds the recent readings, so that each is computed once. It also holds the recent simulator states, which are
far smaller and from which a snapshot's readings are computed again.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from scenecc._runtime import streams
from scenecc._runtime.data import Data
from scenecc._runtime.derived import DerivedState
from scenecc._runtime.sensors.pipeline import Readings, SensorPipeline


class Recent(NamedTuple):
    """Oldest first, ending with the present. Before an episode's first step, that step is repeated."""

    states: Data | None
    readings: Readings


def _pushed(buffer: jax.Array, newest: jax.Array) -> jax.Array:
    return jnp.concatenate([buffer[1:], newest[None]])


def _repeated(value: jax.Array, times: int) -> jax.Array:
    return jnp.broadcast_to(value, (times, *value.shape))


def noise_key(key: jax.Array, step: Any) -> jax.Array:
    return streams.fold(streams.stream(key, "noise"), step)


class History:
    def __init__(self, senses: SensorPipeline) -> None:
        self.senses, sensors = senses, senses.index.sensors
        self.lengths = {c: sensors[c[0]].history + 1 for c in senses.observed if sensors[c[0]].history}
        self.longest = max(self.lengths.values(), default=0)

    def observe(
        self, moment: DerivedState, key: jax.Array, step: Any, before: Recent | None
    ) -> tuple[dict[str, jax.Array], Recent]:
        """`before` is None at the start of an episode."""
        now = self.senses.read(moment, self.senses.observed, noise_key(key, step))
        if not self.longest:
            recent = Recent(None, {})
        elif before is None:
            states = jax.tree.map(lambda field: _repeated(field, self.longest), moment.data)
            recent = Recent(states, {channel: _repeated(now[channel], n) for channel, n in self.lengths.items()})
        else:
            recent = jax.tree.map(
                _pushed, before, Recent(moment.data, {channel: now[channel] for channel in self.lengths})
            )
        return self._assemble(now, recent), recent

    def recall(
        self, data: Data, key: jax.Array, step: jax.Array, states: Data | None
    ) -> tuple[dict[str, jax.Array], Recent]:
        """What `observe` gave, from the states alone."""
        prompt = [channel for channel in self.senses.observed if channel not in self.lengths]
        now, readings = self.senses.read(self.senses.moment(data), prompt, noise_key(key, step)), {}
        if self.longest:
            steps = jnp.maximum(step + jnp.arange(1 - self.longest, 1), 0)
            read = jax.vmap(
                lambda then, at: self.senses.read(self.senses.moment(then), self.lengths, noise_key(key, at))
            )
            readings = {channel: values[-self.lengths[channel] :] for channel, values in read(states, steps).items()}
        recent = Recent(states, readings)
        return self._assemble(now, recent), recent

    def _assemble(self, now: Readings, recent: Recent) -> dict[str, jax.Array]:
        shown = {}
        for channel in self.senses.observed:
            stack = self.senses.index.sensors[channel[0]].stack
            frames = recent.readings[channel] if channel in self.lengths else now[channel][None]
            shown[channel] = frames[0] if stack is None else frames[:stack]
        return self.senses.assemble(shown)
