"""Gaussian and uniform noise, bias and dropout."""

import jax
import jax.numpy as jnp

from scenecc._ir import userdata
from scenecc._ir.program import RayCaster, Sensor
from scenecc._ir.signals import ChannelNoise
from scenecc._ir.values import Value
from scenecc._link.sensors import SENSORS
from scenecc._runtime import streams
from scenecc._runtime.data import Data
from scenecc._runtime.sensors.repeatable import product


def with_noise(sensor: Sensor, channel: str, value: jax.Array, key: jax.Array, data: Data) -> jax.Array:
    """Keeps the value's shape and dtype."""
    channel_type = SENSORS[sensor.kind].channels[channel]
    noise = _noise(sensor, channel, value.shape, key, data)
    if noise is not None:
        noisy = value.astype(jnp.float32) + noise
        if jnp.issubdtype(value.dtype, jnp.integer):
            noisy = jnp.round(noisy)
        value = jnp.clip(noisy, *channel_type.bounds).astype(value.dtype)
    if channel_type.drops_out and isinstance(sensor.probe, RayCaster) and sensor.probe.dropout:
        chance = streams.uniform(streams.stream(key, *sensor.at, "dropout"), value.shape)
        value = jnp.where(chance < sensor.probe.dropout, 0, value)
    return value


def _noise(sensor: Sensor, channel: str, shape: tuple[int, ...], key: jax.Array, data: Data) -> jax.Array | None:
    """What is added to one reading; None if the channel has no noise."""
    if std := dict(sensor.noise).get(channel):
        return std * streams.normal(streams.stream(key, *sensor.at, channel), shape)
    terms = sensor.noise_terms_of(channel)
    if terms is None:
        return None
    total = jnp.zeros(shape, jnp.float32)
    if terms.std:
        gaussian = streams.normal(streams.stream(key, *sensor.at, channel), shape)
        total += product(jnp.maximum(_drawn(terms, terms.std, userdata.NOISE_STD, data), 0), gaussian)
    if terms.half_width:
        uniform = 2 * streams.uniform(streams.stream(key, *sensor.at, channel, "half_width"), shape) - 1
        total += product(jnp.maximum(_drawn(terms, terms.half_width, userdata.NOISE_HALF_WIDTH, data), 0), uniform)
    if terms.bias:
        total += _drawn(terms, terms.bias, userdata.NOISE_BIAS, data)
    return total


def _drawn(terms: ChannelNoise, term: Value, start: int, data: Data) -> jax.Array:
    """The episode's value of one term, shaped (1,) or (components,)."""
    nominal = jnp.asarray(term.nominal, jnp.float32)
    if terms.address is None or not term.random:
        return nominal
    return nominal + data.userdata[terms.address + start :][: len(nominal)].astype(jnp.float32)
