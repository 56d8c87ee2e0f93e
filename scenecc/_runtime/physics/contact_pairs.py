"""The contacts that a scene asks about, reduced to the pairs of bodies that a backend must report."""

from collections.abc import Iterator, Sequence

import numpy as np

from scenecc._ir.program import Probe
from scenecc._ir.values import Ref
from scenecc._link.index import SceneIndex
from scenecc._link.pairs import collision_pairs


class ContactPairs:
    def __init__(self, index: SceneIndex) -> None:
        self.index = index
        geoms = collision_pairs(index.model)
        asked = np.zeros(len(geoms), bool)
        for own, others in self._questions():
            asked |= self._sides(geoms, own, others) != 0
        bodies = index.model.geom_bodyid[geoms[asked]]
        self._geoms = np.take_along_axis(geoms[asked], bodies.argsort(axis=1), axis=1)
        self.pairs, self._pair_of = np.unique(np.sort(bodies), axis=0, return_inverse=True)
        """Body ids, the lower first. A backend reports the force on the second."""

    def _questions(self) -> Iterator[tuple[Ref, Sequence[Ref]]]:
        program = self.index.program
        for sensor in program.sensors:
            if isinstance(sensor.probe, Probe) and sensor.probe.kind == "contact":
                yield sensor.mount.parent, sensor.probe.targets
        yield from ((Ref(entity), [cost.target]) for entity, cost in program.costs if cost.kind == "contact")
        if program.task and program.task.object:
            yield from ((finger, [program.task.object]) for finger in program.task.fingers)

    def _sides(self, geoms: np.ndarray, own: Ref, others: Sequence[Ref]) -> np.ndarray:
        mine = self.index.geoms([own])
        theirs = (self.index.geoms(others) if others else True) & ~mine
        first, second = geoms.T
        return (mine[second] & theirs[first]).astype(float) - (mine[first] & theirs[second])

    def signs(self, own: Ref, others: Sequence[Ref]) -> np.ndarray:
        """For each pair, what its force is to be multiplied by to give that on `own` from `others`."""
        sides = self._sides(self._geoms, own, others)
        return np.sign(np.bincount(self._pair_of.ravel(), sides, len(self.pairs))).astype(np.float32)
