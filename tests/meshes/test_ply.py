import struct

import pytest
from meshes.mesh_files import BLUE, ELL, RED, SQUARE, UPRIGHT, codes, compiled, only, quadrants, read, refusal
from numpy.testing import assert_allclose

XYZ, RGB = ["float x", "float y", "float z"], ["uchar red", "uchar green", "uchar blue"]
INDICES = "list uchar int vertex_indices"
CODES = {"float": "f", "double": "d", "uchar": "B", "int": "i"}


@pytest.fixture(params=["ascii", "binary_little_endian", "binary_big_endian"])
def ply(request, tmp_path):
    """Writes elements given as (properties, rows)."""

    def write(comments="", **elements):
        header, body = f"ply\nformat {request.param} 1.0\n{comments}", b""
        for name, (properties, rows) in elements.items():
            header += f"element {name} {len(rows)}\n" + "".join(f"property {each}\n" for each in properties)
            for row in rows:
                layout, values = "<" if "little" in request.param else ">", []
                for words, value in zip(map(str.split, properties), row, strict=True):
                    is_list = words[0] == "list"
                    layout += CODES[words[1]] + CODES[words[2]] * len(value) if is_list else CODES[words[0]]
                    values += [len(value), *value] if is_list else [value]
                text = " ".join(map(str, values)).encode() + b"\n"
                body += text if request.param == "ascii" else struct.pack(layout, *values)
        (tmp_path / "scan.ply").write_bytes(f"{header}end_header\n".encode() + body)
        return tmp_path / "scan.ply"

    return write


def test_polygons_of_mixed_sizes_with_face_colors(ply):
    faces = [([3, 4, 5], *RED), (range(6), *BLUE)]
    mesh = read(ply(vertex=(XYZ, ELL), face=([INDICES, *RGB], faces)))
    piece = only(mesh)
    assert piece.area == pytest.approx(5)
    assert mesh.pieces[0].vertex_colors[piece.faces].tolist() == [[list(RED)] * 3] + [[list(BLUE)] * 3] * 4


def test_vertex_colors_with_zero_alpha(ply):
    vertices = [(x, y, z, 0.5, 200 * int(x), 100 * int(y), 7, 0) for x, y, z in SQUARE]
    mesh = read(ply(vertex=([*XYZ, "double quality", *RGB, "uchar alpha"], vertices), face=([INDICES], [[range(4)]])))
    assert_allclose(mesh.pieces[0].vertex_colors, only(mesh).vertices * (200, 100, 0) + (0, 0, 7), atol=1e-3)
    assert mesh.pieces[0].material.rgba == (1, 1, 1, 1)


def test_texture_on_vertices(ply, tmp_path):
    vertices = ([*XYZ, "float s", "float t"], [(*point, *point[:2]) for point in SQUARE])
    path = ply("comment TextureFile the map.png\n", vertex=vertices, face=([INDICES], [[range(4)]]))
    assert codes(read(path)) == ["missing-texture"]
    (tmp_path / "the map.png").write_bytes(quadrants())
    assert only(read(path)).quadrant_texels() == UPRIGHT


def test_several_textures_on_face_vertices(ply, tmp_path):
    (tmp_path / "a.png").write_bytes(quadrants())
    (tmp_path / "b.bmp").write_bytes(quadrants("BMP"))
    faces = [([0, 1, 2, 3], [0, 0, 1, 0, 1, 1, 0, 1], 0), ([0, 1, 2, 3], [1, 1, 0, 1, 0, 0, 1, 0], 1)]
    face = ([INDICES, "list uchar float texcoord", "int texnumber"], faces)
    mesh = read(ply("comment TextureFile a.png\ncomment TextureFile b.bmp\n", vertex=(XYZ, SQUARE), face=face))
    assert [compiled(piece).quadrant_texels() for piece in mesh.pieces] == [UPRIGHT, UPRIGHT[::-1]]


def test_strips(ply):
    strips = (["list int int vertex_indices"], [[[0, 1, 3, 2, -1, 0, 1, 2]]])
    assert_allclose(only(read(ply(vertex=(XYZ, SQUARE), tristrips=strips))).area_vectors, [[0, 0, 0.5]] * 3, atol=1e-6)


def test_refusals(ply):
    assert refusal(ply(vertex=(XYZ, SQUARE))).code == "point-cloud"
    assert refusal(ply(vertex=(XYZ, SQUARE), face=([INDICES], [[[0, 1, 4]]]))).code == "invalid-mesh"
    path = ply(vertex=(XYZ, SQUARE), face=([INDICES], [[[0, 1, 2]], [[0, 2, 3]]]))
    assert refusal(path, path.read_bytes()[:-3]).code == "truncated-file"
