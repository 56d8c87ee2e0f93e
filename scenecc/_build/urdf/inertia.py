"""Gives bodies their mass, repairing what a simulator cannot use."""

import mujoco
import numpy as np

from scenecc._build.meshes.source import Source
from scenecc._build.urdf.bodies import WeldGroup
from scenecc._build.urdf.description import Inertial, Link, Shape, listing
from scenecc._build.urdf.geoms import Geoms
from scenecc._rotations import Pose

_DENSITY = 1000.0  # kg/m^3, as MuJoCo assumes
_SMALLEST_SIDE = 0.01  # meters: a link without shapes weighs a gram
_SMALLEST_MASS, _SMALLEST_MOMENT = 1e-12, 1e-14
_MARGIN = 1e-4  # keeps a flat plate's moments legal after they are rounded in XML


def add_inertias(
    source: Source,
    links: dict[str, Link],
    bodies: dict[str, mujoco.MjsBody],
    weld_groups: list[WeldGroup],
    box_vertices: dict[str, np.ndarray],
    geoms: Geoms,
) -> None:
    """A link without mass stays so, unless that leaves a joint nothing to move.

    `box_vertices` holds, for each link, the vertices (N, 3) of its shapes' bounding boxes.
    """
    repaired, estimated = [], []
    for weld_group in weld_groups:
        weighed = False
        for name in weld_group.links:
            inertial = links[name].inertial
            if inertial is not None and inertial.mass > _SMALLEST_MASS:
                weighed = True
                moments, quat = _principal_axes(inertial)
                valid = _valid_moments(moments, inertial.mass, box_vertices[name])
                _set_inertial(bodies[name], inertial.mass, inertial.pose.pos, quat, valid)
                # A point mass on a link that cannot turn by itself is a common shorthand.
                is_shorthand = not moments.any() and (not weld_group.moves or not len(box_vertices[name]))
                if not np.allclose(valid, moments, rtol=1e-2, atol=0) and not is_shorthand:
                    repaired.append(name)
            elif inertial is not None and inertial.mass < 0:
                repaired.append(name)
        if weld_group.moves and not weighed:
            for name in [name for name in weld_group.links if len(box_vertices[name])] or weld_group.links[:1]:
                if links[name].collisions:
                    _weigh_collisions(bodies[name], links[name].collisions, geoms)
                else:
                    _weigh_bounds(bodies[name], box_vertices[name])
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
    """Returns the principal moments (3,), and their frame in the link as a quaternion (4,)."""
    moments = np.diag(inertial.tensor).copy()
    axes = np.eye(3)
    if (inertial.tensor != np.diag(moments)).any():
        moments, axes = np.linalg.eigh(inertial.tensor)
        axes[:, 2] *= np.sign(np.linalg.det(axes))
    turn, quat = np.zeros(4), np.zeros(4)
    mujoco.mju_mat2Quat(turn, axes.ravel())
    mujoco.mju_mulQuat(quat, inertial.pose.quat, turn)
    return moments, quat


def _valid_moments(moments: np.ndarray, mass: float, box_vertices: np.ndarray) -> np.ndarray:
    if moments.max() < _SMALLEST_MOMENT:
        return np.full(3, max(_box_moments(mass, _sides(box_vertices)).mean(), _SMALLEST_MOMENT))
    if moments.min() < _SMALLEST_MOMENT:
        moments = np.maximum(moments, max(moments.max() * 1e-3, _SMALLEST_MOMENT))
    shortfall = moments.max() * (2 + _MARGIN) - moments.sum()
    return moments + max(shortfall, 0) / 2 * (np.arange(3) != moments.argmax())


def _weigh_collisions(body: mujoco.MjsBody, shapes: tuple[Shape, ...], geoms: Geoms) -> None:
    """MuJoCo sums the shapes in a model of their own, where a box of the same inertia stands for each mesh."""
    spec = mujoco.MjSpec()
    summed = spec.worldbody.add_body()
    for shape in shapes:
        if shape.kind != "mesh":
            kind = getattr(mujoco.mjtGeom, f"mjGEOM_{shape.kind.upper()}")
            summed.add_geom(type=kind, size=shape.size, pos=shape.pose.pos, quat=shape.pose.quat, density=_DENSITY)
            continue
        for solid in geoms.solids(shape):
            pos, quat = Pose(shape.pose.pos, shape.pose.quat) @ Pose(solid.center, solid.quat)
            box = mujoco.mjtGeom.mjGEOM_BOX
            summed.add_geom(type=box, size=solid.box_size, pos=pos, quat=quat, mass=_DENSITY * solid.volume)
    total = spec.compile().body(1)
    _set_inertial(body, total.mass[0], total.ipos, total.iquat, total.inertia)


def _weigh_bounds(body: mujoco.MjsBody, box_vertices: np.ndarray) -> None:
    sides = _sides(box_vertices)
    mass = _DENSITY * float(sides.prod())
    center = (box_vertices.min(axis=0) + box_vertices.max(axis=0)) / 2 if len(box_vertices) else np.zeros(3)
    _set_inertial(body, mass, center, np.array([1.0, 0, 0, 0]), _box_moments(mass, sides))


def _sides(box_vertices: np.ndarray) -> np.ndarray:
    return np.maximum(np.ptp(box_vertices, axis=0) if len(box_vertices) else np.zeros(3), _SMALLEST_SIDE)


def _box_moments(mass: float, sides: np.ndarray) -> np.ndarray:
    return mass / 12 * (sides @ sides - sides**2)


def _set_inertial(body: mujoco.MjsBody, mass: float, pos: np.ndarray, quat: np.ndarray, moments: np.ndarray) -> None:
    body.explicitinertial = True
    body.mass = mass
    body.ipos, body.iquat = pos, quat
    body.inertia = moments
