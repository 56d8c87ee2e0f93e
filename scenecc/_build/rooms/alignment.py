"""Finds the direction of a room's walls and the height of its floor. Triangles are (n, 3, 3), with z up."""

import math
from typing import NamedTuple

import numpy as np

from scenecc._build.rooms.voxels import area_vectors

_LEVEL_COSINE = 0.8  # generous, since the small triangles of a scan point in many directions
_WALL_COSINE = 0.3
_WALL_SPREAD_DEG = 5
_LARGE_SHARE = 0.25  # of the largest level area, for a level to be a possible floor
_THICKEST_SLAB = 7  # voxels
_DEVIATIONS = 8  # median absolute ones: what lies higher is no longer the floor's own roughness


class Floor(NamedTuple):
    height: float
    faces_up: bool
    """If not, it may be only the undersides of what stands on some other floor."""


def wall_angle(triangles: np.ndarray) -> float:
    """The yaw, within 45 degrees of 0, that most of the walls' area is parallel or square to."""
    normals = area_vectors(triangles)
    areas = np.linalg.norm(normals, axis=1)
    is_wall = np.abs(normals[:, 2]) < _WALL_COSINE * areas
    if not is_wall.any():
        return 0.0
    areas = areas[is_wall]
    degrees = np.degrees(np.arctan2(normals[is_wall, 1], normals[is_wall, 0]))
    histogram = np.bincount(np.round(degrees).astype(int) % 90, areas, minlength=90)
    peak = int((np.roll(histogram, 1) + 2 * histogram + np.roll(histogram, -1)).argmax())
    offsets = (degrees - peak + 45) % 90 - 45
    near = np.abs(offsets) <= _WALL_SPREAD_DEG
    angle = round(peak + _median(offsets[near], areas[near]), 2)
    return math.radians((angle + 45) % 90 - 45)


def find_floor(triangles: np.ndarray, resolution: float) -> Floor:
    """The top of the lowest large level surface. A rough one counts at its peaks, up to half a voxel high."""
    normals = area_vectors(triangles)
    is_level = np.abs(normals[:, 2]) > _LEVEL_COSINE * np.linalg.norm(normals, axis=1)
    if not is_level.any():
        return Floor(float(triangles[..., 2].min()), faces_up=False)
    vertex_heights = triangles[is_level, :, 2]
    heights = vertex_heights.mean(axis=1)
    upward = normals[is_level, 2]
    areas = np.abs(upward)

    near = np.abs(heights - _floor_level(heights, areas, resolution)) <= 0.75 * resolution
    middle = _median(heights[near], areas[near])
    roughness = _median(np.abs(heights[near] - middle), areas[near])
    ceiling = middle + min(_DEVIATIONS * roughness, resolution / 2) + resolution / 100
    top = vertex_heights[vertex_heights <= ceiling].max()
    return Floor(float(top), faces_up=bool(areas[near & (upward > 0)].sum() > 0.1 * areas[near].sum()))


def _floor_level(heights: np.ndarray, areas: np.ndarray, resolution: float) -> float:
    """To within half a voxel. The lowest large level may be the underside of a slab, whose top is then the floor."""
    step = resolution / 2
    histogram = np.bincount(((heights - heights.min()) / step).astype(int), areas)
    sums = histogram + np.append(histogram[1:], 0)  # so that no level is split between two bins
    lowest = int(np.argmax(sums >= _LARGE_SHARE * sums.max()))
    slab = sums[lowest : lowest + 2 * _THICKEST_SLAB]
    highest = lowest + np.flatnonzero(slab >= 0.75 * slab.max())[-1]
    return float(heights.min() + (highest + 1) * step)


def _median(values: np.ndarray, weights: np.ndarray) -> float:
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))
