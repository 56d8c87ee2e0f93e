"""Wavefront OBJ, with all its objects and materials."""

import io
import re
from array import array
from dataclasses import dataclass, field, replace

import numpy as np

from scenecc._build.meshes.colors import guess_bytes
from scenecc._build.meshes.indexed import Indexed, prefer_vertex_colors, split_by, surface_from_indexed
from scenecc._build.meshes.mtl import MaterialLibrary
from scenecc._build.meshes.numbers import find_words, pad_rows, parse_numbers
from scenecc._build.meshes.polygons import face_owners, polygon_faces
from scenecc._build.meshes.source import Source, as_utf8, read_file
from scenecc._build.meshes.surface import Model, check_indices
from scenecc._text import decode

_LISTS = {b"v": "vertex", b"vt": "texture coordinate", b"vn": "normal"}
_HAS_NORMALS, _HAS_UVS = 1, 2  # bits


@dataclass
class _Statements:
    """The text after each `v`, `vt`, `vn` and `f`, by keyword.

    `runs` holds five numbers wherever faces follow something else: how many faces, positions, texture coordinates
    and normals came before, and the material.
    """

    text: dict[bytes, bytearray] = field(default_factory=lambda: {key: bytearray() for key in (*_LISTS, b"f")})
    runs: "array[int]" = field(default_factory=lambda: array("q"))
    materials: dict[str, int] = field(default_factory=lambda: {"": 0})
    libraries: list[str] = field(default_factory=list)
    others: set[bytes] = field(default_factory=set)


def read_obj(source: Source) -> Model:
    data = as_utf8(read_file(source.path))
    source.check_triangles(data.count(b"\nf "))
    abrupt = _ends_abruptly(source, data)
    statements = _group_lines(data)
    del data
    if not statements.text[b"f"] and not statements.others and (abrupt or statements.text[b"vt"]):
        raise source.truncated("it ends before its first face")
    _check_kinds(source, statements)
    positions, colors = _vertices(source, statements)
    uvs, _ = _rows(source, statements.text[b"vt"], 2)
    normals, _ = _rows(source, statements.text[b"vn"], 3)
    indices, counts, materials = _face_indices(source, statements)
    check_indices(source, indices[:, 0], len(positions))
    faces = polygon_faces(counts, positions, indices[:, 0])
    if abrupt and not np.bincount(indices[:, 0], minlength=len(positions)).all():
        message = "may be truncated: its last line has no end, and some of its vertices have no face"
        source.warn("truncated-file", message, "copy the file again; if it is whole, add a line end to it")

    # Exporters write indices for lists that they then leave out.
    has_uvs = (indices[faces, 1] >= 0).all(axis=1) & (len(uvs) > 0)
    has_normals = (indices[faces, 2] >= 0).all(axis=1) & (len(normals) > 0)
    check_indices(source, indices[faces[has_uvs], 1], len(uvs), _LISTS[b"vt"])
    check_indices(source, indices[faces[has_normals], 2], len(normals), _LISTS[b"vn"])

    library = MaterialLibrary(source, statements.libraries)
    names = list(statements.materials)
    # Faces make one surface if they agree in material and in the attributes that they have.
    keys = materials[face_owners(counts)] << 2 | has_uvs * _HAS_UVS | has_normals * _HAS_NORMALS
    surfaces = []
    for key, group in split_by(keys, faces):
        appearance, uv_scale, uv_offset = library.appearance(names[key >> 2])
        surface = surface_from_indexed(
            group,
            appearance,
            Indexed(positions, indices[:, 0]),
            uvs=Indexed(uvs, indices[:, 1]) if key & _HAS_UVS else None,
            normals=Indexed(normals, indices[:, 2]) if key & _HAS_NORMALS else None,
            colors=None if colors is None else Indexed(colors, indices[:, 0]),
        )
        if surface.uvs is not None:  # They now start at the top, while the map's options count from the bottom.
            shift = (uv_offset[0], 1 - uv_scale[1] - uv_offset[1])
            surface = replace(surface, uvs=surface.uvs * uv_scale + shift)
        surfaces.append(prefer_vertex_colors(surface))
    return Model(surfaces)


def _group_lines(data: bytes) -> _Statements:
    data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n").replace(b"\t", b" ")
    data = re.sub(rb"\\(?<=[ \d]\\) *\n(?= *[-+.\d])", b" ", data)
    if not data.endswith(b"\n"):
        data += b"\n"
    found = _Statements()
    seen = dict.fromkeys(found.text, 0)
    material = 0
    previous = b""
    for line in io.BytesIO(data):
        keyword, _, rest = line.lstrip().partition(b" ")
        if keyword in seen:
            if keyword == b"f" and previous != b"f":
                found.runs.extend((seen[b"f"], seen[b"v"], seen[b"vt"], seen[b"vn"], material))
            found.text[keyword] += rest
            seen[keyword] += 1
        elif keyword.strip() == b"usemtl":
            material = found.materials.setdefault(decode(rest).text.strip(), len(found.materials))
        elif keyword == b"mtllib":
            found.libraries.append(decode(rest).text.strip())
        elif keyword in (b"l", b"p", b"curv", b"surf"):
            found.others.add(keyword)
        previous = keyword
    return found


def _ends_abruptly(source: Source, data: bytes) -> bool:
    """The format has no end mark, but a cut usually leaves a last line that is unfinished, or at least unended."""
    last = data[max(data.rfind(b"\n"), data.rfind(b"\r")) + 1 :].partition(b"#")[0].split()
    if not last or last[0] not in (*_LISTS, b"f"):
        return False
    shapes = {(word.count(b"/"), word.endswith(b"/")) for word in last[1:]}
    if len(last) < (3 if last[0] == b"vt" else 4) or len(shapes) > 1 or last[-1][-1] in b"-+eE":
        raise source.truncated("its last line is unfinished")
    return True


def _check_kinds(source: Source, statements: _Statements) -> None:
    if b"surf" in statements.others:
        raise source.unsupported("has free-form (NURBS) surfaces", "export it again as a polygon mesh")
    if not statements.text[b"v"]:
        raise source.invalid("it has no vertices")
    if not statements.text[b"f"]:
        raise source.point_cloud()
    if statements.others:
        source.warn_of_lines()


def _without_comments(text: bytearray) -> bytes:
    return re.sub(rb"#[^\n]*", b"", bytes(text))


def _rows(source: Source, lines: bytearray, width: int) -> tuple[np.ndarray, np.ndarray]:
    """Returns the lines' numbers as (lines, width), and how many each line has."""
    text = _without_comments(lines)
    counts = find_words(text)[1]
    return pad_rows(parse_numbers(source, text), counts, width), counts


def _vertices(source: Source, statements: _Statements) -> tuple[np.ndarray, np.ndarray | None]:
    """Returns positions (V, 3), and uint8 colors (V, 3) if any vertex has one."""
    rows, counts = _rows(source, statements.text[b"v"], 6)
    if counts.min() < 3:
        raise source.invalid(f"vertex {counts.argmin() + 1:,} has fewer than three coordinates")
    if counts.max() < 6:
        return rows[:, :3], None
    return rows[:, :3], np.where(counts[:, None] >= 6, guess_bytes(rows[:, 3:]), np.uint8(255))


def _face_indices(source: Source, statements: _Statements) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Returns `v/vt/vn` of each face vertex (C, 3), from 0 and -1 for none, and each polygon's size and material."""
    text = _without_comments(statements.text[b"f"]).replace(b"//", b"/0/").replace(b"/ ", b" ").replace(b"/\n", b"\n")
    starts, counts = find_words(text)
    source.check_triangles(int(np.maximum(counts - 2, 0).sum()))
    slashes = np.flatnonzero(np.frombuffer(text, np.uint8) == ord("/"))
    widths = 1 + np.diff(np.searchsorted(slashes, starts), append=len(slashes))
    del slashes, starts
    values = parse_numbers(source, text.replace(b"/", b" "), int)
    if len(values) != widths.sum():
        raise source.invalid("a face has a malformed index")
    indices = pad_rows(values, widths, 3)

    runs = np.array(statements.runs).reshape(-1, 5)
    run_of_polygon = np.repeat(np.arange(len(runs)), np.diff(runs[:, 0], append=len(counts)))
    if (relative := indices < 0).any():
        indices[relative] += runs[np.repeat(run_of_polygon, counts), 1:4][relative] + 1
        if (indices[relative] <= 0).any():
            raise source.invalid("a face counts back past the first vertex")
    return indices - 1, counts, runs[run_of_polygon, 4]
