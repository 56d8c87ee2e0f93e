"""Stands in for all the shapes that an entity can draw, of which the model holds only the first."""

import mujoco
import numpy as np

from scenecc import _rotations as rot
from scenecc._build.extents import cover_of, largest_shapes, measure
from scenecc._build.loading import LoadedEntity

_ANGLES = np.linspace(0, 2 * np.pi, 16, endpoint=False)
_DIRECTIONS = np.stack([np.cos(_ANGLES), np.sin(_ANGLES), np.zeros_like(_ANGLES)], axis=1)
_LEAST_HEIGHT = 0.005  # above the surface, so that a spoke does not graze it


def outermost_points(loaded: LoadedEntity) -> np.ndarray:
    """(16, 3): how far any shape reaches in each level direction, with heights above the surface that it rests on."""
    quat = loaded.entity.mount.pose().quat
    points = []
    for shape in largest_shapes(loaded):
        lift = measure(shape).lift
        for cover in map(cover_of, shape.geoms):
            centers = rot.rotate(quat, cover.centers) + lift * rot.Z
            points.append(centers[(centers @ _DIRECTIONS.T).argmax(axis=0)] + cover.radius * _DIRECTIONS)
    stacked = np.stack(points)
    outermost = stacked[(stacked * _DIRECTIONS).sum(axis=-1).argmax(axis=0), np.arange(len(_DIRECTIONS))]
    outermost[:, 2] = np.maximum(outermost[:, 2], _LEAST_HEIGHT)
    return outermost


def crosses(model: mujoco.MjModel, data: mujoco.MjData, geom: int, start: np.ndarray, spoke: np.ndarray) -> bool:
    """Whether the segment from `start` (3,) along `spoke` (3,) meets the geom's surface."""
    kind = int(model.geom_type[geom])
    if kind == mujoco.mjtGeom.mjGEOM_HFIELD:
        fraction = mujoco.mj_rayHfield(model, data, geom, start, spoke)
    elif kind == mujoco.mjtGeom.mjGEOM_SDF:
        return False
    elif kind == mujoco.mjtGeom.mjGEOM_MESH:
        fraction = mujoco.mj_rayMesh(model, data, geom, start, spoke)
    else:
        fraction = mujoco.mju_rayGeom(
            data.geom_xpos[geom], data.geom_xmat[geom], model.geom_size[geom], start, spoke, kind
        )
    return bool(0 <= fraction <= 1)
