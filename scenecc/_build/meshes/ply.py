"""PLY, with colors on vertices or faces, and MeshLab's textures."""

import numpy as np

from scenecc._build.meshes.colors import as_bytes, guess_bytes
from scenecc._build.meshes.indexed import Indexed, split_by, surface_from_indexed
from scenecc._build.meshes.numbers import pad_rows
from scenecc._build.meshes.ply_records import Element, read_header, read_records
from scenecc._build.meshes.polygons import face_owners, polygon_faces, strip_faces
from scenecc._build.meshes.source import Source, as_utf8, read_file
from scenecc._build.meshes.surface import Appearance, Model, check_indices
from scenecc._build.meshes.textures import load_image

_LONGEST_HEADER = 2**20
_COLORS = ("red green blue", "diffuse_red diffuse_green diffuse_blue", "r g b")
_UVS = ("s t", "u v", "texture_u texture_v", "texture_s texture_t")


def read_ply(source: Source) -> Model:
    header = read_header(source, _read(source, _LONGEST_HEADER))
    vertex, face, strips, edge = (header.elements.get(k, Element(0)) for k in ("vertex", "face", "tristrips", "edge"))
    if not face.count and not strips.count:
        raise source.point_cloud()
    source.check_triangles(face.count)
    read_records(source, _read(source), header)
    if edge.count:
        source.warn_of_lines()
    positions = _columns(vertex, "x y z")
    if positions is None:
        raise source.invalid("its vertices lack `x`, `y` or `z`")

    indices, counts = _polygons(source, face) if face.count else _strips(source, strips)
    source.check_triangles(int(np.maximum(counts - 2, 0).sum()))
    check_indices(source, indices, len(positions))
    faces = polygon_faces(counts, positions, indices) if face.count else strip_faces(counts)

    normals = _by_vertex(_columns(vertex, "nx ny nz", "normal_x normal_y normal_z"), indices)
    uvs = _face_uvs(face, counts) or _by_vertex(_columns(vertex, *_UVS), indices)
    colors = _face_colors(header.elements, counts) if face.count else None
    # Tools that write both leave the unused kind in one color.
    vertex_colors = _colors(vertex)
    if vertex_colors is not None and (colors is None or np.ptp(vertex_colors, axis=0).any()):
        colors = Indexed(vertex_colors, indices)

    images = [load_image(source, name, source.path.parent) for name in header.textures]
    appearances = {index: Appearance(image=image) for index, image in enumerate(images) if image}
    texture_numbers = face.values.get("texnumber", np.zeros(len(counts))).astype(int)[face_owners(counts)]
    points = Indexed(positions, indices)
    surfaces = [
        surface_from_indexed(group, appearances.get(number), points, normals=normals, uvs=uvs, colors=colors)
        for number, group in split_by(texture_numbers, faces)
    ]
    return Model(surfaces)


def _read(source: Source, length: int = -1) -> bytes:
    data = read_file(source.path, length)
    return data if data.startswith(b"ply") else as_utf8(data)  # What starts so needs no recoding, and may be binary.


def _columns(element: Element, *spellings: str) -> np.ndarray | None:
    """Returns (records, names), for the first spelling whose names are all scalar properties."""
    for names in map(str.split, spellings):
        if all(name in element.values and name not in element.lengths for name in names):
            return np.column_stack([element.values[name] for name in names]).astype(float)
    return None


def _by_vertex(values: np.ndarray | None, indices: np.ndarray) -> Indexed | None:
    return None if values is None else Indexed(values, indices)


def _polygons(source: Source, element: Element) -> tuple[np.ndarray, np.ndarray]:
    for name in ("vertex_indices", "vertex_index"):
        if name in element.lengths:
            return element.values[name].astype(np.int64), element.lengths[name]
    raise source.invalid("its faces have no `vertex_indices`")


def _strips(source: Source, element: Element) -> tuple[np.ndarray, np.ndarray]:
    """A strip ends with its list, or at -1."""
    indices, lengths = _polygons(source, element)
    strip = np.cumsum(indices == -1) + np.repeat(np.arange(len(lengths)), lengths)
    return indices[indices != -1], np.bincount(strip[indices != -1])


def _face_uvs(face: Element, counts: np.ndarray) -> Indexed | None:
    if "texcoord" not in face.lengths or not face.lengths["texcoord"].any():
        return None
    values, lengths = face.values["texcoord"], face.lengths["texcoord"]
    if (lengths != 2 * counts).any():  # A face without a texture has an empty list.
        width = 2 * int(counts.max())
        values = pad_rows(values, lengths, width)[np.arange(width) < 2 * counts[:, None]]
    return Indexed.merging(values.astype(float).reshape(-1, 2))


def _colors(element: Element) -> np.ndarray | None:
    """Alpha is left aside: scanners write zero there as often as 255."""
    values = _columns(element, *_COLORS)
    if values is None:
        return None
    dtype = next(np.dtype(p.type) for p in element.properties if p.name in ("red", "diffuse_red", "r"))
    if dtype.kind == "f":
        return guess_bytes(values)
    return as_bytes(values / (65535 if values.max() > 255 else 255))


def _face_colors(elements: dict[str, Element], counts: np.ndarray) -> Indexed | None:
    face = elements["face"]
    colors = _colors(face)
    palette = _colors(elements.get("material", Element(0)))
    if colors is None and palette is not None and "material_index" in face.values:
        colors = palette[face.values["material_index"].astype(int)]
    if colors is None:
        return None
    shared = Indexed.merging(colors)
    return Indexed(shared.values, np.repeat(shared.index, counts))
