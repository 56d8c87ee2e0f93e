"""Contacts that a Python task asks about, picked from those that the scene has made its backend report."""

import jax
import numpy as np

from scenecc._ir.values import Ref
from scenecc._link.contact_queries import ContactQuery, contact_queries
from scenecc._link.pairs import collision_pairs
from scenecc._runtime.derived import DerivedState


def touching(state: DerivedState, first: str, second: str) -> jax.Array:
    index = state.index
    query = ContactQuery(Ref(first), (Ref(second),))
    pairs = collision_pairs(index.model)

    def among(asking: ContactQuery) -> np.ndarray:
        feeling, felt = asking.masks(index)
        return (feeling[pairs] & felt[pairs[:, ::-1]]).any(axis=1)

    wanted = among(query)
    reported = np.zeros_like(wanted)
    for declared, _ in contact_queries(index.program):
        reported |= among(declared)
    # A backend merges the contacts of a body's geoms, unless the scene tells them apart.
    parts = index.model.geom_bodyid.copy()
    for name, part in state.backend().contact_pairs.single_geoms.items():
        parts[index.geom_ids[name]] = part
    merged = np.sort(parts[pairs]) @ [parts.max(initial=0) + 1, 1]
    if (wanted & ~reported).any() or np.isin(merged[wanted], merged[reported & ~wanted]).any():
        raise ValueError(
            f"nothing in the scene asks for the contacts between `{first}` and `{second}`; "
            f"add a sensor such as {{kind: contact, parent: {first}, target: {second}}}, which need not be observed"
        )
    return state.touching(query)
