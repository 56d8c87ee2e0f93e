"""Samples the layout that the MJCF starts in, which also shows whether resets will find layouts at all."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np

from scenecc._diagnostics import Report
from scenecc._ir.program import Placement, Region
from scenecc._ir.values import Distribution, Mount, Value
from scenecc._link import layout
from scenecc._rotations import Pose

_MAX_ATTEMPTS = 400  # in a crowded layout, rounds of them
_ENOUGH_SUCCESSES = 6  # within those attempts, they make a failure of all of a reset's restarts very unlikely
_MAX_WORK = 1.5e8  # distances measured, about two seconds' worth
_WORK_PER_BATCH = 10_000  # NumPy's overhead, in distances
_WORK_ON_SURFACE = 50_000  # that of reading its maps
_FIRST_BATCH = 4  # one of the first few candidates nearly always fits

_SAMPLERS: dict[str, Callable[[np.random.Generator, tuple[tuple[float, ...], ...]], np.ndarray]] = {
    "fixed": lambda rng, rows: np.array(rows[0]),
    "uniform": lambda rng, rows: rng.uniform(*np.array(rows)),
    "normal": lambda rng, rows: rng.normal(*np.array(rows)),
    "choice": lambda rng, rows: np.array(rows[rng.integers(len(rows))]),
}


class Frames(Protocol):
    """The frames of a scene. They follow `local_poses`, so each attempt is written there as it is made."""

    local_poses: dict[str, list[Pose]]

    def parent_pose(self, name: str) -> Pose: ...

    def centers(self, placement: Placement, unit: np.ndarray) -> np.ndarray: ...

    def limit_targets(self, placement: Placement) -> list[np.ndarray]: ...

    def references(self, placement: Placement) -> set[str]: ...


def sample_poses(mount: Mount, count: int) -> list[Pose]:
    """`count` samples of a random pose, the same in every build."""
    rng = np.random.default_rng(0)

    def sample_part(part: Distribution) -> np.ndarray:
        return _SAMPLERS[part.kind](rng, part.rows)

    def sample(value: Value) -> np.ndarray:
        return np.concatenate([sample_part(part) for part in value.parts])

    return [mount.pose(sample) for _ in range(count)]


def sample_layout(placements: Sequence[Placement], frames: Frames, report: Report) -> None:
    """Writes a valid layout into `frames.local_poses`, or reports the entity that does not fit."""
    placed = {placement.entity: placement for placement in placements if placement.region}
    if not placed:
        return
    for placement in placed.values():
        if len(placement.handles) > _packing_bound(placement):
            _report_crowded(placement, report, offer_crowded=False)
            return

    sampler = _RejectionSampler(list(placed.values()), frames)
    first_layout: dict[str, list[Pose]] = {}
    failures: Counter[str] = Counter()
    attempts = successes = 0
    while attempts < _MAX_ATTEMPTS and successes < _ENOUGH_SUCCESSES and sampler.work < _MAX_WORK:
        attempts += 1
        if failed_entity := sampler.attempt():
            failures[failed_entity] += 1
        else:
            successes += 1
            first_layout = first_layout or dict(frames.local_poses)
    frames.local_poses.update(first_layout)

    if successes * _MAX_ATTEMPTS >= _ENOUGH_SUCCESSES * attempts:
        return
    worst_entity, _ = failures.most_common(1)[0]
    is_plain = sampler.width == 1
    if successes:
        _report_tight(placed[worst_entity], successes, attempts * sampler.width, report, offer_crowded=is_plain)
    else:
        _report_crowded(placed[worst_entity], report, offer_crowded=is_plain)


def _remedy(region: Region, offer_crowded: bool) -> str:
    remedy = f"{'widen `extent`, or ' if region.extent else ''}lower `keepout` or `count`"
    if offer_crowded:
        remedy += "; or add `crowded: true`, for more attempts"
    return f"loosen `limits`, {remedy}" if region.limits else remedy


def _report_tight(placement: Placement, successes: int, attempts: int, report: Report, *, offer_crowded: bool) -> None:
    assert placement.region is not None
    message = f"{_describe(placement)} rarely fit: {successes} of {attempts:,} layouts did, so some resets may fail"
    report.warn(placement.region.at, "tight-layout", message, _remedy(placement.region, offer_crowded))


def _report_crowded(placement: Placement, report: Report, *, offer_crowded: bool) -> None:
    assert placement.region is not None
    extent = " x ".join(f"{side:g}" for side in placement.region.extent)
    where = f"in {extent} m" if extent else f"on the free floor of `{placement.surface}`"
    message = f"{_describe(placement)} cannot fit {where} with a keepout of {placement.clearance:.3g} m"
    if placement.region.limits:
        message += ", within `limits`"
    if placement.avoids:
        message += ", beside the rest"
    report.error(placement.region.at, "crowded", message, _remedy(placement.region, offer_crowded))


def _describe(placement: Placement) -> str:
    if len(placement.handles) > 1:
        return f"{len(placement.handles)} instances of `{placement.entity}`"
    return f"`{placement.entity}`"


def _packing_bound(placement: Placement) -> float:
    """Oler's bound on how many points a rectangle holds at a given distance from one another."""
    region = placement.region
    spacing = 2 * placement.clearance
    if region is None or not region.extent or not spacing or not layout.is_planar(placement):
        return np.inf
    x, y = ((side - 2 * (region.keepout or 0)) / spacing for side in region.extent)
    return 2 * x * y / 3**0.5 + x + y + 1


class _RejectionSampler:
    """Places instances one by one, each at the first candidate that is clear of those before it.

    As at a reset, a crowded layout has several attempts side by side. They lie along the first axis of each array.
    """

    def __init__(self, placed: list[Placement], frames: Frames) -> None:
        self.placed = placed
        self.frames = frames
        self.rng = np.random.default_rng(0)
        self.work = 0.0
        self.width = layout.CROWD_ATTEMPTS if layout.is_crowded(placed) else 1
        self.referenced = {name for placement in placed for name in frames.references(placement)}
        # Each of these is (instances,), in the order of placing.
        counts = [len(placement.handles) for placement in placed]
        self.entities = np.repeat([placement.entity for placement in placed], counts)
        self.clearances = np.repeat([placement.clearance for placement in placed], counts)
        self.flat = np.repeat([float(layout.is_planar(placement)) for placement in placed], counts)

    def attempt(self) -> str | None:
        """Samples one layout. Returns the entity for which no room was found, if any."""
        in_world, in_parent = np.zeros((2, self.width, len(self.entities), 3))
        placed_count = 0
        for placement in self.placed:
            world_from_parent = self.frames.parent_pose(placement.entity)
            avoided = np.isin(self.entities, [placement.entity, *placement.avoids])
            avoided &= self.clearances + placement.clearance > 0
            for _ in placement.handles:
                others = np.flatnonzero(avoided[:placed_count])
                obstacles = layout.Obstacles(in_world[:, others], self.clearances[others], self.flat[others], 1.0)
                centers, found = self._sample_centers(placement, world_from_parent, obstacles)
                in_parent[:, placed_count] = centers
                in_world[:, placed_count] = world_from_parent.apply(centers)
                placed_count += 1
                if not found.any():
                    return placement.entity
                if not found.all():
                    in_world, in_parent = in_world[found], in_parent[found]
            if placement.entity in self.referenced:  # the frames hold one layout, so every attempt goes on from it
                in_world[1:], in_parent[1:] = in_world[0], in_parent[0]
                self._write(placement, in_parent[0])
        for placement in self.placed:
            self._write(placement, in_parent[0])
        return None

    def _write(self, placement: Placement, centers: np.ndarray) -> None:
        assert placement.region is not None
        yaw = np.radians(placement.region.yaw_deg.nominal[0])
        quat = placement.mount.pose().quat
        own = centers[self.entities == placement.entity]
        self.frames.local_poses[placement.entity] = [layout.turned(center, yaw, quat) for center in own]

    def _sample_centers(
        self, placement: Placement, world_from_parent: Pose, obstacles: layout.Obstacles
    ) -> tuple[np.ndarray, np.ndarray]:
        """For each attempt, a point of the region in the parent's frame, and whether it is clear of the obstacles."""
        assert placement.region is not None
        width = len(obstacles.centers)
        unit = self.rng.random((width * layout.SAMPLES, 3))
        candidates = self.frames.centers(placement, unit).reshape(width, layout.SAMPLES, 3)
        self.work += _WORK_ON_SURFACE * bool(placement.surface)
        targets = self.frames.limit_targets(placement)
        centers = np.zeros((width, 3))
        found = np.zeros(width, bool)
        for columns in (slice(_FIRST_BATCH), slice(_FIRST_BATCH, None)):
            rows = np.flatnonzero(~found)
            batch = candidates[rows, columns]
            self.work += batch[..., 0].size * len(obstacles.clearances) + _WORK_PER_BATCH
            own = obstacles._replace(centers=obstacles.centers[rows])
            clear = layout.has_room(placement, world_from_parent, batch, own)
            clear &= layout.within_limits(placement.region, batch, targets)
            centers[rows] = batch[np.arange(len(rows)), clear.argmax(axis=1)]
            found[rows] = clear.any(axis=1)
            if found.all():
                break
        return centers, found
