"""One attempt at a whole layout, stage by stage."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from scenecc._ir.program import Placement
from scenecc._ir.values import Value
from scenecc._link.index import SceneIndex
from scenecc._rotations import Pose
from scenecc._runtime import streams
from scenecc._runtime.data import Data
from scenecc._runtime.kinematics import Kinematics
from scenecc._runtime.placement import footprints
from scenecc._runtime.placement.candidates import Candidates
from scenecc._runtime.placement.given import GivenLayout
from scenecc._runtime.placement.handles import merged, write_poses
from scenecc._runtime.placement.instances import Instances, region_of
from scenecc._runtime.placement.mounts import sample_mounts
from scenecc._runtime.placement.regions import Regions
from scenecc._runtime.placement.scatter import Scatter
from scenecc._runtime.placement.stages import Stage
from scenecc._runtime.threefry import uniform_at


class Draft(NamedTuple):
    """A layout whose last stage is not written yet, since only the attempt that succeeds needs that."""

    data: Data | None
    """With the earlier stages written, if there are any."""
    points: jax.Array
    """(instances, 3), of what the last stage has `positioned`, each in its parent's frame."""


class Attempts:
    """What the attempts of one episode share."""

    def __init__(
        self, index: SceneIndex, regions: Regions, stages: list[Stage], data: Data, key: jax.Array, given: GivenLayout
    ) -> None:
        self._index, self._regions, self._stages = index, regions, stages
        self._data, self._key, self._given = data, key, given
        self._mounts = [sample_mounts(stage.placements, key, given) for stage in stages]
        order = [placement.entity for stage in stages for placement in stage.placements]
        self._scatters: list[Scatter | None] = []
        obstacles: list[Placement] = []
        for stage in stages:
            obstacles = obstacles + [placement for placement in stage.given if placement.region]
            scatter = Scatter(index, data, key, obstacles, stage.scattered, order) if stage.scattered else None
            self._scatters.append(scatter)
            obstacles = obstacles + stage.scattered

    def blank(self) -> Draft:
        return Draft(
            self._data if len(self._stages) > 1 else None, jnp.zeros((len(Instances(self._stages[-1].positioned)), 3))
        )

    def make(self, number: Any, crowd_round: Any = None) -> tuple[Draft, jax.Array]:
        """Also returns whether everything found room."""
        data, found = self._data, jnp.array(True)
        obstacles = jnp.zeros((3, 0))
        for turn, (stage, scatter) in enumerate(zip(self._stages, self._scatters, strict=True)):
            heights = _heights(stage.positioned, self._key, number)
            points = [self._given_points(data, placement, heights) for placement in stage.given]
            for placement, own in zip(stage.given, points, strict=True):
                if placement.region:
                    obstacles = jnp.concatenate([obstacles, self._parent(data, placement).apply(own).T], axis=1)
            points += self._loose_points(data, stage.loose, heights, number)
            if scatter:
                instances = scatter.instances
                candidates = Candidates(self._index, self._regions, data, instances, _column(instances, heights))
                scattered, obstacles, fits = scatter.place(candidates, obstacles, number, crowd_round)
                points.insert(0, scattered)
                found &= fits
            draft = Draft(data if turn else None, jnp.concatenate([jnp.zeros((0, 3)), *points]))
            if turn < len(self._stages) - 1:
                data = self.written(draft, turn)
        return draft, found

    def written(self, draft: Draft, stage: int = -1) -> Data:
        data = before = self._data if draft.data is None else draft.data
        positioned = Instances(self._stages[stage].positioned)
        for placements, poses, yaw in self._mounts[stage]:
            if placements[0] in positioned.placements:
                poses = Pose(draft.points[positioned.rows(placements)], poses.quat)
            poses = self._parent(before, placements[0]) @ poses
            data = write_poses(self._index, data, merged(placements), poses, yaw)
        return data

    def _parent(self, data: Data, placement: Placement) -> Pose:
        return Kinematics(self._index.model, data).pose(self._index.frame(placement.mount.parent))

    def _given_points(self, data: Data, placement: Placement, heights: dict[str, jax.Array]) -> jax.Array:
        given = self._given[placement.entity]["pos"]
        points = self._regions.rested(data, placement, self._parent(data, placement), given)
        return _at_height(points, heights.get(placement.entity)) if given.shape[1] == 2 else points

    def _loose_points(
        self, data: Data, placements: list[Placement], heights: dict[str, jax.Array], number: Any
    ) -> list[jax.Array]:
        if not placements:
            return []
        instances = Instances(placements)
        keys = streams.fold_each(streams.stream_each(self._key, [region_of(each).at for each in placements]), number)
        positions = 3 * instances.numbers[:, None] + np.arange(3)[None]
        sizes = instances.column(lambda placement: [3 * len(placement.handles)])
        unit = uniform_at(keys[instances.owners, None], positions, sizes)
        points = []
        for placement in placements:
            first, *_ = rows = instances.rows([placement])
            to_centers = self._regions.to_centers(data, placement, self._parent(data, placement))
            own = _at_height(to_centers(unit[first : first + len(rows)]), heights.get(placement.entity))
            points.append(footprints.rested(self._index, data, placement, own))
        return points


def random_height(placement: Placement) -> Value | None:
    height = placement.region.height if placement.region else None
    return height if height and height.random else None


def _heights(placements: list[Placement], key: jax.Array, attempt: Any) -> dict[str, jax.Array]:
    """Each instance's z in its parent's frame, (instances,), for the entities whose `height` is random."""
    floating = [(placement, height) for placement in placements if (height := random_height(placement))]
    if not floating:
        return {}
    keys = streams.fold_each(streams.stream_each(key, [height.at for _, height in floating]), attempt)
    wanted = [streams.each_instance(height, len(placement.handles)) for placement, height in floating]
    samples = streams.sample_together(keys[Instances(placement for placement, _ in floating).owners], wanted)
    return {
        placement.entity: region_of(placement).center[2] + above[:, 0]
        for (placement, _), above in zip(floating, samples, strict=True)
    }


def _column(instances: Instances, heights: dict[str, jax.Array]) -> jax.Array | None:
    """(rows,), with NaN for those that have no random height."""
    if not any(placement.entity in heights for placement in instances.placements):
        return None
    return instances.joined(lambda each: heights.get(each.entity, np.full(len(each.handles), np.nan)))


def _at_height(points: jax.Array, height: jax.Array | None) -> jax.Array:
    return points if height is None else points.at[:, 2].set(height)
