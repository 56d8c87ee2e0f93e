"""Cameras for people: a scene's own at another size, or a view of the whole scene."""

import dataclasses
import math
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from scenecc import _limits
from scenecc import _rotations as rot
from scenecc._diagnostics import suggest
from scenecc._ir.program import Camera, Observation, RayCaster, Sensor
from scenecc._ir.values import Mount, Ref, Value
from scenecc._lenses import focal_length
from scenecc._link.compiled import Compiled
from scenecc._link.index import SceneIndex
from scenecc._link.surfaces import MapFrames, decode_grid
from scenecc._runtime.observer import Observer

_OVERVIEW_SIZE = (480, 360)
_OVERVIEW_FROM = np.array([0.25, -0.62, 0.74])
_OVERVIEW_FOV_DEG = 40
_PLAN_CUT = 1.2  # meters above the floor


def cameras(index: SceneIndex) -> dict[str, Sensor]:
    return {sensor.name: sensor for sensor in index.program.sensors if sensor.camera}


def default_camera(index: SceneIndex) -> Sensor:
    """The first that no joint moves, or else the overview."""
    model = index.model
    for sensor in cameras(index).values():
        body = index.frame(sensor.mount.parent).body
        if not model.body_dofnum[model.body_weldid[body]]:
            return sensor
    return overview(index)


def overview(index: SceneIndex) -> Sensor:
    return _from_above(index) if index.program.surfaces else oblique_overview(index)


def oblique_overview(index: SceneIndex) -> Sensor:
    """Looks down on everything but the backgrounds, clipping away any wall or ceiling in between."""
    center = index.model.stat.center.copy()
    extent = float(index.model.stat.extent)
    for placement in index.program.placements:
        region = placement.region
        if region and placement.mount.parent.name == "world" and max(region.extent, default=0) > 0.8 * extent:
            center = np.array(region.center)
            extent = max(extent, *region.extent)
    if len(index.program.terrains) == 1:  # its border would dwarf it
        center, extent = np.array(index.program.terrains[0].pos), max(index.program.terrains[0].size)
    distance = 1.65 * extent
    mount = Mount(Ref("world"), Value.fixed(center + distance * _OVERVIEW_FROM), look_at=Value.fixed(center))
    near = 0.01 * distance if index.program.terrains else distance - 0.75 * extent
    return _overview_camera(mount, near=near, far=100 * distance)


def _from_above(index: SceneIndex) -> Sensor:
    """The whole floor of a room, whichever is chosen, with its ceiling cut away."""
    surface = index.program.surfaces[0]
    frames = MapFrames(surface)
    outlines = []
    for option, each in enumerate(surface.maps):
        x, y = decode_grid(index.assets[each.file]).shape
        outlines.append(frames.to_entity(option, np.array([(0, 0, 0), (x, 0, 0), (0, y, 0), (x, y, 0)])))
    first = rot.Pose(np.array(surface.maps[0].pos), np.array(surface.maps[0].quat))
    corners = first.inverse().apply(np.concatenate(outlines))
    low, high = corners.min(axis=0), corners.max(axis=0)
    width, height = _OVERVIEW_SIZE
    span = max((high - low)[1], (high - low)[0] * height / width)
    distance = _PLAN_CUT + span / 2 / math.tan(math.radians(_OVERVIEW_FOV_DEG / 2))
    center = (low + high) / 2
    eye, target = (Value.fixed(first.apply(point)) for point in (center + distance * rot.Z, center))
    mount = Mount(Ref(surface.entity), eye, look_at=target, up=tuple(rot.rotate(first.quat, rot.Y).tolist()))
    return _overview_camera(mount, near=distance - _PLAN_CUT, far=100 * distance)


def _overview_camera(mount: Mount, near: float, far: float) -> Sensor:
    width, height = _OVERVIEW_SIZE
    focal = focal_length(height, float(_OVERVIEW_FOV_DEG))
    camera = Camera(width, height, fx=focal, fy=focal, cx=(width - 1) / 2, cy=(height - 1) / 2, supersample=2)
    caster = RayCaster(camera, near=near, far=far, sees=None, ignores=())
    return Sensor("overview", (), mount, caster, channels=("rgb", "depth"))


def resized(sensor: Sensor, width: int | None, height: int | None) -> Sensor:
    """Keeps the vertical field of view. One side alone keeps the proportions too."""
    camera = sensor.camera
    if camera is None or (width is None and height is None):
        return sensor
    if not all(side is None or 1 <= side <= _limits.IMAGE_SIDE for side in (width, height)):
        raise ValueError(f"width and height must be from 1 to {_limits.IMAGE_SIDE:,}")
    height = height or max(1, round(camera.height * (width or 0) / camera.width))
    width = width or max(1, round(camera.width * height / camera.height))
    zoom = height / camera.height
    zoomed = dataclasses.replace(
        camera,
        width=width,
        height=height,
        fx=camera.fx * zoom,
        fy=camera.fy * zoom,
        cx=(width - 1) / 2 + zoom * (camera.cx - (camera.width - 1) / 2),
        cy=zoom * (camera.cy + 0.5) - 0.5,
    )
    caster = sensor.probe
    assert isinstance(caster, RayCaster)
    return dataclasses.replace(sensor, probe=dataclasses.replace(caster, pattern=zoomed, zoom=caster.zoom * zoom))


def ideal(sensor: Sensor) -> Sensor:
    """Without delay and stacking. Noise needs a key, so leaving that out is enough."""
    return dataclasses.replace(sensor, delay=0, random_delay=None, stack=None)


def view_sensor(index: SceneIndex, camera: str | None, width: int | None, height: int | None) -> Sensor:
    known = cameras(index)
    if camera is not None and camera not in known:
        remedy = suggest(camera, known) if known else "add it to the scene's `sensors`, or name none for an overview"
        raise ValueError(f"there is no camera `{camera}`; {remedy}")
    return ideal(resized(default_camera(index) if camera is None else known[camera], width, height))


def make_renderer(
    compiled: Compiled, camera: str | None, width: int | None, height: int | None
) -> Callable[[Any], jax.Array]:
    sensor = view_sensor(compiled.index, camera, width, height)
    image = Observation("image", ((sensor.name, "rgb"),), joined=False)
    observe = Observer(compiled.observing((sensor,), (image,)), "mjx", "auto")
    return lambda data: observe(data)[image.name]
