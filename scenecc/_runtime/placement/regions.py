"""The points from which a placement samples: those of a rectangle or a volume, or those of a surface."""

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp

from scenecc._ir.program import Placement
from scenecc._link import layout
from scenecc._link.index import SceneIndex
from scenecc._link.surfaces import Spawner
from scenecc._link.terrain import TerrainSpawner
from scenecc._rotations import Pose
from scenecc._runtime.data import Data
from scenecc._runtime.placement import footprints
from scenecc._runtime.placement.rooms import locate

ToCenters = Callable[[jax.Array], jax.Array]
"""Maps points of the unit cube, shaped (n, 3), to centers in the parent's frame."""


class Regions:
    """Throughout, `parent` is the pose of the placement's parent frame in the world."""

    def __init__(self, index: SceneIndex) -> None:
        self._index = index
        self._spawners = {
            placement.entity: _spawner(index, placement.surface, placement)
            for placement in index.program.placements
            if placement.surface
        }

    def to_centers(self, data: Data, placement: Placement, parent: Pose) -> ToCenters:
        assert placement.region is not None
        if spawner := self._spawners.get(placement.entity):
            option, pose = locate(self._index, data, spawner.surface)
            return functools.partial(spawner.centers, option, parent.inverse() @ pose)
        return functools.partial(layout.centers, placement, placement.region)

    def rested(self, data: Data, placement: Placement, parent: Pose, points: jax.Array) -> jax.Array:
        """Gives points (n, 2) the height at which the entity rests. Those shaped (n, 3) have theirs."""
        if points.shape[1] == 3:
            return points
        if spawner := self._spawners.get(placement.entity):
            option, pose = locate(self._index, data, spawner.surface)
            points = spawner.rested(option, parent.inverse() @ pose, points)
        else:
            points = jnp.concatenate([points, jnp.full((len(points), 1), layout.resting_height(placement))], axis=1)
        return footprints.rested(self._index, data, placement, points)


def _spawner(index: SceneIndex, surface: str, placement: Placement) -> Spawner | TerrainSpawner:
    for terrain in index.program.terrains:
        if terrain.entity == surface:
            is_robot = index.names.entities[placement.entity].robot
            return TerrainSpawner(terrain, placement, index.assets, is_robot=is_robot)
    return Spawner(index.surfaces[surface], placement, index.assets)
