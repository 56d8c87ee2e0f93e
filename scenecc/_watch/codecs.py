"""Encodes frames as a GIF, an animated PNG or an MP4."""

import contextlib
import io
import itertools
import math
import struct
import subprocess
import tempfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from pathlib import Path

import numpy as np
from PIL import Image

from scenecc._diagnostics import SceneError, file_error

_SHORTEST_GIF_FRAME = 0.02  # browsers show a shorter one for a tenth of a second
_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_PNG_FILTER_UP = 2


def gif_stride(step_seconds: float) -> int:
    """How many steps a GIF's frame must span to play in real time."""
    return max(1, math.ceil(_SHORTEST_GIF_FRAME / step_seconds - 1e-9))


def encode_video(frames: Iterator[np.ndarray], suffix: str, frame_seconds: float) -> bytes:
    """Each frame is uint8 (height, width, 3), and `suffix` is a file's extension."""
    encoders = {".gif": _gif, ".mp4": _mp4, ".png": _animated_png, ".apng": _animated_png}
    return encoders[suffix](frames, frame_seconds)


def _gif(frames: Iterator[np.ndarray], frame_seconds: float) -> bytes:
    first, *rest = map(_with_palette, frames)
    # A GIF counts in hundredths of a second. Rounding each frame's end keeps the total true.
    boundaries = np.round(100 * frame_seconds * np.arange(len(rest) + 2))
    milliseconds = (10 * np.diff(boundaries)).astype(int).tolist()
    duration = milliseconds if rest else milliseconds[0]
    buffer = io.BytesIO()
    first.save(buffer, "GIF", save_all=True, append_images=rest, duration=duration, loop=0)
    return buffer.getvalue()


def _with_palette(pixels: np.ndarray) -> Image.Image:
    """Exact if there are at most 256 colors."""
    image = Image.fromarray(pixels)
    if image.getcolors(256) is None:
        return image.quantize(256, Image.Quantize.MEDIANCUT, dither=Image.Dither.NONE)
    colors, indices = np.unique(pixels.reshape(-1, 3), axis=0, return_inverse=True)
    image = Image.fromarray(indices.reshape(pixels.shape[:2]).astype(np.uint8))
    image.putpalette(colors.tobytes())
    return image


def _animated_png(frames: Iterator[np.ndarray], frame_seconds: float) -> bytes:
    """Pillow would merge equal neighbors, and frame numbers would no longer be steps."""
    largest_denominator = max(1, int(65535 / max(frame_seconds, 1)))  # both parts must fit in 16 bits
    delay = Fraction(frame_seconds).limit_denominator(largest_denominator)
    sequence = itertools.count()
    chunks: list[bytes] = []
    for pixels in frames:
        height, width, _ = pixels.shape
        is_first = not chunks
        control = struct.pack(">5I2H2B", next(sequence), width, height, 0, 0, *delay.as_integer_ratio(), 0, 0)
        chunks.append(_png_chunk(b"fcTL", control))
        if is_first:
            chunks.append(_png_chunk(b"IDAT", _png_rows(pixels)))
        else:
            chunks.append(_png_chunk(b"fdAT", struct.pack(">I", next(sequence)) + _png_rows(pixels)))
    header = _png_chunk(b"IHDR", struct.pack(">2I5B", width, height, 8, 2, 0, 0, 0))
    animation = _png_chunk(b"acTL", struct.pack(">2I", len(chunks) // 2, 0))
    return b"".join([_PNG_SIGNATURE, header, animation, *chunks, _png_chunk(b"IEND", b"")])


def _png_rows(pixels: np.ndarray) -> bytes:
    """Each row as its difference from the one above, compressed."""
    rows = pixels.reshape(len(pixels), -1)
    differences = np.diff(rows, axis=0, prepend=np.zeros_like(rows[:1]))
    return zlib.compress(np.insert(differences, 0, _PNG_FILTER_UP, axis=1).tobytes())


def _png_chunk(kind: bytes, data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def _with_even_sides(pixels: np.ndarray) -> np.ndarray:
    """H.264, as players know it, needs them."""
    height, width, _ = pixels.shape
    return np.pad(pixels, ((0, height % 2), (0, width % 2), (0, 0)), "edge")


def _mp4(frames: Iterator[np.ndarray], frame_seconds: float) -> bytes:
    even = map(_with_even_sides, frames)
    first = next(even)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "video.mp4")
        with mp4_writer(path, first.shape, 1 / frame_seconds) as write:
            write(itertools.chain([first], even))
        return path.read_bytes()


@contextlib.contextmanager
def mp4_writer(
    path: Path, shape: tuple[int, ...], fps: float, keyframe_interval: int = 250
) -> Iterator[Callable[[Iterable[np.ndarray]], None]]:
    """Yields a function that appends frames, each uint8 of `shape`: (height, width, 3), with even sides."""
    from imageio_ffmpeg import get_ffmpeg_exe

    height, width, _ = shape
    source = f"-f rawvideo -pix_fmt rgb24 -s {width}x{height} -r {fps:.6f} -i -"
    target = f"-c:v libx264 -crf 16 -g {keyframe_interval} -pix_fmt yuv420p -movflags +faststart"
    command = [get_ffmpeg_exe(), "-v", "error", *source.split(), *target.split(), f"file:{path}"]
    with tempfile.TemporaryFile() as log:

        def failure() -> SceneError:
            log.seek(0)
            message = f"FFmpeg failed: {log.readline().decode(errors='replace').strip()}"
            return file_error(None, "cannot-write", message, "try a smaller size, or another format")

        with (
            contextlib.suppress(BrokenPipeError),  # from closing; the status tells
            subprocess.Popen(command, stdin=subprocess.PIPE, stderr=log) as ffmpeg,
        ):

            def write(frames: Iterable[np.ndarray]) -> None:
                assert ffmpeg.stdin is not None
                try:
                    ffmpeg.stdin.writelines(frame.tobytes() for frame in frames)
                except BrokenPipeError:
                    raise failure() from None

            yield write
        if ffmpeg.wait():
            raise failure()
