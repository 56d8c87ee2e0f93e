"""Reads height images."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from scenecc import _limits
from scenecc._build.meshes.source import read_file
from scenecc._build.meshes.surface import ImageFile
from scenecc._build.meshes.textures import DECODING_ERRORS, open_image
from scenecc._faults import FaultError

_TINT = 8  # of 255: the most by which lossy formats part the channels of a gray
_SAVE = "save it as a gray PNG of 8 or 16 bits"


def read_heights(path: Path) -> np.ndarray:
    """Shaped (x, y), with black at 0 and white at 1. The image is taken as a photo viewer shows it."""
    try:
        image = open_image(ImageFile(read_file(path), path.name))
        _check_size(image, path)
        rows = _gray(ImageOps.exif_transpose(image), path)
    except FaultError:
        raise
    except DECODING_ERRORS:
        message = f"`{path}` is not an image that can be read, or it ends early"
        raise FaultError("unreadable-file", message, _SAVE) from None
    return rows[::-1].T


def _check_size(image: Image.Image, path: Path) -> None:
    described = f"`{path.name}` is {image.width:,} x {image.height:,} pixels"
    if min(image.size) < 2:
        raise FaultError("bad-image", f"{described}, which spans no area", "use at least 2 x 2")
    if image.width * image.height > _limits.TERRAIN_POINTS:
        raise FaultError("limit", f"{described}, beyond the limit of {_limits.TERRAIN_POINTS:,}", "scale it down")


def _gray(image: Image.Image, path: Path) -> np.ndarray:
    if image.mode == "F" or image.mode.startswith("I"):
        white = 1 if image.mode == "F" else 65535
        values = np.asarray(image, float)
        if not ((values >= 0) & (values <= white)).all():
            message = f"`{path.name}` has values outside 0 to {white}, as a map of elevations in meters would"
            raise FaultError("bad-image", message, f"scale them into that range, or {_SAVE}")
        return values / white
    pixels = np.asarray(image.convert("RGBA"), float)
    if pixels[..., 3].min() < 255:
        message = f"`{path.name}` has transparent pixels, which have no height"
        raise FaultError("bad-image", message, "fill them, or save it without transparency")
    if np.ptp(pixels[..., :3], axis=-1).max() > _TINT:
        raise FaultError("bad-image", f"`{path.name}` is in color, and heights are shades of gray", _SAVE)
    return np.asarray(pixels[..., :3].mean(axis=-1) / 255)
