"""Turns any channel's reading into an image for people. Every image here is uint8 (height, width, 3)."""

import colorsys
import io
from collections.abc import Callable, Mapping

import numpy as np
from PIL import Image, ImageDraw

from scenecc._ir.depth import PointCloud, Spiral
from scenecc._ir.program import Camera, Fan, Grid, RayCaster, RayList, Sensor
from scenecc._link.ray_patterns import rays

BACKGROUND = (24, 26, 31)
_FOREGROUND = (225, 228, 235)
_BAR_COLOR = (235, 125, 60)
_NEAR_TO_FAR = np.array([(253, 231, 120), _BAR_COLOR, (150, 55, 125), (45, 30, 100)])
_CAPTION_HEIGHT = 18
_GAP = 6
_PLOT_SIDE = 240

_Visualizer = Callable[[RayCaster, np.ndarray], np.ndarray]


def to_image(sensor: Sensor, channel: str, reading: np.ndarray) -> np.ndarray:
    """One world's reading, without a stack. `rgb` is returned as it is, and what casts no rays is a bar chart."""
    caster = sensor.probe
    if isinstance(caster, PointCloud) and channel == "points":
        return _top_down_cloud(reading)
    if not isinstance(caster, RayCaster):
        return _bar_chart(reading)
    return _VISUALIZERS[type(caster.pattern)][channel](caster, reading)


def _segment_colors(caster: RayCaster, segments: np.ndarray) -> np.ndarray:
    count = max(segments.max(), 0) + 1
    hues = [colorsys.hsv_to_rgb(index * 0.618 % 1, 0.6, 0.95) for index in range(count)]
    palette = np.array([*(255 * np.array(hues)), BACKGROUND], np.uint8)  # a miss, -1, takes the last
    return palette[segments]


def _is_hit(caster: RayCaster, distance: np.ndarray) -> np.ndarray:
    return (distance > 0) & (distance < caster.far)


def _distance_colors(caster: RayCaster, distance: np.ndarray) -> np.ndarray:
    """The colors span the nearest hit to the farthest."""
    hit = _is_hit(caster, distance)
    nearest, farthest = 0, 1
    if hit.any():
        nearest, farthest = distance[hit].min(), distance[hit].max()
    level = np.sqrt(np.clip((distance - nearest) / max(farthest - nearest, 1e-6), 0, 1))
    return np.where(hit[..., None], _ramp(level), BACKGROUND).astype(np.uint8)


def _ramp(level: np.ndarray) -> np.ndarray:
    """(...) -> (..., 3), from bright at 0 to dark at 1."""
    stops = np.linspace(0, 1, len(_NEAR_TO_FAR))
    return np.stack([np.interp(level, stops, band) for band in _NEAR_TO_FAR.T], axis=-1)


def _top_down_scan(caster: RayCaster, distance: np.ndarray) -> np.ndarray:
    """A lidar's returns (elevations, azimuths), with the sensor in the middle and its +x up."""
    hit = _is_hit(caster, distance)
    colors = np.maximum(_distance_colors(caster, distance)[hit], 90)
    _, directions = rays(caster.pattern)
    return _top_down((directions * distance[..., None])[hit][:, :2], colors)


def _top_down_cloud(points: np.ndarray) -> np.ndarray:
    """Points (n, 3), the highest brightest and on top."""
    points = points[np.argsort(points[:, 2])]
    level = (points[:, 2] - points[0, 2]) / max(np.ptp(points[:, 2]), 1e-6)
    return _top_down(points[:, :2], np.maximum(_ramp(1 - level), 90))


def _top_down(points: np.ndarray, colors: np.ndarray) -> np.ndarray:
    """Points (n, 2) with colors (n, 3), around the origin."""
    middle = _PLOT_SIDE // 2
    offsets = points * (middle - 4) / np.abs(points).max(initial=1e-6)
    rows, columns = (middle - 1 - offsets).astype(int).T
    canvas = np.full((_PLOT_SIDE, _PLOT_SIDE, 3), BACKGROUND, np.uint8)
    for down, right in np.ndindex(2, 2):
        canvas[rows + down, columns + right] = colors
    canvas[middle - 2 : middle + 2, middle - 2 : middle + 2] = _FOREGROUND
    return canvas


def _bar_chart(reading: np.ndarray) -> np.ndarray:
    """A bar for each number of a reading of any shape."""
    values = reading.ravel().astype(float)
    bar_of_column = np.arange(_PLOT_SIDE) * len(values) // _PLOT_SIDE
    heights = np.nan_to_num(values)[bar_of_column]
    largest = max(float(np.abs(heights).max()), 1e-9)
    level = np.linspace(1.25, -1.25, _PLOT_SIDE)[:, None] * largest
    filled = (np.minimum(heights, 0) <= level) & (level <= np.maximum(heights, 0))
    if len(values) <= _PLOT_SIDE // 3:  # the bars are wide enough for gaps
        filled[:, np.flatnonzero(np.diff(bar_of_column))] = False
    filled[_PLOT_SIDE // 2] = True
    image = Image.fromarray(np.where(filled[..., None], _BAR_COLOR, BACKGROUND).astype(np.uint8))
    ImageDraw.Draw(image).text((4, 4), f"{len(values)} values, up to {largest:.3g} in size", fill=_FOREGROUND)
    return np.asarray(image)


_PIXEL_PER_RAY: dict[str, _Visualizer] = {
    "rgb": lambda caster, rgb: rgb,
    "depth": _distance_colors,
    "distance": _distance_colors,
    "segmentation": _segment_colors,
    "normal": lambda caster, normals: (127.5 * np.clip(normals + 1, 0, 2)).astype(np.uint8),
    "points": lambda caster, points: (255 * (points % 1)).astype(np.uint8),
}
_BAR_PER_RAY: dict[str, _Visualizer] = dict.fromkeys(_PIXEL_PER_RAY, lambda caster, reading: _bar_chart(reading))
_VISUALIZERS: dict[type, dict[str, _Visualizer]] = {
    Camera: _PIXEL_PER_RAY,
    Grid: _PIXEL_PER_RAY,
    Fan: _PIXEL_PER_RAY | {"depth": _top_down_scan, "distance": _top_down_scan},
    Spiral: _BAR_PER_RAY,
    RayList: _BAR_PER_RAY,
}
"""By ray pattern, and then by channel."""


def enlarged(pixels: np.ndarray, factor: int) -> np.ndarray:
    """Without blurring, so that each pixel can be seen."""
    return pixels.repeat(factor, axis=0).repeat(factor, axis=1)


def captioned_row(images: Mapping[str, np.ndarray]) -> np.ndarray:
    """Images side by side under their keys, small ones enlarged by a whole factor."""
    tallest = max(_PLOT_SIDE, *(len(pixels) for pixels in images.values()))
    tiles = {}
    for caption, pixels in images.items():
        height, width, _ = pixels.shape
        factor = max(1, min(tallest // height, 2 * tallest // width))
        tiles[caption] = Image.fromarray(enlarged(pixels, factor))
    width = sum(tile.width + _GAP for tile in tiles.values()) + _GAP
    height = max(tile.height for tile in tiles.values()) + _CAPTION_HEIGHT + _GAP
    canvas = Image.new("RGB", (width, height), BACKGROUND)
    left = _GAP
    for caption, tile in tiles.items():
        canvas.paste(tile, (left, _CAPTION_HEIGHT))
        ImageDraw.Draw(canvas).text((left, 3), caption, fill=_FOREGROUND)
        left += tile.width + _GAP
    return np.asarray(canvas)


def encode_image(pixels: np.ndarray, format: str, **options: object) -> bytes:
    """`format` and `options` are Pillow's."""
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, format, **options)
    return buffer.getvalue()
