"""The height of terrain, and starting on it, for NumPy at build time and for JAX in an episode."""

import math
from collections.abc import Container, Mapping
from typing import NamedTuple

import mujoco
import numpy as np

from scenecc import _rotations as rot
from scenecc._ir.program import Placement
from scenecc._ir.terrain import Terrain
from scenecc._link import layout
from scenecc._link.elements import element_ids
from scenecc._link.index import SceneIndex
from scenecc._link.pairs import collision_pairs
from scenecc._link.surfaces import decode_grid
from scenecc._rotations import Array, Pose

CONTACT_BIT = 1 << 30
"""In the `contype` of terrain, for the geoms that met their file's floor through explicit pairs."""
_NEAR_BOXES = 4


class BoxWindow(NamedTuple):
    """The boxes of a terrain under MJX, which tests every pair of geoms in every substep. Each field holds geom ids."""

    slots: np.ndarray
    """The boxes that collide, and stand in for the nearest: some for each robot or object, and some to spare."""
    idle: np.ndarray
    movers: np.ndarray
    """What can touch the boxes."""


def box_window(model: mujoco.MjModel, entity: str, told_apart: Container[str] = ()) -> BoxWindow:
    """`told_apart` names the geoms whose contacts are reported one by one, and which must stay themselves."""
    named = element_ids(model, "geom").items()
    boxes = np.array([geom for name, geom in named if name.startswith(f"{entity}/box") and name not in told_apart], int)
    pairs = collision_pairs(model)
    movers = np.setdiff1d(pairs[np.isin(pairs, boxes).any(axis=1)], boxes)
    size = _NEAR_BOXES * (1 + len(np.unique(model.body_rootid[model.geom_bodyid[movers]])))
    return BoxWindow(boxes[:size], boxes[size:], movers)


def mjx_pairs(index: SceneIndex) -> np.ndarray:
    """The `collision_pairs` that the MJX backend tests."""
    pairs = collision_pairs(index.model)
    for terrain in index.program.terrains:
        pairs = pairs[~np.isin(pairs, box_window(index.model, terrain.entity).idle).any(axis=1)]
    return pairs


class Ground:
    """One terrain, in its own frame. Where it has no ground, heights are -inf."""

    def __init__(self, terrain: Terrain, assets: Mapping[str, bytes]) -> None:
        boxes = decode_grid(assets[terrain.boxes])
        self._low, self._high = boxes[:, 0].T, boxes[:, 1].T
        self._heights = decode_grid(assets[terrain.heights]) if terrain.heights else np.zeros((0, 0))
        self._first, self._last = np.reshape(terrain.field_bounds, (2, 2))
        self._cells = np.array(self._heights.shape) - 1
        self._cell = (self._last - self._first) / self._cells

    def height(self, xy: Array, reach: float = 0.0) -> Array:
        """(n, 2) -> (n,): the greatest height within `reach` of each point, along x and along y."""
        xp = rot.namespace(xy)
        x, y = xy[:, :1], xy[:, 1:]
        over = (x >= self._low[None, 0] - reach) & (x <= self._high[None, 0] + reach)
        over &= (y >= self._low[None, 1] - reach) & (y <= self._high[None, 1] + reach)
        tops = xp.where(over, self._high[None, 2], -np.inf).max(axis=1, initial=-np.inf)
        if not self._heights.size:
            return tops
        over = ((xy >= self._first[None] - reach) & (xy <= self._last[None] + reach)).all(axis=1)
        u, v = ((xy[:, axis] - self._first[axis]) / self._cell[axis] for axis in range(2))
        field = self._highest(u, v, reach) if reach else self._interpolated(u, v)
        return xp.maximum(tops, xp.where(over, field, -np.inf))

    def _interpolated(self, u: Array, v: Array) -> Array:
        """At coordinates in cells. MuJoCo splits each cell along the diagonal from its first vertex."""
        xp = rot.namespace(u, v)
        u, v = xp.clip(u, 0, self._cells[0]), xp.clip(v, 0, self._cells[1])
        i, j = (xp.clip(each.astype(np.int32), 0, last - 1) for each, last in zip((u, v), self._cells, strict=True))
        u, v = u - i, v - j
        heights = xp.asarray(self._heights)
        first, between, last = heights[i, j], heights[i + (u > v), j + (u <= v)], heights[i + 1, j + 1]
        return first + (between - first) * xp.maximum(u, v) + (last - between) * xp.minimum(u, v)

    def _highest(self, u: Array, v: Array, reach: float) -> Array:
        """Over a square, triangles peak at a vertex, at a corner, or where an edge of theirs crosses a side."""
        xp = rot.namespace(u, v)
        half_u, half_v = reach / self._cell
        u, v = u[:, None, None], v[:, None, None]

        def inside(us: Array, vs: Array) -> tuple[Array, Array]:
            return xp.clip(us, u - half_u, u + half_u), xp.clip(vs, v - half_v, v + half_v)

        lines_u = xp.floor(u - half_u) + np.arange(math.ceil(2 * half_u) + 2)[None, :, None]
        lines_v = xp.floor(v - half_v) + np.arange(math.ceil(2 * half_v) + 2)[None, None, :]
        us, vs = xp.broadcast_arrays(*inside(lines_u, lines_v))
        points = [(us, vs), inside(us, lines_v + us % 1), inside(lines_u + vs % 1, vs)]
        return xp.stack([self._interpolated(*each).max(axis=(1, 2)) for each in points]).max(axis=0)


def ground_height(index: SceneIndex, points: Array) -> Array:
    """(..., 2 or 3) -> (...): the world's z of the terrain at each x and y, and 0, the floor's, where there is none."""
    xp = rot.namespace(points)
    xy = points[..., :2].reshape(-1, 2)
    heights = xp.full(len(xy), -np.inf)
    for terrain in index.program.terrains:
        own = Ground(terrain, index.assets).height(xy - np.array([terrain.pos[:2]]))
        heights = xp.maximum(heights, own + terrain.pos[2])
    return xp.where(heights == -np.inf, 0.0, heights).reshape(points.shape[:-1])


class TerrainSpawner:
    """Where one entity starts on a terrain: level, on the highest ground under its footprint.

    It has the methods of `Spawner`. With a curriculum, `option` is the number of the episode's tile.
    """

    def __init__(self, terrain: Terrain, placement: Placement, assets: Mapping[str, bytes], *, is_robot: bool) -> None:
        self.surface = terrain
        self._placement = placement
        self._ground = Ground(terrain, assets)
        self._platform = terrain.platform if is_robot else None

    def centers(self, option: Array, parent_from_surface: Pose, unit: Array) -> Array:
        """Maps points of the unit cube, shaped (n, 3), evenly to centers in the parent's frame."""
        region = self._placement.region
        assert region is not None
        if region.extent:
            return self.rested(option, parent_from_surface, layout.centers(self._placement, region, unit)[:, :2])
        middles, sides = self._areas(option, unit[:, 2])
        spans = np.maximum(sides - 2 * max(self._placement.footprint, region.keepout or 0), 0)
        return self._resting(parent_from_surface, middles + (unit[:, :2] - 0.5) * spans[None])

    def rested(self, option: Array, parent_from_surface: Pose, xy: Array) -> Array:
        """The centers (n, 3) over points (n, 2), both in the parent's frame."""
        points = parent_from_surface.inverse().apply(rot.namespace(xy).pad(xy, ((0, 0), (0, 1))))
        return self._resting(parent_from_surface, points[:, :2])

    def _areas(self, option: Array, unit: Array) -> tuple[Array, np.ndarray]:
        """The middles (n, 2) of the rectangles that are sampled, and their sides (2,)."""
        terrain = self.surface
        xp = rot.namespace(option, unit)
        size = np.array(terrain.size)
        if terrain.curriculum:
            tiles = xp.full(len(unit), option)
        elif self._platform:
            count = terrain.levels * terrain.columns
            tiles = xp.minimum((unit * count).astype(np.int32), count - 1)
        else:
            return xp.zeros((len(unit), 2)), size
        side = size[0] / terrain.levels
        middles = (xp.stack([tiles // terrain.columns, tiles % terrain.columns], axis=1) + 0.5) * side - size[None] / 2
        return middles, np.full(2, self._platform or side)

    def _resting(self, parent_from_surface: Pose, xy: Array) -> Array:
        xp = rot.namespace(xy)
        ground = self._ground.height(xy, self._placement.footprint)
        heights = xp.where(ground == -np.inf, -self.surface.pos[2], ground) + layout.resting_height(self._placement)
        return parent_from_surface.apply(xp.concatenate([xy, heights[:, None]], axis=1))
