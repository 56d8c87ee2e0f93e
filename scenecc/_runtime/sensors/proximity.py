"""The pseudo-lidar.

A target at u bins round from +x, with k = floor(u) and f = u - k, offers its strength s to bin k, f s to bin k + 1 and
(1 - f) s to bin k - 1. Each bin keeps its best offer. Elevation is shared out in the same way, without wrapping.
"""

import jax
import jax.numpy as jnp

from scenecc import _rotations as rot
from scenecc._ir.program import Proximity
from scenecc._link.index import SceneIndex
from scenecc._runtime.kinematics import Kinematics, separation


def closeness(index: SceneIndex, kinematics: Kinematics, sensor: rot.Pose, probe: Proximity) -> jax.Array:
    offsets = [separation(sensor.pos, kinematics.poses(index.frames(ref)), index.is_disc(ref)) for ref in probe.targets]
    local = rot.unrotate(sensor.quat, jnp.concatenate(offsets))
    (x, y, z), distance = local.T, rot.norm(local)
    strength = 1 - distance / probe.far if probe.falloff == "linear" and probe.far else jnp.exp(-distance)
    strength = strength if probe.far is None else jnp.where(distance <= probe.far, strength, 0)
    offers = strength[:, None] * _shares(jnp.arctan2(y, x) / (2 * jnp.pi) % 1, probe.bins, wraps=True)
    if probe.elevation_bins is not None:
        bands = _shares(jnp.arctan2(z, jnp.hypot(x, y)) / jnp.pi + 0.5, probe.elevation_bins, wraps=False)
        offers = bands[:, :, None] * offers[:, None, :]
    return offers.max(axis=0)


def _shares(fraction: jax.Array, bins: int, *, wraps: bool) -> jax.Array:
    """Shaped (targets, bins). The rule is a trapezoid: 1 across the bin, falling to 0 one bin beyond each edge."""
    from_middle = jnp.abs(fraction[:, None] * bins - (jnp.arange(bins)[None] + 0.5))
    return jnp.clip(1.5 - (jnp.minimum(from_middle, bins - from_middle) if wraps else from_middle), 0, 1)
