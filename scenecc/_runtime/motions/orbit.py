"""Circles about +z: round a common center, or each instance on a circle of its own."""

import jax
import jax.numpy as jnp
import numpy as np

from scenecc import _rotations as rot
from scenecc._ir.program import Motion


def position(motion: Motion, center: np.ndarray, start: jax.Array, travelled: jax.Array) -> jax.Array:
    """From `start` (instances, 3) and the meters `travelled` (instances,) to positions (instances, 3)."""
    if motion.radius is None:
        arm = (start - center[None]) * np.array([[1.0, 1.0, 0.0]])
    else:
        phase = np.radians(motion.phase_deg)
        arm = jnp.zeros_like(start) + motion.radius * np.array([[np.cos(phase), np.sin(phase), 0]])
    angle = travelled / jnp.maximum(rot.norm(arm), 1e-9)
    return start - arm + rot.rotate(rot.about(rot.Z, angle), arm)
