"""Turns any channel's reading into a picture for people."""

import colorsys
import io
from collections.abc import Mapping

import numpy as np
from PIL import Image, ImageDraw

from scenecc._ir.program import Fan, RayCaster, RayList, Sensor
from scenecc._link.ray_patterns import rays

PAPER, INK = (24, 26, 31), (225, 228, 235)
_NEAR_TO_FAR = np.array([(253, 231, 120), (235, 125, 60), (150, 55, 125), (45, 30, 100)])
_CAPTION, _GAP, _PLOT = 18, 6, 240


def picture(sensor: Sensor, channel: str, reading: np.ndarray) -> np.ndarray:
    """uint8 (H, W, 3). `rgb` is returned as it is."""
    caster = sensor.probe
    if not isinstance(caster, RayCaster) or isinstance(caster.pattern, RayList):
        return _bars(reading.ravel().astype(float))
    if channel == "rgb":
        return reading
    if channel == "segmentation":
        hues = [colorsys.hsv_to_rgb(index * 0.618 % 1, 0.6, 0.95) for index in range(max(reading.max(), 0) + 1)]
        return np.array([*(255 * np.array(hues)), PAPER], np.uint8)[reading]
    if channel == "normal":
        return (127.5 * np.clip(reading + 1, 0, 2)).astype(np.uint8)
    if channel == "points":
        return (255 * (reading % 1)).astype(np.uint8)
    colors = _by_distance(reading, caster.far)
    return _from_above(caster.pattern, reading, colors, caster.far) if isinstance(caster.pattern, Fan) else colors


def _by_distance(distance: np.ndarray, far: float) -> np.ndarray:
    hit = (distance > 0) & (distance < far)
    low, high = (distance[hit].min(), distance[hit].max()) if hit.any() else (0, 1)
    level = np.sqrt(np.clip((distance - low) / max(high - low, 1e-6), 0, 1))
    colors = np.stack([np.interp(level, np.linspace(0, 1, len(_NEAR_TO_FAR)), band) for band in _NEAR_TO_FAR.T], -1)
    return np.where(hit[..., None], colors, PAPER).astype(np.uint8)


def _from_above(pattern: Fan, distance: np.ndarray, colors: np.ndarray, far: float) -> np.ndarray:
    """A lidar's returns, with the sensor in the middle and its +x up."""
    hit = (distance > 0) & (distance < far)
    points = (rays(pattern)[1] * distance[..., None])[hit][:, :2]
    rows, columns = (_PLOT / 2 - 1 - points * (_PLOT / 2 - 4) / np.abs(points).max(initial=1e-6)).astype(int).T
    canvas = np.full((_PLOT, _PLOT, 3), PAPER, np.uint8)
    for down, right in np.ndindex(2, 2):
        canvas[rows + down, columns + right] = np.maximum(colors[hit], 90)
    canvas[_PLOT // 2 - 2 : _PLOT // 2 + 2, _PLOT // 2 - 2 : _PLOT // 2 + 2] = INK
    return canvas


def _bars(values: np.ndarray) -> np.ndarray:
    heights = np.nan_to_num(values)[np.arange(_PLOT) * len(values) // _PLOT]
    largest = max(float(np.abs(heights).max()), 1e-9)
    level = np.linspace(1.25, -1.25, _PLOT)[:, None] * largest
    filled = (np.minimum(heights, 0) <= level) & (level <= np.maximum(heights, 0))
    filled[:, np.flatnonzero(np.diff(np.arange(_PLOT) * len(values) // _PLOT))] &= len(values) > _PLOT // 3
    filled[_PLOT // 2] = True
    image = Image.fromarray(np.where(filled[..., None], _NEAR_TO_FAR[1], PAPER).astype(np.uint8))
    ImageDraw.Draw(image).text((4, 4), f"{len(values)} values, up to {largest:.3g} in size", fill=INK)
    return np.asarray(image)


def sheet(pictures: Mapping[str, np.ndarray]) -> np.ndarray:
    """Captioned pictures in a row, small ones enlarged by a whole factor so that each pixel can be seen."""
    tallest = max(_PLOT, *(len(each) for each in pictures.values()))
    images = {}
    for caption, each in pictures.items():
        zoom = max(1, min(tallest // each.shape[0], 2 * tallest // each.shape[1]))
        images[caption] = Image.fromarray(each.repeat(zoom, 0).repeat(zoom, 1))
    width = sum(image.width + _GAP for image in images.values()) + _GAP
    page, left = Image.new("RGB", (width, max(i.height for i in images.values()) + _CAPTION + _GAP), PAPER), _GAP
    for caption, image in images.items():
        page.paste(image, (left, _CAPTION))
        ImageDraw.Draw(page).text((left, 3), caption, fill=INK)
        left += image.width + _GAP
    return np.asarray(page)


def encode(pixels: np.ndarray, format: str, **options: object) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, format, **options)
    return buffer.getvalue()
