"""The contacts that a scene asks about, reduced to the pairs of bodies that a backend must report."""

from collections.abc import Iterator, Sequence

import numpy as np

from scenecc._ir.values import Ref
from scenecc._link.index import SceneIndex
from scenecc._link.pairs import collision_pairs
from scenecc._link.sensors import SENSORS


class ContactPairs:
    def __init__(self, index: SceneIndex) -> None:
        self.index = index
        geoms = collision_pairs(index.model)
        asked = np.zeros(len(geoms), bool)
        for own, others in self._queries():
            asked |= self._sides(geoms, own, others) != 0
        bodies = index.model.geom_bodyid[geoms[asked]]
        self._geoms = np.take_along_axis(geoms[asked], bodies.argsort(axis=1), axis=1)
        self.bodies, self._pair_of = np.unique(np.sort(bodies), axis=0, return_inverse=True)
        """Body ids shaped (pairs, 2), the lower first. A backend reports the force on the second."""

    def _queries(self) -> Iterator[tuple[Ref, Sequence[Ref]]]:
        program = self.index.program
        for sensor in program.sensors:
            if SENSORS[sensor.kind].contacts:
                yield sensor.mount.parent, sensor.probe.targets
        for entity, cost in program.costs:
            if cost.kind == "contact":
                yield Ref(entity), [cost.target]
        if program.task and program.task.object:
            for finger in program.task.fingers:
                yield finger, [program.task.object]

    def _sides(self, geoms: np.ndarray, own: Ref, others: Sequence[Ref]) -> np.ndarray:
        """For `geoms` (n, 2): 1 where the second is `own`'s and the first another's, -1 for the reverse, or 0."""
        mine = self.index.geoms([own])
        theirs = ~mine
        if others:
            theirs &= self.index.geoms(others)
        first, second = geoms.T
        return (mine[second] & theirs[first]).astype(float) - (mine[first] & theirs[second])

    def signs(self, own: Ref, others: Sequence[Ref]) -> np.ndarray:
        """Shaped (pairs,): what each pair's force is multiplied by to give that on `own` from `others`."""
        sides = self._sides(self._geoms, own, others)
        return np.sign(np.bincount(self._pair_of.ravel(), sides, len(self.bodies))).astype(np.float32)
