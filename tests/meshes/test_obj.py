import io

import numpy as np
import pytest
from meshes.mesh_files import ELL, RED, UPRIGHT, codes, compiled, image_bytes, only, quadrants, read, refusal
from numpy.testing import assert_allclose
from PIL import Image

VERTICES = "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\n"
TEXTURED = f"mtllib my model.mtl\n{VERTICES}vt 0 1\nvt 1 1\nvt 1 0\nvt 0 0\nusemtl a b\nf 1/4 2/3 3/2 4/1\n"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.OBJ"


def textured(path, statements):
    (path.parent / "my model.mtl").write_text(f"newmtl a b\n{statements}\n")
    (path.parent / "Maps").mkdir()
    (path.parent / "Maps" / "é 1.png").write_bytes(quadrants())
    return read(path, TEXTURED)


def test_every_object_is_read_with_relative_indices(path):
    objects = (f"o part\nv 0 0 {z}\nv 1 0 {z}\nv 0 1 {z}\nf -3 -2 -1\n" for z in range(5))
    piece = only(read(path, "".join(objects)))
    assert_allclose(piece.vertices[piece.faces][:, :, 2], np.arange(5).repeat(3).reshape(5, 3), atol=1e-6)


@pytest.mark.parametrize(
    "rewrite",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace(" ", " \t ").replace("\n", " # é\n  ").encode("cp1252"),
        lambda text: text.replace("2 3", "2 \\\n3").rstrip().encode(),
    ],
)
def test_spellings(path, rewrite):
    text = VERTICES + "f 1 2 3 4\n"
    assert read(path, rewrite(text)).pieces[0].msh == read(path, text).pieces[0].msh


def test_mixed_index_forms(path):
    mesh = read(
        path, VERTICES + "vt 0 0\nvn 0 0.6 0.8\nf 1 2 3\nf 1/1/1 3/1/1 4/1/1\nf 1//1 2//1 4//1\nf 2/1 3/1 4/1\n"
    )
    plain, smooth = map(compiled, mesh.pieces)
    assert plain.area + smooth.area == pytest.approx(2)
    assert_allclose(smooth.normals, [[0, 0.6, 0.8]] * len(smooth.vertices), atol=1e-6)


@pytest.mark.parametrize("start", range(6))
@pytest.mark.parametrize("step", [1, -1])
def test_a_concave_polygon_keeps_its_notch(path, start, step):
    outline = (ELL[start:] + ELL[:start])[::step]
    piece = only(read(path, "".join(f"v {x} {y} {z}\n" for x, y, z in outline) + "f 1 2 3 4 5 6\n"))
    assert piece.area == pytest.approx(3)
    assert piece.area_vectors[:, 2].sum() == pytest.approx(3 * step)


@pytest.mark.parametrize("full", [1, 255])
def test_vertex_colors(path, full):
    mesh = read(path, f"v 0 0 0 {full} 0 0\nv 1 0 0 0 {full} 0\nv 0 1 0 0 0 {full}\nf 1 2 3\n")
    assert mesh.pieces[0].vertex_colors.tolist() == [[255, 0, 0], [0, 255, 0], [0, 0, 255], [0, 0, 255]]
    assert len(only(mesh).vertices) == 4


def test_materials(path):
    (path.parent / "a.mtl").write_text("newmtl red\nKd 1 0 0\nd 0.5\nTr 0.9\n")
    (path.parent / "b.mtl").write_text("newmtl gray\n\tKd 0.2\n\tTr 0.25\n")
    mesh = read(path, f"mtllib a.mtl b.mtl\n{VERTICES}usemtl red\nf 1 2 3\nusemtl gray\nf 1 3 4\nusemtl red\nf 1 2 4\n")
    assert [piece.material.rgba for piece in mesh.pieces] == [(1, 0, 0, 0.5), (0.2, 0.2, 0.2, 0.75)]
    assert [len(compiled(piece).faces) for piece in mesh.pieces] == [2, 1]


def test_texture_is_upright_and_not_darkened_by_a_default_color(path):
    mesh = textured(path, "Kd 0 0 0\nmap_Kd -bm 1 maps\\É 1.PNG")
    assert only(mesh).quadrant_texels() == UPRIGHT
    assert (mesh.pieces[0].material.rgba, codes(mesh)) == ((1, 1, 1, 1), [])


def test_map_options(path):
    assert only(textured(path, "map_Kd -s 0.5 0.5 1 -o 0 0.5 Maps/é 1.png")).quadrant_texels() == [RED] * 4


def test_opacity_map_cuts_out(path):
    (path.parent / "mask.png").write_bytes(image_bytes(np.tile([0] * 8 + [255] * 8, (16, 1))))
    material = textured(path, "map_Kd Maps/é 1.png\nmap_d C:\\Users\\me\\mask.png").pieces[0].material
    assert material.alpha_cutoff == 0.5
    assert np.asarray(Image.open(io.BytesIO(material.texture)))[0, [0, 15], 3].tolist() == [0, 255]


def test_a_cut_that_leaves_a_whole_face_is_suspected(path):
    assert codes(read(path, VERTICES + "f 1 2 3")) == ["truncated-file"]
    assert codes(read(path, VERTICES + "f 1 2 3 4")) == []


def test_missing_companions_are_warnings(path):
    assert codes(read(path, TEXTURED)) == ["missing-material"]
    mesh = textured(path, "Kd 0 1 0\nmap_Kd gone.png")
    assert (codes(mesh), mesh.pieces[0].material.rgba) == (["missing-texture"], (0, 1, 0, 1))


@pytest.mark.parametrize(
    ("tail", "code"),
    [
        ("", "point-cloud"),
        ("f 1 2 5\n", "invalid-mesh"),
        ("f 0 1 2\n", "invalid-mesh"),
        ("f -5 1 2\n", "invalid-mesh"),
        ("v 0,5 1 1\nf 1 2 3\n", "invalid-mesh"),
        ("f 1 2 3\nf 1 3", "truncated-file"),
        ("f 1//1 2//1 3", "truncated-file"),
        ("v 0.5 0.", "truncated-file"),
        ("v 0.5 0.5 0.", "truncated-file"),
        ("vt 0 0\n", "truncated-file"),
        ("surf 0 1 0 1 1 2 3 4\n", "unsupported-mesh"),
    ],
)
def test_refusals(path, tail, code):
    assert refusal(path, VERTICES + tail).code == code
