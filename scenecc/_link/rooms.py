"""The colliders of rooms in a model, and the limits that let MJX step among so many."""

from collections import Counter
from typing import NamedTuple

import mujoco
import numpy as np

from scenecc._link.index import SceneIndex
from scenecc._link.libraries import largest_radii
from scenecc._link.pairs import collision_pairs

PARKED = np.array([0.0, 0.0, 1000.0])
"""How far the colliders of the rooms that an episode does not have are moved: up, where nothing falls onto them."""

_PROBES = 1000
_CONTACTS_A_DOF = 4
_SPARE_CONTACTS = 16


class MjxLimits(NamedTuple):
    """Named as the custom numerics that MJX reads."""

    max_geom_pairs: int
    max_contact_points: int


def body_boxes(model: mujoco.MjModel, body: int) -> np.ndarray:
    """The ids of the colliders of a room's body."""
    return np.flatnonzero((model.geom_bodyid == body) & (model.geom_type == mujoco.mjtGeom.mjGEOM_BOX))


def room_boxes(index: SceneIndex) -> np.ndarray:
    """A mask (ngeom,) of every room's colliders."""
    mask = np.zeros(index.model.ngeom, bool)
    for room in index.program.rooms:
        for body in room.bodies:
            mask[body_boxes(index.model, index.body_ids[body])] = True
    return mask


def mjx_limits(index: SceneIndex) -> MjxLimits:
    """Of each group of like pairs, MJX tests those whose bounding spheres are nearest.

    So the limit must hold every pair that is not a room's, and for each geom the most boxes that its sphere can meet.
    """
    model = index.model
    pairs = collision_pairs(model)
    is_box = room_boxes(index)
    radii = largest_radii(index)
    with_room = is_box[pairs].any(axis=1)
    needed: Counter[tuple[int, int]] = Counter()
    for pair in pairs[~with_room].tolist():
        needed.update({_shape(model, geom) for geom in pair})
    for geom in np.unique(pairs[with_room][~is_box[pairs[with_room]]]).tolist():
        for room in index.program.rooms:
            boxes = [body_boxes(model, index.body_ids[body]) for body in room.bodies]
            needed[_shape(model, geom)] += max(_most_met(model, each, radii[geom]) for each in boxes)
    return MjxLimits(max(needed.values(), default=1), _CONTACTS_A_DOF * model.nv + _SPARE_CONTACTS)


def _shape(model: mujoco.MjModel, geom: int) -> tuple[int, int]:
    return int(model.geom_type[geom]), int(model.geom_dataid[geom])


def _most_met(model: mujoco.MjModel, boxes: np.ndarray, radius: float) -> int:
    """The most bounding spheres that a sphere meets when it is tried at the centers of the boxes."""
    from scipy.spatial.distance import cdist

    centers = model.geom_pos[boxes]
    probes = centers[:: 1 + len(boxes) // _PROBES]
    return int((cdist(probes, centers) < model.geom_rbound[boxes] + radius).sum(axis=1).max(initial=0))
