"""Gaussian noise and dropout."""

import jax
import jax.numpy as jnp

from scenecc._ir.program import RayCaster, Sensor
from scenecc._link.sensors import SENSORS
from scenecc._runtime import streams
from scenecc._runtime.data import Data


def with_noise(sensor: Sensor, channel: str, value: jax.Array, key: jax.Array, data: Data) -> jax.Array:
    """Keeps the value's shape and dtype."""
    channel_type = SENSORS[sensor.kind].channels[channel]
    if std := dict(sensor.noise).get(channel):
        noise = streams.normal(streams.stream(key, *sensor.at, channel), value.shape)
        noisy = value.astype(jnp.float32) + std * noise
        if jnp.issubdtype(value.dtype, jnp.integer):
            noisy = jnp.round(noisy)
        value = jnp.clip(noisy, *channel_type.bounds).astype(value.dtype)
    if channel_type.drops_out and isinstance(sensor.probe, RayCaster) and sensor.probe.dropout:
        chance = streams.uniform(streams.stream(key, *sensor.at, "dropout"), value.shape)
        value = jnp.where(chance < sensor.probe.dropout, 0, value)
    return value
