"""What a reset places, and in which order."""

from typing import NamedTuple

from scenecc._ir.program import Placement
from scenecc._link.index import SceneIndex
from scenecc._link.names import entity_of
from scenecc._runtime.placement.given import GivenLayout


class Stage(NamedTuple):
    """Consecutive placements, none of which needs a frame that an earlier one of them moves."""

    placements: list[Placement]
    """All of them, in order. Those in none of the other lists are where their mounts say."""
    given: list[Placement]
    """The caller has given their positions."""
    loose: list[Placement]
    """Any point of their regions will do."""
    scattered: list[Placement]
    """They have distances to keep."""

    @property
    def positioned(self) -> list[Placement]:
        return self.scattered + self.given + self.loose


def plan_stages(index: SceneIndex, given: GivenLayout) -> list[Stage]:
    stages: list[Stage] = []
    for placement in _order(index, given):
        needed = _carriers(index, placement)
        for limit in placement.region.limits if placement.region else ():
            needed += _chain(index, limit.target.name)
        if not stages or any(earlier.entity in needed for earlier in stages[-1].placements):
            stages.append(Stage([], [], [], []))
        stage = stages[-1]
        stage.placements.append(placement)
        if "pos" in given.get(placement.entity, {}):
            stage.given.append(placement)
        elif placement.region:
            (stage.scattered if _needs_room(index, placement) else stage.loose).append(placement)
    return stages


def _order(index: SceneIndex, given: GivenLayout) -> list[Placement]:
    """What differs from the keyframe. Given entities go first, with what they stand on, for the rest to avoid."""
    placements = index.program.placements
    first: set[str] = set()
    changing = {entity_of(randomized.joint) for randomized in index.program.joints}
    for placement in placements:
        carriers = _carriers(index, placement)
        if "pos" in given.get(placement.entity, {}):
            first |= {placement.entity, *carriers}
        is_random = placement.region is not None or placement.mount.random
        if is_random or placement.entity in given or changing.intersection(carriers):
            changing.add(placement.entity)
    active = [placement for placement in placements if placement.entity in changing]
    return sorted(active, key=lambda placement: placement.entity not in first)


def _carriers(index: SceneIndex, placement: Placement) -> list[str]:
    """The entities between this one and the world, and its surface with those of that."""
    names = _chain(index, placement.mount.parent.name)
    return names + _chain(index, placement.surface) if placement.surface else names


def _chain(index: SceneIndex, frame: str) -> list[str]:
    """The entity that has the frame, and those above it."""
    names = []
    name = index.names.owner(frame)
    while name != "world":
        names.append(name)
        above = index.placements.get(name)
        name = index.names.owner(above.mount.parent.name) if above else index.names.entities[name].parent
    return names


def _needs_room(index: SceneIndex, placement: Placement) -> bool:
    if placement.region and placement.region.limits:
        return True
    neighbors = [index.placements[name] for name in placement.avoids]
    if len(placement.handles) > 1:
        neighbors.append(placement)
    return any(other.clearance + placement.clearance > 0 for other in neighbors)
