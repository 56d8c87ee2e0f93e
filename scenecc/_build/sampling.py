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

_MAX_ATTEMPTS = 400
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
            _report_crowded(placement, report)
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
    if successes:
        _report_tight(placed[worst_entity], successes, attempts, report)
    else:
        _report_crowded(placed[worst_entity], report)


def _remedy(region: Region) -> str:
    remedy = f"{'widen `extent`, or ' if region.extent else ''}lower `keepout` or `count`"
    return f"loosen `limits`, {remedy}" if region.limits else remedy


def _report_tight(placement: Placement, successes: int, attempts: int, report: Report) -> None:
    assert placement.region is not None
    message = f"{_describe(placement)} rarely fit: {successes} of {attempts} layouts did, so some resets may fail"
    report.warn(placement.region.at, "tight-layout", message, _remedy(placement.region))


def _report_crowded(placement: Placement, report: Report) -> None:
    assert placement.region is not None
    extent = " x ".join(f"{side:g}" for side in placement.region.extent)
    where = f"in {extent} m" if extent else f"on the free floor of `{placement.surface}`"
    message = f"{_describe(placement)} cannot fit {where} with a keepout of {placement.clearance:.3g} m"
    if placement.region.limits:
        message += ", within `limits`"
    if placement.avoids:
        message += ", beside the rest"
    report.error(placement.region.at, "crowded", message, _remedy(placement.region))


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
    """Places instances one by one, each at the first candidate that is clear of those before it."""

    def __init__(self, placed: list[Placement], frames: Frames) -> None:
        self.placed = placed
        self.frames = frames
        self.rng = np.random.default_rng(0)
        self.work = 0.0
        # Each of these is (instances,), in the order of placing.
        counts = [len(placement.handles) for placement in placed]
        self.entities = np.repeat([placement.entity for placement in placed], counts)
        self.clearances = np.repeat([placement.clearance for placement in placed], counts)
        self.flat = np.repeat([float(layout.is_planar(placement)) for placement in placed], counts)

    def attempt(self) -> str | None:
        """Samples one layout. Returns the entity for which no room was found, if any."""
        world_centers = np.zeros((len(self.entities), 3))
        placed_count = 0
        for placement in self.placed:
            assert placement.region is not None
            world_from_parent = self.frames.parent_pose(placement.entity)
            avoided = np.isin(self.entities, [placement.entity, *placement.avoids])
            avoided &= self.clearances + placement.clearance > 0
            yaw = np.radians(placement.region.yaw_deg.nominal[0])
            quat = placement.mount.pose().quat
            poses = []
            for _ in placement.handles:
                others = np.flatnonzero(avoided[:placed_count])
                obstacles = layout.Obstacles(world_centers[others], self.clearances[others], self.flat[others], 1.0)
                center = self._sample_center(placement, world_from_parent, obstacles)
                if center is None:
                    return placement.entity
                world_centers[placed_count] = world_from_parent.apply(center)
                placed_count += 1
                poses.append(layout.turned(center, yaw, quat))
            self.frames.local_poses[placement.entity] = poses
        return None

    def _sample_center(
        self, placement: Placement, world_from_parent: Pose, obstacles: layout.Obstacles
    ) -> np.ndarray | None:
        """A point (3,) of the region, in the parent's frame, that is clear of the obstacles."""
        candidates = self.frames.centers(placement, self.rng.random((layout.SAMPLES, 3)))
        self.work += _WORK_ON_SURFACE * bool(placement.surface)
        assert placement.region is not None
        if placement.region.limits:
            targets = self.frames.limit_targets(placement)
            candidates = candidates[layout.within_limits(placement.region, candidates, targets)]
        for batch in (candidates[:_FIRST_BATCH], candidates[_FIRST_BATCH:]):
            self.work += len(batch) * len(obstacles.clearances) + _WORK_PER_BATCH
            clear = batch[layout.has_room(placement, world_from_parent, batch, obstacles)]
            if len(clear):
                return np.asarray(clear[0])
        return None
