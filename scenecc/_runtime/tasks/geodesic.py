"""Distances along the free floor of a surface, read from the tables of `_link/geodesic.py`."""

import math
import weakref
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from scenecc import _rotations as rot
from scenecc._link.geodesic import path_table
from scenecc._link.index import SceneIndex
from scenecc._link.surfaces import Grids, MapFrames, first_rows, take
from scenecc._runtime.data import Data
from scenecc._runtime.placement.rooms import locate

_SQUARE = np.array([(0, 0), (0, 1), (1, 0), (1, 1)])


class _End(NamedTuple):
    """One end of a path. Lengths count cells."""

    point: jax.Array
    """(2,): where it joins the free floor."""
    approach: jax.Array
    """How far it is from there."""
    to_corners: jax.Array


class Geodesics:
    def __init__(self, index: SceneIndex, surface: str) -> None:
        self._surface = index.surfaces[surface]
        self._frames = MapFrames(self._surface)
        tables = [path_table(index.assets[each.file]) for each in self._surface.maps]
        self._anchors = Grids([table.anchors for table in tables])
        self._passable = Grids([table.passable for table in tables])
        self._units = np.array([table.unit for table in tables])
        self._first_rows = first_rows([len(table.to_corners) for table in tables])
        corners = max(table.to_corners.shape[1] for table in tables)
        padding = [((0, 0), (0, corners - table.to_corners.shape[1])) for table in tables]
        padded = [np.pad(table.to_corners, pad, mode="edge") for table, pad in zip(tables, padding, strict=True)]
        self._to_corners = np.concatenate(padded)
        longest_line = max(math.hypot(*np.ptp(np.argwhere(table.passable), axis=0)) for table in tables)
        self._shares = np.linspace(0, 1, math.ceil(longest_line) + 2)

    def on_floor(self, index: SceneIndex, data: Data, points: jax.Array) -> jax.Array:
        """Projects points of the world into the floor's plane, in meters: (n, 3) -> (n, 2)."""
        option, pose = locate(index, data, self._surface)
        return self._frames.to_map(option, pose.inverse().apply(points))[:, :2] * self._frames.cell(option)

    def distance(self, index: SceneIndex, data: Data, start: jax.Array, goal: jax.Array) -> jax.Array:
        """Between two points (3,) of the world. Their heights do not count."""
        option, _ = locate(index, data, self._surface)
        cell = self._frames.cell(option)
        first, second = (
            self._end(option, point / cell) for point in self.on_floor(index, data, jnp.stack([start, goal]))
        )
        line = first.point[None] + self._shares[:, None] * (second.point - first.point)[None]
        is_straight = self._passable.at(option, jnp.floor(line)).all()
        bent = (first.to_corners + second.to_corners).min()
        between = jnp.where(is_straight, rot.norm(second.point - first.point), bent)
        return (first.approach + between + second.approach) * cell

    def _end(self, option: jax.Array, point: jax.Array) -> _End:
        """Interpolates between the four cells around the point (2,)."""
        cells = jnp.floor(point)[None] + _SQUARE
        fraction = (point - jnp.floor(point))[None]
        weights = jnp.where(_SQUARE == 1, fraction, 1 - fraction).prod(axis=1, keepdims=True)
        anchors = self._anchors.at(option, cells)
        shift = (weights * (anchors[:, :2] - cells)).sum(axis=0)
        rows = take(self._to_corners, take(self._first_rows, option) + anchors[:, 2])
        return _End(point + shift, rot.norm(shift), (weights * rows).sum(axis=0) * take(self._units, option))


_BY_SCENE: weakref.WeakKeyDictionary[SceneIndex, Geodesics] = weakref.WeakKeyDictionary()


def task_geodesics(index: SceneIndex) -> Geodesics:
    """Those of the scene's task. They are made once for a scene, and hold no reference to it."""
    task = index.program.task
    assert task is not None and task.surface is not None
    if index not in _BY_SCENE:
        _BY_SCENE[index] = Geodesics(index, task.surface)
    return _BY_SCENE[index]
