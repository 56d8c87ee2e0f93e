"""Lays pictures out as frames, and encodes frames as a film."""

import io
import itertools
import math
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from scenecc._diagnostics import file_error
from scenecc._pictures import PAPER, picture, sheet
from scenecc._watch.recording import Recording
from scenecc._watch.replay import Replayer

_GAP = 2
_SHORTEST_GIF_FRAME = 0.02  # browsers show a shorter one for a tenth of a second


def frames(replayer: Replayer, recording: Recording, worlds: Sequence[int], steps: range) -> Iterator[np.ndarray]:
    for step in steps:
        readings = replayer(recording.at(step, worlds))
        yield grid(
            [
                side_by_side({name: picture(*shown, readings[name][index]) for name, shown in replayer.shown.items()})
                for index in range(len(worlds))
            ]
        )


def side_by_side(pictures: Mapping[str, np.ndarray]) -> np.ndarray:
    """One picture is left exactly as it is."""
    return next(iter(pictures.values())) if len(pictures) == 1 else sheet(pictures)


def grid(tiles: Sequence[np.ndarray]) -> np.ndarray:
    """Row by row, and about as wide as it is high."""
    height, width, _ = tiles[0].shape
    rows = min(len(tiles), max(1, math.floor(math.sqrt(len(tiles) * width / height) + 1e-9)))
    rows = min(rows, math.isqrt(len(tiles))) if width < 2 * height else rows
    columns = math.ceil(len(tiles) / rows)
    rows = math.ceil(len(tiles) / columns)
    page = np.full((rows * (height + _GAP) - _GAP, columns * (width + _GAP) - _GAP, 3), PAPER, np.uint8)
    for index, tile in enumerate(tiles):
        row, column = divmod(index, columns)
        page[row * (height + _GAP) :, column * (width + _GAP) :][:height, :width] = tile
    return page


def gif_stride(seconds_a_step: float) -> int:
    """How many steps a GIF's frame must span to play in real time."""
    return math.ceil(_SHORTEST_GIF_FRAME / seconds_a_step - 1e-9)


def encode_film(pictures: Iterator[np.ndarray], suffix: str, seconds_a_frame: float) -> bytes:
    if suffix == ".mp4":
        return _mp4(pictures, seconds_a_frame)
    buffer = io.BytesIO()
    if suffix == ".gif":
        first, *rest = map(_with_palette, pictures)
        # A GIF counts in hundredths of a second. Rounding each frame's end keeps the total true.
        ends = np.round(100 * seconds_a_frame * np.arange(len(rest) + 2))
        durations = (10 * np.diff(ends)).astype(int).tolist()
        first.save(
            buffer, "GIF", save_all=True, append_images=rest, duration=durations if rest else durations[0], loop=0
        )
    else:
        first, *rest = map(Image.fromarray, pictures)
        first.save(buffer, "PNG", save_all=True, append_images=rest, duration=1000 * seconds_a_frame, loop=0)
    return buffer.getvalue()


def _with_palette(pixels: np.ndarray) -> Image.Image:
    """Exact if there are at most 256 colours."""
    image = Image.fromarray(pixels)
    if image.getcolors(256) is None:
        return image.quantize(256, Image.Quantize.MEDIANCUT, dither=Image.Dither.NONE)
    colors, indices = np.unique(pixels.reshape(-1, 3), axis=0, return_inverse=True)
    image = Image.fromarray(indices.reshape(pixels.shape[:2]).astype(np.uint8))
    image.putpalette(colors.tobytes())
    return image


def _mp4(pictures: Iterator[np.ndarray], seconds_a_frame: float) -> bytes:
    import imageio_ffmpeg

    # H.264 as players know it needs even sides.
    even = (np.pad(each, ((0, len(each) % 2), (0, each.shape[1] % 2), (0, 0)), "edge") for each in pictures)
    first = next(even)
    with tempfile.TemporaryDirectory() as folder:
        path, options = Path(folder, "film.mp4"), ["-crf", "16", "-movflags", "+faststart"]
        try:
            writer = imageio_ffmpeg.write_frames(
                str(path),
                (first.shape[1], first.shape[0]),
                fps=1 / seconds_a_frame,
                codec="libx264",
                quality=None,
                macro_block_size=1,
                output_params=options,
            )
            writer.send(None)
            for each in itertools.chain([first], even):
                writer.send(each.tobytes())
            writer.close()
            return path.read_bytes()
        except OSError as error:
            reason = str(error).strip().partition("\n")[0]
            raise file_error(None, "cannot-write", f"FFmpeg failed: {reason}", "try a smaller size, or a GIF") from None
