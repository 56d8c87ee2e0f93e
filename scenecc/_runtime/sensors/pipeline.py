"""Reads channels, and adds their noise."""

import functools
from collections.abc import Callable, Collection, Mapping

import jax

from scenecc._ir.program import Channel
from scenecc._link.compiled import Compiled
from scenecc._link.model_fields import FOLLOWED
from scenecc._link.sensors import SENSORS
from scenecc._link.specs import channel_spec
from scenecc._link.traced_channels import traced_channels
from scenecc._runtime.data import Data, model_arrays_of
from scenecc._runtime.derived import DerivedState
from scenecc._runtime.kinds import implementations
from scenecc._runtime.programs.host_calls import calls_host
from scenecc._runtime.sensors.depth_models import with_depth_model
from scenecc._runtime.sensors.noise import with_noise
from scenecc._runtime.sensors.raycast import SensorTracer

Readings = dict[Channel, jax.Array]
_TRACERS = ("auto", "numba", "warp")
_MEASURES = implementations(
    "sensors", [kind for kind, row in SENSORS.items() if row.merges or not row.traced], "measure"
)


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
        needed = traced_channels(self.index, noisy, noisy=key is not None)
        needed |= traced_channels(self.index, clean, noisy=False)
        traced = self._trace(state.data, needed)
        reader = _Reader(state, traced, key)
        return (
            {channel: reader.noisy(channel) for channel in noisy},
            {channel: reader.clean(channel) for channel in clean},
        )

    @calls_host("sensors")
    def _trace(self, data: Data, traced: frozenset[Channel]) -> Mapping[Channel, jax.Array]:
        """In one call."""
        if not traced:
            return {}
        varying = frozenset(model_arrays_of(data, FOLLOWED["rays"]))
        if (traced, varying) not in self._tracers:
            self._tracers[traced, varying] = SensorTracer(self.compiled, traced, self._tracer_name, varying)
        return self._tracers[traced, varying](data)


class _Reader:
    """Reads one state. Each reading is made once, so a point cloud and a depth image share their noise."""

    def __init__(self, state: DerivedState, traced: Mapping[Channel, jax.Array], key: jax.Array | None) -> None:
        self._state = state
        self._traced = traced
        self._key = key
        self._clean: Readings = {}
        self._noisy: Readings = {}

    def clean(self, channel: Channel) -> jax.Array:
        if channel not in self._clean:
            self._clean[channel] = self._measure(channel, self.clean, None)
        return self._clean[channel]

    def noisy(self, channel: Channel) -> jax.Array:
        key = self._key
        if key is None:
            return self.clean(channel)
        if channel not in self._noisy:
            sensor_name, channel_name = channel
            sensor = self._state.index.sensors[sensor_name]
            value = self._measure(channel, self.noisy, key) if SENSORS[sensor.kind].merges else self.clean(channel)
            add_noise = functools.partial(with_noise, sensor, channel_name, key=key, data=self._state.data)
            self._noisy[channel] = with_depth_model(sensor, channel_name, value, self._traced, key, add_noise)
        return self._noisy[channel]

    def _measure(self, channel: Channel, read: Callable[[Channel], jax.Array], key: jax.Array | None) -> jax.Array:
        """`read` and `key` are for a sensor that merges others."""
        sensor_name, channel_name = channel
        sensor = self._state.index.sensors[sensor_name]
        if channel in self._traced:
            value = self._traced[channel]
        elif SENSORS[sensor.kind].merges:
            value = _MEASURES[sensor.kind](self._state, sensor, channel_name, self._traced, read, key)
        else:
            value = _MEASURES[sensor.kind](self._state, sensor, channel_name)
        spec = channel_spec(self._state.index, channel)
        shape = spec.shape if sensor.stack is None else spec.shape[1:]
        assert value.shape == shape, f"`{sensor.kind}` measured {value.shape} where its row says {shape}"
        return value.astype(spec.dtype)
