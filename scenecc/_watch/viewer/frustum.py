"""The outline of what a camera sees."""

import dataclasses

import numpy as np

from scenecc._ir import userdata
from scenecc._ir.program import Camera
from scenecc._lenses import pixel_rays

_CURVE_SEGMENTS = 8  # of each side of the image, where a lens bends it
_INWARD_STEPS = 200


def episode_camera(camera: Camera, address: int | None, values: np.ndarray) -> Camera:
    """With the intrinsics that an episode drew. `values` is its `userdata`."""
    if address is None:
        return camera
    offsets = values[address:]
    fx, fy, cx, cy = camera.intrinsics
    if camera.random_intrinsics:
        cx, cy = cx + offsets[userdata.SENSOR_CX], cy + offsets[userdata.SENSOR_CY]
    fx, fy = fx + offsets[userdata.SENSOR_FX], fy + offsets[userdata.SENSOR_FY]
    return dataclasses.replace(camera, fx=fx, fy=fy, cx=cx, cy=cy)


def frustum(camera: Camera, depth: float) -> np.ndarray:
    """Line segments (n, 2, 3) in the camera's frame, with a triangle that marks the top of the image.

    A fisheye's outline lies on a sphere, whose radius is `depth`.
    """
    segments = _CURVE_SEGMENTS if camera.distortion else 1
    corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)]) * (camera.width, camera.height) - 0.5
    border = np.linspace(corners[:-1], corners[1:], segments, endpoint=False, axis=1).reshape(-1, 2)
    outline = depth * _outermost_rays(camera, border)
    middle = segments // 2
    left, right = (outline[middle - 1], outline[middle + 1]) if middle else outline[:2]
    peak = (left + right) / 2 + (0, 0, np.ptp(outline[:, 2]) / 4)
    spokes = [(np.zeros(3), corner) for corner in outline[::segments]]
    return np.array([*spokes, *zip(outline, np.roll(outline, -1, axis=0), strict=True), (left, peak), (peak, right)])


def _outermost_rays(camera: Camera, pixels: np.ndarray) -> np.ndarray:
    """(n, 2) -> (n, 3). A blank pixel takes the first ray on its way to the principal point."""
    ways = np.linspace(pixels, (camera.cx, camera.cy), _INWARD_STEPS)
    directions, widths = pixel_rays(camera, ways[..., 0], ways[..., 1])
    return directions[(widths > 0).argmax(axis=0), np.arange(len(pixels))]
