"""A fixed number of points from cameras and rays, in the sensor's frame."""

from collections.abc import Callable, Mapping

import jax
import jax.numpy as jnp
import numpy as np

from scenecc._ir.depth import PointCloud
from scenecc._ir.program import Channel, RayCaster, Sensor
from scenecc._link.ray_patterns import rays
from scenecc._link.traced_channels import FRAME, range_channel
from scenecc._runtime import streams
from scenecc._runtime.derived import DerivedState
from scenecc._runtime.sensors.depth_models import is_hit
from scenecc._runtime.sensors.repeatable import dot, product

Traced = Mapping[Channel, jax.Array]
Read = Callable[[Channel], jax.Array]
"""Gives a traced channel as its sensor reads it, noise included."""


def measure(
    state: DerivedState, sensor: Sensor, channel: str, traced: Traced, read: Read, key: jax.Array | None
) -> jax.Array:
    """Shaped (count, 3). Points repeat if too few are valid, and are all 0 if none is."""
    cloud = sensor.probe
    assert isinstance(cloud, PointCloud)
    if cloud.clean:
        read = traced.__getitem__
    sources = [state.index.sensors[ref.name] for ref in cloud.sources]
    in_world, masks = zip(*(_world_points(source, traced, read) for source in sources), strict=True)
    frame = traced[sensor.name, FRAME]
    points = jnp.concatenate(in_world)
    is_valid = jnp.concatenate(masks)
    if cloud.crop:
        low, high = np.array(cloud.crop, np.float32)
        local = _in_frame(frame, points)
        is_valid &= ((low <= local) & (local <= high)).all(axis=-1)
    chosen = _choose(is_valid, _places_in_strata(sensor, cloud.count, key))
    if channel == "rgb":
        values = jnp.concatenate([_colors(source, traced, read) for source in sources])[chosen]
    else:
        values = _in_frame(frame, points[chosen])
    return jnp.where(is_valid[chosen, None], values, 0)


def _in_frame(frame: jax.Array, points: jax.Array) -> jax.Array:
    """From the world: (4, 3), (n, 3) -> (n, 3)."""
    return dot((points - frame[3])[:, None], frame[:3])


def _world_points(source: Sensor, traced: Traced, read: Read) -> tuple[jax.Array, jax.Array]:
    """Each hit (rays, 3), moved along its ray to the range that was read, and whether there is one (rays,)."""
    ranges = source.name, range_channel(source)
    true, measured = traced[ranges], read(ranges)
    is_valid = is_hit(traced[source.name, "normal"]) & (measured != 0) & (true != 0)
    error = measured / jnp.where(is_valid, true, 1) - 1
    hits = traced[source.name, "points"]
    points = hits + product(error[..., None], hits - _ray_origins(source, traced[source.name, FRAME]))
    return points.reshape(-1, 3), is_valid.ravel()


def _ray_origins(source: Sensor, frame: jax.Array) -> jax.Array:
    """In the world, shaped (3,) if all rays share one."""
    assert isinstance(source.probe, RayCaster)
    if source.camera:
        return frame[3]
    origins, _ = rays(source.probe.pattern)
    if not origins.any():
        return frame[3]
    return frame[3] + dot(jnp.asarray(origins[..., None, :], jnp.float32), frame[:3].T)


def _colors(source: Sensor, traced: Traced, read: Read) -> jax.Array:
    """Shaped (rays, 3). `rays` see no color, so theirs is black."""
    if source.camera:
        return read((source.name, "rgb")).reshape(-1, 3)
    return jnp.zeros((traced[source.name, "distance"].size, 3), jnp.uint8)


def _places_in_strata(sensor: Sensor, count: int, key: jax.Array | None) -> jax.Array:
    """Numbers in [0, 1), shaped (count,). Without a key they are fixed, but uneven so that points form no stripes."""
    if key is None:
        return jnp.asarray(np.arange(count) * np.sqrt(2) % 1, jnp.float32)
    return streams.uniform(streams.stream(key, *sensor.at, "sample"), (count,))


def _choose(is_valid: jax.Array, places: jax.Array) -> jax.Array:
    """Indices (count,) of valid rays, one from each of `count` equal runs of them. It needs no sort."""
    count = len(places)
    valid_so_far = jnp.cumsum(is_valid, dtype=jnp.uint32)
    whole, rest = jnp.divmod(valid_so_far[-1], np.uint32(count))
    numbers = jnp.arange(count, dtype=jnp.uint32)
    starts = numbers * whole + numbers * rest // count
    lengths = jnp.diff(starts, append=valid_so_far[-1:])
    ranks = starts + (places * lengths).astype(jnp.uint32)
    return jnp.searchsorted(valid_so_far, ranks, side="right").clip(max=len(is_valid) - 1)
