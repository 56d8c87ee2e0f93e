"""A room seen from above, as a grid: how far each cell is from what stands in the way, and which cells connect."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from scenecc._build.rooms.solids import Solid
from scenecc._link.surfaces import FREE, NARROW, SOLID

STEP = 0.02
"""Meters. What is no higher is part of the floor."""
_COARSEST_CELL = 0.05  # unless the floor is very large
_FLOOR_CELLS = 50_000
_GRID_CELLS = 1_000_000
_LEAST_RADIUS = 1.5  # cells: no path then steps over a thin wall
_HEADROOM = 0.01
_SEAM = 1e-3


class Blocks(NamedTuple):
    """Upright boxes, with z = 0 on the floor."""

    low: np.ndarray
    """(n, 3), in axes that are turned by each one's yaw."""
    high: np.ndarray
    yaw: np.ndarray

    def where(self, mask: np.ndarray) -> "Blocks":
        return Blocks(self.low[mask], self.high[mask], self.yaw[mask])

    def with_solids(self, solids: Sequence[Solid]) -> "Blocks":
        parts = [self]
        for points, axis in solids:
            yaw = math.atan2(axis[1], axis[0])
            local = np.column_stack([points[:, :2] @ _turn(yaw), points[:, 2]])
            parts.append(Blocks(local.min(axis=0)[None], local.max(axis=0)[None], np.array([yaw])))
        return Blocks(*(np.concatenate(field) for field in zip(*parts, strict=True)))


class Size(NamedTuple):
    """The upright cylinder that something needs."""

    radius: float
    height: float


class FloorPlan:
    """Arrays are shaped (x, y), and hold what is true at the center of each cell."""

    def __init__(self, ground: Blocks, blocks: Blocks, resolution: float) -> None:
        """`ground` is what can be stood on, and is not turned."""
        from scipy import ndimage

        self._blocks = blocks
        low, high = ground.low[:, :2].min(axis=0), ground.high[:, :2].max(axis=0)
        bounds_area = float(np.prod(high - low))
        floor_area = min(float(np.prod((ground.high - ground.low)[:, :2], axis=1).sum()), bounds_area)
        least_cells = (math.sqrt(floor_area / _FLOOR_CELLS), math.sqrt(bounds_area / _GRID_CELLS))
        self.cell = round(max(min(resolution, _COARSEST_CELL), *least_cells), 4)
        self.origin = (low - 1.5 * self.cell).round(4)
        """(2,): the center of the first cell. The grid's border has no floor."""
        shape = np.ceil((high - self.origin) / self.cell).astype(int) + 2
        self.centers = self.origin + self.cell * np.moveaxis(np.indices(tuple(shape)), 0, -1)

        has_floor = np.zeros(shape, bool)
        for window, distances, _ in self._near(ground, _SEAM):
            has_floor[window] |= distances <= _SEAM
        self._to_edge = np.maximum(ndimage.distance_transform_edt(has_floor) - 1, 0) * self.cell

    def clearances(self, size: Size) -> np.ndarray:
        """The distance to the floor's edge or to what blocks that height. It is exact to just past the radius."""
        blocks = self._blocks
        in_the_way = (blocks.high[:, 2] > STEP) & (blocks.low[:, 2] < max(size.height, STEP) + _HEADROOM)
        clearances = self._to_edge.copy()
        for window, distances, _ in self._near(blocks.where(in_the_way), size.radius + 3 * self.cell):
            clearances[window] = np.minimum(clearances[window], distances)
        return np.asarray(clearances.round(6))

    def heights(self, radius: float) -> np.ndarray:
        """Of the highest rug or threshold within the radius of any point of the cell."""
        tops = self._blocks.high[:, 2]
        reach = radius + self.cell
        heights = np.zeros(self._to_edge.shape)
        for window, distances, top in self._near(self._blocks.where((tops > 0) & (tops <= STEP)), reach):
            heights[window] = np.maximum(heights[window], top * (distances <= reach))
        return heights.round(5)

    def occupancy(self, size: Size) -> np.ndarray:
        """`FREE` in the largest connected part of the floor on which the size fits, and else `NARROW` or `SOLID`."""
        from scipy import ndimage

        clearances = self.clearances(size)
        cells = np.where(clearances > self.cell / math.sqrt(2), NARROW, SOLID).astype(np.uint8)
        parts, count = ndimage.label(clearances >= max(size.radius, _LEAST_RADIUS * self.cell))
        if count:
            cells[parts == 1 + np.bincount(parts.ravel())[1:].argmax()] = FREE
        return cells

    def _near(self, blocks: Blocks, reach: float) -> Iterator[tuple[tuple[slice, ...], np.ndarray, float]]:
        """For each block: a window that holds every cell within reach, their distances from it, and its top."""
        for low, high, yaw in zip(*blocks, strict=True):
            turn = _turn(yaw)
            middle, half_size = (low[:2] + high[:2]) / 2, (high[:2] - low[:2]) / 2
            center = (turn @ middle - self.origin) / self.cell
            span = (np.abs(turn) @ half_size + reach) / self.cell
            ends = np.maximum([center - span, center + span + 2], 0).astype(int)
            window = tuple(map(slice, *ends))
            outside = np.maximum(np.abs(self.centers[window] @ turn - middle) - half_size, 0)
            yield window, np.hypot(outside[..., 0], outside[..., 1]), float(high[2])


def _turn(yaw: float) -> np.ndarray:
    cosine, sine = math.cos(yaw), math.sin(yaw)
    return np.array([[cosine, -sine], [sine, cosine]])
