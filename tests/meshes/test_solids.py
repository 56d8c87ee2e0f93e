"""What concave meshes weigh and collide as, against the same solids made of MuJoCo's boxes."""

import itertools
import sys

import mujoco
import numpy as np
import pytest
import trimesh
from helpers import at_start, codes, scene
from numpy.testing import assert_allclose
from urdf.urdf_files import joint, link, read, shape, simulate

# As (low corner, high corner). Those of the cup share whole faces, edges and vertices.
CUP = [((x, 0, z), (x + 0.1, 0.2, z + 0.1)) for x, z in [(0, 0), (0.1, 0), (0.2, 0), (0, 0.1), (0.2, 0.1), (0.2, 0.2)]]


def boxes(bounds):
    return [trimesh.creation.box(bounds=np.round(each, 6)) for each in bounds]


def one_surface():
    """The cup without its inner walls."""
    whole = trimesh.util.concatenate(boxes(CUP))
    squares = whole.triangles.min(axis=1) + whole.triangles.max(axis=1)
    _, square, uses = np.unique(squares.round(5), axis=0, return_inverse=True, return_counts=True)
    return trimesh.Trimesh(whole.vertices, whole.faces[uses[square] == 2])


def inverted(mesh, step=1):
    faces = mesh.faces.copy()
    faces[::step] = mesh.faces[::step, ::-1]
    return trimesh.Trimesh(mesh.vertices, faces)


def inertial(model, name):
    body = model.body(name)
    axes = np.zeros(9)
    mujoco.mju_quat2Mat(axes, body.iquat)
    tensor = axes.reshape(3, 3) @ np.diag(body.inertia) @ axes.reshape(3, 3).T
    return np.concatenate([body.mass, body.ipos, tensor.ravel()])


def oracle(more="", frame="", density=1000):
    geoms = "".join(
        '<geom type="box" pos="{} {} {}" size=".05 .1 .05" density="{}"/>'.format(*np.mean(each, axis=0), density)
        for each in CUP
    )
    body = f'<body name="a"><frame {frame}>{geoms}</frame>{more}</body>'
    return inertial(mujoco.MjModel.from_xml_string(f"<mujoco><worldbody>{body}</worldbody></mujoco>"), "a")


def as_object(path, collision="hull", **keys):
    mesh = {"kind": "mesh", "file": str(path), "up_axis": "z", "collision": collision}
    return scene(entities={"a": {"kind": "object", "shape": mesh, **keys}})


@pytest.mark.parametrize(
    "mesh",
    [
        one_surface(),
        inverted(one_surface()),
        inverted(one_surface(), step=3),
        trimesh.util.concatenate(boxes(CUP)),
        trimesh.util.concatenate([*boxes(CUP[:5]), inverted(*boxes(CUP[5:]))]),
    ],
    ids=["closed", "inside-out", "wound-both-ways", "parts", "one-part-inside-out"],
)
def test_an_object_weighs_what_its_volume_does(tmp_path, mesh):
    mesh.export(tmp_path / "cup.stl")
    for keys, density in [({}, 1000), ({"density": 300}, 300), ({"mass": 6}, 500)]:
        found = inertial(as_object(tmp_path / "cup.stl", **keys).mj_model(), "a")
        assert_allclose(found, oracle(density=density), rtol=1e-5, atol=1e-6)


def test_a_cavity_is_empty(tmp_path):
    hollow = trimesh.creation.box((0.2,) * 3) + inverted(trimesh.creation.box((0.1,) * 3))
    hollow.export(tmp_path / "hollow.stl")
    assert as_object(tmp_path / "hollow.stl").mj_model().body("a").mass[0] == pytest.approx(7)


@pytest.mark.parametrize("kept", [lambda z: z < 0.5, lambda z: abs(z) < 0.5], ids=["bin", "tube"])
def test_an_open_mesh_weighs_what_its_hull_does(tmp_path, kept):
    box = trimesh.creation.box((0.2,) * 3)
    trimesh.Trimesh(box.vertices, box.faces[kept(box.face_normals[:, 2])]).export(tmp_path / "open.stl")
    built = as_object(tmp_path / "open.stl")
    assert built.mj_model().body("a").mass[0] == pytest.approx(8)
    assert "not closed" in built.warnings[0].message


def test_a_link_without_mass_weighs_what_its_collisions_do(tmp_path):
    one_surface().export(tmp_path / "cup.stl")
    trimesh.creation.box((0.1, 0.2, 0.3)).export(tmp_path / "box.stl")
    cup = shape("collision", '<mesh filename="cup.stl"/>', '<origin xyz="0.1 0.2 0.3" rpy="0.5 0 0"/>')
    others = shape("collision", '<mesh filename="box.stl"/>') + shape("collision", '<sphere radius="0.1"/>')
    body = link("base") + link("a", cup, others) + joint("j", "revolute", "base", "a")
    model = read(tmp_path / "robot.urdf", body).spec.compile()
    more = '<geom type="box" size=".05 .1 .15"/><geom size=".1"/>'
    assert_allclose(inertial(model, "a"), oracle(more, f'pos=".1 .2 .3" euler="{np.degrees(0.5)} 0 0"'), atol=1e-5)


@pytest.mark.parametrize(
    ("extension", "normals"), [*itertools.product(["obj", "ply", "stl", "glb"], [False]), ("obj", True)]
)
def test_a_urdf_keeps_convex_parts(tmp_path, extension, normals):
    parts = trimesh.util.concatenate(boxes(CUP))
    if extension == "glb":
        parts.apply_transform(trimesh.transformations.rotation_matrix(-np.pi / 2, (1, 0, 0)))
    if normals:
        parts.unmerge_vertices()
    parts.export(tmp_path / f"cup.{extension}", **({"include_normals": True} if normals else {}))
    robot = read(tmp_path / "robot.urdf", link("a", shape("collision", f'<mesh filename="cup.{extension}"/>')))
    model, data = simulate(robot)
    assert codes(robot) == []
    found = sorted(data.geom_xpos[model.geom_group == 3].round(4).tolist())
    assert_allclose(found, sorted(np.mean(CUP, axis=1).round(4).tolist()))


def test_one_concave_part_makes_it_one_hull(tmp_path):
    (one_surface() + trimesh.creation.box(bounds=[(1, 0, 0), (1.1, 0.1, 0.1)])).export(tmp_path / "cup.stl")
    robot = read(tmp_path / "robot.urdf", link("a", shape("collision", '<mesh filename="cup.stl"/>')))
    assert ((simulate(robot)[0].geom_group == 3).sum(), codes(robot)) == (1, ["concave-mesh"])


@pytest.mark.parametrize(("collision", "height"), [("hull", 0.2), ("parts", 0.1)])
def test_an_object_keeps_convex_parts_when_asked(tmp_path, monkeypatch, collision, height):
    monkeypatch.setitem(sys.modules, "coacd", None)
    trimesh.util.concatenate(boxes(CUP[:5])).export(tmp_path / "cup.obj")
    cup = {"kind": "mesh", "file": str(tmp_path / "cup.obj"), "collision": collision}
    ball = {"kind": "object", "shape": {"kind": "sphere", "radius": 0.02}, "pos": [0.15, 0.1, 0.25]}
    model, data = at_start(scene(entities={"cup": {"kind": "object", "shape": cup, "fixed": True}, "ball": ball}))
    mujoco.mj_step(model, data, 500)
    assert data.qpos[2] == pytest.approx(height + 0.02, abs=1e-3)


@pytest.mark.slow
def test_what_coacd_writes_is_kept(tmp_path):
    coacd = pytest.importorskip("coacd")
    cup = one_surface()
    parts = coacd.run_coacd(coacd.Mesh(cup.vertices, cup.faces), mcts_nodes=10, mcts_iterations=60, mcts_max_depth=2)
    trimesh.Scene([trimesh.Trimesh(*part) for part in parts]).export(tmp_path / "cup.obj")
    robot = read(tmp_path / "robot.urdf", link("a", shape("collision", '<mesh filename="cup.obj"/>')))
    assert ((simulate(robot)[0].geom_group == 3).sum(), codes(robot)) == (len(parts), [])
