"""Encodes frames as a GIF, an animated PNG or an MP4."""

import contextlib
import io
import itertools
import math
import struct
import subprocess
import tempfile
import zlib
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import numpy as np
from PIL import Image

from scenecc._diagnostics import file_error

_SHORTEST_GIF_FRAME = 0.02  # browsers show a shorter one for a tenth of a second


def gif_stride(seconds_a_step: float) -> int:
    """How many steps a GIF's frame must span to play in real time."""
    return max(1, math.ceil(_SHORTEST_GIF_FRAME / seconds_a_step - 1e-9))


def encode_film(frames: Iterator[np.ndarray], suffix: str, seconds_a_frame: float) -> bytes:
    return {".gif": _gif, ".mp4": _mp4, ".png": _png, ".apng": _png}[suffix](frames, seconds_a_frame)


def _gif(frames: Iterator[np.ndarray], seconds_a_frame: float) -> bytes:
    (first, *rest), buffer = map(_with_palette, frames), io.BytesIO()
    # A GIF counts in hundredths of a second. Rounding each frame's end keeps the total true.
    durations = (10 * np.diff(np.round(100 * seconds_a_frame * np.arange(len(rest) + 2)))).astype(int).tolist()
    first.save(buffer, "GIF", save_all=True, append_images=rest, duration=durations if rest else durations[0], loop=0)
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


def _png(frames: Iterator[np.ndarray], seconds_a_frame: float) -> bytes:
    """Pillow would merge equal neighbours, and frame numbers would no longer be steps."""
    delay = Fraction(seconds_a_frame).limit_denominator(max(1, int(65535 / max(seconds_a_frame, 1))))
    chunks, numbers = list[tuple[bytes, bytes]](), itertools.count()
    for pixels in frames:
        height, width, _ = pixels.shape
        rows = pixels.reshape(height, -1)
        from_above = np.diff(rows, axis=0, prepend=np.zeros_like(rows[:1]))  # PNG's filter 2
        content = zlib.compress(np.insert(from_above, 0, 2, axis=1).tobytes())
        control = struct.pack(">5I2H2B", next(numbers), width, height, 0, 0, *delay.as_integer_ratio(), 0, 0)
        picture = (b"fdAT", struct.pack(">I", next(numbers)) + content) if chunks else (b"IDAT", content)
        chunks += [(b"fcTL", control), picture]
    size = b"IHDR", struct.pack(">2I5B", width, height, 8, 2, 0, 0, 0)
    chunks = [size, (b"acTL", struct.pack(">2I", len(chunks) // 2, 0)), *chunks, (b"IEND", b"")]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data)) for kind, data in chunks
    )


def _mp4(frames: Iterator[np.ndarray], seconds_a_frame: float) -> bytes:
    from imageio_ffmpeg import get_ffmpeg_exe

    # H.264 as players know it needs even sides.
    even = (np.pad(each, ((0, len(each) % 2), (0, each.shape[1] % 2), (0, 0)), "edge") for each in frames)
    first = next(even)
    source = f"-f rawvideo -pix_fmt rgb24 -s {first.shape[1]}x{len(first)} -r {1 / seconds_a_frame:.6f} -i -"
    target = "-c:v libx264 -crf 16 -pix_fmt yuv420p -movflags +faststart"
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile() as log:
        path = Path(folder, "film.mp4")
        command = [get_ffmpeg_exe(), "-v", "error", *source.split(), *target.split(), str(path)]
        with (
            contextlib.suppress(BrokenPipeError),
            subprocess.Popen(command, stdin=subprocess.PIPE, stderr=log) as ffmpeg,
        ):
            assert ffmpeg.stdin is not None
            ffmpeg.stdin.writelines(each.tobytes() for each in itertools.chain([first], even))
        if ffmpeg.wait():
            log.seek(0)
            message = f"FFmpeg failed: {log.readline().decode(errors='replace').strip()}"
            raise file_error(None, "cannot-write", message, "try a smaller size, or a GIF")
        return path.read_bytes()
