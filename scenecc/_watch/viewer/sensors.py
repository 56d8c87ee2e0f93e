"""Cameras' frustums and sensors' rays in the 3D view, and their pictures beside it."""

import dataclasses
from collections.abc import Container
from typing import Any

import mujoco
import numpy as np
import viser

from scenecc import _rotations as rot
from scenecc._images import PAPER, picture
from scenecc._ir.program import Camera, Fan, RayCaster, Sensor
from scenecc._link.compiled import Compiled
from scenecc._link.index import SceneIndex
from scenecc._link.ray_patterns import rays
from scenecc._watch.recording import Arrays
from scenecc._watch.replay import Replayer, without_noise

_FRUSTUM_COLOR, _RAY_COLOR, _HIT_COLOR = (255, 170, 40), (90, 200, 255), (255, 70, 110)
_MOST_LINES, _MOST_HITS = 24, 20_000
_PICTURE_WIDTH, _GAP = 384, 4


def world_pose(index: SceneIndex, data: mujoco.MjData, sensor: Sensor, caster: RayCaster) -> rot.Pose:
    """With the episode's draws."""
    frame, own = index.frame(sensor.mount.parent), sensor.mount.pose()
    pos, quat = rot.Pose(data.xpos[frame.body], data.xquat[frame.body]) @ frame.offset
    if caster.align != "parent":
        quat = rot.about(rot.Z, rot.heading(quat)) if caster.align == "yaw" else rot.IDENTITY
    if caster.address is not None:
        offsets = data.userdata[caster.address :]
        own = rot.Pose(own.pos + offsets[:3], rot.unit(own.quat + offsets[3:7]))
    return rot.Pose(pos, quat) @ own


def frustum(lens: Camera, depth: float) -> np.ndarray:
    """Line segments in the camera's frame, with a gable that marks the top of the picture."""
    left, right, top, bottom = -0.5, lens.width - 0.5, -0.5, lens.height - 0.5
    peak = (left + right) / 2, top - lens.height / 4
    columns, rows = np.array([(left, top), (right, top), (right, bottom), (left, bottom), peak]).T
    points = depth * np.stack([np.ones(5), (lens.cx - columns) / lens.fx, (lens.cy - rows) / lens.fy], axis=-1)
    edges = [(5, 0), (5, 1), (5, 2), (5, 3), (0, 1), (1, 2), (2, 3), (3, 0), (0, 4), (4, 1)]
    return np.vstack([points, np.zeros(3)])[np.array(edges)]


class Sensors:
    """Cameras show what the policy saw. Rays are drawn without noise or delay, so that they end on the surfaces."""

    def __init__(self, server: viser.ViserServer, compiled: Compiled) -> None:
        self._server, self._index = server, compiled.index
        self._size = float(compiled.model.stat.extent)
        casters = [(sensor, sensor.probe) for sensor in compiled.program.sensors if isinstance(sensor.probe, RayCaster)]
        self._casters = sorted(casters, key=lambda pair: not isinstance(pair[1].pattern, Camera))
        self.names = [sensor.name for sensor, _ in self._casters]
        observed = {channel for each in compiled.program.observations for channel in each.channels}
        shown = []
        for sensor, caster in self._casters:
            if isinstance(caster.pattern, Camera):
                shown += [(sensor, c) for c in sensor.channels if c == "rgb" or (sensor.name, c) in observed]
            else:
                shown.append((without_noise(sensor), "distance"))
        self._replayer = Replayer(compiled, shown) if shown else None
        self._handles: dict[str, Any] = {}
        self._images: dict[str, viser.GuiImageHandle] = {}

    def read(self, snapshot: Arrays) -> Arrays:
        batch = self._replayer({name: value[None] for name, value in snapshot.items()}) if self._replayer else {}
        return {name: value[0] for name, value in batch.items()}

    def draw(self, data: mujoco.MjData, readings: Arrays, hidden: Container[str]) -> None:
        for index, (sensor, caster) in enumerate(self._casters):
            node, pose = f"/scene/sensor{index}", world_pose(self._index, data, sensor, caster)
            frame = self._node(node, self._server.scene.add_frame, show_axes=False)
            frame.position, frame.wxyz, frame.visible = pose.pos, pose.quat, sensor.name not in hidden
            if isinstance(lens := caster.pattern, Camera):
                fx, fy = (0, 0) if caster.address is None else data.userdata[caster.address + 7 :][:2]
                lens = dataclasses.replace(lens, fx=lens.fx + fx, fy=lens.fy + fy)
                self._lines(node, frustum(lens, 0.07 * self._size * min(1, lens.fy / lens.height)), _FRUSTUM_COLOR, 2)
            elif sensor.name not in hidden:
                self._rays(node, caster, readings[f"{sensor.name}.distance"])
            self._picture(sensor.name, readings)

    def remove_pictures(self) -> None:
        for image in self._images.values():
            image.remove()

    def _node(self, name: str, add: Any, **properties: Any) -> Any:
        if name not in self._handles:
            self._handles[name] = add(name, **properties)
        elif "points" in properties:
            self._handles[name].points = properties["points"]
        return self._handles[name]

    def _lines(self, node: str, points: np.ndarray, color: tuple[int, int, int], pixels: float) -> None:
        style = {"colors": color, "thickness": pixels, "thickness_units": "screen"}
        self._node(f"{node}/lines", self._server.scene.add_line_segments, points=points.astype(np.float32), **style)

    def _rays(self, node: str, caster: RayCaster, distance: np.ndarray) -> None:
        origins, directions = rays(caster.pattern)
        hit = distance < caster.far
        # A miss is drawn short, or a long range would fill the view.
        ends = origins + directions * np.where(hit, distance, min(caster.far, 0.1 * self._size))[..., None]
        segments = np.stack([origins, ends], axis=-2)
        segments = segments[len(segments) // 2] if isinstance(caster.pattern, Fan) else segments.reshape(-1, 2, 3)
        self._lines(node, _thinned(segments, _MOST_LINES), _RAY_COLOR, 0.6)
        style = {
            "colors": _HIT_COLOR,
            "point_size": 0.005 * self._size,
            "point_shape": "circle",
            "precision": "float32",
        }
        points = _thinned(ends[hit], _MOST_HITS).astype(np.float32)
        self._node(f"{node}/hits", self._server.scene.add_point_cloud, points=points, **style)

    def _picture(self, name: str, readings: Arrays) -> None:
        assert self._replayer is not None
        own = {key: shown for key, shown in self._replayer.shown.items() if shown[0].name == name}
        tiles = [picture(*shown, readings[key]) for key, shown in own.items()]
        # A lone picture takes half the width too. Enlarging here keeps the browser from blurring pixels.
        tiles += [np.full_like(tiles[0], PAPER)] * (len(tiles) == 1 and tiles[0].shape[1] <= len(tiles[0]))
        zoom = -(-_PICTURE_WIDTH // (len(tiles) * tiles[0].shape[1]))
        gap = np.full((zoom * len(tiles[0]), _GAP, 3), PAPER, np.uint8)
        row = np.hstack([part for tile in tiles for part in (gap, tile.repeat(zoom, 0).repeat(zoom, 1))][1:])
        if name in self._images:
            self._images[name].image = row
        else:
            self._images[name] = self._server.gui.add_image(row, label=", ".join(own), format="png")


def _thinned(rows: np.ndarray, most: int) -> np.ndarray:
    return rows[:: max(1, -(-len(rows) // most))]
