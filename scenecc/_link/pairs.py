"""Which geoms MuJoCo would test against one another."""

from collections import defaultdict
from collections.abc import Iterable

import mujoco
import numpy as np


def contacts_disabled(model: mujoco.MjModel) -> bool:
    return bool(model.opt.disableflags & (mujoco.mjtDisableBit.mjDSBL_CONTACT | mujoco.mjtDisableBit.mjDSBL_CONSTRAINT))


def collision_pairs(model: mujoco.MjModel, also_excluded: Iterable[tuple[int, int]] = ()) -> np.ndarray:
    """Geom ids shaped (n, 2): the explicit pairs first, in their order, then those that the filters let through."""
    if contacts_disabled(model):
        return np.zeros((0, 2), int)
    excluded = defaultdict(list)
    for low, high in [*(divmod(int(signature), 1 << 16) for signature in model.exclude_signature), *also_excluded]:
        excluded[low].append(high)
    solid = np.flatnonzero(model.geom_contype | model.geom_conaffinity)
    bodies = np.unique(model.geom_bodyid[solid]).tolist()
    # Body by body, since a matrix of all the boxes of some rooms would not fit in memory.
    blocks = [_pairs_of_body(model, solid, body, excluded[body]) for body in bodies]
    found = np.concatenate([np.zeros((0, 2), int), *blocks])
    explicit = np.stack([model.pair_geom1, model.pair_geom2], -1)
    repeated = np.isin(found @ [model.ngeom, 1], np.sort(explicit) @ [model.ngeom, 1])
    return np.concatenate([explicit, found[~repeated]])


def _pairs_of_body(model: mujoco.MjModel, solid: np.ndarray, body: int, excluded: list[int]) -> np.ndarray:
    """Those with the geoms of later bodies, shaped (n, 2)."""
    welds = model.body_weldid
    weld = welds[body]
    may_collide = (np.arange(model.nbody) > body) & (welds != weld)
    if weld and not model.opt.disableflags & mujoco.mjtDisableBit.mjDSBL_FILTERPARENT:
        parent_welds = welds[model.body_parentid[welds]]
        may_collide &= (parent_welds != weld) & ((welds != parent_welds[body]) | (welds == 0))
    may_collide[excluded] = False
    own = solid[model.geom_bodyid[solid] == body]
    others = solid[may_collide[model.geom_bodyid[solid]]]
    types, affinities = model.geom_contype, model.geom_conaffinity
    rows, columns = np.nonzero((types[own, None] & affinities[others]) | (affinities[own, None] & types[others]))
    return np.stack([own[rows], others[columns]], axis=-1)
