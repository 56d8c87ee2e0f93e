"""Sensors in the 3D view: cameras' frustums, rays, point clouds, proximity bins and compasses."""

import itertools
import math
from collections.abc import Callable, Container
from typing import Any

import mujoco
import numpy as np
import viser

from scenecc._ir.program import Fan, Proximity, RayCaster, Sensor
from scenecc._link.index import SceneIndex
from scenecc._link.ray_patterns import rays
from scenecc._link.sensor_pose import sensor_world_pose
from scenecc._watch.recording import Arrays
from scenecc._watch.viewer.directions import arrow, bin_spokes
from scenecc._watch.viewer.frustum import episode_camera, frustum
from scenecc._watch.viewer.markup import Color
from scenecc._watch.viewer.readings import Readings

_FRUSTUM_COLOR = (255, 170, 40)
_RAY_COLOR = (90, 200, 255)
_HIT_COLOR = (255, 70, 110)
_DIRECTION_COLORS = ((255, 90, 90), (255, 220, 40), (40, 220, 220), (255, 120, 255), (150, 255, 90), (255, 255, 255))
_LONGEST_SPOKE = 2.0  # meters
_MAX_LINES = 24
_MAX_HITS = 20_000


class Sensors:
    """They show what the policy saw, but for rays, which have no noise or delay so that they end on the surfaces."""

    def __init__(self, scene: viser.SceneApi, index: SceneIndex, readings: Readings, root: str) -> None:
        self._scene = scene
        self._index = index
        self._true_distances = readings.true_distances
        self._root = root
        self._extent = float(index.model.stat.extent)
        self._spoke = min(self._extent / 2, _LONGEST_SPOKE)
        self._drawers: dict[str, Callable[[str, Sensor, mujoco.MjData, Arrays], None]] = {
            "camera": self._draw_frustum,
            "rays": self._draw_rays,
            "point_cloud": self._draw_cloud,
            "proximity": self._draw_bins,
            "compass": self._draw_compass,
        }
        kinds = {name: index.sensors[name].kind for name in readings.channels}
        self.names = [name for name, kind in kinds.items() if kind in self._drawers]
        self._proximities = [name for name, kind in kinds.items() if kind == "proximity"]
        compasses = [name for name, kind in kinds.items() if kind == "compass"]
        self.colors: dict[str, Color] = dict(zip(self._proximities + compasses, itertools.cycle(_DIRECTION_COLORS)))
        self._handles: dict[str, Any] = {}

    def draw(self, data: mujoco.MjData, readings: Arrays, hidden: Container[str]) -> None:
        for number, name in enumerate(self.names):
            node = f"{self._root}/sensor{number}"
            sensor = self._index.sensors[name]
            frame = self._add_or_update(node, self._scene.add_frame, show_axes=False)
            frame.position, frame.wxyz = sensor_world_pose(self._index, data, sensor)
            frame.visible = name not in hidden
            if name not in hidden:
                self._drawers[sensor.kind](node, sensor, data, readings)

    def _add_or_update(self, name: str, add: Callable[..., Any], **properties: Any) -> Any:
        if name not in self._handles:
            self._handles[name] = add(name, **properties)
        elif "points" in properties:
            self._handles[name].points = properties["points"]
        return self._handles[name]

    def _draw_frustum(self, node: str, sensor: Sensor, data: mujoco.MjData, readings: Arrays) -> None:
        assert sensor.camera is not None and isinstance(sensor.probe, RayCaster)
        camera = episode_camera(sensor.camera, sensor.probe.address, data.userdata)
        depth = 0.07 * self._extent * min(1, camera.fy / camera.height)
        self._draw_lines(node, frustum(camera, depth), _FRUSTUM_COLOR, thickness=2)
        self._add_or_update(f"{node}/name", self._scene.add_label, text=sensor.name, anchor="bottom-center")

    def _draw_rays(self, node: str, sensor: Sensor, data: mujoco.MjData, readings: Arrays) -> None:
        caster = sensor.probe
        assert isinstance(caster, RayCaster)
        distance = readings[self._true_distances[sensor.name]]
        origins, directions = rays(caster.pattern)
        hit = distance < caster.far
        miss_length = min(caster.far, 0.1 * self._extent)  # a long range would fill the view
        ends = origins + directions * np.where(hit, distance, miss_length)[..., None]
        segments = np.stack([origins, ends], axis=-2)
        if isinstance(caster.pattern, Fan):
            segments = segments[len(segments) // 2]  # a lidar's middle ring is enough
        self._draw_lines(node, _subsampled(segments.reshape(-1, 2, 3), _MAX_LINES), _RAY_COLOR, thickness=0.6)
        self._draw_points(node, ends[hit], np.array(_HIT_COLOR, np.uint8))

    def _draw_cloud(self, node: str, sensor: Sensor, data: mujoco.MjData, readings: Arrays) -> None:
        self._draw_points(node, readings[f"{sensor.name}.points"], readings[f"{sensor.name}.rgb"])

    def _draw_bins(self, node: str, sensor: Sensor, data: mujoco.MjData, readings: Arrays) -> None:
        assert isinstance(sensor.probe, Proximity)
        within = (self._proximities.index(sensor.name) + 1) / (len(self._proximities) + 1)
        closeness = readings[f"{sensor.name}.closeness"]
        spokes = bin_spokes(sensor.probe, closeness, 0.1 * self._spoke, self._spoke, within)
        self._draw_lines(node, spokes, self.colors[sensor.name], thickness=3)

    def _draw_compass(self, node: str, sensor: Sensor, data: mujoco.MjData, readings: Arrays) -> None:
        segments = arrow(readings[f"{sensor.name}.direction"], 0.6 * self._spoke)
        self._draw_lines(node, segments, self.colors[sensor.name], thickness=3)

    def _draw_lines(self, node: str, segments: np.ndarray, color: Color, thickness: float) -> None:
        """`segments` is (n, 2, 3), and `thickness` is in pixels."""
        self._add_or_update(
            f"{node}/lines",
            self._scene.add_line_segments,
            points=segments.astype(np.float32),
            colors=color,
            thickness=thickness,
            thickness_units="screen",
        )

    def _draw_points(self, node: str, points: np.ndarray, colors: np.ndarray) -> None:
        """`points` is (n, 3), and `colors` the same, or (3,) for all of them."""
        if colors.ndim == 2:
            colors = _subsampled(colors, _MAX_HITS)
        handle = self._add_or_update(
            f"{node}/hits",
            self._scene.add_point_cloud,
            points=_subsampled(points, _MAX_HITS).astype(np.float32),
            colors=colors,
            point_size=0.005 * self._extent,
            point_shape="circle",
            precision="float32",
        )
        handle.colors = colors


def _subsampled(rows: np.ndarray, limit: int) -> np.ndarray:
    stride = max(1, math.ceil(len(rows) / limit))
    return rows[::stride]
