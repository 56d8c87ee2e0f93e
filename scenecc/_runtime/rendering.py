"""Cameras for people: a scene's own at another size, or a view of the whole scene."""

import dataclasses
import math
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from scenecc import _limits
from scenecc._diagnostics import suggest
from scenecc._ir.program import Camera, Observation, RayCaster, Sensor
from scenecc._ir.values import Mount, Ref, Value
from scenecc._link.compiled import Compiled
from scenecc._link.index import SceneIndex
from scenecc._runtime.observer import Observer

_OVERVIEW_SIZE = (480, 360)
_OVERVIEW_FROM = np.array([0.25, -0.62, 0.74])
_OVERVIEW_FOV_DEG = 40


def cameras(index: SceneIndex) -> dict[str, Sensor]:
    return {
        s.name: s
        for s in index.program.sensors
        if isinstance(s.probe, RayCaster) and isinstance(s.probe.pattern, Camera)
    }


def default_camera(index: SceneIndex) -> Sensor:
    still = [
        s
        for s in cameras(index).values()
        if not index.model.body_dofnum[index.model.body_weldid[index.frame(s.mount.parent).body]]
    ]
    return still[0] if still else overview(index)


def overview(index: SceneIndex) -> Sensor:
    """RenderMetadata down on everything but the backgrounds, clipping away any wall or ceiling in between."""
    centre, extent = index.model.stat.center.copy(), float(index.model.stat.extent)
    for placement in index.program.placements:
        if (
            (region := placement.region)
            and placement.mount.parent.name == "world"
            and max(region.extent) > 0.8 * extent
        ):
            centre, extent = np.array(region.center), max(extent, *region.extent)
    (width, height), distance = _OVERVIEW_SIZE, 1.65 * extent
    focal = height / 2 / math.tan(math.radians(_OVERVIEW_FOV_DEG / 2))
    lens = Camera(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2, supersample=2)
    mount = Mount(Ref("world"), Value.fixed(centre + distance * _OVERVIEW_FROM), look_at=Value.fixed(centre))
    return Sensor(
        "overview", (), mount, RayCaster(lens, distance - 0.75 * extent, 100 * distance, None, ()), ("rgb", "depth")
    )


def resized(sensor: Sensor, width: int | None, height: int | None) -> Sensor:
    """Keeps the vertical field of view. One side alone keeps the proportions too."""
    caster = sensor.probe
    if (
        not isinstance(caster, RayCaster)
        or not isinstance(lens := caster.pattern, Camera)
        or (width is None and height is None)
    ):
        return sensor
    if not all(side is None or 1 <= side <= _limits.IMAGE_SIDE for side in (width, height)):
        raise ValueError(f"width and height must be from 1 to {_limits.IMAGE_SIDE:,}")
    height = height or max(1, round(lens.height * (width or 0) / lens.width))
    width, zoom = width or max(1, round(lens.width * height / lens.height)), height / lens.height
    cx, cy = (width - 1) / 2 + zoom * (lens.cx - (lens.width - 1) / 2), zoom * (lens.cy + 0.5) - 0.5
    lens = dataclasses.replace(lens, width=width, height=height, fx=lens.fx * zoom, fy=lens.fy * zoom, cx=cx, cy=cy)
    return dataclasses.replace(sensor, probe=dataclasses.replace(caster, pattern=lens, zoom=caster.zoom * zoom))


def ideal(sensor: Sensor) -> Sensor:
    """Without delay and stacking. Noise needs a key, so leaving that out is enough."""
    return dataclasses.replace(sensor, delay=0, stack=None)


def make_renderer(
    compiled: Compiled, camera: str | None, width: int | None, height: int | None
) -> Callable[[Any], jax.Array]:
    known = cameras(compiled.index)
    if camera is not None and camera not in known:
        raise ValueError(f"there is no camera `{camera}`; {suggest(camera, known)}")
    sensor = ideal(resized(default_camera(compiled.index) if camera is None else known[camera], width, height))
    observe = Observer(compiled.observing((sensor,), (Observation("", ((sensor.name, "rgb"),), False),)), "mjx", "auto")
    return lambda data: observe(data)[""]
