"""A model's textures as one table of RGBA texels, with their mip levels."""

from collections.abc import Iterable
from dataclasses import dataclass

import mujoco
import numpy as np
from PIL import Image

from scenecc._faults import FaultError
from scenecc._trace.kernels import layout
from scenecc._trace.tables import table

_MAX_TEXELS = 2**31 - 1  # kernels index them with 32 bits
_CUBE_SIDES = 6


@dataclass(frozen=True, eq=False)
class Mipmaps:
    held: frozenset[int]
    textures: np.ndarray
    """A `Texture` for each of the model's. Those that are not held are blank."""
    levels: np.ndarray
    """Where each level starts in `texels`."""
    texels: np.ndarray
    """int32 (texels,), each holding RGBA."""


def build_mipmaps(model: mujoco.MjModel, wanted: Iterable[int]) -> Mipmaps:
    held = frozenset(wanted)
    rows: list[dict[str, int]] = [{} for _ in range(model.ntex)]
    starts = [0]
    for texture in sorted(held):
        width = int(model.tex_width[texture])
        if model.tex_type[texture] == mujoco.mjtTexture.mjTEXTURE_2D:
            height = int(model.tex_height[texture])
            sides = 1
        else:
            height = width
            sides = _CUBE_SIDES
        levels = max(width, height).bit_length()
        rows[texture] = {
            "width": width,
            "height": height,
            "sides": sides,
            "first_level": len(starts) - 1,
            "levels": levels,
        }
        for level in range(levels):
            starts.append(starts[-1] + sides * max(width >> level, 1) * max(height >> level, 1))
    if starts[-1] > _MAX_TEXELS:
        raise FaultError(
            "too-many-texels",
            f"the textures hold {starts[-1]:,} texels with their mip levels, and the limit is {_MAX_TEXELS:,}",
            "use smaller textures, or fewer backgrounds",
        )

    texels = np.empty((starts[-1], 4), np.uint8)
    for texture in held:
        row = rows[texture]
        for side, image in enumerate(_sides(model, texture, row["height"], row["sides"])):
            for level in range(row["levels"]):
                size = max(row["width"] >> level, 1), max(row["height"] >> level, 1)
                if level:
                    image = image.resize(size, Image.Resampling.BOX)
                count = size[0] * size[1]
                start = starts[row["first_level"] + level] + side * count
                texels[start : start + count] = np.asarray(image).reshape(-1, 4)
    return Mipmaps(held, table(layout.Texture, rows), np.array(starts, np.int32), texels.view(np.int32).ravel())


def _sides(model: mujoco.MjModel, texture: int, height: int, sides: int) -> list[Image.Image]:
    width = int(model.tex_width[texture])
    channels = int(model.tex_nchannel[texture])
    size = int(model.tex_height[texture]) * width * channels
    stored = model.tex_data[model.tex_adr[texture] :][:size].reshape(-1, height, width, channels)
    rgba = np.full((len(stored), height, width, 4), 255, np.uint8)
    rgba[..., :3] = stored[..., :3] if channels >= 3 else stored[..., :1]
    if model.tex_colorspace[texture] == mujoco.mjtColorSpace.mjCOLORSPACE_SRGB:
        lookup = np.rint(255 * linear_from_srgb(np.arange(256) / 255)).astype(np.uint8)
        rgba[..., :3] = lookup[rgba[..., :3]]
    if channels == 4:
        rgba[..., 3] = stored[..., 3]
    # As "CMYK", Pillow filters four channels alike. It would weight "RGBA" by alpha, which OpenGL does not.
    return [Image.frombuffer("CMYK", (width, height), rgba[side % len(rgba)].data) for side in range(sides)]


def linear_from_srgb(encoded: np.ndarray) -> np.ndarray:
    """Both run from 0 to 1."""
    return np.where(encoded <= 0.04045, encoded / 12.92, ((encoded + 0.055) / 1.055) ** 2.4)
