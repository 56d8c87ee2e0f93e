"""STL, binary and ASCII."""

import re

import numpy as np

from scenecc._build.meshes.colors import as_bytes
from scenecc._build.meshes.indexed import Indexed, surface_from_indexed
from scenecc._build.meshes.numbers import parse_numbers
from scenecc._build.meshes.source import Source, as_utf8, read_file
from scenecc._build.meshes.surface import Model

_HEADER_BYTES = 84
_FACET = np.dtype([("normal", "<f4", 3), ("vertices", "<f4", (3, 3)), ("color", "<u2")])


def read_stl(source: Source) -> Model:
    """Stored normals are left aside: they are often zero, and the winding says the same."""
    head = read_file(source.path, 1024)
    size = source.path.stat().st_size
    count = int.from_bytes(head[80:_HEADER_BYTES], "little")
    start = as_utf8(head).lstrip()
    # Binary files may start with `solid` too.
    is_text = size != _HEADER_BYTES + count * _FACET.itemsize and b"\0" not in start
    if is_text and start.lower().startswith(b"solid"):
        vertices = _read_text(source, as_utf8(read_file(source.path)).lower())
        colors = None
    elif is_text and start.isascii():
        raise source.invalid("it starts like neither a binary nor an ASCII STL file")
    else:
        facets = _read_binary(source, size, count)
        vertices = facets["vertices"].reshape(-1, 3)
        colors = _colors(head[:80], facets["color"])
    faces = np.arange(len(vertices)).reshape(-1, 3)
    return Model([surface_from_indexed(faces, None, Indexed.merging(vertices), colors=colors)])


def _read_binary(source: Source, size: int, count: int) -> np.ndarray:
    if size < _HEADER_BYTES:
        raise source.truncated("it ends inside its header")
    stored, spare = divmod(size - _HEADER_BYTES, _FACET.itemsize)
    count = count or stored  # Writers that stream leave the count at zero.
    if stored < count:
        raise source.truncated(f"it has {stored:,} of {count:,} triangles")
    source.check_triangles(count)
    data = read_file(source.path)
    if stored > count and not spare and data[_HEADER_BYTES + count * _FACET.itemsize :].strip(b"\0 \r\n"):
        raise source.invalid(f"it declares {count:,} triangles but holds {stored:,}")
    return np.frombuffer(data, _FACET, count, _HEADER_BYTES)


def _read_text(source: Source, text: bytes) -> np.ndarray:
    """Returns (3 F, 3): three vertices for each facet."""
    source.check_triangles(text.count(b"endloop"))
    if b"endsolid" not in text[text.rfind(b"endloop") + 1 :].replace(b" ", b""):
        raise source.truncated("it has no `endsolid` line")
    text = re.sub(rb"solid(?:(?!facet\s+normal)[^\r\n])*", b"", text)  # A name may hold any word.
    values = parse_numbers(source, b" ".join(re.findall(rb"vertex(\s+\S+\s+\S+\s+\S+)", text)))
    if len(values) != 9 * text.count(b"endloop"):
        raise source.invalid("a facet does not have three vertices")
    return values.reshape(-1, 3)


def _colors(header: bytes, words: np.ndarray) -> Indexed | None:
    """Reads 15-bit facet colors. Materialise and VisCAM disagree on the channels' order and on the top bit."""
    channels = (words[:, None] >> np.array([0, 5, 10])) & 31
    _, materialise, rest = header.partition(b"COLOR=")
    if materialise and len(rest) >= 3:
        own = (words < 0x8000) & (words != 0)
        default = np.frombuffer(rest, np.uint8, 3)
    else:
        own = words >= 0x8000
        default = np.full(3, 128, np.uint8)
        channels = channels[:, ::-1]
    if not own.any():
        return None
    colors = Indexed.merging(np.where(own[:, None], as_bytes(channels / 31), default))
    return Indexed(colors.values, np.repeat(colors.index, 3))
