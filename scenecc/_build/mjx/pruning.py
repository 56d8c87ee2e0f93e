"""Takes out the collision pairs that can never act. MJX pays for every pair in every substep."""

import itertools
from collections.abc import Callable, Collection
from typing import NamedTuple

import mujoco
import numpy as np

from scenecc._faults import FaultError
from scenecc._link.index import BALL, FREE, HINGE, SLIDE, SceneIndex, ancestors, joints_of
from scenecc._link.libraries import slot_mask
from scenecc._link.pairs import collision_pairs

_PLANE = mujoco.mjtGeom.mjGEOM_PLANE
_SLIDE_OVERSHOOT = 0.05  # limits are soft, so a slide can go a little beyond its range
_CONTACT_BITS = 31


def excluded_body_pairs(
    index: SceneIndex, data: mujoco.MjData, without_self_collision: Collection[str]
) -> list[tuple[str, str]]:
    """Pairs of bodies that a robot's joints keep apart, or that the scene says not to test."""
    model = index.model
    body_names = list(index.body_ids)
    body_entities = [index.names.owner(name) for name in body_names]
    jointed = {entity.name for entity in index.program.entities if entity.robot or entity.from_file}
    body_in_robot = np.array([entity in jointed for entity in body_entities])
    geom_in_robot = body_in_robot[model.geom_bodyid]
    welded_to_world = model.body_weldid[model.geom_bodyid] == 0
    is_drawn = slot_mask(index)

    def is_needed(first: int, second: int) -> bool:
        entities = {body_entities[body] for body in model.geom_bodyid[[first, second]]}
        if len(entities) == 1 and entities.pop() in without_self_collision:
            return False
        if is_drawn[first] or is_drawn[second]:
            return True
        if welded_to_world[first]:
            return not _never_meet(model, data, fixed=first, moving=second)
        if welded_to_world[second]:
            return not _never_meet(model, data, fixed=second, moving=first)
        return True

    pairs = collision_pairs(model)[model.npair :]
    candidates, needed = set(), set()
    in_model = np.array([index.names.in_model(name) for name in index.geom_ids], bool)  # which is never pruned
    for pair in pairs[geom_in_robot[pairs].any(axis=1) & ~in_model[pairs].any(axis=1)]:
        bodies = tuple(sorted(model.geom_bodyid[pair].tolist()))
        candidates.add(bodies)
        if bodies not in needed and is_needed(*pair):
            needed.add(bodies)
    return [(body_names[first], body_names[second]) for first, second in sorted(candidates - needed)]


def z_range(model: mujoco.MjModel, data: mujoco.MjData, geom: int) -> tuple[float, float]:
    """Bounds on the lowest and highest z of a geom."""
    up = data.geom_xmat[geom].reshape(3, 3)[2]  # the world's +z, in the geom's frame
    z = data.geom_xpos[geom, 2]
    if model.geom_type[geom] == _PLANE:
        is_level = up[2] > 1 - 1e-12
        return -np.inf, z if is_level else np.inf
    box_center = z + up @ model.geom_aabb[geom, :3]
    box_half = np.abs(up) @ model.geom_aabb[geom, 3:]
    radius = model.geom_rbound[geom]
    return max(box_center - box_half, z - radius), min(box_center + box_half, z + radius)


def _never_meet(model: mujoco.MjModel, data: mujoco.MjData, *, fixed: int, moving: int) -> bool:
    chain = ancestors(model, model.geom_bodyid[moving])
    joints = [joint for body in chain for joint in joints_of(model, body)]
    if not joints or model.body_mocapid[chain[0]] >= 0 or FREE in model.jnt_type[joints]:
        return False
    margin = model.geom_margin[[fixed, moving]].sum() + model.geom_gap[[fixed, moving]].sum()
    if _keep_height(model, data, joints):
        fixed_low, fixed_high = z_range(model, data, fixed)
        moving_low, moving_high = z_range(model, data, moving)
        if max(moving_low - fixed_high, fixed_low - moving_high) >= margin - 1e-9:
            return True
    distance = _distance_to_geom(model, data, data.xanchor[joints[0]], fixed)
    return bool(distance > _reach(model, data, joints, moving) + margin)


def _keep_height(model: mujoco.MjModel, data: mujoco.MjData, joints: list[int]) -> bool:
    """Whether the joints are all vertical hinges and horizontal slides."""
    types = model.jnt_type[joints]
    wanted_z = np.where(types == HINGE, 1.0, 0.0)
    return BALL not in types and np.allclose(np.abs(data.xaxis[joints, 2]), wanted_z, rtol=0, atol=1e-12)


def _reach(model: mujoco.MjModel, data: mujoco.MjData, joints: list[int], geom: int) -> float:
    """An upper bound on how far any point of the geom gets from the first joint's anchor."""
    slides = [joint for joint in joints if model.jnt_type[joint] == SLIDE]
    if not model.jnt_limited[slides].all():
        return np.inf
    links = np.diff([*data.xanchor[joints], data.geom_xpos[geom]], axis=0)  # (joints, 3)
    travel = sum(np.ptp([*model.jnt_range[slide], *data.joint(slide).qpos]) + _SLIDE_OVERSHOOT for slide in slides)
    return float(np.linalg.norm(links, axis=-1).sum() + travel + model.geom_rbound[geom])


def _distance_to_geom(model: mujoco.MjModel, data: mujoco.MjData, point: np.ndarray, geom: int) -> float:
    """A lower bound: the distance to its bounding box, or the height above a plane."""
    local = (point - data.geom_xpos[geom]) @ data.geom_xmat[geom].reshape(3, 3)
    if model.geom_type[geom] == _PLANE:
        return float(local[2])
    outside = np.maximum(np.abs(local - model.geom_aabb[geom, :3]) - model.geom_aabb[geom, 3:], 0)
    return float(np.linalg.norm(outside))


def static_geoms(model: mujoco.MjModel) -> np.ndarray:
    """A mask (ngeom,) of the geoms that no force can move, those of mocap bodies among them."""
    return np.asarray(model.body_dofnum[model.body_weldid[model.geom_bodyid]] == 0)


class _ContactClass(NamedTuple):
    contype: int
    conaffinity: int
    roles: tuple[str, ...]


def restrict_contact_bits(
    roles: dict[mujoco.MjsGeom, frozenset[str]], may_collide: Callable[[frozenset[str], frozenset[str]], bool]
) -> None:
    """Rewrites contact bits so that geoms collide as before, except where `may_collide` refuses their roles.

    Geoms with the same bits and roles form a class, and each class gets a bit of its own.
    """
    members: dict[_ContactClass, list[mujoco.MjsGeom]] = {}
    for geom, role in roles.items():
        if geom.contype or geom.conaffinity:
            members.setdefault(_ContactClass(geom.contype, geom.conaffinity, tuple(sorted(role))), []).append(geom)
    if len(members) > _CONTACT_BITS:
        remedy = "use fewer values of contype and conaffinity in the robots' files"
        raise FaultError("limit", f"the geoms fall into more than {_CONTACT_BITS} classes of contact", remedy)

    bits = {contact_class: 1 << position for position, contact_class in enumerate(sorted(members))}
    affinity = dict.fromkeys(members, 0)
    for a, b in itertools.product(members, repeat=2):
        collided = a.contype & b.conaffinity or a.conaffinity & b.contype
        a_roles, b_roles = frozenset(a.roles), frozenset(b.roles)
        if collided and may_collide(a_roles, b_roles) and may_collide(b_roles, a_roles):
            affinity[a] |= bits[b]
    for contact_class, geoms in members.items():
        for geom in geoms:
            geom.conaffinity = affinity[contact_class]
            geom.contype = bits[contact_class] if geom.conaffinity else 0
