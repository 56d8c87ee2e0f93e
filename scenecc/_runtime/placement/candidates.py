"""Turns samples into candidate centers for one instance, and picks the first that keeps its distances."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from scenecc._ir.program import Placement
from scenecc._link import layout
from scenecc._link.index import SceneIndex
from scenecc._rotations import Pose
from scenecc._runtime.data import Data
from scenecc._runtime.kinematics import Kinematics
from scenecc._runtime.placement.instances import Instances, region_of, row_of
from scenecc._runtime.placement.regions import Regions


class Candidates:
    """The rules of `_link/layout.py` as tables. `row` is one of the instances, and may be traced.

    Samples and points lie along the last axis, where XLA vectorizes them.
    """

    def __init__(
        self, index: SceneIndex, regions: Regions, data: Data, instances: Instances, heights: jax.Array | None
    ) -> None:
        """`heights` (rows,) replace the regions' own z, but where they are NaN."""
        self._instances = instances
        self._heights = heights
        kinematics = Kinematics(index.model, data)
        parents = [placement.mount.parent for placement in instances.placements]
        frames = {parent.name: index.frame(parent) for parent in parents}
        poses = {name: kinematics.pose(frame) for name, frame in frames.items()}
        self.in_world = all(frame.body == 0 and frame.site is None for frame in frames.values())
        self._parents = jax.tree.map(lambda *parts: jnp.stack(parts), *poses.values())
        self._parent_rows = instances.column(lambda each: list(poses).index(each.mount.parent.name))

        on_surfaces = [placement for placement in instances.placements if placement.surface]
        self._surfaces = [regions.to_centers(data, each, poses[each.mount.parent.name]) for each in on_surfaces]
        self._surface_rows = instances.column(
            lambda each: on_surfaces.index(each) if each.surface else len(on_surfaces)
        )
        self._is_planar = instances.column(layout.is_planar)
        self._axes = 2 if self._is_planar.all() and not on_surfaces else 3
        """How many of a sample's three numbers matter."""

        limits = [limit for placement in instances.placements for limit in region_of(placement).limits]
        targets = {limit.target.name: index.frame(limit.target) for limit in limits}
        self._target_names = list(targets)
        self._targets = [kinematics.pose(frame).pos for frame in targets.values()]

    def to_world(self, row: Any, points: jax.Array) -> jax.Array:
        """(..., 3), from the row's parent's frame."""
        return points if self.in_world else self._parent(row).apply(points)

    def positions(self, samples: Any) -> Any:
        """Where the numbers of some samples (..., n) are in a stream of points, shaped (..., axes, n)."""
        return 3 * samples[..., None, :] + np.arange(self._axes).reshape(*[1] * (samples.ndim - 1), -1, 1)

    def points(self, row: Any, unit: jax.Array) -> jax.Array:
        """Maps the numbers at `positions` (axes, n) to centers (3, n) in the parent's frame."""
        points = self._in_region(row, unit)
        if self._heights is None:
            return points
        height = row_of(self._heights, row)
        return jnp.concatenate([points[:2], jnp.where(jnp.isnan(height), points[2:], height)])

    def first_free(
        self, row: Any, points: jax.Array, others: jax.Array, needed: jax.Array, flat: np.ndarray
    ) -> jax.Array:
        """The number of the first of the points (3, n) that keeps every distance, or else n.

        `others` (3, m) are in the world, `needed` (m,) are the distances to keep from them, and `flat` (m,) says which
        are placed in a plane.
        """
        free = self._within_limits(row, points)
        if len(flat):
            free &= self._has_room(row, points, self._to_parent(row, others.T).T, needed, flat)
        count = points.shape[1]
        return jnp.where(free, jnp.arange(count), count).min()  # XLA does not vectorize an argmax

    def _parent(self, row: Any) -> Pose:
        parents: Pose = self._parents
        return parents.pick(row_of(self._parent_rows, row))

    def _to_parent(self, row: Any, points: jax.Array) -> jax.Array:
        return points if self.in_world else self._parent(row).inverse().apply(points)

    def _in_region(self, row: Any, unit: jax.Array) -> jax.Array:
        def in_box(unit: jax.Array) -> jax.Array:
            boxes = self._instances.column(lambda each: layout.box(each, region_of(each)))
            span, middle = row_of(boxes[..., None], row)
            points = (unit - 0.5) * span[: self._axes] + middle[: self._axes]
            return jnp.concatenate([points, jnp.broadcast_to(middle[self._axes :], (3 - self._axes, unit.shape[1]))])

        branches = [lambda unit, on=on: on(unit.T).T for on in self._surfaces] + [in_box]
        return jax.lax.switch(row_of(self._surface_rows, row), branches[: self._surface_rows.max() + 1], unit)

    def _has_room(
        self, row: Any, points: jax.Array, others: jax.Array, needed: jax.Array, flat: np.ndarray
    ) -> jax.Array:
        x, y, z = (points[axis, None] - others[axis, :, None] for axis in range(3))
        squared = x * x + y * y
        if not (flat.all() and self._is_planar.all()):
            squared += z * z * ~(flat[:, None] & row_of(self._is_planar, row))
        return (squared >= (needed * needed)[:, None]).all(axis=0)

    def _within_limits(self, row: Any, points: jax.Array) -> jax.Array:
        kept = jnp.ones(points.shape[1], bool)
        for number in range(max(len(region_of(each).limits) for each in self._instances.placements)):
            column = self._instances.column(functools.partial(self._limit, number))
            target, least, most, vertical = row_of(column, row)
            target = self._to_parent(row, jnp.stack(self._targets)[target.astype(int)])
            x, y, z = points - target[:, None]
            squared = x * x + y * y + z * z * vertical
            kept &= (squared >= least) & (squared <= most)
        return kept

    def _limit(self, number: int, placement: Placement) -> tuple[float, ...]:
        """The target's number, the least and the most squared distance, and the weight of z."""
        limits = region_of(placement).limits
        if number >= len(limits):
            return 0, 0, np.inf, 0
        limit = limits[number]
        most = np.inf if limit.max is None else limit.max**2
        return self._target_names.index(limit.target.name), limit.min**2, most, not limit.planar


def chosen(points: jax.Array, first: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The point (3,) that `first_free` has found, and whether it found one."""
    point = jax.lax.dynamic_index_in_dim(points, first, 1, keepdims=False, allow_negative_indices=False)
    return point, first < points.shape[1]
