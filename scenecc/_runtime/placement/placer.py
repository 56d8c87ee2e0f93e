"""Samples layouts by rejection."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from scenecc import _rotations as rot
from scenecc._ir.program import Placement
from scenecc._ir.values import Value
from scenecc._link import layout
from scenecc._link.index import SceneIndex
from scenecc._link.layout import Obstacles
from scenecc._link.names import entity_of
from scenecc._rotations import Pose
from scenecc._runtime import streams
from scenecc._runtime.batching import chunked
from scenecc._runtime.costs import total_cost
from scenecc._runtime.data import Data
from scenecc._runtime.derived import DerivedState
from scenecc._runtime.draws import park_absent
from scenecc._runtime.kinematics import Kinematics
from scenecc._runtime.placement import crowds, footprints
from scenecc._runtime.placement.given import GivenLayout
from scenecc._runtime.placement.handles import read_poses, write_poses
from scenecc._runtime.placement.regions import Regions
from scenecc._runtime.placement.rooms import park_rooms

Centers = Mapping[str, jax.Array]
"""For some entities, where the instances are in the world, shaped (instances, 3)."""


class _Search(NamedTuple):
    """The state of a loop of attempts."""

    result: Any
    found: jax.Array
    number: Any


class Placer:
    def __init__(self, index: SceneIndex, derive: Callable[[Data], DerivedState]) -> None:
        self.index = index
        self.derive = derive
        self.regions = Regions(index)

    def place(self, data: Data, key: jax.Array, given: GivenLayout) -> tuple[Data, jax.Array]:
        """Returns the data, and whether every restart failed."""
        order = self._order(given)
        if not self._costly(given) and not any(self._needs_room(placement, given) for placement in order):
            placed, _ = self._attempt(order, data, key, given, 0)
            return self._parked(placed), jnp.array(False)
        # One world at a time: in lockstep, every world would wait for the unluckiest.
        placed, failed = chunked(self._safe_layout if self._costly(given) else self._layout, 1)(data, key, given)
        return self._parked(placed), failed

    def _layout(self, data: Data, key: jax.Array, given: GivenLayout) -> tuple[Data, jax.Array]:
        order = self._order(given)
        attempt = self._round if layout.is_crowded(order) else self._attempt
        data, failed = _first_success(lambda n: attempt(order, data, key, given, n), data, layout.RESTARTS)
        for placement in order:
            if placement.region and placement.region.resample and placement.entity not in given:
                # If this fails, its first place is still valid.
                data, _ = self.respawn(
                    data, streams.stream(key, *placement.region.at, "resample"), placement.entity, {}
                )
        return data, failed

    def _safe_layout(self, data: Data, key: jax.Array, given: GivenLayout) -> tuple[Data, jax.Array]:
        """Headings and heights are sampled again too."""

        def attempt(number: Any) -> tuple[tuple[Data, jax.Array], jax.Array]:
            own_key = jnp.where(number == 0, key, streams.fold(streams.stream(key, "safe_start"), number))
            placed, failed = self._layout(data, own_key, given)
            cost = total_cost(self.derive(self._parked(placed)), self._costly(given))
            return (placed, failed), failed | (cost <= 0)

        (placed, failed), unsafe = _first_success(attempt, (data, jnp.array(False)), layout.SAFE_STARTS)
        return placed, failed | unsafe

    def _costly(self, given: GivenLayout) -> list[str]:
        """The entities whose costs must start at 0. What is given is not checked."""
        return [
            name
            for name, placement in self.index.placements.items()
            if placement.region and placement.region.safe_start and "pos" not in given.get(name, {})
        ]

    def respawn(self, data: Data, key: jax.Array, entity: str, starts: Centers) -> tuple[Data, jax.Array]:
        """Places one entity anew, clear of the others; those with a motion count where they started."""
        placement = self.index.placements[entity]
        parent = self._parent_pose(data, placement)
        now = {name: read_poses(self.index, data, self.index.placements[name]).pos for name in placement.avoids}
        others = self._obstacles(data, {name: starts.get(name, centers) for name, centers in now.items()})
        others = self._as_seen_by(data, placement, 0, others)
        height = None
        if _random_height(placement):
            height = parent.inverse().apply(starts.get(entity, read_poses(self.index, data, placement).pos))[0, 2]

        def attempt(number: Any) -> tuple[jax.Array, jax.Array]:
            return self._free_point(data, placement, parent, streams.fold(key, number), others, height)

        point, failed = _first_success(attempt, jnp.zeros(3), layout.RESPAWN_SAMPLES // layout.SAMPLES)
        local, yaw = _mount_poses(placement, key, None)
        points = footprints.rested(self.index, data, placement, point[None])
        moved = write_poses(self.index, data, placement, parent @ Pose(points, local.quat), yaw)
        return jax.tree.map(lambda new, old: jnp.where(failed, old, new), moved, data), failed

    def _parked(self, data: Data) -> Data:
        return park_absent(self.index, park_rooms(self.index, data))

    def _order(self, given: GivenLayout) -> list[Placement]:
        """What differs from the keyframe. Given entities go first, with what they stand on, for the rest to avoid."""
        placements = self.index.program.placements
        first: set[str] = set()
        changing = {entity_of(randomized.joint) for randomized in self.index.program.joints}
        for placement in placements:
            carriers = self._carriers(placement)
            if "pos" in given.get(placement.entity, {}):
                first |= {placement.entity, *carriers}
            is_random = placement.region is not None or placement.mount.random
            if is_random or placement.entity in given or changing.intersection(carriers):
                changing.add(placement.entity)
        active = [placement for placement in placements if placement.entity in changing]
        return sorted(active, key=lambda placement: placement.entity not in first)

    def _carriers(self, placement: Placement) -> list[str]:
        """The entities between this one and the world, and its surface with those of that."""
        names = self._chain(placement.mount.parent.name)
        return names + self._chain(placement.surface) if placement.surface else names

    def _chain(self, frame: str) -> list[str]:
        """The entity that has the frame, and those above it."""
        names = []
        name = self.index.names.owner(frame)
        while name != "world":
            names.append(name)
            above = self.index.placements.get(name)
            name = self.index.names.owner(above.mount.parent.name) if above else self.index.names.entities[name].parent
        return names

    def _needs_room(self, placement: Placement, given: GivenLayout) -> bool:
        if placement.region is None or "pos" in given.get(placement.entity, {}):
            return False
        if placement.region.limits:
            return True
        neighbors = [self.index.placements[name] for name in placement.avoids]
        if len(placement.handles) > 1:
            neighbors.append(placement)
        return any(other.clearance + placement.clearance > 0 for other in neighbors)

    def _parent_pose(self, data: Data, placement: Placement) -> Pose:
        return Kinematics(self.index.model, data).pose(self.index.frame(placement.mount.parent))

    def _round(
        self, order: list[Placement], data: Data, key: jax.Array, given: GivenLayout, number: Any
    ) -> tuple[Data, jax.Array]:
        """Many attempts side by side. Returns the first in which everything found room, and whether there is one."""
        numbers = number * layout.CROWD_ATTEMPTS + jnp.arange(layout.CROWD_ATTEMPTS)
        placed, found = jax.vmap(lambda each: self._attempt(order, data, key, given, each, number))(numbers)
        return jax.tree.map(lambda array: array[found.argmax()], placed), found.any()

    def _attempt(
        self,
        order: list[Placement],
        data: Data,
        key: jax.Array,
        given: GivenLayout,
        number: Any,
        round_number: Any = None,
    ) -> tuple[Data, jax.Array]:
        """Returns the data, and whether everything found room."""
        found = jnp.array(True)
        centers: dict[str, jax.Array] = {}
        for placement in order:
            parent = self._parent_pose(data, placement)
            fixed = given.get(placement.entity, {})
            count = len(placement.handles)
            local, yaw = _mount_poses(placement, key, fixed.get("yaw"))
            points = local.pos
            heights = _heights(placement, key, number)
            if "pos" in fixed:
                points = self.regions.rested(data, placement, parent, fixed["pos"])
                if fixed["pos"].shape[1] == 2:
                    points = _at_height(points, heights)
            elif placement.region:
                stream = streams.fold(streams.stream(key, *placement.region.at), number)
                if self._needs_room(placement, given):
                    tables = None if round_number is None else crowds.tables(key, placement, round_number)
                    points, found = self._scatter(data, placement, parent, heights, stream, centers, found, tables)
                else:
                    to_centers = self.regions.to_centers(data, placement, parent)
                    points = _at_height(to_centers(streams.uniform(stream, (count, 3))), heights)
                points = footprints.rested(self.index, data, placement, points)
            poses = parent @ Pose(points, local.quat)
            centers[placement.entity] = poses.pos
            data = write_poses(self.index, data, placement, poses, yaw)
        return data, found

    def _obstacles(self, data: Data, centers: Centers) -> Obstacles:
        owners = [self.index.placements[name] for name in centers]

        def joined(of_each: Callable[[SceneIndex, Data, Placement], jax.Array]) -> jax.Array:
            return jnp.concatenate([jnp.zeros(0), *(of_each(self.index, data, owner) for owner in owners)])

        return Obstacles(
            jnp.concatenate([jnp.zeros((0, 3)), *centers.values()]),
            clearances=joined(footprints.clearances),
            flat=jnp.array([float(layout.is_planar(owner)) for owner in owners for _ in owner.handles]),
            present=joined(footprints.present),
        )

    def _as_seen_by(self, data: Data, placement: Placement, instance: Any, others: Obstacles) -> Obstacles:
        """An instance that has drawn less than its placement's clearance may come that much nearer."""
        if placement.entity not in self.index.libraries:
            return others
        spare = placement.clearance - footprints.clearances(self.index, data, placement)[instance]
        return others._replace(clearances=others.clearances - spare)

    def _scatter(
        self,
        data: Data,
        placement: Placement,
        parent: Pose,
        heights: jax.Array | None,
        key: jax.Array,
        centers: Centers,
        found: jax.Array,
        tables: jax.Array | None,
    ) -> tuple[jax.Array, jax.Array]:
        """Places the instances in turn, until one finds no room. Points are shaped (instances, 3).

        An attempt that is part of a round takes its samples from that round's `tables`, and never stops early.
        """
        count = len(placement.handles)
        present = footprints.present(self.index, data, placement)
        earlier = {name: points for name, points in centers.items() if name in placement.avoids}
        shifts = streams.uniform(key, (count, 3)) if tables is not None else jnp.zeros((count, 3))

        def next_instance(search: _Search) -> _Search:
            points, found, instance = search
            others = self._obstacles(data, earlier | {placement.entity: parent.apply(points)})
            already_placed = (jnp.arange(count) < instance).astype(points.dtype)
            others = others._replace(present=others.present.at[-count:].multiply(already_placed))
            others = self._as_seen_by(data, placement, instance, others)
            height = None if heights is None else heights[instance]
            if tables is None:
                point, fits = self._free_point(data, placement, parent, streams.fold(key, instance), others, height)
            else:
                unit = crowds.shifted(tables[instance], shifts[instance])
                samples = _at_height(self.regions.to_centers(data, placement, parent)(unit), height)
                free = crowds.has_room(placement, parent, samples, others, len(others.centers) - count + instance)
                point, fits = self._first_within_limits(data, placement, parent, samples, free)
            return _Search(points.at[instance].set(point), found & (fits | ~present[instance]), instance + 1)

        def goes_on(search: _Search) -> jax.Array:
            return (search.number < count) & (search.found if tables is None else True)

        end = jax.lax.while_loop(goes_on, next_instance, _Search(jnp.zeros((count, 3)), found, 0))
        return end.result, end.found

    def _free_point(
        self,
        data: Data,
        placement: Placement,
        parent: Pose,
        key: jax.Array,
        others: Obstacles,
        height: jax.Array | None,
    ) -> tuple[jax.Array, jax.Array]:
        """A point of the region in the parent's frame, and whether it keeps its limits and is clear of the others."""
        to_centers = self.regions.to_centers(data, placement, parent)
        points = _at_height(to_centers(streams.uniform(key, (layout.SAMPLES, 3))), height)
        free = layout.has_room(placement, parent, points, others)
        return self._first_within_limits(data, placement, parent, points, free)

    def _first_within_limits(
        self, data: Data, placement: Placement, parent: Pose, points: jax.Array, free: jax.Array
    ) -> tuple[jax.Array, jax.Array]:
        """The first of the free points that keeps the region's limits, and whether there is one."""
        assert placement.region is not None
        if placement.region.limits:
            kinematics = Kinematics(self.index.model, data)
            frames = [kinematics.pose(self.index.frame(limit.target)) for limit in placement.region.limits]
            free &= layout.within_limits(
                placement.region, points, [parent.inverse().apply(each.pos) for each in frames]
            )
        first = jnp.where(free, jnp.arange(layout.SAMPLES), layout.SAMPLES).min()  # XLA does not vectorize an argmax
        return points[first % layout.SAMPLES], first < layout.SAMPLES


def _first_success(attempt: Any, like: Any, limit: int) -> tuple[Any, jax.Array]:
    """Calls `attempt(number)` until it finds a result. Returns its last, and whether all `limit` attempts failed."""

    def again(search: _Search) -> _Search:
        result, found = attempt(search.number)
        return _Search(result, found, search.number + 1)

    start = _Search(like, jnp.array(False), 0)
    end = jax.lax.while_loop(lambda search: ~search.found & (search.number < limit), again, start)
    return end.result, ~end.found


def _random_height(placement: Placement) -> Value | None:
    height = placement.region.height if placement.region else None
    return height if height and height.random else None


def _heights(placement: Placement, key: jax.Array, attempt: Any) -> jax.Array | None:
    """Each instance's z in its parent's frame, (instances,), if `height` is random."""
    height = _random_height(placement)
    if height is None or placement.region is None:
        return None
    key = streams.fold(streams.stream(key, *height.at), attempt)
    above = jax.vmap(lambda instance: streams.sampler(key, instance)(height)[0])(jnp.arange(len(placement.handles)))
    return placement.region.center[2] + above


def _at_height(points: jax.Array, height: jax.Array | None) -> jax.Array:
    return points if height is None else points.at[:, 2].set(height)


def _mount_poses(placement: Placement, key: jax.Array, given_yaw: jax.Array | None) -> tuple[Pose, jax.Array]:
    """Each instance's pose in its parent, but for the region's position, and the yaw in that pose."""

    def one(instance: jax.Array, yaw: jax.Array | None) -> tuple[Pose, jax.Array]:
        sample = streams.sampler(key, instance)
        pose = placement.mount.pose(sample)
        if placement.region is not None:
            if yaw is None:
                yaw = jnp.radians(sample(placement.region.yaw_deg))[0]
            return layout.turned(pose.pos, yaw, pose.quat), yaw
        written_yaw = rot.heading(pose.quat)
        if yaw is None:
            return pose, written_yaw
        return layout.turned(pose.pos, yaw - written_yaw, pose.quat), yaw

    return jax.vmap(one)(jnp.arange(len(placement.handles)), given_yaw)
