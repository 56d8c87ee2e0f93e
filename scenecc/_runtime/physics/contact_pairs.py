"""The contacts that a scene asks about, reduced to the pairs of parts that a backend must report.

A part is a body, or a single geom of a body whose geoms some query tells apart. Its number is the body's id, or the
geom's id plus the number of bodies.
"""

import numpy as np

from scenecc._link.contact_queries import ContactQuery, contact_queries
from scenecc._link.index import SceneIndex
from scenecc._link.pairs import collision_pairs


class ContactPairs:
    def __init__(self, index: SceneIndex) -> None:
        self.index = index
        model = index.model
        masks = [query.masks(index) for query, _ in contact_queries(index.program)]
        geoms = collision_pairs(model)
        asked = np.zeros(len(geoms), bool)
        for feeling, felt in masks:
            asked |= _sides(geoms, feeling, felt) != 0

        colliding = np.unique(geoms)
        bodies = model.geom_bodyid[colliding]
        is_split = np.zeros(model.nbody, bool)
        for mask in (mask for both in masks for mask in both):
            is_split[np.intersect1d(bodies[mask[colliding]], bodies[~mask[colliding]])] = True
        part_of_geom = np.where(is_split[model.geom_bodyid], model.nbody + np.arange(model.ngeom), model.geom_bodyid)

        parts = part_of_geom[geoms[asked]]
        self._geoms = np.take_along_axis(geoms[asked], parts.argsort(axis=1), axis=1)
        self.parts, self._pair_of = np.unique(np.sort(parts), axis=0, return_inverse=True)
        """Shaped (pairs, 2), the lower first. A backend reports the force on the second."""
        names = list(index.geom_ids)
        self.single_geoms = {names[part - model.nbody]: int(part) for part in np.unique(parts[parts >= model.nbody])}
        """The parts that are geoms, by name."""

    def signs(self, query: ContactQuery) -> np.ndarray:
        """Shaped (pairs,): what each pair's force is multiplied by to give that on the geoms that feel."""
        sides = _sides(self._geoms, *query.masks(self.index))
        return np.sign(np.bincount(self._pair_of.ravel(), sides, len(self.parts))).astype(np.float32)


def _sides(geoms: np.ndarray, feeling: np.ndarray, felt: np.ndarray) -> np.ndarray:
    """For `geoms` (n, 2): 1 where the second feels the first, -1 for the reverse, or 0."""
    first, second = geoms.T
    return (feeling[second] & felt[first]).astype(float) - (feeling[first] & felt[second])
