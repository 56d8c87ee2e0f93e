"""Reads channels, adds their noise, and assembles observations."""

from collections.abc import Collection, Mapping
from functools import cached_property

import jax
import jax.numpy as jnp

from scenecc._ir.program import Channel, RayCaster, Sensor
from scenecc._link.compiled import Compiled
from scenecc._link.specs import channel_spec, observation_spec
from scenecc._runtime import physics, streams
from scenecc._runtime.data import Data
from scenecc._runtime.derived import DerivedState
from scenecc._runtime.physics.backend import Backend
from scenecc._runtime.sensors.raycast import SensorTracer

Readings = dict[Channel, jax.Array]
_TRACERS = ("auto", "numba", "warp")


class SensorPipeline:
    """The tracer and the physics backend are made when a channel first needs them."""

    def __init__(self, compiled: Compiled, physics_name: str, tracer: str) -> None:
        physics.check_name(physics_name)
        if tracer not in _TRACERS:
            raise ValueError(f"tracer must be one of {', '.join(map(repr, _TRACERS))}, not {tracer!r}")
        self.compiled, self.index = compiled, compiled.index
        self._physics_name, self._tracer = physics_name, tracer
        self._optics: dict[frozenset[Channel], SensorTracer] = {}
        self.observed = sorted({channel for each in self.index.program.observations for channel in each.channels})

    @cached_property
    def backend(self) -> Backend:
        return physics.make_backend(self._physics_name, self.compiled)

    def moment(self, data: Data) -> DerivedState:
        return DerivedState(self.index, lambda: self.backend, data)

    def read(self, moment: DerivedState, channels: Collection[Channel], key: jax.Array | None = None) -> Readings:
        """The present value of each channel; with a key, as the sensor's noise leaves it."""
        sensors = self.index.sensors
        cast = frozenset(channel for channel in channels if isinstance(sensors[channel[0]].probe, RayCaster))
        if cast and cast not in self._optics:
            self._optics[cast] = SensorTracer(self.compiled, cast, self._tracer)
        traced = self._optics[cast](moment.data) if cast else {}
        readings = {}
        for channel in channels:
            sensor = sensors[channel[0]]
            value = traced[channel] if channel in cast else moment.measure(sensor, channel[1])
            value = value.astype(channel_spec(self.index, channel).dtype)
            readings[channel] = value if key is None else _corrupted(sensor, channel[1], value, key)
        return readings

    def assemble(self, readings: Mapping[Channel, jax.Array]) -> dict[str, jax.Array]:
        result = {}
        for observation in self.index.program.observations:
            parts, dtype = (
                [readings[channel] for channel in observation.channels],
                observation_spec(self.index, observation).dtype,
            )
            joined = observation.joined
            result[observation.name] = jnp.concatenate([p.ravel().astype(dtype) for p in parts]) if joined else parts[0]
        return result


def _corrupted(sensor: Sensor, channel: str, value: jax.Array, key: jax.Array) -> jax.Array:
    caster = sensor.probe if isinstance(sensor.probe, RayCaster) and channel in ("depth", "distance") else None
    if std := dict(sensor.noise).get(channel):
        draw = jax.random.normal(streams.typed(streams.stream(key, *sensor.at, channel)), value.shape, jnp.float32)
        noisy = value.astype(jnp.float32) + std * draw
        if channel == "rgb":
            noisy = jnp.clip(jnp.round(noisy), 0, 255)
        value = (jnp.maximum(noisy, 0) if caster else noisy).astype(value.dtype)
    if caster and caster.dropout:
        value = jnp.where(
            streams.uniform(streams.stream(key, *sensor.at, "dropout"), value.shape) < caster.dropout, 0, value
        )
    return value
