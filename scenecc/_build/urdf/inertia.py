"""Gives bodies their mass, repairing what a simulator cannot use."""

import mujoco
import numpy as np

from scenecc._build.meshes.source import Source
from scenecc._build.urdf.bodies import Cluster
from scenecc._build.urdf.description import Inertial, Link, listing
from scenecc._build.urdf.geoms import COLLISION_GROUP

_DENSITY = 1000.0  # kg/m^3, as MuJoCo assumes
_SMALLEST_SIDE = 0.01  # metres: a link without shapes weighs a gram
_SMALLEST_MASS, _SMALLEST_MOMENT = 1e-12, 1e-14
_MARGIN = 1e-4  # keeps a flat plate's moments legal after they are rounded in XML


def add_inertias(
    source: Source,
    links: dict[str, Link],
    bodies: dict[str, mujoco.MjsBody],
    clusters: list[Cluster],
    corners: dict[str, np.ndarray],
) -> None:
    """`corners` bound each link's shapes. A link without mass stays so, unless that leaves a joint nothing to move."""
    repaired, estimated = [], []
    for cluster in clusters:
        weighed = False
        for name in cluster.links:
            inertial = links[name].inertial
            if inertial is not None and inertial.mass > _SMALLEST_MASS:
                weighed = True
                moments, quat = _principal_axes(inertial)
                usable = _usable(moments, inertial.mass, corners[name])
                _set(bodies[name], inertial.mass, inertial.pose.pos, quat, usable)
                # A point mass on a link that cannot turn by itself is a common shorthand.
                is_shorthand = not moments.any() and (not cluster.moves or not len(corners[name]))
                if not np.allclose(usable, moments, rtol=1e-2, atol=0) and not is_shorthand:
                    repaired.append(name)
            elif inertial is not None and inertial.mass < 0:
                repaired.append(name)
        if cluster.moves and not weighed:
            for name in [name for name in cluster.links if len(corners[name])] or cluster.links[:1]:
                _estimate(bodies[name], corners[name])
                estimated.append(name)
    if repaired:
        source.warn(
            "urdf-inertia",
            f"gives {listing(repaired)} a mass or inertia that no body can have, so it is repaired",
            "correct the `<inertial>`: each principal moment is positive, and at most the sum of the other two",
        )
    if estimated:
        source.warn(
            "urdf-inertia",
            f"gives no mass to moving links, so it is estimated from their shapes: {listing(estimated)}",
            "add an `<inertial>` to each",
        )


def _principal_axes(inertial: Inertial) -> tuple[np.ndarray, np.ndarray]:
    moments, axes = np.diag(inertial.tensor).copy(), np.eye(3)
    if (inertial.tensor != np.diag(moments)).any():
        moments, axes = np.linalg.eigh(inertial.tensor)
        axes[:, 2] *= np.sign(np.linalg.det(axes))
    turn, quat = np.zeros(4), np.zeros(4)
    mujoco.mju_mat2Quat(turn, axes.ravel())
    mujoco.mju_mulQuat(quat, inertial.pose.quat, turn)
    return moments, quat


def _usable(moments: np.ndarray, mass: float, corners: np.ndarray) -> np.ndarray:
    if moments.max() < _SMALLEST_MOMENT:
        return np.full(3, max(_box_moments(mass, _sides(corners)).mean(), _SMALLEST_MOMENT))
    if moments.min() < _SMALLEST_MOMENT:
        moments = np.maximum(moments, max(moments.max() * 1e-3, _SMALLEST_MOMENT))
    shortfall = moments.max() * (2 + _MARGIN) - moments.sum()
    return moments + max(shortfall, 0) / 2 * (np.arange(3) != moments.argmax())


def _estimate(body: mujoco.MjsBody, corners: np.ndarray) -> None:
    solids = [geom for geom in body.geoms if geom.group == COLLISION_GROUP]
    for geom in solids:
        geom.density = _DENSITY
    if not solids:
        sides = _sides(corners)
        mass = _DENSITY * float(sides.prod())
        centre = (corners.min(axis=0) + corners.max(axis=0)) / 2 if len(corners) else np.zeros(3)
        _set(body, mass, centre, np.array([1.0, 0, 0, 0]), _box_moments(mass, sides))


def _sides(corners: np.ndarray) -> np.ndarray:
    return np.maximum(np.ptp(corners, axis=0) if len(corners) else np.zeros(3), _SMALLEST_SIDE)


def _box_moments(mass: float, sides: np.ndarray) -> np.ndarray:
    return mass / 12 * (sides @ sides - sides**2)


def _set(body: mujoco.MjsBody, mass: float, pos: np.ndarray, quat: np.ndarray, moments: np.ndarray) -> None:
    body.explicitinertial, body.mass, body.ipos, body.iquat, body.inertia = True, mass, pos, quat, moments
