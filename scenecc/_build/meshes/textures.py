"""Turns an appearance into a MuJoCo material, whose texture is a plain PNG that repeats."""

import io
import math
import struct
import warnings
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from scenecc import _limits
from scenecc._build.meshes.colors import as_rgba
from scenecc._build.meshes.mesh import Material
from scenecc._build.meshes.paths import find_companion
from scenecc._build.meshes.source import Source, read_file
from scenecc._build.meshes.surface import Appearance, ImageFile, Wrap
from scenecc._faults import FaultError

if TYPE_CHECKING:
    from PIL import Image

DECODING_ERRORS = (OSError, SyntaxError, ValueError, EOFError, NotImplementedError, struct.error)
_FORMATS = ("PNG", "JPEG", "WEBP", "BMP", "GIF", "TIFF", "DDS", "PPM", "AVIF", "TGA")
_UV_SLACK = 1e-3  # Exporters overshoot the unit square by rounding.
_LARGEST_BAKED_SIDE = 4096


def load_image(source: Source, name: str, folder: Path) -> ImageFile | None:
    """Reads a texture that the file names. One that is missing is a warning."""
    path = find_companion(name, folder)
    if path is None:
        source.warn(
            "missing-texture",
            f"names the texture `{name}`, which is missing, so a plain color is shown",
            f"put the image in `{folder}`, or correct its path",
        )
        return None
    return ImageFile(read_file(path), name)


class MaterialBuilder:
    """Makes the materials of one file, encoding each texture once."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._textures: dict[tuple[object, ...], tuple[bytes | None, float | None, float]] = {}

    def material(self, appearance: Appearance, uvs: np.ndarray | None) -> tuple[Material, np.ndarray | None]:
        """Returns the material, and the texture coordinates (V, 2) that go with it."""
        plain = Material(appearance.rgba, unlit=appearance.unlit, emission=appearance.emission)
        if not appearance.textured:
            return plain, None
        if uvs is None:
            self._source.warn(
                "missing-texture",
                "has a textured part without texture coordinates, so a plain color is shown",
                "export the file again with its UVs",
            )
            return plain, None
        spans = tuple(_span(wrap, uvs[:, axis]) for axis, wrap in enumerate(appearance.wrap))
        key = (appearance.image, appearance.opacity, appearance.alpha, appearance.cutoff, appearance.wrap, spans)
        if key not in self._textures:
            self._textures[key] = self._texture(appearance, spans)
        png, cutoff, alpha = self._textures[key]
        if png is None:
            return plain, None
        starts, ends = np.array(spans).T
        rgba = as_rgba(appearance.rgba[:3], appearance.rgba[3] * alpha)
        return replace(plain, rgba=rgba, texture=png, alpha_cutoff=cutoff), (uvs - starts) / (ends - starts)

    def _texture(
        self, appearance: Appearance, spans: tuple[tuple[float, float], ...]
    ) -> tuple[bytes | None, float | None, float]:
        """Returns the PNG, its cut-off, and the opacity of a texture that is translucent throughout."""
        image = self._compose(appearance)
        if image is None:
            return None, None, 1.0
        cutoff = None
        alpha = 1.0
        if image.mode == "RGBA":
            opacity = np.asarray(image.getchannel("A"))
            if opacity.max() == 0:
                self._source.warn(
                    "transparent-mesh",
                    "has a texture that is transparent throughout, which is shown opaque",
                    "save the image without its alpha channel",
                )
            elif appearance.alpha == "blend" and opacity.max() < 255 * appearance.cutoff:
                alpha = float(opacity.mean()) / 255
            elif opacity.min() < 255 * appearance.cutoff:
                cutoff = appearance.cutoff
            if cutoff is None:
                image = image.convert("RGB")
        for axis, (wrap, span) in enumerate(zip(appearance.wrap, spans, strict=True)):
            image = _bake(image, axis, wrap, span)
        return encode_png(image), cutoff, alpha

    def _compose(self, appearance: Appearance) -> "Image.Image | None":
        from PIL import Image

        image = self._decode(appearance.image, keep_alpha=appearance.alpha != "opaque")
        mask = self._decode(appearance.opacity, keep_alpha=True)
        if mask is not None:
            has_alpha = mask.mode == "RGBA" and np.asarray(mask.getchannel("A")).min() < 255
            mask = mask.getchannel("A") if has_alpha else mask.convert("L")
            image = image or Image.new("RGB", mask.size, "white")
            image.putalpha(mask.resize(image.size))
        return image

    def _decode(self, file: ImageFile | None, *, keep_alpha: bool) -> "Image.Image | None":
        if file is None:
            return None
        try:
            return decode_image(file, keep_alpha=keep_alpha, owner=self._source.name)
        except DECODING_ERRORS as error:
            if "truncated" in str(error).lower():
                raise self._source.truncated(f"its texture `{file.name}` ends early") from None
            self._source.warn(
                "unreadable-texture",
                f"has the texture `{file.name}`, which cannot be decoded, so a plain color is shown",
                "save the image as PNG or JPEG",
            )
            return None


def decode_image(file: ImageFile, *, keep_alpha: bool, owner: str | None = None) -> "Image.Image":
    """In RGB or RGBA. `owner` is the file that names it. Raises one of `DECODING_ERRORS` if it is not an image."""
    image = open_image(file)
    if max(image.size) > _limits.TEXTURE_SIDE:
        raise FaultError(
            "texture-too-large",
            f"the texture `{file.name}`{f' of {owner}' if owner else ''} is {image.width:,} x {image.height:,} "
            f"pixels, and the limit is {_limits.TEXTURE_SIDE:,} a side",
            "scale the image down",
        )
    if image.mode.startswith("I"):  # Pillow would clip 16-bit gray, not scale it.
        image = image.convert("I").point(lambda value: value / 257).convert("L")
    return image.convert("RGBA" if keep_alpha and image.has_transparency_data else "RGB")


def open_image(file: ImageFile) -> "Image.Image":
    """Reads the header. The limit on a side replaces Pillow's own, which is below a 16,384-pixel atlas."""
    from PIL import Image

    Image.init()
    formats = [name for name in _FORMATS if name in Image.OPEN]
    pillow_limit, Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS, None
    try:
        with warnings.catch_warnings(action="ignore"):
            return Image.open(io.BytesIO(file.data), formats=formats)
    finally:
        Image.MAX_IMAGE_PIXELS = pillow_limit


def encode_png(image: "Image.Image") -> bytes:
    image.info.clear()  # Color profiles would make MuJoCo convert the values.
    buffer = io.BytesIO()
    image.save(buffer, "PNG", compress_level=1 if image.width * image.height > 2**20 else 6)
    return buffer.getvalue()


def _span(wrap: Wrap, coordinates: np.ndarray) -> tuple[float, float]:
    """The range of a coordinate that the PNG has to show for repeating to give the right image."""
    low, high = float(coordinates.min()), float(coordinates.max())
    if wrap == "repeat" or (low >= -_UV_SLACK and high <= 1 + _UV_SLACK):
        return 0.0, 1.0
    if wrap == "mirror":
        return 0.0, 2.0
    return min(0.0, math.floor(low * 8 - 0.5) / 8), max(1.0, math.ceil(high * 8 + 0.5) / 8)


def _bake(image: "Image.Image", axis: int, wrap: Wrap, span: tuple[float, float]) -> "Image.Image":
    """Extends the image along u (axis 0) or v (axis 1) to cover `span`."""
    from PIL import Image

    if span == (0.0, 1.0):
        return image
    side = image.size[axis]
    count = round(min(side * (span[1] - span[0]), max(side, _LARGEST_BAKED_SIDE)))
    at = span[0] + (np.arange(count) + 0.5) / count * (span[1] - span[0])
    if wrap == "mirror":
        at = 1 - np.abs(1 - at)
    pixels = np.clip(at * side, 0, side - 1).astype(int)
    return Image.fromarray(np.asarray(image).take(pixels, axis=1 - axis))
