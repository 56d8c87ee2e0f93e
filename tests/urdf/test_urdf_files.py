import contextlib
import random
import re

import pytest
import trimesh
from meshes.mesh_files import Gltf, codes, collada, image_bytes, quadrants
from numpy.testing import assert_allclose
from urdf.urdf_files import LIMIT, inertial, joint, link, read, refusal, shape, simulate

from scenecc._faults import FaultError

CUBE = trimesh.creation.box().export(file_type="stl")
BLUE = '<material name="blue"><color rgba="0 0 1 1"/></material>'
PAIR = link("base") + link("a", inertial())


@pytest.fixture
def path(tmp_path, monkeypatch):
    for variable in ("ROS_PACKAGE_PATH", "AMENT_PREFIX_PATH"):
        monkeypatch.delenv(variable, raising=False)
    (tmp_path / "src/arm/urdf").mkdir(parents=True)
    return tmp_path / "src/arm/urdf/robot.urdf"


def put(path, data=CUBE):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)


def showing(file, more="", scale="1 1 1"):
    return link("base", shape("visual", f'<mesh filename="{file}" scale="{scale}"/>', more))


@pytest.mark.parametrize(
    ("name", "place"),
    [
        ("package://arm/meshes/a.stl", "src/arm/meshes/a.stl"),
        ("package://hand/meshes/a.stl", "src/hand/meshes/a.stl"),
        ("package://renamed/meshes/a.stl", "src/arm/meshes/a.stl"),
        ("package://given/a.stl", "anywhere/a.stl"),
        ("package://deep/a.stl", "ros/repo/checkout/a.stl"),
        ("package://built/a.stl", "install/share/built/a.stl"),
        ("file://$(find arm)/a.stl", "src/arm/a.stl"),
        ("..\\meshes\\A.STL", "src/arm/meshes/a.stl"),
        ("meshes/a.stl", "src/arm/meshes/a.stl"),
        ("file://{root}/a b.stl", "a b.stl"),
    ],
)
def test_meshes_are_found(path, tmp_path, monkeypatch, name, place):
    monkeypatch.setenv("ROS_PACKAGE_PATH", str(tmp_path / "ros"))
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path / "install"))
    put(tmp_path / "ros/repo/checkout/package.xml", b"<package><name>deep</name></package>")
    put(tmp_path / place)
    robot = read(path, showing(name.format(root=tmp_path)), packages={"given": tmp_path / "anywhere"})
    assert simulate(robot)[0].nmeshface == 12


def test_missing_meshes(path):
    problem = refusal(path, showing("package://gone/a.stl"))
    assert (problem.code, "packages: {gone:" in problem.help) == ("missing-package", True)
    assert refusal(path, showing("package://arm/a.stl")).code == "missing-file"


def test_visuals_neither_collide_nor_weigh(path):
    cylinder = '<cylinder radius="0.1" length="0.6"/>'
    body = link("base", shape("visual", more='<material name="blue"/>'), shape("collision", cylinder)) + BLUE
    model, _ = simulate(read(path, body))
    assert (model.geom_group.tolist(), model.geom_contype.tolist(), model.body_mass.sum()) == ([2, 3], [0, 1], 0)
    assert_allclose(model.geom_size[:, :2], [[0.05, 0.05], [0.1, 0.3]])
    assert_allclose(model.mat_rgba[model.geom_matid[0]], [0, 0, 1, 1])


def test_a_link_with_only_collisions_is_seen(path):
    assert simulate(read(path, link("base", shape("collision"))))[0].geom_group.tolist() == [2, 3]


def test_collada_keeps_its_color_and_unit_and_is_not_turned(path):
    shader = "<phong><diffuse><color>1 0 0 1</color></diffuse></phong>"
    put(path.parent / "a.dae", collada(asset='<unit meter="0.1"/><up_axis>Y_UP</up_axis>', shader=shader).encode())
    model, data = simulate(read(path, showing("a.dae", BLUE, scale="2 -4 1")))
    assert_allclose(model.mat_rgba[model.geom_matid[0]], [1, 0, 0, 1])
    assert_allclose(data.geom_xpos[0], [0.1, -0.2, 0], atol=1e-6)


def test_a_urdf_texture_covers_a_bare_mesh(path):
    put(path.parent / "a.dae", collada().encode())
    body = showing("a.dae", '<material name="m"><texture filename="a.png"/></material>')
    assert codes(read(path, body)) == ["missing-texture"]
    put(path.parent / "a.png", quadrants())
    model, _ = simulate(read(path))
    assert (model.ntex, model.nmeshtexcoord) == (1, 4)


def test_what_mjcf_cannot_hold_is_reported_by_name(path):
    file = Gltf().texture(image_bytes([[(9, 9, 9, 0), (9, 9, 9, 255)]]), alphaMode="MASK")
    file.root["materials"][0]["extensions"] = {"KHR_materials_unlit": {}}
    file.primitive["attributes"]["COLOR_0"] = 0
    put(path.parent / "a.glb", file.glb())
    robot = read(path, showing("a.glb"))
    model, _ = simulate(robot)
    material = model.mat(0).name
    assert (robot.alpha_cutoffs, robot.unlit, model.tex_nchannel[0]) == ({material: 0.5}, {material}, 4)
    assert robot.vertex_colors[model.mesh(0).name].shape == (4, 3)


def test_gazebo_tags_and_a_late_declaration_are_tolerated(path):
    path.write_text(f'\n<?xml version="1.0"?><robot>{link("é")}<gazebo><sensor:camera/></gazebo></robot>', "utf-16")
    assert simulate(read(path))[0].body(1).name == "é"


@pytest.mark.parametrize("body", ['<xacro:include filename="a"/>', link("${prefix}base")])
def test_xacro_is_refused_with_the_command(path, body):
    problem = refusal(path.with_suffix(".urdf.xacro"), body)
    assert (problem.code, 'xacro "robot.urdf.xacro" -o "robot.urdf"' in problem.help) == ("xacro-file", True)


@pytest.mark.parametrize("text", ["$(arg name)", "$(optenv NAME b)", "${name}"])
def test_a_leftover_substitution_is_quoted_with_its_line(path, text):
    assert f"line 3: `{text}`" in refusal(path, link("a") + link(f"left_{text}_link")).message


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (PAIR, "not connected"),
        (PAIR + link("a"), "line 4: a second link"),
        (PAIR + joint("j", "revolute", "bsae", "a"), "did you mean `base`"),
        (PAIR + joint("j", "revolve", "base", "a"), "did you mean `revolute`"),
        (PAIR + joint("j", "revolute", "base", "a", axis="0 0 0"), "zero"),
        (PAIR + joint("j", "revolute", "base", "a", xyz="0,1,0"), "3 finite numbers"),
        (PAIR + joint("j", "revolute", "base", "a", LIMIT + '<mimic joint="j"/>'), "circle"),
        (PAIR + joint("j", "fixed", "base", "a") + joint("k", "fixed", "a", "base"), "loop"),
        (PAIR + joint("j", "fixed", "base", "a") + joint("k", "fixed", "base", "a"), "child of both"),
        (link("base", "<visual/>"), "no `<geometry>`"),
        ("<link>", "line 2"),
    ],
    ids=range(11),
)
def test_mistakes_are_named(path, body, words):
    problem = refusal(path, body)
    assert problem.code == "invalid-urdf"
    assert words in f"{problem.message} {problem.help}"


def test_any_damage_gives_a_robot_that_compiles_or_a_fault(path):
    body = link("base", shape("visual", more=BLUE)) + link("a", inertial(), shape("collision")) + link("b")
    body += joint("j", "revolute", "base", "a") + joint("k", "prismatic", "a", "b", LIMIT + '<mimic joint="j"/>')
    rng, words = random.Random(0), list(re.finditer(r"[\w.-]+", body))
    for _ in range(600):
        word = rng.choice(words)
        other = rng.choice(["", "0", "-1", "1e300", "1e-300", "nan", "inf", "world", rng.choice(words)[0]])
        with contextlib.suppress(FaultError):
            damaged = body[: word.start()] + other + body[word.end() :]
            simulate(read(path, damaged, free_base=rng.random() < 0.5, gains=(None, None)))
