"""Draws the layout that the MJCF starts in, which also shows whether layouts can be found at all."""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from scenecc._diagnostics import Report
from scenecc._ir.program import Placement
from scenecc._ir.values import Distribution, Mount
from scenecc._link import layout
from scenecc._rotations import Pose

_ATTEMPTS = 400
_ENOUGH = 6  # successes within those attempts make a failure of all of a reset's restarts very unlikely
_WORK = 1.5e8  # distances measured, about two seconds' worth


def sample_layout(
    placements: Sequence[Placement], local: dict[str, list[Pose]], parent_pose: Callable[[str], Pose], report: Report
) -> None:
    """Writes a valid layout into `local`, or reports the entity that does not fit."""
    placed = [placement for placement in placements if placement.region]
    sampler = _Sampler(placed, local, parent_pose)
    first, successes, attempts = None, 0, 0
    stuck: Counter[str] = Counter()
    hopeless = [placement.entity for placement in placed if len(placement.handles) > _most_that_fit(placement)]
    stuck.update(hopeless)
    while placed and not hopeless and attempts < _ATTEMPTS and successes < _ENOUGH and sampler.work < _WORK:
        attempts += 1
        if culprit := sampler.attempt():
            stuck[culprit] += 1
        else:
            first, successes = first or dict(local), successes + 1
    local.update(first or {})
    if not stuck or successes * _ATTEMPTS >= _ENOUGH * max(attempts, 1):
        return
    worst = next(placement for placement in placed if placement.entity == stuck.most_common(1)[0][0])
    assert worst.region is not None
    what = f"{len(worst.handles)} instances of `{worst.entity}`" if len(worst.handles) > 1 else f"`{worst.entity}`"
    remedy = "widen `extent`, or lower `keepout` or `count`"
    if successes:
        message = f"{what} rarely fit: {successes} of {attempts} layouts did, so some resets may fail"
        report.warn(worst.region.at, "tight-layout", message, remedy)
    else:
        extent = " x ".join(f"{side:g}" for side in worst.region.extent)
        message = f"{what} cannot fit in {extent} m with a keepout of {worst.clearance:.3g} m"
        report.error(worst.region.at, "crowded", message + (", beside the rest" if worst.avoids else ""), remedy)


def drawn_poses(mount: Mount, count: int) -> list[Pose]:
    random = np.random.default_rng(0)

    def draw(part: Distribution) -> np.ndarray:
        if part.kind in ("uniform", "normal"):
            return np.asarray(getattr(random, part.kind)(*part.rows))
        return np.array(part.rows[random.integers(len(part.rows))])

    return [mount.pose(lambda value: np.concatenate([draw(part) for part in value.parts])) for _ in range(count)]


def _most_that_fit(placement: Placement) -> float:
    """Oler's bound on how many points a rectangle holds at a given distance from one another."""
    region, gap = placement.region, 2 * placement.clearance
    if region is None or not gap or not layout.is_flat(placement):
        return np.inf
    x, y = ((side - 2 * (region.keepout or 0)) / gap for side in region.extent)
    return 2 * x * y / 3**0.5 + x + y + 1


class _Sampler:
    def __init__(
        self, placed: list[Placement], local: dict[str, list[Pose]], parent_pose: Callable[[str], Pose]
    ) -> None:
        self.placed, self.local, self.parent_pose = placed, local, parent_pose
        self.random, self.work = np.random.default_rng(0), 0.0
        counts = [len(placement.handles) for placement in placed]
        self.owners = np.repeat([placement.entity for placement in placed], counts)
        self.clearances = np.repeat([placement.clearance for placement in placed], counts)
        self.flat = np.repeat([float(layout.is_flat(placement)) for placement in placed], counts)

    def attempt(self) -> str | None:
        """Returns the entity for which no room was found, if any."""
        centres, filled = np.zeros((len(self.owners), 3)), 0
        for placement in self.placed:
            region, parent, poses = placement.region, self.parent_pose(placement.entity), []
            assert region is not None
            minded = np.isin(self.owners, [placement.entity, *placement.avoids])
            minded &= self.clearances + placement.clearance > 0
            yaw, quat = np.radians(region.yaw_deg.nominal[0]), placement.mount.pose().quat
            for _ in placement.handles:
                near = np.flatnonzero(minded[:filled])
                others = layout.Obstacles(centres[near], self.clearances[near], self.flat[near], 1.0)
                points = layout.centres(placement, region, self.random.random((layout.DRAWS, 3)))
                for batch in (points[:4], points[4:]):  # the first few nearly always do
                    self.work += len(batch) * len(near) + 10_000
                    if len(free := batch[layout.has_room(placement, parent, batch, others)]):
                        break
                else:
                    return placement.entity
                centres[filled], filled = parent.apply(free[0]), filled + 1
                poses.append(layout.turned(free[0], yaw, quat))
            self.local[placement.entity] = poses
        return None
