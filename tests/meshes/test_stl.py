import numpy as np
import pytest
import trimesh
from meshes.mesh_files import only, read, refusal

BOX = trimesh.creation.box((1, 2, 3))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "part.STL"


@pytest.mark.parametrize(
    "content",
    [
        BOX.export(file_type="stl"),
        b"solid box" + BOX.export(file_type="stl")[9:],
        b"solid box" + BOX.export(file_type="stl")[9:] + b"\n",
        BOX.export(file_type="stl_ascii"),
        BOX.export(file_type="stl_ascii").upper().replace("\n", "\r\n").encode("utf-8-sig"),
        BOX.export(file_type="stl_ascii").replace("solid", "solid vertex 1 2 3"),
    ],
    ids=["binary", "binary-named-solid", "trailing-byte", "ascii", "windows", "odd-name"],
)
def test_box(path, content):
    mesh = read(path, content)
    piece = only(mesh)
    assert (len(piece.vertices), piece.volume, mesh.pieces[0].material) == (8, pytest.approx(6), None)


def test_several_solids(path):
    moved = BOX.copy().apply_translation((5, 0, 0))
    text = "\n".join(each.export(file_type="stl_ascii") for each in (BOX, moved))
    assert only(read(path, text)).volume == pytest.approx(12)


def test_more_faces_than_mujoco_takes_from_stl(path):
    torus = trimesh.creation.torus(1, 0.25, major_sections=340, minor_sections=300)
    assert len(only(read(path, torus.export(file_type="stl"))).faces) == 204_000


def test_facet_colors(path):
    data = np.frombuffer(BOX.export(file_type="stl"), np.uint8).copy()
    data[84:].reshape(-1, 50)[:, 48:] = (0x00, 0xFC)
    assert read(path, data.tobytes()).pieces[0].material.rgba == (1, 0, 0, 1)


def test_a_count_that_would_lose_faces_is_refused(path):
    data = BOX.export(file_type="stl")
    assert refusal(path, data[:80] + bytes([6, 0, 0, 0]) + data[84:]).code == "invalid-mesh"
