"""What `scenecc view` watches, and what it does about a change. The page is a stand-in."""

import shutil
from unittest import mock

import numpy as np
import pytest
import trimesh
from helpers import written
from PIL import Image

import scenecc
from scenecc._cli.output import open_scene
from scenecc._watch.recording import read_recording
from scenecc._watch.viewer.app import App, Built, Replay, SceneFiles
from scenecc._watch.viewer.watcher import Watcher

TETRAHEDRON = "v 0 0 0\nv .1 0 0\nv 0 .1 0\nv 0 0 .1\nvt 0 0\n" + "".join(
    f"f {a}/1 {b}/1 {c}/1\n" for a, b, c in ((1, 3, 2), (1, 2, 4), (1, 4, 3), (2, 3, 4))
)
FILES = {
    "scene.yaml": """
        extends: base.yaml
        model: model/world.xml
        entities:
          painted: {kind: object, shape: {kind: mesh, file: painted.obj}, pos: [1, 0, 1]}
          drawn: {kind: object, shape: {kind: mesh, file: "parts/*.stl"}, pos: [2, 0, 1]}
          table: {kind: table, size: [1, 1, 1], pos: [4, 0, 0], texture: wood.png}
          robot: {kind: robot, file: robot/robot.xml, pos: [0, 2, 1]}
          tool: {kind: object, file: tool/tool.urdf, pos: [0, 4, 1]}
        sensors:
          eye: {kind: camera, pos: [-3, 0, 1], calibration: eye.yaml}
        """,
    "base.yaml": "scenecc: 1",
    "eye.yaml": """
        image_width: 8
        image_height: 8
        camera_matrix: {rows: 3, cols: 3, data: [9, 0, 4, 0, 9, 4, 0, 0, 1]}
        distortion_coefficients: {rows: 1, cols: 5, data: [0, 0, 0, 0, 0]}
        """,
    "painted.obj": f"mtllib painted.mtl\nusemtl paint\n{TETRAHEDRON}",
    "painted.mtl": "newmtl paint\nmap_Kd paint.png",
    "model/world.xml": '<mujoco><include file="inner.xml"/></mujoco>',
    "model/inner.xml": """<mujoco><asset><mesh file="rock.obj"/></asset>
        <worldbody><geom type="mesh" mesh="rock"/></worldbody></mujoco>""",
    "model/rock.obj": TETRAHEDRON,
    "robot/robot.xml": """<mujoco><compiler meshdir="meshes"/><include file='parts/arm.xml'/>
        <asset><mesh file="link.obj"/><model name="hand" file="hand/hand.xml"/></asset></mujoco>""",
    "robot/parts/arm.xml": """<mujoco><include file="motor.xml"/><worldbody><body><joint name="j"/>
        <geom type="mesh" mesh="link"/><attach model="hand" body="hand" prefix="h"/></body></worldbody></mujoco>""",
    "robot/parts/motor.xml": '<mujoco><actuator><motor joint="j" ctrlrange="-1 1"/></actuator></mujoco>',
    "robot/hand/hand.xml": '<mujoco><worldbody><body name="hand"><geom size=".02"/></body></worldbody></mujoco>',
    "robot/meshes/link.obj": TETRAHEDRON,
    "tool/tool.urdf": """<robot name="tool"><link name="head">
        <collision><geometry><mesh filename="head.obj"/></geometry></collision></link></robot>""",
    "tool/head.obj": TETRAHEDRON,
}
BALL = "scenecc: 1\nentities: {ball: {kind: object, shape: {kind: sphere, radius: 0.3}}}\n"


def watched(path):
    def build():
        built = open_scene(path, None)
        return Built(built._compiled, built.warnings)

    return SceneFiles(build)


def touch(path):
    shutil.move(shutil.copy2(path, path.with_name("draft")), path)  # as an editor saves, here with the old time


def test_every_file_that_a_scene_is_built_from_is_watched_and_no_other(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        written(tmp_path, text, name)
    for name in ("paint.png", "wood.png"):
        Image.new("RGB", (2, 2), "red").save(tmp_path / name)
    (tmp_path / "parts").mkdir()
    trimesh.creation.box((0.1, 0.1, 0.1)).export(tmp_path / "parts/a.stl")
    watcher = watched(tmp_path / "scene.yaml").watcher

    for name in (*FILES, "paint.png", "wood.png", "parts/a.stl"):
        assert not watcher.saw_change()
        touch(tmp_path / name)
        assert watcher.saw_change(), name
    for name in ("notes.txt", ".scene.yaml.swp", "parts/b.txt", "model/notes.txt"):
        written(tmp_path, "", name)
    assert not watcher.saw_change()
    shutil.copy(tmp_path / "parts/a.stl", tmp_path / "parts/b.stl")
    assert watcher.saw_change()


@pytest.mark.parametrize(
    ("text", "missing"),
    [
        ("extends: later.yaml", "later.yaml"),
        ("entities: {room: {kind: background, file: rooms/later.obj}}", "rooms/later.obj"),
        ("entities: {room: {kind: background, file: 'rooms/*.obj'}}", "rooms/later.obj"),
        ("entities: {robot: {kind: robot, file: including.xml}}", "later.xml"),
        ("model: meshed.xml", "later.obj"),
    ],
)
def test_a_missing_file_is_watched_for(tmp_path, text, missing):
    written(tmp_path, '<mujoco><include file="later.xml"/></mujoco>', "including.xml")
    written(tmp_path, '<mujoco><asset><mesh file="later.obj"/></asset></mujoco>', "meshed.xml")
    scene = watched(written(tmp_path, BALL))
    written(tmp_path, f"scenecc: 1\n{text}")
    with pytest.raises(scenecc.SceneError):
        scene.rebuild()
    assert not scene.watcher.saw_change()
    (tmp_path / missing).parent.mkdir(exist_ok=True)
    written(tmp_path, "", missing)
    assert scene.watcher.saw_change()


def test_a_bundle_is_watched_and_a_file_that_is_no_longer_used_is_not(tmp_path):
    base = written(tmp_path, BALL, "base.yaml")
    path = written(tmp_path, "extends: base.yaml")
    scenecc.build(path).write(tmp_path / "bundle")
    scene, bundle = watched(path), watched(tmp_path / "bundle")
    written(tmp_path, BALL.replace("0.3", "0.4"))
    scene.rebuild()
    touch(base)
    assert not scene.watcher.saw_change() and not bundle.watcher.saw_change()
    scenecc.build(path).write(tmp_path / "bundle")
    assert bundle.watcher.saw_change()
    bundle.rebuild()
    assert bundle.built.compiled.fingerprint == scene.built.compiled.fingerprint


def standing(page):
    return [each.code for each in page.problems.show.call_args.args[0]]


def test_a_fault_in_drawing_is_an_error_until_the_next_save(tmp_path):
    page, told = mock.MagicMock(), []
    app = App(page, watched(written(tmp_path, BALL)), None, told.append)
    for fault, codes in ((MemoryError("too large"), ["cannot-show"]), (None, [])):
        page.set_scene.side_effect = fault
        touch(tmp_path / "scene.yaml")
        assert app.reload() and standing(page) == codes
    assert [[each.message for each in news] for news in told] == [["MemoryError: too large"], []]


@pytest.mark.slow
def test_a_recording_is_read_again_as_it_changes(run, edited, tmp_path):
    file, page, told = tmp_path / "run.npz", mock.MagicMock(), []

    def record(worlds, steps):
        with run.scene.recorder(file, worlds=worlds) as recorder:
            for state in run.states[:steps]:
                recorder.add(state)

    def shown():
        steps, world = page.set_steps.call_args.args
        np.testing.assert_array_equal(steps[-1]["data/qpos"], run.states[len(steps) - 1].data.qpos[world])
        return world, len(steps)

    record([1, 2], 2)
    scene, watcher = watched(edited("scenecc: 1", "scenecc: 1")), Watcher()
    watcher.watch(file)
    app = App(page, scene, Replay(file, watcher, read_recording(scene.built.compiled, file), world=2), told.append)
    with run.scene.recorder(file, worlds=[1, 2]) as recorder:
        for count, state in enumerate(run.states[:3], start=1):
            recorder.add(state)
            app.reload()
            assert shown() == (2, count) and standing(page) == ["unclosed-recording"]

    record([0, 1], 4)
    app.reload()
    assert shown() == (0, 4) and standing(page) == ["no-such-world"]

    edited("radius: 0.15", "radius: big")
    app.reload()
    record([0, 1], 5)
    app.reload()
    assert shown() == (0, 5) and standing(page) == ["not-a-number", "no-such-world"]

    edited("count: 2", "count: 3")
    app.reload()
    assert standing(page)[0] == "different-scene" and page.set_scene.call_count == 1
    edited("count: 2", "count: 2")
    app.reload()
    assert standing(page) == ["no-such-world"] and page.set_scene.call_count == 2
    printed = [["unclosed-recording"], ["no-such-world"], ["not-a-number"], ["different-scene"], []]
    assert [[each.code for each in news] for news in told] == printed
