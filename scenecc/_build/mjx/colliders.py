"""Stand-ins for the contacts that MJX has no collider for, and a warning about those that make it slow."""

import itertools

import mujoco
import numpy as np

from scenecc._build.bodies import COLLIDER
from scenecc._build.mjx.compatibility import Findings
from scenecc._build.mjx.pruning import restrict, without_joints
from scenecc._diagnostics import Report
from scenecc._link.names import entity_of
from scenecc._link.pairs import collision_pairs
from scenecc._link.index import SceneIndex

_G = mujoco.mjtGeom
ROUND = (int(_G.mjGEOM_CYLINDER), int(_G.mjGEOM_ELLIPSOID))
FACETED = (int(_G.mjGEOM_BOX), int(_G.mjGEOM_MESH), int(_G.mjGEOM_HFIELD))
_WITHOUT_MARGIN = (int(_G.mjGEOM_MESH), int(_G.mjGEOM_HFIELD))
_CONTACT_FIELDS = ("contype", "conaffinity", "condim", "priority", "friction", "solref", "solimp", "margin", "gap")
_SIDES = 16  # MJX's polygons have at most 20 corners
_SLOW = 1500  # in the cost of a pair of capsules


def fit_colliders(spec: mujoco.MjSpec, index: SceneIndex, idle: list[tuple[str, str]], findings: Findings) -> None:
    """`idle` holds the pairs of bodies that the spec excludes and the model does not yet."""
    model = index.model
    pairs = collision_pairs(model, [(index.body_ids[first], index.body_ids[second]) for first, second in idle])
    inert = without_joints(model)
    useless = inert[pairs].all(axis=1)
    useless[: model.npair] = False
    pairs, names = pairs[~useless], list(index.geom_ids)
    geoms = [spec.geom(name) for name in names]
    is_round, faceted = np.isin(model.geom_type, ROUND), np.isin(model.geom_type, FACETED)
    unmatched = (is_round[pairs] & faceted[pairs[:, ::-1]]).any(axis=1)
    lacking = [int(geom) for geom in np.unique(pairs[unmatched]) if is_round[geom]]
    _fit_margins(spec, index, pairs, unmatched, findings)
    _fit_friction(spec, index, pairs, findings)
    roles = {geom: {"inert"} if inert[i] else set() for i, geom in enumerate(geoms)}
    replaced: dict[str, str] = {}
    for entity, group in itertools.groupby(
        sorted(lacking, key=lambda g: entity_of(names[g])), lambda g: entity_of(names[g])
    ):
        members = list(group)
        shapes = " or ".join(sorted({"cylinders" if model.geom_type[g] == ROUND[0] else "ellipsoids" for g in members}))
        fault = f"MJX cannot collide the {shapes} of `{entity}` with boxes, meshes or height fields"
        if findings.substitutes(entity, fault, "those contacts use capsules or polyhedra of the same size"):
            for geom in members:
                stand_in = _add_stand_in(spec, index, geom, geoms[geom])
                roles[stand_in] = roles[geoms[geom]] | {"stand-in"}
                roles[geoms[geom]].add("replaced")
                replaced[names[geom]] = stand_in.name
    for number in np.flatnonzero(unmatched[: model.npair]):
        pair = _explicit_pair(spec, index, pairs[number])
        pair.geomname1, pair.geomname2 = (replaced.get(name, name) for name in (pair.geomname1, pair.geomname2))
    if replaced or useless.any():
        for number in np.flatnonzero(faceted) if replaced else ():
            roles[geoms[number]].add("faceted")
        restrict({geom: frozenset(role) for geom, role in roles.items()}, _allowed)


def _allowed(mine: frozenset[str], theirs: frozenset[str]) -> bool:
    """A round geom keeps its true shape for every contact that MJX can compute."""
    if "inert" in mine and "inert" in theirs:
        return False
    return "faceted" in theirs if "stand-in" in mine else not ("replaced" in mine and "faceted" in theirs)


def _explicit_pair(spec: mujoco.MjSpec, index: SceneIndex, geoms: np.ndarray) -> mujoco.MjsPair:
    names = {index.model.geom(geom).name for geom in geoms}
    return next(pair for pair in spec.pairs if {pair.geomname1, pair.geomname2} == names)


def _as_capsule(index: SceneIndex, geom: int) -> bool:
    """A robot's long cylinders are limbs. An object's must be able to stand on its end."""
    radius, half, _ = index.model.geom_size[geom]
    limb = index.names.entities[entity_of(index.model.geom(geom).name)].robot
    return bool(limb and index.model.geom_type[geom] == ROUND[0] and half > 1.5 * radius)


def _add_stand_in(spec: mujoco.MjSpec, index: SceneIndex, geom: int, original: mujoco.MjsGeom) -> mujoco.MjsGeom:
    model, name = index.model, f"{original.name}.mjx"
    (x, y, z), body = model.geom_size[geom], spec.body(model.body(model.geom_bodyid[geom]).name)
    stand_in = body.add_geom(spec.default, name=name, pos=model.geom_pos[geom], quat=model.geom_quat[geom], mass=0)
    stand_in.classname, stand_in.group = spec.default, COLLIDER
    for field in _CONTACT_FIELDS:
        setattr(stand_in, field, getattr(original, field))
    if _as_capsule(index, geom):
        stand_in.type, stand_in.size = _G.mjGEOM_CAPSULE, [x, y - x, 0]
        return stand_in
    # MJX compiles a collider for each mesh, so equal shapes share one.
    kind = "cylinder" if model.geom_type[geom] == ROUND[0] else "ellipsoid"
    stand_in.type, stand_in.meshname = _G.mjGEOM_MESH, f"{kind} {x:.9g} {y:.9g} {z:.9g}"
    if spec.mesh(stand_in.meshname) is None:
        points = (_prism() * (x, x, y) if kind == "cylinder" else _globe() * (x, y, z)).round(9).ravel()
        spec.add_mesh(name=stand_in.meshname, uservert=points, inertia=mujoco.mjtMeshInertia.mjMESH_INERTIA_CONVEX)
    return stand_in


def _ring(sides: int, radius: float, height: float) -> list[tuple[float, float, float]]:
    return [(radius * np.cos(a), radius * np.sin(a), height) for a in np.linspace(0, 2 * np.pi, sides, endpoint=False)]


def _prism() -> np.ndarray:
    return np.array([*_ring(_SIDES, 1, -1), *_ring(_SIDES, 1, 1)])


def _globe() -> np.ndarray:
    rings = [_ring(_SIDES // 2, np.cos(latitude), np.sin(latitude)) for latitude in np.radians([-60, -30, 0, 30, 60])]
    return np.array([*itertools.chain(*rings), (0, 0, -1), (0, 0, 1)])


def _fit_margins(spec: mujoco.MjSpec, index: SceneIndex, pairs: np.ndarray, unmatched: np.ndarray, findings: Findings) -> None:
    model = index.model
    meshed = np.isin(model.geom_type[pairs], _WITHOUT_MARGIN).sum(axis=1) > 0
    for number in np.flatnonzero(unmatched):
        meshed[number] |= not any(_as_capsule(index, geom) for geom in pairs[number])
    holders = [
        _explicit_pair(spec, index, pairs[i]) for i in np.flatnonzero(meshed[: model.npair] & (model.pair_margin != 0))
    ]
    filtered = np.unique(pairs[model.npair :][meshed[model.npair :]])
    holders += [spec.geom(model.geom(geom).name) for geom in filtered if model.geom_margin[geom]]
    for holder in holders:
        entity = entity_of(getattr(holder, "geomname2", holder.name))
        if findings.substitutes(
            entity, f"MJX has no contact margins against meshes, and `{entity}` sets them", "they are 0"
        ):
            holder.margin = holder.gap = 0


def _fit_friction(spec: mujoco.MjSpec, index: SceneIndex, pairs: np.ndarray, findings: Findings) -> None:
    model = index.model
    if model.opt.cone != mujoco.mjtCone.mjCONE_ELLIPTIC:
        return
    filtered = pairs[model.npair :]
    priority = model.geom_priority[filtered]
    decides = priority == priority.max(axis=1, keepdims=True)
    frictionless = (model.geom_condim[filtered] * decides).max(axis=1) == 1
    holders = [_explicit_pair(spec, index, pairs[number]) for number in np.flatnonzero(model.pair_dim == 1)]
    holders += [spec.geom(model.geom(geom).name) for geom in np.unique(filtered[frictionless][decides[frictionless]])]
    for holder in holders:
        entity = entity_of(getattr(holder, "geomname2", holder.name))
        fault = f"MJX has no frictionless contacts with elliptic cones, and `{entity}` has some"
        if findings.substitutes(entity, fault, "they have a friction of 0.01"):
            holder.condim = 3
            holder.friction[: len(holder.friction) // 2] = 0.01


def warn_if_slow(index: SceneIndex, report: Report) -> None:
    """MJX tests every pair in every substep, and a convex pair costs about the product of its corners."""
    model, pairs = index.model, collision_pairs(index.model)
    corners = np.where(model.geom_type == _G.mjGEOM_BOX, 8.0, 2.0)
    corners[model.geom_type == _G.mjGEOM_HFIELD] = 64
    for geom in np.flatnonzero(model.geom_type == _G.mjGEOM_MESH):
        graph = model.mesh_graphadr[model.geom_dataid[geom]]
        corners[geom] = model.mesh_graph[graph] if graph >= 0 else 8
    costs = 1 + corners[pairs].prod(axis=1) / 8
    if costs.sum() < _SLOW:
        return
    owners, number = np.unique([entity_of(name) for name in index.geom_ids], return_inverse=True)
    shares = np.bincount(number[pairs].ravel(), np.repeat(costs, 2), len(owners))
    worst = int(shares.argmax())
    entity, own = index.names.entities[str(owners[worst])], number[pairs] == worst
    remedies = []
    if entity.robot and own.all(axis=1).any():
        remedies.append(f"set `self_collision: false` on `{entity.name}` ({own.all(axis=1).sum():,} pairs)")
    if (model.geom_type[pairs[own]] == _G.mjGEOM_MESH).any():
        remedies.append("give it primitive colliders, as Menagerie's mjx_ files do")
    remedies += [] if entity.robot else ["lower `count`, or set `collides: false`"]
    message = f"{len(pairs):,} collision pairs, most costly those of `{entity.name}`, will make MJX very slow"
    remedy = "; or ".join([*remedies, 'step with `physics="mujoco"`'])
    report.warn(("entities", entity.name), "slow-collisions", message, remedy, on_key=True)
