"""A view's rays and channels, as the kernels and as JAX see them."""

import math
from typing import Any

import numpy as np

from scenecc._trace.kernels import layout
from scenecc._trace.spec import Channel, Pinhole, View
from scenecc._trace.tables import aligned_zeros

CHANNEL_TYPES: dict[Channel, tuple[tuple[int, ...], type]] = {
    "rgb": ((3,), np.uint8),
    "depth": ((), np.float32),
    "distance": ((), np.float32),
    "segmentation": ((), np.int32),
    "normal": ((3,), np.float32),
    "points": ((3,), np.float32),
}
"""The shape and type of one ray's value."""

_ALIGN = {"parent": layout.ALIGN_PARENT, "yaw": layout.ALIGN_YAW, "world": layout.ALIGN_WORLD}


def image_shape(view: View) -> tuple[int, ...]:
    """(height, width), or (n,) for a list of rays."""
    projection = view.projection
    if isinstance(projection, Pinhole):
        return projection.height, projection.width
    return projection.directions.shape[:-1]


def sensor_fields(view: View, body: int) -> dict[str, Any]:
    """The `sensor` and `rays` of a job. `body` is the number of the view's body in its skeleton."""
    projection = view.projection
    height, width = (1, *image_shape(view))[-2:]
    tile_width = 4 if height > 2 else layout.TILE
    down = math.ceil(height / (layout.TILE // tile_width))
    across = math.ceil(width / tile_width)
    supersample = 1
    if isinstance(projection, Pinhole) and "rgb" in view.channels:
        supersample = view.supersample
    sensor = {
        "body": body,
        "align": _ALIGN[view.align],
        "address": -1 if view.address is None else view.address,
        "random_center": view.random_center,
        "near": max(view.near, 0.0),
        "far": view.far,
        "width": width,
        "height": height,
        "tile_shift": tile_width.bit_length() - 1,
        "tiles_across": across,
        "tiles": down * across,
        "supersample": supersample,
        "first_sample": int(supersample > 1 and set(view.channels) == {"rgb"}),
        "end_sample": 1 + supersample**2 if supersample > 1 else 1,
        "shadows": view.shadows,
    }
    if isinstance(projection, Pinhole):
        return {"sensor": sensor | {"pinhole": True, "one_origin": True}, "rays": np.zeros(0, np.float32)}
    origins = projection.origins.reshape(-1, 3)
    sensor["one_origin"] = bool((origins == origins[:1]).all())
    rays = np.stack([projection.directions, projection.origins]).reshape(2, height, width, 3)
    return {"sensor": sensor, "rays": tiled(rays, tile_width).ravel()}


def tiled(images: np.ndarray, tile_width: int) -> np.ndarray:
    """(n, height, width, parts) -> float32 (n * tiles, parts, lanes). Partial tiles repeat their last ray."""
    count, height, width, parts = images.shape
    tile_height = layout.TILE // tile_width
    padded = np.pad(images, ((0, 0), (0, -height % tile_height), (0, -width % tile_width), (0, 0)), mode="edge")
    blocks = padded.reshape(count, -1, tile_height, padded.shape[2] // tile_width, tile_width, parts)
    blocks = blocks.transpose(0, 1, 3, 5, 2, 4)
    result = aligned_zeros(blocks.shape, np.float32)
    result[:] = blocks
    return result.reshape(-1, parts, layout.TILE)
