"""The noise and holes of depth cameras and lidars.

Geometry comes from traced channels alone, so it follows whatever pose and lens a world has.
"""

import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

import jax
import jax.numpy as jnp

from scenecc._ir.depth import DepthModel, PointCloud
from scenecc._ir.program import Channel, RayCaster, Sensor
from scenecc._link.traced_channels import FRAME, RANGES
from scenecc._runtime import streams
from scenecc._runtime.sensors.repeatable import dot, length, product

_EDGE = 0.9  # a pixel that is nearer than this much of its neighbor's distance starts another surface
_LEAST_DEPTH = 1e-4  # a pixel that its lens gives no ray has none


class _Column(NamedTuple):
    """Each shaped (H,). A bearing is infinite where there is no ray, and the second also where there is no hit."""

    first: jax.Array
    second: jax.Array
    distance: jax.Array


_Swept = tuple[jax.Array, jax.Array, _Column]
"""For each row, the bearing from which the second imager's view is covered, its left border, and the last column."""


def with_depth_model(
    sensor: Sensor,
    channel: str,
    value: jax.Array,
    traced: Mapping[Channel, jax.Array],
    key: jax.Array,
    add_noise: Callable[[jax.Array], jax.Array],
) -> jax.Array:
    """Any channel's reading, from its true `value`. `add_noise` adds the sensor's other noise, which fills no hole."""
    caster = sensor.probe
    if isinstance(caster, PointCloud) and channel == "points":
        return jnp.where(value.any(), add_noise(value), 0)
    if channel not in RANGES or not isinstance(caster, RayCaster):
        return add_noise(value)
    if caster.min_range:
        return jnp.where(value < caster.min_range, 0, add_noise(value))
    if caster.depth_model is None:
        return add_noise(value)
    depth, points, normals, frame = (traced[sensor.name, name] for name in ("depth", "points", "normal", FRAME))
    offsets = points - frame[3]
    measured = _noisy_depth(caster.depth_model, depth, offsets, streams.stream(key, *sensor.at, "depth_model"))
    is_valid = _is_measurable(caster.depth_model, depth, offsets, normals, frame) & (measured > 0)
    if channel == "distance":
        measured = measured * value / jnp.where(is_valid, depth, 1)
    return jnp.where(is_valid, add_noise(measured), 0)


def is_hit(normals: jax.Array) -> jax.Array:
    """(..., 3) -> (...). A miss has no normal."""
    return dot(normals, normals) > 0


def _noisy_depth(model: DepthModel, depth: jax.Array, offsets: jax.Array, key: jax.Array) -> jax.Array:
    """Shaped (H, W). `offsets` (H, W, 3) lead from the camera to each hit."""
    if model.baseline is None:  # time of flight errs along the ray
        distance = length(offsets)
        std = (model.base_noise + product(model.range_noise, distance**2)) * depth / distance
    else:
        std = model.base_noise + product(model.range_noise, depth**2)
    noisy = depth + product(std, streams.normal(key, depth.shape))
    return product(jnp.round(noisy / model.step), model.step) if model.step else noisy


def _is_measurable(
    model: DepthModel, depth: jax.Array, offsets: jax.Array, normals: jax.Array, frame: jax.Array
) -> jax.Array:
    """A mask (H, W)."""
    in_range = (depth > 0) & (depth >= model.min_range) & (depth <= (model.max_range or math.inf))
    faces_ray = jnp.abs(dot(normals, offsets)) >= math.cos(math.radians(model.max_incidence_deg)) * length(offsets)
    is_valid = is_hit(normals) & in_range & faces_ray
    if model.baseline is None:
        return is_valid
    return is_valid & _second_imager_sees(model.baseline, offsets, frame, is_hit(normals))


def _second_imager_sees(baseline: float, offsets: jax.Array, frame: jax.Array, hits: jax.Array) -> jax.Array:
    """A mask (H, W).

    A point's bearing from an imager is the sine of its angle to the right. Along a row it rises, so a point is hidden
    from the second imager if one in a later column has a smaller bearing from there.
    """
    right = -frame[1]
    distance = length(offsets)
    across = dot(offsets, right)
    is_ahead = dot(offsets, frame[0]) > _LEAST_DEPTH
    first = jnp.where(is_ahead, across / distance, jnp.inf)
    second = (across - baseline) / length(offsets - product(baseline, right))
    columns = _Column(first.T, jnp.where(hits & is_ahead, second, jnp.inf).T, distance.T)
    nothing = jnp.full_like(distance[:, 0], jnp.inf)
    start = nothing, nothing, _Column(nothing, nothing, nothing)
    (_, left_border, _), is_uncovered = jax.lax.scan(_sweep, start, jax.lax.stop_gradient(columns), reverse=True)
    return is_uncovered.T & (second >= left_border[:, None])


def _sweep(so_far: _Swept, column: _Column) -> tuple[_Swept, jax.Array]:
    """Goes one column to the left, and says which of its pixels (H,) nothing covers."""
    covered_from, left_border, neighbor = so_far
    gap = neighbor.first - column.first
    half_pixel = jnp.where(jnp.isfinite(gap), gap / 2, 0)
    is_edge = neighbor.distance < _EDGE * column.distance  # it lies between the two pixels' centers
    covered_from = jnp.minimum(covered_from, neighbor.second - jnp.where(is_edge, half_pixel, 0))
    left_border = jnp.minimum(left_border, column.first - half_pixel)
    return (covered_from, left_border, column), column.second < covered_from
