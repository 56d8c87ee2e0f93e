"""Cuts triangles along a grid, to find exactly what part of each voxel a surface takes."""

from typing import NamedTuple

import numpy as np

_POLYGONS_AT_ONCE = 200_000


class Voxels(NamedTuple):
    """Those that a surface passes through. Coordinates count voxels."""

    keys: np.ndarray
    """(n,): flat indices into the grid, in rising order."""
    low: np.ndarray
    """(n, 3): the least coordinates of the surface inside each."""
    high: np.ndarray


class _Polygons(NamedTuple):
    vertices: np.ndarray
    """(vertices, 3), polygon after polygon."""
    starts: np.ndarray
    """(polygons,): where each begins in `vertices`."""
    keys: np.ndarray
    """(polygons,): flat indices over the axes that have been cut."""


def area_vectors(triangles: np.ndarray) -> np.ndarray:
    """Normals as long as the areas: (n, 3, 3) -> (n, 3)."""
    return np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0]) / 2


def polygon_counts(triangles: np.ndarray) -> np.ndarray:
    """About how many pieces the grid cuts each triangle into: (n, 3, 3) -> (n,)."""
    return 1 + np.abs(area_vectors(triangles)).sum(axis=1) + np.ptp(triangles, axis=1).sum(axis=1)


def voxelize(triangles: np.ndarray, shape: tuple[int, ...]) -> Voxels:
    """`triangles` (n, 3, 3) lie within a grid of unit voxels that begins at the origin."""
    batches = np.cumsum(polygon_counts(triangles)) // _POLYGONS_AT_ONCE
    parts = [_voxelize_batch(batch, shape) for batch in np.split(triangles, np.flatnonzero(np.diff(batches)) + 1)]
    return _merged(*(np.concatenate(field) for field in zip(*parts, strict=True)))


def _voxelize_batch(triangles: np.ndarray, shape: tuple[int, ...]) -> Voxels:
    polygons = _Polygons(triangles.reshape(-1, 3), 3 * np.arange(len(triangles)), np.zeros(len(triangles), np.int64))
    for axis, slabs in enumerate(shape):
        polygons = _cut(polygons, axis, slabs)
    vertices, starts, keys = polygons
    return _merged(keys, np.minimum.reduceat(vertices, starts), np.maximum.reduceat(vertices, starts))


def _cut(polygons: _Polygons, axis: int, slabs: int) -> _Polygons:
    """Cuts convex polygons at every whole coordinate of one axis.

    An edge gives its end to the slab in which it ends, and each point where it crosses a plane to the slabs on both
    sides. Sorted by slab, these points are still in their order around each piece.
    """
    ends, starts, keys = polygons
    sizes = np.diff(starts, append=len(ends))
    previous = np.arange(len(ends)) - 1
    previous[starts] += sizes
    last_slab = ends[:, axis].astype(np.int64)
    first_slab = last_slab[previous]
    points_per_edge = 2 * np.abs(last_slab - first_slab) + 1

    edge = np.repeat(np.arange(len(ends)), points_per_edge)
    rank = np.arange(len(edge)) - (np.cumsum(points_per_edge) - points_per_edge)[edge]
    direction = np.sign(last_slab - first_slab)[edge]
    slab = first_slab[edge] + direction * ((rank + 1) // 2)
    points = ends[edge]

    crossings = np.flatnonzero(rank < points_per_edge[edge] - 1)
    plane = (first_slab[edge] + direction * (rank // 2) + (direction > 0))[crossings]
    begin = ends[previous[edge[crossings]]]
    along = points[crossings] - begin
    points[crossings] = begin + along * ((plane - begin[:, axis]) / along[:, axis])[:, None]

    pieces = np.repeat(np.arange(len(starts)), sizes)[edge] * slabs + slab
    order, new_starts = _runs(pieces)
    owner, own_slab = np.divmod(pieces[order[new_starts]], slabs)
    return _Polygons(points[order], new_starts, keys[owner] * slabs + own_slab)


def _merged(keys: np.ndarray, low: np.ndarray, high: np.ndarray) -> Voxels:
    order, starts = _runs(keys)
    return Voxels(
        keys[order[starts]], np.minimum.reduceat(low[order], starts), np.maximum.reduceat(high[order], starts)
    )


def _runs(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The stable order of the keys, and where in it each distinct key begins."""
    order = np.argsort(keys, kind="stable")
    return order, np.flatnonzero(np.diff(keys[order], prepend=-1))
