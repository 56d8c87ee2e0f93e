"""What follows from a primitive's size, for NumPy at build time and for JAX in an episode.

A size is (..., 3), in MuJoCo's terms: radii and half-lengths.
"""

import math

import numpy as np

from scenecc._ir.values import Value
from scenecc._rotations import Array, namespace, norm

SMALLEST = 1e-6
_DEVIATIONS = 3
_LEAST_SHARE = 0.1


def dimension_limits(dimensions: tuple[Value, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The least and the greatest (n,) of each number. A normal's tails are cut off, well before it reaches 0."""
    lows, highs = [], []
    for part in (part for value in dimensions for part in value.parts):
        rows = np.array(part.rows)
        if part.kind == "normal":
            mean, std = rows
            rows = np.array([np.maximum(mean - _DEVIATIONS * std, _LEAST_SHARE * mean), mean + _DEVIATIONS * std])
        lows.append(rows.min(axis=0))
        highs.append(rows.max(axis=0))
    return np.concatenate(lows), np.concatenate(highs)


def size_from(shape: str, dimensions: Array) -> Array:
    """`dimensions` (n,) are as a scene writes them: three full extents, or a radius and any full height."""
    if shape in ("box", "ellipsoid"):
        return dimensions / 2
    xp = namespace(dimensions)
    radius, half_height = dimensions[0], dimensions[-1] / 2
    half_lengths = {
        "sphere": 0 * radius,
        "cylinder": half_height,
        "capsule": xp.maximum(half_height - radius, SMALLEST),
    }
    return xp.stack([radius, half_lengths[shape], 0 * radius])


def largest_size(shape: str, dimensions: tuple[Value, ...]) -> np.ndarray:
    """(3,): a shape of this size holds every one that can be drawn, but for a thin capsule's ends."""
    return np.asarray(size_from(shape, dimension_limits(dimensions)[1]))


def half_extents(shape: str, size: Array) -> Array:
    """(..., 3), of the box that holds it."""
    if shape in ("box", "ellipsoid"):
        return size
    radius, half_length = size[..., 0], size[..., 1]
    half_heights = {"sphere": radius, "cylinder": half_length, "capsule": radius + half_length}
    return namespace(size).stack([radius, radius, half_heights[shape]], axis=-1)


def bounding_radius(shape: str, size: Array) -> Array:
    if shape == "box":
        return norm(size)
    if shape == "cylinder":
        return norm(size[..., :2])
    return half_extents(shape, size).max(axis=-1)


def volume(shape: str, size: Array) -> Array:
    if shape == "capsule":
        radius, half_length = size[..., 0], size[..., 1]
        return math.pi * radius**2 * (2 * half_length + 4 / 3 * radius)
    factors = {"box": 8, "cylinder": 2 * math.pi, "sphere": 4 / 3 * math.pi, "ellipsoid": 4 / 3 * math.pi}
    return factors[shape] * half_extents(shape, size).prod(axis=-1)


def unit_inertia(shape: str, size: Array) -> Array:
    """(..., 3): the moments about its own axes, for a mass of 1."""
    spread = _variances(shape, size)
    return spread[..., np.array([1, 2, 0])] + spread[..., np.array([2, 0, 1])]


def _variances(shape: str, size: Array) -> Array:
    """(..., 3): the means of x², y² and z² over its volume."""
    if shape != "capsule":
        divisors = {"box": (3, 3, 3), "cylinder": (4, 4, 3), "sphere": (5, 5, 5), "ellipsoid": (5, 5, 5)}
        return half_extents(shape, size) ** 2 / np.broadcast_to(divisors[shape], size.shape)
    radius, half_length = size[..., 0], size[..., 1]
    caps = 2 * radius / (2 * radius + 3 * half_length)  # their share of the volume
    across = radius**2 * (caps / 5 + (1 - caps) / 4)
    along_caps = half_length**2 + 3 / 4 * half_length * radius + radius**2 / 5
    along = caps * along_caps + (1 - caps) * half_length**2 / 3
    return namespace(size).stack([across, across, along], axis=-1)
