"""Which geoms MuJoCo would test against one another."""

from collections.abc import Iterable

import mujoco
import numpy as np


def contacts_disabled(model: mujoco.MjModel) -> bool:
    return bool(model.opt.disableflags & (mujoco.mjtDisableBit.mjDSBL_CONTACT | mujoco.mjtDisableBit.mjDSBL_CONSTRAINT))


def collision_pairs(model: mujoco.MjModel, also_excluded: Iterable[tuple[int, int]] = ()) -> np.ndarray:
    """Geom ids shaped (n, 2): the explicit pairs first, in their order, then those that the filters let through."""
    if contacts_disabled(model):
        return np.zeros((0, 2), int)
    solid = np.flatnonzero(model.geom_contype | model.geom_conaffinity)
    body = model.geom_bodyid[solid]
    weld = model.body_weldid[body]
    keep = (model.geom_contype[solid, None] & model.geom_conaffinity[solid]) != 0
    keep = (keep | keep.T) & (weld[:, None] != weld)
    if not model.opt.disableflags & mujoco.mjtDisableBit.mjDSBL_FILTERPARENT:
        child = (model.body_weldid[model.body_parentid[weld]][:, None] == weld) & (weld != 0)
        keep &= ~(child | child.T)
    first, second = np.nonzero(np.triu(keep))
    signature = (np.minimum(body[first], body[second]) << 16) + np.maximum(body[first], body[second])
    excluded = [*model.exclude_signature, *((low << 16) + high for low, high in also_excluded)]
    found = np.stack([solid[first], solid[second]], -1)[~np.isin(signature, excluded)]
    explicit = np.stack([model.pair_geom1, model.pair_geom2], -1)
    repeated = np.isin(found @ [model.ngeom, 1], np.sort(explicit) @ [model.ngeom, 1])
    return np.concatenate([explicit, found[~repeated]])
