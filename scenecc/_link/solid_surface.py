"""Finds the geoms from whose surface a cost or a term measures distances."""

from collections.abc import Iterable

import mujoco
import numpy as np

from scenecc._diagnostics import KeyPath, PlacedFaultError
from scenecc._ir.terms import Part
from scenecc._ir.values import Ref
from scenecc._link.index import SceneIndex

_GROUNDS = [mujoco.mjtGeom.mjGEOM_PLANE.value, mujoco.mjtGeom.mjGEOM_HFIELD.value]
_REMEDY = "name a robot or its links, or use `measure_from: origin`"


def surface_of(index: SceneIndex, ref: Ref) -> np.ndarray:
    return _colliding(index, index.geoms([ref]), ref.at)


def surface_of_parts(index: SceneIndex, parts: Iterable[Part], at: KeyPath) -> np.ndarray:
    mask = np.zeros(index.model.ngeom, bool)
    for part in parts:
        if part.geom:
            mask[index.geom_ids[part.geom.name]] = True
        else:
            mask |= index.geoms([part.solid])
    return _colliding(index, mask, at)


def refuse_disc(index: SceneIndex, ref: Ref, at: KeyPath) -> None:
    if index.is_disc(ref):
        message = f"`{ref.name}` is a disc, and the distance from a surface is measured in 3D"
        raise PlacedFaultError(at, "conflicting-keys", message, "give it `shape: sphere`, or remove `measure_from`")


def _colliding(index: SceneIndex, mask: np.ndarray, at: KeyPath) -> np.ndarray:
    """The ids of the colliding geoms in a mask (ngeom,). A body with nothing to collide with counts with all of its."""
    model = index.model
    collides = mask & ((model.geom_contype | model.geom_conaffinity) != 0)
    stands_in = mask & ~np.isin(model.geom_bodyid, model.geom_bodyid[collides])
    geoms = np.flatnonzero((collides | stands_in) & ~np.isin(model.geom_type, _GROUNDS))
    if drawn := {index.geom_entities[geom] for geom in geoms} & index.libraries.keys():
        message = f"the shape or count of `{min(drawn)}` is random, so it has no one surface"
        raise PlacedFaultError(at, "conflicting-keys", message, _REMEDY)
    if not len(geoms):
        raise PlacedFaultError(at, "not-solid", "the target has no geom to measure from", _REMEDY)
    return geoms
