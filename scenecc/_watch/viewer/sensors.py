"""Cameras' frustums, sensors' rays and point clouds in the 3D view, and their images beside it."""

import math
from collections.abc import Callable, Container
from typing import Any

import mujoco
import numpy as np
import viser

from scenecc._images import BACKGROUND, enlarged
from scenecc._ir.depth import PointCloud
from scenecc._ir.program import Camera, Fan, RayCaster, Sensor
from scenecc._link.compiled import Compiled
from scenecc._link.ray_patterns import rays
from scenecc._link.sensor_pose import sensor_world_pose
from scenecc._watch.recording import Arrays
from scenecc._watch.replay import Replayer, SensorChannel, without_noise
from scenecc._watch.viewer.frustum import episode_camera, frustum

_FRUSTUM_COLOR = (255, 170, 40)
_RAY_COLOR = (90, 200, 255)
_HIT_COLOR = (255, 70, 110)
_MAX_LINES = 24
_MAX_HITS = 20_000
_PANEL_WIDTH = 384
_GAP = 4


class Sensors:
    """Cameras and clouds show what the policy saw. Rays have no noise or delay, so that they end on the surfaces."""

    def __init__(self, server: viser.ViserServer, compiled: Compiled) -> None:
        self._server = server
        self._index = compiled.index
        self._extent = float(compiled.model.stat.extent)
        casters = [(sensor, sensor.probe) for sensor in compiled.program.sensors if isinstance(sensor.probe, RayCaster)]
        self._casters = sorted(casters, key=lambda pair: pair[0].camera is None)
        self._clouds = [sensor for sensor in compiled.program.sensors if isinstance(sensor.probe, PointCloud)]
        self.names = [sensor.name for sensor, _ in self._casters] + [cloud.name for cloud in self._clouds]
        observed = compiled.program.observed_channels
        channels: list[SensorChannel] = []
        for sensor, _ in self._casters:
            if sensor.camera:
                shown = [name for name in sensor.channels if name == "rgb" or (sensor.name, name) in observed]
                channels += [(sensor, name) for name in shown]
            else:
                channels.append((without_noise(sensor), "distance"))
        channels += [(cloud, name) for cloud in self._clouds for name in cloud.channels]
        self._replayer = Replayer(compiled, channels) if channels else None
        self._handles: dict[str, Any] = {}
        self._panels: dict[str, viser.GuiImageHandle] = {}

    def read(self, snapshot: Arrays) -> Arrays:
        """One world's readings, by `sensor.channel`."""
        if self._replayer is None:
            return {}
        return self._replayer.read_one(snapshot)

    def draw(self, data: mujoco.MjData, readings: Arrays, hidden: Container[str]) -> None:
        for number, (sensor, caster) in enumerate(self._casters):
            node = f"/scene/sensor{number}"
            self._place(node, sensor, data, hidden)
            if sensor.camera:
                self._draw_frustum(node, episode_camera(sensor.camera, caster.address, data.userdata))
            elif sensor.name not in hidden:
                self._draw_rays(node, caster, readings[f"{sensor.name}.distance"])
            self._draw_panel(sensor.name, readings)
        for number, cloud in enumerate(self._clouds):
            node = f"/scene/cloud{number}"
            self._place(node, cloud, data, hidden)
            points = readings[f"{cloud.name}.points"]
            self._draw_points(node, points, readings[f"{cloud.name}.rgb"])

    def remove_panels(self) -> None:
        for panel in self._panels.values():
            panel.remove()

    def _place(self, node: str, sensor: Sensor, data: mujoco.MjData, hidden: Container[str]) -> None:
        frame = self._add_or_update(node, self._server.scene.add_frame, show_axes=False)
        frame.position, frame.wxyz = sensor_world_pose(self._index, data, sensor)
        frame.visible = sensor.name not in hidden

    def _add_or_update(self, name: str, add: Callable[..., Any], **properties: Any) -> Any:
        if name not in self._handles:
            self._handles[name] = add(name, **properties)
        elif "points" in properties:
            self._handles[name].points = properties["points"]
        return self._handles[name]

    def _draw_lines(self, node: str, segments: np.ndarray, color: tuple[int, int, int], thickness: float) -> None:
        """`segments` is (n, 2, 3), and `thickness` is in pixels."""
        self._add_or_update(
            f"{node}/lines",
            self._server.scene.add_line_segments,
            points=segments.astype(np.float32),
            colors=color,
            thickness=thickness,
            thickness_units="screen",
        )

    def _draw_frustum(self, node: str, camera: Camera) -> None:
        depth = 0.07 * self._extent * min(1, camera.fy / camera.height)
        self._draw_lines(node, frustum(camera, depth), _FRUSTUM_COLOR, thickness=2)

    def _draw_rays(self, node: str, caster: RayCaster, distance: np.ndarray) -> None:
        """`distance` has the pattern's shape."""
        origins, directions = rays(caster.pattern)
        hit = distance < caster.far
        miss_length = min(caster.far, 0.1 * self._extent)  # a long range would fill the view
        ends = origins + directions * np.where(hit, distance, miss_length)[..., None]
        segments = np.stack([origins, ends], axis=-2)
        if isinstance(caster.pattern, Fan):
            segments = segments[len(segments) // 2]  # a lidar's middle ring is enough
        self._draw_lines(node, _subsampled(segments.reshape(-1, 2, 3), _MAX_LINES), _RAY_COLOR, thickness=0.6)
        self._draw_points(node, ends[hit], np.array(_HIT_COLOR, np.uint8))

    def _draw_points(self, node: str, points: np.ndarray, colors: np.ndarray) -> None:
        """`points` is (n, 3), and `colors` the same, or (3,) for all of them."""
        if colors.ndim == 2:
            colors = _subsampled(colors, _MAX_HITS)
        handle = self._add_or_update(
            f"{node}/hits",
            self._server.scene.add_point_cloud,
            points=_subsampled(points, _MAX_HITS).astype(np.float32),
            colors=colors,
            point_size=0.005 * self._extent,
            point_shape="circle",
            precision="float32",
        )
        handle.colors = colors

    def _draw_panel(self, name: str, readings: Arrays) -> None:
        assert self._replayer is not None
        keys = [key for key, (sensor, _) in self._replayer.channels.items() if sensor.name == name]
        images = self._replayer.images({key: readings[key] for key in keys})
        row = _panel_row(list(images.values()))
        if name in self._panels:
            self._panels[name].image = row
        else:
            self._panels[name] = self._server.gui.add_image(row, label=", ".join(keys), format="png")


def _panel_row(tiles: list[np.ndarray]) -> np.ndarray:
    """Images of one size side by side, enlarged here so that the browser does not blur their pixels."""
    height, width, _ = tiles[0].shape
    if len(tiles) == 1 and width <= height:  # it takes half the width, as each of a pair does
        tiles = [tiles[0], np.full_like(tiles[0], BACKGROUND)]
    factor = math.ceil(_PANEL_WIDTH / (len(tiles) * width))
    gap = np.full((factor * height, _GAP, 3), BACKGROUND, np.uint8)
    parts = [enlarged(tiles[0], factor)]
    for tile in tiles[1:]:
        parts += [gap, enlarged(tile, factor)]
    return np.hstack(parts)


def _subsampled(rows: np.ndarray, limit: int) -> np.ndarray:
    stride = max(1, math.ceil(len(rows) / limit))
    return rows[::stride]
