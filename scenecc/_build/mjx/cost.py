"""Warns of a scene whose collision pairs will make MJX very slow."""

import mujoco
import numpy as np

from scenecc._diagnostics import Report
from scenecc._link.index import SceneIndex
from scenecc._link.names import entity_of
from scenecc._link.terrain import mjx_pairs

_GEOM = mujoco.mjtGeom
_SLOW_COST = 1500  # in the cost of a pair of capsules


def warn_if_slow(index: SceneIndex, report: Report) -> None:
    """MJX tests every pair in every substep, and a convex pair costs about the product of its vertex counts."""
    model = index.model
    pairs = mjx_pairs(index)
    costs = 1 + _vertex_counts(model)[pairs].prod(axis=1) / 8
    if costs.sum() < _SLOW_COST:
        return
    entity_names, geom_entity = np.unique([entity_of(name) for name in index.geom_ids], return_inverse=True)
    entity_costs = np.bincount(geom_entity[pairs].ravel(), weights=np.repeat(costs, 2), minlength=len(entity_names))
    is_terrain = np.isin(entity_names, [terrain.entity for terrain in index.program.terrains])
    entity_costs[is_terrain] = 0  # the remedies are for what moves on it
    costliest = int(entity_costs.argmax())
    entity = index.names.entities[str(entity_names[costliest])]
    is_own = geom_entity[pairs] == costliest  # (pairs, 2)
    self_collisions = is_own.all(axis=1).sum()

    # A collision proxy is a mesh that the user never wrote.
    own_geoms = np.unique(pairs[is_own])
    written = [geom for geom in own_geoms if not model.geom(geom).name.endswith(".mjx")]
    has_meshes = (model.geom_type[written] == _GEOM.mjGEOM_MESH).any()

    remedies = []
    if index.program.rooms:
        remedies.append(f"raise the `resolution` of `{index.program.rooms[0].entity}`")
    elif entity.robot:
        if self_collisions:
            remedies.append(f"set `self_collision: false` on `{entity.name}` ({self_collisions:,} pairs)")
        if has_meshes:
            remedies.append("give it primitive colliders, as Menagerie's mjx_ files do")
        else:
            remedies.append('set `contype="0" conaffinity="0"` in its file on the geoms that need not collide')
    else:
        if entity.counted:
            remedies.append("lower `count`")
        if has_meshes:
            remedies.append("give it a primitive `shape`")
        remedies.append("remove some of the objects that it can touch")
    remedies.append('step with `physics="mujoco"`')
    message = f"{len(pairs):,} collision pairs, most costly those of `{entity.name}`, will make MJX very slow"
    report.warn(("entities", entity.name), "slow-collisions", message, "; or ".join(remedies), on_key=True)


def _vertex_counts(model: mujoco.MjModel) -> np.ndarray:
    """(ngeom,): those of a box or a mesh's hull, and for the other shapes a count of about the same cost."""
    counts = np.full(model.ngeom, 2.0)
    counts[model.geom_type == _GEOM.mjGEOM_BOX] = 8
    counts[model.geom_type == _GEOM.mjGEOM_HFIELD] = 64
    for geom in np.flatnonzero(model.geom_type == _GEOM.mjGEOM_MESH):
        graph = model.mesh_graphadr[model.geom_dataid[geom]]
        counts[geom] = model.mesh_graph[graph] if graph >= 0 else 8
    return counts
