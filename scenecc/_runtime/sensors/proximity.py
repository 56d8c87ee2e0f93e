"""The pseudo-lidar.

A target at u bins round from +x, with k = floor(u) and f = u - k, offers its strength s to bin k, f s to bin k + 1 and
(1 - f) s to bin k - 1. Each bin keeps its best offer. Elevation is shared out in the same way, without wrapping.
"""

import jax
import jax.numpy as jnp
import numpy as np

from scenecc import _rotations as rot
from scenecc._derivatives import arctan2
from scenecc._ir.program import Proximity, Sensor
from scenecc._runtime.derived import DerivedState
from scenecc._runtime.draws import unless_absent
from scenecc._runtime.kinematics import separation

_XY = np.array([1, 1, 0], np.float32)


def measure(state: DerivedState, sensor: Sensor, channel: str) -> jax.Array:
    """Shaped (bins,), or with `elevation_bins` before or after that."""
    probe = sensor.probe
    assert isinstance(probe, Proximity)
    index = state.index
    pose = state.kinematics.pose(index.sensor_frame(sensor))
    local = _offsets(state, probe, pose)
    x, y, z = local.T
    azimuth = arctan2(y, x) / (2 * jnp.pi) % 1
    bodies = [frame.body for target in probe.targets for frame in index.frames(target)]
    strengths = unless_absent(index, state.data, bodies, _strength(probe, rot.norm(local)))
    buttons = index.program.task and index.program.task.buttons
    if buttons and any(ref.name == sensor.name for ref in buttons.blinds):
        strengths = jnp.where(state.data.userdata[buttons.address] > 0, 0, strengths)
    offers = strengths[:, None] * _shares(azimuth, probe.bins, wraps=True)
    if probe.elevation_bins is None:
        return offers.max(axis=0, initial=0)
    elevation = arctan2(z, jnp.hypot(x, y)) / jnp.pi + 0.5
    bands = _shares(elevation, probe.elevation_bins, wraps=False)
    offers = bands[:, :, None] * offers[:, None, :]
    if not probe.diagonals:
        in_cross = _is_own(elevation, probe.elevation_bins)[:, :, None] | _is_own(azimuth, probe.bins)[:, None, :]
        offers = jnp.where(in_cross, offers, 0)
    best = offers.max(axis=0, initial=0)
    return best.T if probe.first_axis == "azimuth" else best


def _offsets(state: DerivedState, probe: Proximity, pose: rot.Pose) -> jax.Array:
    """To each target, in the sensor's axes, shaped (targets, 3)."""
    index = state.index
    targets = [(state.kinematics.poses(index.frames(ref)), index.is_disc(ref)) for ref in probe.targets]
    if probe.flat:
        on_floor = jnp.concatenate([poses.pos for poses, _ in targets]) * _XY
        return rot.unrotate(pose.quat, on_floor - pose.pos) * _XY
    offsets = [separation(pose.pos, poses, flat=is_disc) for poses, is_disc in targets]
    return rot.unrotate(pose.quat, jnp.concatenate(offsets))


def _strength(probe: Proximity, distance: jax.Array) -> jax.Array:
    if probe.far is None:
        return jnp.exp(-distance)
    strength = 1 - distance / probe.far if probe.falloff == "linear" else jnp.exp(-distance)
    return jnp.where(distance <= probe.far, strength, 0)


def _is_own(fraction: jax.Array, bins: int) -> jax.Array:
    """Whether each target lies in each bin, shaped (targets, bins)."""
    return jnp.minimum(jnp.floor(fraction * bins), bins - 1)[:, None] == np.arange(bins)[None]


def _shares(fraction: jax.Array, bins: int, *, wraps: bool) -> jax.Array:
    """Shaped (targets, bins). The rule is a trapezoid: 1 across the bin, falling to 0 one bin beyond each edge."""
    from_middle = jnp.abs(fraction[:, None] * bins - (jnp.arange(bins)[None] + 0.5))
    if wraps:
        from_middle = jnp.minimum(from_middle, bins - from_middle)
    return jnp.clip(1.5 - from_middle, 0, 1)
