"""Takes out the collision pairs that can never act. MJX pays for every pair in every substep."""

import itertools
from collections.abc import Callable, Collection

import mujoco
import numpy as np

from scenecc._faults import FaultError
from scenecc._link.names import entity_of
from scenecc._link.pairs import collision_pairs
from scenecc._link.index import BALL, FREE, HINGE, SLIDE, SceneIndex, joints_of, ancestors

_PLANE = mujoco.mjtGeom.mjGEOM_PLANE
_GIVE = 0.05  # limits are soft, so a slide can go a little beyond its range


def idle_body_pairs(index: SceneIndex, data: mujoco.MjData, without_self_collision: Collection[str]) -> list[tuple[str, str]]:
    """Pairs of bodies that the joints keep apart, or that the scene says not to test."""
    model, names = index.model, list(index.body_ids)
    owners = [entity_of(name) for name in names]
    pairs = collision_pairs(model)[model.npair :]
    static = model.body_weldid[model.geom_bodyid] == 0
    jointed = np.array([owner != "world" and index.names.entities[owner].robot for owner in owners])[model.geom_bodyid]
    idle: dict[tuple[int, int], bool] = {}
    for pair in pairs[jointed[pairs].any(axis=1)]:
        fixed, moving = pair if static[pair[0]] else pair[::-1]
        first, second = sorted(model.geom_bodyid[pair].tolist())
        unwanted = owners[first] == owners[second] and owners[first] in without_self_collision
        apart = unwanted or (static[fixed] and _never_meet(model, data, fixed, moving))
        idle[first, second] = idle.get((first, second), True) and apart
    return [(names[first], names[second]) for (first, second), apart in sorted(idle.items()) if apart]


def heights(model: mujoco.MjModel, data: mujoco.MjData, geom: int) -> tuple[float, float]:
    """Bounds on the lowest and highest z of a geom."""
    up, z = data.geom_xmat[geom].reshape(3, 3)[2], data.geom_xpos[geom, 2]
    if model.geom_type[geom] == _PLANE:
        return -np.inf, z if up[2] > 1 - 1e-12 else np.inf
    centre, half = z + up @ model.geom_aabb[geom, :3], np.abs(up) @ model.geom_aabb[geom, 3:]
    return max(centre - half, z - model.geom_rbound[geom]), min(centre + half, z + model.geom_rbound[geom])


def _never_meet(model: mujoco.MjModel, data: mujoco.MjData, fixed: int, moving: int) -> bool:
    chain = ancestors(model, model.geom_bodyid[moving])
    joints = [joint for body in chain for joint in joints_of(model, body)]
    kinds = model.jnt_type[joints]
    if not joints or model.body_mocapid[chain[0]] >= 0 or FREE in kinds:
        return False
    margin = model.geom_margin[[fixed, moving]].sum() + model.geom_gap[[fixed, moving]].sum()
    if BALL not in kinds and np.allclose(np.abs(data.xaxis[joints, 2]), kinds == HINGE, rtol=0, atol=1e-12):
        (low, high), (own_low, own_high) = heights(model, data, fixed), heights(model, data, moving)
        if max(own_low - high, low - own_high) >= margin - 1e-9:
            return True
    slides = [joint for joint in joints if model.jnt_type[joint] == SLIDE]
    if not model.jnt_limited[slides].all():
        return False
    links = np.diff([*data.xanchor[joints], data.geom_xpos[moving]], axis=0)
    travel = sum(np.ptp([*model.jnt_range[joint], data.qpos[model.jnt_qposadr[joint]]]) + _GIVE for joint in slides)
    reach = np.linalg.norm(links, axis=-1).sum() + travel + model.geom_rbound[moving] + margin
    base = (data.xanchor[joints[0]] - data.geom_xpos[fixed]) @ data.geom_xmat[fixed].reshape(3, 3)
    if model.geom_type[fixed] == _PLANE:
        return bool(base[2] > reach)
    outside = np.maximum(np.abs(base - model.geom_aabb[fixed, :3]) - model.geom_aabb[fixed, 3:], 0)
    return bool(np.linalg.norm(outside) > reach)


def without_joints(model: mujoco.MjModel) -> np.ndarray:
    """A mask of the geoms that no force can move."""
    return np.asarray(model.body_dofnum[model.body_weldid[model.geom_bodyid]] == 0)


def restrict(
    roles: dict[mujoco.MjsGeom, frozenset[str]], allowed: Callable[[frozenset[str], frozenset[str]], bool]
) -> None:
    """Rewrites contact bits so that geoms collide as before, except where `allowed` refuses their roles."""
    classes: dict[tuple[int, int, tuple[str, ...]], list[mujoco.MjsGeom]] = {}
    for geom, role in roles.items():
        if geom.contype or geom.conaffinity:
            classes.setdefault((geom.contype, geom.conaffinity, tuple(sorted(role))), []).append(geom)
    if len(classes) > 31:
        remedy = "use fewer values of contype and conaffinity in the robots' files"
        raise FaultError("limit", "the geoms fall into more than 31 classes of contact", remedy)
    keys = sorted(classes)
    affinity = [0] * len(keys)
    for (i, a), (j, b) in itertools.product(enumerate(keys), repeat=2):
        if (
            (a[0] & b[1] or a[1] & b[0])
            and allowed(frozenset(a[2]), frozenset(b[2]))
            and allowed(frozenset(b[2]), frozenset(a[2]))
        ):
            affinity[i] |= 1 << j
    for index, key in enumerate(keys):
        for geom in classes[key]:
            geom.contype, geom.conaffinity = (1 << index, affinity[index]) if affinity[index] else (0, 0)
