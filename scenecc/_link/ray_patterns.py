"""The rays of a camera or a `rays` sensor, and the geoms that they can hit."""

from collections.abc import Callable
from typing import Any

import numpy as np

from scenecc._ir.depth import Spiral
from scenecc._ir.program import Camera, Fan, Grid, RayCaster, RayList, Sensor
from scenecc._ir.values import Ref
from scenecc._lenses import pixel_rays
from scenecc._link.index import SceneIndex
from scenecc._link.spiral import spiral_rays

Rays = tuple[np.ndarray, np.ndarray]


def rays(pattern: Camera | Fan | Spiral | Grid | RayList, stride: int = 1) -> Rays:
    """Origins and unit directions in the sensor's frame, shaped (*pattern.shape, 3); a stride thins each axis.

    The direction is zero for a pixel that its lens gives no ray.
    """
    origins, directions = np.broadcast_arrays(*_PATTERNS[type(pattern)](pattern, stride))
    return origins.copy(), directions.copy()


def _camera(camera: Camera, stride: int) -> Rays:
    row, column = np.mgrid[: camera.height : stride, : camera.width : stride]
    directions, widths = pixel_rays(camera, column, row)
    lengths = np.where(widths > 0, np.linalg.norm(directions, axis=-1), 1)
    return np.zeros(3), directions / lengths[..., None]


def _fan(fan: Fan, stride: int) -> Rays:
    angles = np.meshgrid(fan.elevations_deg[::stride], fan.azimuths_deg[::stride], indexing="ij")
    elevation, azimuth = np.radians(angles)
    level = np.cos(elevation)
    return np.zeros(3), np.stack([level * np.cos(azimuth), level * np.sin(azimuth), np.sin(elevation)], -1)


def _grid(grid: Grid, stride: int) -> Rays:
    y, x = np.meshgrid(grid.ys[::stride], grid.xs[::stride], indexing="ij")
    return np.stack([x, y, np.zeros_like(x)], -1), np.array([0.0, 0.0, -1.0])


def _list(listed: RayList, stride: int) -> Rays:
    return np.array(listed.origins), np.array(listed.directions)


_PATTERNS: dict[type, Callable[[Any, int], Rays]] = {
    Camera: _camera,
    Fan: _fan,
    Spiral: spiral_rays,
    Grid: _grid,
    RayList: _list,
}


def seen_geoms(index: SceneIndex, sensor: Sensor, caster: RayCaster, *, any_alpha: bool = False) -> np.ndarray:
    """A mask shaped (ngeom,). `any_alpha` adds those that only their alpha hides."""
    ignored = _carrier_geoms(index, sensor) if caster.ignores is None else index.geoms(caster.ignores)
    mask = index.visible & ~ignored
    if any_alpha:
        mask |= (index.model.geom_group <= 2) & ~ignored
    if caster.sees is not None:
        mask &= index.geoms(caster.sees)
    return mask


def _carrier_geoms(index: SceneIndex, sensor: Sensor) -> np.ndarray:
    """Those of the robots between the sensor and the world: an arm and its gripper, say."""
    robots = []
    name = index.names.owner(sensor.mount.parent.name)
    while name != "world":
        entity = index.names.entities[name]
        if entity.robot:
            robots.append(Ref(name))
        name = entity.parent
    mask = index.geoms(robots)
    # In the user's own model, a robot is a tree of bodies with a joint in it.
    model = index.model
    root = model.body_rootid[index.frame(sensor.mount.parent).body]
    if index.names.in_model(list(index.body_ids)[root]) and root in model.body_rootid[model.jnt_bodyid]:
        mask |= model.body_rootid[model.geom_bodyid] == root
    return mask
