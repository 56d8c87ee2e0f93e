"""The maps of a surface, and sampling from them, for NumPy at build time and for JAX at each reset.

A map is a level grid in the surface's entity, so anything that has one height at each point can be a surface. `option`
says which of a surface's maps an episode has.
"""

import io
from collections.abc import Mapping, Sequence

import numpy as np

from scenecc import _rotations as rot
from scenecc._ir.program import Placement, Surface
from scenecc._link.layout import resting_height
from scenecc._rotations import Array, Pose

# What a cell of a `SurfaceMap` holds. Bundles depend on these numbers.
SOLID = 0
NARROW = 1
"""Open floor that is too near a solid, or cut off from the free floor."""
FREE = 2


def encode_grid(grid: np.ndarray) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, grid)
    return buffer.getvalue()


def decode_grid(content: bytes) -> np.ndarray:
    return np.asarray(np.load(io.BytesIO(content)))


def take(table: np.ndarray, index: Array) -> Array:
    """`table[index]`, also for an index that JAX is tracing."""
    return rot.namespace(index).asarray(table)[index]


class Grids:
    """One array (x, y, ...) for each option. They differ in size, so they are kept end to end."""

    def __init__(self, grids: Sequence[np.ndarray]) -> None:
        self._shapes = np.array([grid.shape[:2] for grid in grids], np.int32)
        self._starts = first_rows(self._shapes.prod(axis=1))
        self._values = np.concatenate([grid.reshape(-1, *grid.shape[2:]) for grid in grids])

    def at(self, option: Array, cells: Array) -> Array:
        """`cells` (n, 2) are whole numbers. Those beyond the grid count as its border."""
        xp = rot.namespace(option, cells)
        shape = take(self._shapes, option)
        inside = xp.clip(cells, 0, shape[None] - 1).astype(np.int32)
        return take(self._values, take(self._starts, option) + inside[:, 0] * shape[1] + inside[:, 1])


def first_rows(lengths: Sequence[int] | np.ndarray) -> np.ndarray:
    """Where each of several tables begins when they are put end to end."""
    return np.cumsum([0, *lengths[:-1]]).astype(np.int32)


class MapFrames:
    """Converts between the surface entity's frame and a map's coordinates: x and y in cells, and z in meters."""

    def __init__(self, surface: Surface) -> None:
        self._pos = np.array([each.pos for each in surface.maps])
        self._quat = np.array([each.quat for each in surface.maps])
        self._scale = np.array([(each.cell, each.cell, 1.0) for each in surface.maps])

    def cell(self, option: Array) -> Array:
        return take(self._scale, option)[0]

    def to_entity(self, option: Array, points: Array) -> Array:
        """(n, 3) -> (n, 3)."""
        return self._pose(option).apply(points * take(self._scale, option)[None])

    def to_map(self, option: Array, points: Array) -> Array:
        """(n, 3) -> (n, 3)."""
        return self._pose(option).inverse().apply(points) / take(self._scale, option)[None]

    def _pose(self, option: Array) -> Pose:
        return Pose(take(self._pos, option), take(self._quat, option))


class Spawner:
    """Where one entity can start on its surface."""

    def __init__(self, surface: Surface, placement: Placement, assets: Mapping[str, bytes]) -> None:
        self.surface = surface
        self._placement = placement
        self._frames = MapFrames(surface)
        heights = [decode_grid(assets[file]) for file in placement.spawn_maps]
        cells = [np.argwhere(~np.isnan(grid)).astype(np.int32) for grid in heights]
        self._heights = Grids([np.nan_to_num(grid) for grid in heights])
        self._cells = np.concatenate(cells)
        self._counts = np.array([len(each) for each in cells], np.int32)
        self._starts = first_rows(self._counts)

    def centers(self, option: Array, parent_from_surface: Pose, unit: Array) -> Array:
        """Maps points of the unit cube, shaped (n, 3), evenly to centers in the parent's frame."""
        xp = rot.namespace(option, unit)
        count = take(self._counts, option)
        rows = xp.minimum((unit[:, 2] * count).astype(np.int32), count - 1)
        cells = take(self._cells, take(self._starts, option) + rows)
        centers = self._resting(option, parent_from_surface, cells + unit[:, :2] - 0.5, cells)
        region = self._placement.region
        if region is None or not region.extent:
            return centers
        half_span = np.append(np.array(region.extent) / 2 - (region.keepout or 0), np.inf)
        return xp.clip(centers, (region.center - half_span)[None], (region.center + half_span)[None])

    def rested(self, option: Array, parent_from_surface: Pose, xy: Array) -> Array:
        """The centers (n, 3) over points (n, 2), both in the parent's frame."""
        xp = rot.namespace(option, xy)
        points = parent_from_surface.inverse().apply(xp.pad(xy, ((0, 0), (0, 1))))
        on_map = self._frames.to_map(option, points)[:, :2]
        heights = self._resting(option, parent_from_surface, on_map, xp.round(on_map))[:, 2:]
        return xp.concatenate([xy, heights], axis=1)

    def _resting(self, option: Array, parent_from_surface: Pose, on_map: Array, cells: Array) -> Array:
        heights = self._heights.at(option, cells) + resting_height(self._placement)
        points = rot.namespace(on_map, heights).concatenate([on_map, heights[:, None]], axis=1)
        return parent_from_surface.apply(self._frames.to_entity(option, points))
