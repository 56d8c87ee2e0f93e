"""Substitutes for the contacts that MJX cannot compute: some pairs of shapes, margins, and frictionless contacts.

`pairs` is (n, 2) geom ids throughout. Its first `model.npair` rows are the explicit pairs, and the rest come from
contact bits.
"""

import mujoco
import numpy as np

from scenecc._build.mjx import support
from scenecc._build.mjx.compatibility import Substitutions
from scenecc._build.mjx.proxies import SHAPE_NAMES, add_polyhedron, add_proxy, proxy_is_capsule
from scenecc._build.mjx.pruning import restrict_contact_bits, static_geoms
from scenecc._link.index import SceneIndex
from scenecc._link.libraries import slot_mask
from scenecc._link.names import entity_of
from scenecc._link.pairs import collision_pairs

# A geom's roles. Their alphabetical order sets the contact bits, which are part of the fingerprint.
_STATIC = "inert"
_FACETED = "faceted"
_REPLACED = "replaced"
_PROXY = "stand-in"


def facet_drawn_colliders(spec: mujoco.MjSpec, index: SceneIndex, substitutions: Substitutions) -> bool:
    """Turns the cylinders and ellipsoids that episodes draw into polyhedra, if MJX needs that. Returns whether it did.

    A proxy beside them would not do, since only MJX can resize a mesh. The other backends turn them back.
    """
    model = index.model
    is_drawn = slot_mask(index) & np.isin(model.geom_type, list(SHAPE_NAMES))
    if not is_drawn.any():
        return False
    pairs = collision_pairs(model)
    pairs = pairs[~static_geoms(model)[pairs].all(axis=1)]
    if not is_drawn[pairs[support.lacks_collider(model, pairs)]].any():
        return False
    changed = False
    for geom in np.flatnonzero(is_drawn):
        entity = entity_of(model.geom(geom).name)
        shape = SHAPE_NAMES[int(model.geom_type[geom])]
        fault = f"MJX cannot collide the {shape}s of `{entity}` with boxes, meshes or height fields"
        if substitutions.request(entity, fault, 'with the backend "mjx" they are polyhedra of the same size'):
            written = spec.geom(model.geom(geom).name)
            written.type = mujoco.mjtGeom.mjGEOM_MESH
            written.meshname = add_polyhedron(spec, shape, model.geom_size[geom])
            changed = True
    return changed


def fit_colliders(
    spec: mujoco.MjSpec, index: SceneIndex, excluded: list[tuple[str, str]], substitutions: Substitutions
) -> None:
    """`excluded` holds the pairs of bodies that the spec excludes and the model does not yet."""
    model = index.model
    pairs = collision_pairs(model, [(index.body_ids[first], index.body_ids[second]) for first, second in excluded])
    is_static = static_geoms(model)
    both_static = is_static[pairs].all(axis=1)
    both_static[: model.npair] = False
    pairs = pairs[~both_static]

    is_round = np.isin(model.geom_type, support.ROUND)
    lacks_collider = support.lacks_collider(model, pairs)
    _fit_margins(spec, index, pairs, lacks_collider, substitutions)
    _report_box_margins(spec, index, pairs, substitutions)
    _fit_friction(spec, index, pairs, substitutions)

    round_geoms = [int(geom) for geom in np.unique(pairs[lacks_collider]) if is_round[geom]]
    proxies = _add_proxies(spec, index, round_geoms, substitutions)
    proxy_names = {model.geom(geom).name: proxy.name for geom, proxy in proxies.items()}
    for row in np.flatnonzero(lacks_collider[: model.npair]):
        pair = _explicit_pair(spec, index, pairs[row])
        pair.geomname1 = proxy_names.get(pair.geomname1, pair.geomname1)
        pair.geomname2 = proxy_names.get(pair.geomname2, pair.geomname2)
    if proxies or both_static.any():
        restrict_contact_bits(_roles(spec, index, proxies), _may_collide)


def _add_proxies(
    spec: mujoco.MjSpec, index: SceneIndex, geoms: list[int], substitutions: Substitutions
) -> dict[int, mujoco.MjsGeom]:
    """Returns each proxy by the id of the geom that it stands in for."""
    model = index.model
    by_entity: dict[str, list[int]] = {}
    for geom in geoms:
        by_entity.setdefault(entity_of(model.geom(geom).name), []).append(geom)
    proxies: dict[int, mujoco.MjsGeom] = {}
    for entity, own_geoms in sorted(by_entity.items()):
        shapes = " or ".join(sorted({f"{SHAPE_NAMES[int(model.geom_type[geom])]}s" for geom in own_geoms}))
        fault = f"MJX cannot collide the {shapes} of `{entity}` with boxes, meshes or height fields"
        if substitutions.request(entity, fault, "those contacts use capsules or polyhedra of the same size"):
            proxies |= {geom: add_proxy(spec, index, geom) for geom in own_geoms}
    return proxies


def _roles(
    spec: mujoco.MjSpec, index: SceneIndex, proxies: dict[int, mujoco.MjsGeom]
) -> dict[mujoco.MjsGeom, frozenset[str]]:
    is_static = static_geoms(index.model)
    roles = {}
    for name, geom in index.geom_ids.items():
        role = {_STATIC} if is_static[geom] else set()
        if geom in proxies:
            roles[proxies[geom]] = frozenset(role | {_PROXY})
            role.add(_REPLACED)
        if proxies and index.model.geom_type[geom] in support.FACETED:
            role.add(_FACETED)
        roles[spec.geom(name)] = frozenset(role)
    return roles


def _may_collide(mine: frozenset[str], theirs: frozenset[str]) -> bool:
    """A round geom keeps its true shape for every contact that MJX can compute."""
    if _STATIC in mine and _STATIC in theirs:
        return False
    if _PROXY in mine:
        return _FACETED in theirs
    if _REPLACED in mine:
        return _FACETED not in theirs
    return True


def _explicit_pair(spec: mujoco.MjSpec, index: SceneIndex, geoms: np.ndarray) -> mujoco.MjsPair:
    names = {index.model.geom(geom).name for geom in geoms}
    return next(pair for pair in spec.pairs if {pair.geomname1, pair.geomname2} == names)


def _owner(element: mujoco.MjsPair | mujoco.MjsGeom) -> str:
    """Of a pair, its second geom's entity, since the first may be the scene's floor."""
    return entity_of(element.geomname2 if isinstance(element, mujoco.MjsPair) else element.name)


def _fit_margins(
    spec: mujoco.MjSpec, index: SceneIndex, pairs: np.ndarray, lacks_collider: np.ndarray, substitutions: Substitutions
) -> None:
    model = index.model
    if not len(pairs):  # with contacts disabled, even the explicit pairs are not listed
        return
    has_mesh = np.asarray(np.isin(model.geom_type[pairs], support.WITHOUT_MARGIN).any(axis=1))
    for row in np.flatnonzero(lacks_collider):  # a proxy that is no capsule is a mesh
        has_mesh[row] |= not any(proxy_is_capsule(index, geom) for geom in pairs[row])
    explicit_rows = np.flatnonzero(has_mesh[: model.npair] & (model.pair_margin != 0))
    geoms = np.unique(pairs[model.npair :][has_mesh[model.npair :]])
    elements = [_explicit_pair(spec, index, pairs[row]) for row in explicit_rows]
    elements += [spec.geom(model.geom(geom).name) for geom in geoms if model.geom_margin[geom]]
    for element in elements:
        entity = _owner(element)
        fault = f"MJX has no contact margins against meshes, and `{entity}` sets them"
        if substitutions.request(entity, fault, "they are 0"):
            element.margin = 0
            element.gap = 0


def _report_box_margins(
    spec: mujoco.MjSpec, index: SceneIndex, pairs: np.ndarray, substitutions: Substitutions
) -> None:
    """MJX accepts them, so they stay for the backends that follow them."""
    for gap in support.box_margins(index.model, pairs):
        is_pair = gap.noun == "pair"
        element = _explicit_pair(spec, index, pairs[gap.number]) if is_pair else spec.geom(gap.name(index.model))
        if element.margin:  # unless it was taken away for a mesh
            entity = _owner(element)
            outcome = 'with the backend "mjx" those contacts begin where the surfaces meet'
            substitutions.request(entity, f"{gap.fault}, and `{entity}` sets them", outcome)


def _fit_friction(spec: mujoco.MjSpec, index: SceneIndex, pairs: np.ndarray, substitutions: Substitutions) -> None:
    model = index.model
    if model.opt.cone != mujoco.mjtCone.mjCONE_ELLIPTIC or not len(pairs):
        return
    geoms = support.frictionless_geoms(model, pairs[model.npair :])
    elements = [_explicit_pair(spec, index, pairs[row]) for row in np.flatnonzero(model.pair_dim == 1)]
    elements += [spec.geom(model.geom(geom).name) for geom in geoms]
    for element in elements:
        entity = _owner(element)
        fault = f"MJX has no frictionless contacts with elliptic cones, and `{entity}` has some"
        if substitutions.request(entity, fault, "they have a friction of 0.01"):
            sliding_coefficients = 2 if isinstance(element, mujoco.MjsPair) else 1
            element.condim = 3
            element.friction[:sliding_coefficients] = 0.01
