"""The phase of a cycle that starts with the episode."""

import jax
import jax.numpy as jnp

from scenecc._ir.program import Sensor
from scenecc._ir.terms import Clock
from scenecc._runtime.batching import reproducible
from scenecc._runtime.derived import DerivedState


def measure(state: DerivedState, sensor: Sensor, channel: str) -> jax.Array:
    """The sine and the cosine of the phase, shaped (2,)."""
    return reproducible(_on_circle)(phase_angle(state, sensor))


def phase_angle(state: DerivedState, sensor: Sensor) -> jax.Array:
    assert isinstance(sensor.probe, Clock)
    return state.data.time * (2 * jnp.pi / sensor.probe.period)


def _on_circle(angle: jax.Array) -> jax.Array:
    return jnp.stack([jnp.sin(angle), jnp.cos(angle)])
