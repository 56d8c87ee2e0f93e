"""What stands in a room besides its own boxes, and how tall the things are that are placed in it."""

import itertools
from typing import NamedTuple

import mujoco
import numpy as np

from scenecc import _rotations as rot
from scenecc._build.extents import cover_of, largest_shapes
from scenecc._build.loading import LoadedEntity
from scenecc._build.mesh_loading import LoadedGeom
from scenecc._rotations import Pose

_CORNERS = np.array(list(itertools.product((-1.0, 1.0), repeat=3)))
_PLANE = mujoco.mjtGeom.mjGEOM_PLANE


class Solid(NamedTuple):
    """A geom's bounds."""

    points: np.ndarray
    """(n, 3): their convex hull holds it."""
    axis: np.ndarray
    """(3,): a direction that its sides are likely to follow."""

    def moved(self, pose: Pose) -> "Solid":
        return Solid(pose.apply(self.points), rot.rotate(pose.quat, self.axis))


def entity_solids(loaded: LoadedEntity) -> list[Solid]:
    """The colliders that are rigid with the entity's own frame, in that frame."""
    if loaded.robot:
        return model_solids(loaded.robot.model, loaded.robot.initial)
    if imported := loaded.imported:  # its doors and drawers count where they start
        geoms = np.flatnonzero(_colliders(imported.model)).tolist()
        return [_model_solid(imported.model, imported.initial, geom) for geom in geoms]
    sources = [source for shape in largest_shapes(loaded) for source in shape.geoms]
    return [_geom_solid(each) for each in sources if each.geom.collides and each.geom.shape != "plane"]


def model_solids(model: mujoco.MjModel, data: mujoco.MjData) -> list[Solid]:
    """The colliders that are welded to the world, but for planes."""
    fixed = _colliders(model) & (model.body_weldid[model.geom_bodyid] == 0) & (model.geom_type != _PLANE)
    return [_model_solid(model, data, geom) for geom in np.flatnonzero(fixed).tolist()]


def box_solids(low: np.ndarray, high: np.ndarray) -> list[Solid]:
    """From bounds shaped (n, 3)."""
    return [Solid(np.where(_CORNERS < 0, *bounds), rot.X) for bounds in zip(low, high, strict=True)]


def plane_height(model: mujoco.MjModel, data: mujoco.MjData) -> float | None:
    """Of the highest level plane that collides."""
    is_floor = _colliders(model) & (model.geom_type == _PLANE) & (data.geom_xmat[:, 8] > 1 - 1e-9)
    return max(data.geom_xpos[is_floor, 2].tolist(), default=None)


def top_of(loaded: LoadedEntity) -> float:
    """How far an entity reaches above its origin."""
    if robot := loaded.robot or loaded.imported:
        geoms = np.flatnonzero(robot.model.geom_type != _PLANE).tolist()
        solids = [_model_solid(robot.model, robot.initial, geom) for geom in geoms]
    else:
        solids = [_geom_solid(each) for each in loaded.geoms]
    quat = loaded.entity.mount.pose().quat
    return max((float(rot.rotate(quat, solid.points)[:, 2].max()) for solid in solids), default=0.0)


def _colliders(model: mujoco.MjModel) -> np.ndarray:
    return np.asarray((model.geom_contype | model.geom_conaffinity) != 0)


def _geom_solid(loaded: LoadedGeom) -> Solid:
    cover = cover_of(loaded)
    points = (cover.centers[:, None] + cover.radius * _CORNERS).reshape(-1, 3)
    return Solid(points, rot.rotate(np.array(loaded.geom.quat), rot.X))


def _model_solid(model: mujoco.MjModel, data: mujoco.MjData, geom: int) -> Solid:
    axes = data.geom_xmat[geom].reshape(3, 3)
    center, half_size = model.geom_aabb[geom].reshape(2, 3)
    most_level = np.abs(axes[2]).argmin()
    return Solid(data.geom_xpos[geom] + (center + half_size * _CORNERS) @ axes.T, axes[:, most_level])
