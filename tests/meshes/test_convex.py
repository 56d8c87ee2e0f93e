import sys

import mujoco
import numpy as np
import pytest
import trimesh
from meshes.mesh_files import Gltf, compiled, read

from scenecc._build.meshes import Piece, convex_parts
from scenecc._faults import FaultError

BOX = trimesh.creation.box((0.1, 0.2, 0.3))
RING = trimesh.creation.torus(0.1, 0.02, major_sections=12, minor_sections=4)
OPEN_BOX = trimesh.Trimesh(BOX.vertices, BOX.faces[BOX.face_normals[:, 2] < 0.5])


@pytest.fixture
def mesh_of(tmp_path):
    return lambda shape: read(tmp_path / "shape.stl", shape.export(file_type="stl"))


def volume(hull):
    return compiled(Piece(hull, None)).volume


@pytest.mark.parametrize("step", [1, -1], ids=["outward", "inside-out"])
def test_a_box_is_its_own_hull(mesh_of, step):
    (hull,), problems = convex_parts(mesh_of(trimesh.Trimesh(BOX.vertices, BOX.faces[:, ::step])), decompose=False)
    assert (volume(hull), problems) == (pytest.approx(0.006), ())


def test_a_fine_sphere_gets_a_small_close_hull(mesh_of):
    (hull,), problems = convex_parts(mesh_of(trimesh.creation.icosphere(5)), decompose=False)
    piece = compiled(Piece(hull, None))
    normals = piece.area_vectors / np.linalg.norm(piece.area_vectors, axis=1, keepdims=True)
    assert (len(piece.vertices), problems) == (128, ())
    assert (normals * piece.vertices[piece.faces[:, 0]]).sum(axis=1).min() > 0.96


@pytest.mark.parametrize("shape", [RING, OPEN_BOX], ids=["ring", "open-box"])
def test_concave_shapes_are_reported(mesh_of, shape):
    _, [problem] = convex_parts(mesh_of(shape), decompose=False)
    assert (problem.code, "collision: parts" in problem.help) == ("concave-mesh", True)


def test_a_flat_mesh_lands_on_a_box(tmp_path):
    (hull,), problems = convex_parts(read(tmp_path / "a.glb", Gltf().glb(), scale=(0.2, 0.2, 0.2)), decompose=False)
    model = mujoco.MjModel.from_xml_string(
        """<mujoco><asset><mesh file="sheet.msh"/></asset><worldbody><geom type="box" size="1 1 1" pos="0 0 -1"/>
        <body pos="0 0 0.01"><freejoint/><geom type="mesh" mesh="sheet"/></body></worldbody></mujoco>""",
        {"sheet.msh": hull},
    )
    data = mujoco.MjData(model)
    mujoco.mj_step(model, data, 500)
    assert (problems, data.qpos[2]) == ((), pytest.approx(0, abs=5e-4))


def test_parts_leave_the_hole_open_and_are_cached(mesh_of, tmp_path, monkeypatch):
    coacd = pytest.importorskip("coacd")
    monkeypatch.setenv("SCENECC_CACHE_DIR", str(tmp_path / "cache"))
    mesh = mesh_of(RING)
    parts, _ = convex_parts(mesh, decompose=True)
    assert sum(map(volume, parts)) == pytest.approx(RING.volume, rel=0.3)
    assert RING.convex_hull.volume > 2 * RING.volume

    [entry] = (tmp_path / "cache").rglob("*.npz")
    entry.write_bytes(entry.read_bytes()[:100])
    assert convex_parts(mesh, decompose=True)[0] == parts
    monkeypatch.delattr(coacd, "run_coacd")
    assert convex_parts(mesh, decompose=True)[0] == parts


def test_parts_without_the_extra(mesh_of, monkeypatch):
    monkeypatch.setitem(sys.modules, "coacd", None)
    with pytest.raises(FaultError) as caught:
        convex_parts(mesh_of(RING), decompose=True)
    assert "`convex` extra" in caught.value.problem.help
