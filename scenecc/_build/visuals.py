"""The sky, the default lights, and the extent and clip planes that MuJoCo's own renderers use."""

import math

import mujoco
import numpy as np

from scenecc._ir.program import Camera, RayCaster
from scenecc._link.index import SceneIndex
from scenecc._link.rooms import room_boxes


def add_sky_and_lights(spec: mujoco.MjSpec, *, has_own_lights: bool) -> None:
    spec.add_texture(
        name="sky",
        type=mujoco.mjtTexture.mjTEXTURE_SKYBOX,
        builtin=mujoco.mjtBuiltin.mjBUILTIN_GRADIENT,
        rgb1=[0.5, 0.65, 0.85],
        rgb2=[0.92, 0.94, 0.97],
        width=64,
        height=384,
    )
    headlight = spec.visual.headlight
    headlight.specular = [0, 0, 0]
    if has_own_lights:
        headlight.ambient = [0.3] * 3
        headlight.diffuse = [0.0] * 3
    else:
        headlight.ambient = [0.4] * 3
        headlight.diffuse = [0.27] * 3
        sun = mujoco.mjtLightType.mjLIGHT_DIRECTIONAL
        spec.worldbody.add_light(type=sun, pos=[1, 2, 5], dir=[0.15, -0.3, -1], diffuse=[0.4] * 3, specular=[0.2] * 3)


def set_view_limits(spec: mujoco.MjSpec, index: SceneIndex, data: mujoco.MjData, background: np.ndarray) -> None:
    """Sets the model's extent, the clip planes and the size of the offscreen buffer.

    MuJoCo scales its clip planes by the extent, which the geoms in the mask `background` (ngeom,) would make huge.
    """
    low, high = _foreground_bounds(index, data, background)
    extent = round(max(float((high - low).max()), 0.1), 3)
    spec.stat.center = ((low + high) / 2).round(3)
    spec.stat.extent = extent

    nears, fars, widths, heights = [], [], [], []
    for sensor in index.program.sensors:
        if isinstance(sensor.probe, RayCaster) and isinstance(sensor.probe.pattern, Camera):
            nears.append(sensor.probe.near)
            fars.append(sensor.probe.far)
            widths.append(sensor.probe.pattern.width)
            heights.append(sensor.probe.pattern.height)
    reaches = np.linalg.norm(data.geom_xpos, axis=-1) + index.model.geom_rbound
    scene_radius = float(reaches[~room_boxes(index)].max(initial=0))
    spec.visual.map.znear = max(min(nears, default=0.01), 0.001) / extent
    spec.visual.map.zfar = math.ceil(max(50, 4 * scene_radius, *fars)) / extent
    spec.visual.global_.offwidth = max([640, *widths])
    spec.visual.global_.offheight = max([480, *heights])


def _foreground_bounds(index: SceneIndex, data: mujoco.MjData, background: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The low and high ends (3,) of a box around what is visible, without the background if there is more."""
    shown = index.visible & (index.model.geom_rbound > 0)
    if (shown & ~background).any():
        shown &= ~background
    if not shown.any():
        return -np.ones(3), np.ones(3)
    centers = data.geom_xpos[shown]
    radii = index.model.geom_rbound[shown, None]
    return (centers - radii).min(axis=0), (centers + radii).max(axis=0)
