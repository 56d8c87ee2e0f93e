"""Goes to the first waypoint, and then round all of them."""

import functools

import jax
import jax.numpy as jnp
import numpy as np

from scenecc import _rotations as rot
from scenecc._ir.program import Motion


def position(motion: Motion, center: np.ndarray, start: jax.Array, travelled: jax.Array) -> jax.Array:
    """From `start` (instances, 3) and the meters `travelled` (instances,) to positions (instances, 3)."""
    return jax.vmap(functools.partial(_along_path, motion))(start, travelled)


def _along_path(motion: Motion, start: jax.Array, travelled: jax.Array) -> jax.Array:
    written = np.array([(*point, 0.0)[:3] for point in motion.waypoints])
    keeps_height = np.array([[0.0, 0.0, float(len(point) == 2)] for point in motion.waypoints])
    waypoints = written + start[None] * (1.0 if motion.relative else keeps_height)
    path = jnp.concatenate([start[None], waypoints, waypoints[:1]])
    arc_lengths = jnp.cumsum(jnp.append(0, rot.norm(jnp.diff(path, axis=0))))
    lead_in = arc_lengths[1]
    lap = jnp.maximum(arc_lengths[-1] - lead_in, 1e-9)
    along = jnp.where(travelled < lead_in, jnp.maximum(travelled, 0), lead_in + (travelled - lead_in) % lap)
    return jnp.stack([jnp.interp(along, arc_lengths, column) for column in path.T])
