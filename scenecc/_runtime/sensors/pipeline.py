"""Reads channels, and adds their noise."""

from collections.abc import Collection, Mapping

import jax

from scenecc._ir.program import Channel
from scenecc._link.compiled import Compiled
from scenecc._link.model_fields import FOLLOWED
from scenecc._link.sensors import SENSORS
from scenecc._link.specs import channel_spec
from scenecc._runtime.data import Data, model_arrays_of
from scenecc._runtime.derived import DerivedState
from scenecc._runtime.kinds import implementations
from scenecc._runtime.sensors.noise import with_noise
from scenecc._runtime.sensors.raycast import SensorTracer

Readings = dict[Channel, jax.Array]
_TRACERS = ("auto", "numba", "warp")
_MEASURES = implementations("sensors", [kind for kind, row in SENSORS.items() if not row.traced], "measure")


class SensorPipeline:
    """A tracer is made when a channel first needs it."""

    def __init__(self, compiled: Compiled, tracer: str) -> None:
        if tracer not in _TRACERS:
            raise ValueError(f"tracer must be one of {', '.join(map(repr, _TRACERS))}, not {tracer!r}")
        self.compiled = compiled
        self.index = compiled.index
        self.observed = compiled.program.observed_channels
        self._tracer_name = tracer
        self._tracers: dict[tuple[frozenset[Channel], frozenset[str]], SensorTracer] = {}

    def read(self, state: DerivedState, channels: Collection[Channel], key: jax.Array | None = None) -> Readings:
        """The present value of each channel; with a key, as the sensor's noise leaves it."""
        noisy, _ = self.read_both(state, channels, (), key)
        return noisy

    def read_both(
        self, state: DerivedState, noisy: Collection[Channel], clean: Collection[Channel], key: jax.Array | None
    ) -> tuple[Readings, Readings]:
        """Some channels with their noise, if there is a key, and some without. One that is in both is measured once."""
        true = self._measure(state, dict.fromkeys([*noisy, *clean]))
        return (
            {channel: self._noisy(state, channel, true[channel], key) for channel in noisy},
            {channel: true[channel] for channel in clean},
        )

    def _noisy(self, state: DerivedState, channel: Channel, value: jax.Array, key: jax.Array | None) -> jax.Array:
        if key is None:
            return value
        sensor_name, channel_name = channel
        return with_noise(self.index.sensors[sensor_name], channel_name, value, key, state.data)

    def _measure(self, state: DerivedState, channels: Collection[Channel]) -> Readings:
        traced = self._trace(state.data, channels)
        readings = {}
        for channel in channels:
            sensor_name, channel_name = channel
            sensor = self.index.sensors[sensor_name]
            value = traced[channel] if channel in traced else _MEASURES[sensor.kind](state, sensor, channel_name)
            spec = channel_spec(self.index, channel)
            shape = spec.shape if sensor.stack is None else spec.shape[1:]
            assert value.shape == shape, f"`{sensor.kind}` measured {value.shape} where its row says {shape}"
            readings[channel] = value.astype(spec.dtype)
        return readings

    def _trace(self, data: Data, channels: Collection[Channel]) -> Mapping[Channel, jax.Array]:
        """Those of the channels that cast rays, in one call."""
        traced = frozenset(channel for channel in channels if SENSORS[self.index.sensors[channel[0]].kind].traced)
        if not traced:
            return {}
        varying = frozenset(model_arrays_of(data, FOLLOWED["rays"]))
        if (traced, varying) not in self._tracers:
            self._tracers[traced, varying] = SensorTracer(self.compiled, traced, self._tracer_name, varying)
        return self._tracers[traced, varying](data)
