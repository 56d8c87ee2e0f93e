"""The rays of a camera or a `rays` sensor, and the geoms that they can hit."""

import numpy as np

from scenecc._ir.program import Camera, Fan, Grid, RayCaster, RayList, Sensor
from scenecc._ir.values import Ref
from scenecc._link.index import SceneIndex
from scenecc._link.names import entity_of


def rays(pattern: Camera | Fan | Grid | RayList, stride: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """Origins and unit directions in the sensor's frame, in the pattern's shape; a stride thins rows and columns."""
    origins = np.zeros(3)
    if isinstance(pattern, RayList):
        return np.array(pattern.origins), np.array(pattern.directions)
    if isinstance(pattern, Grid):
        y, x = np.meshgrid(pattern.ys[::stride], pattern.xs[::stride], indexing="ij")
        origins, directions = np.stack([x, y, np.zeros_like(x)], -1), np.array([0.0, 0.0, -1.0])
    elif isinstance(pattern, Fan):
        angles = np.meshgrid(pattern.elevations_deg[::stride], pattern.azimuths_deg[::stride], indexing="ij")
        up, around = np.radians(angles)
        directions = np.stack([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)], -1)
    else:
        row, column = np.mgrid[: pattern.height : stride, : pattern.width : stride]
        directions = np.stack(
            [np.ones(row.shape), (pattern.cx - column) / pattern.fx, (pattern.cy - row) / pattern.fy], -1
        )
        directions /= np.linalg.norm(directions, axis=-1, keepdims=True)
    origins, directions = np.broadcast_arrays(origins, directions)
    return origins.copy(), directions.copy()


def seen_geoms(index: SceneIndex, sensor: Sensor, caster: RayCaster) -> np.ndarray:
    mask = index.visible & ~index.geoms(_carriers(index, sensor) if caster.ignores is None else caster.ignores)
    return mask if caster.sees is None else mask & index.geoms(caster.sees)


def _carriers(index: SceneIndex, sensor: Sensor) -> list[Ref]:
    """The robots between the sensor and the world: an arm and its gripper, say."""
    carriers, name = [], entity_of(sensor.mount.parent.name)
    while name != "world":
        entity = index.names.entities[name]
        carriers += [Ref(name)] if entity.robot else []
        name = entity.parent
    return carriers
