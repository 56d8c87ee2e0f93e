"""Reads the images that a `texture` names."""

from pathlib import Path

from PIL import Image, ImageOps

from scenecc._build.meshes.source import read_file
from scenecc._build.meshes.surface import ImageFile
from scenecc._build.meshes.textures import DECODING_ERRORS, decode_image
from scenecc._faults import FaultError

LONGEST_SIDE = 2048


def read_image(path: Path) -> Image.Image:
    """In RGB, upright as a photo viewer shows it, on white where it is transparent, and scaled down if it is large."""
    content = read_file(path)
    try:
        image = decode_image(ImageFile(content, path.name), keep_alpha=True)
        image = ImageOps.exif_transpose(image)
    except DECODING_ERRORS:
        message = f"`{path}` is not an image that can be read, or it ends early"
        raise FaultError("unreadable-texture", message, "save it as PNG or JPEG, or leave it out of the glob") from None
    image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    if image.mode == "RGBA":
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image)
    return image.convert("RGB")


def with_aspect(image: Image.Image, aspect: float) -> Image.Image:
    """Stretched until its width is `aspect` times its height."""
    side = max(image.size)
    size = (side, side / aspect) if aspect >= 1 else (side * aspect, side)
    return image.resize((max(round(size[0]), 1), max(round(size[1]), 1)))
