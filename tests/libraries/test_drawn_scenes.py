"""Sensors, placement, costs, tasks and files agree on what an episode has drawn."""

import itertools
import math

import jax
import mujoco
import numpy as np
import pytest
from helpers import SCENES, at_start, codes, only_error, scene, written
from libraries.library_scenes import FLOOR, as_drawn, blocks, on_floor, thing, write_meshes

import scenecc
from scenecc._runtime.sensors import raycast
from scenecc._watch.viewer import native

BALL = {"kind": "sphere", "radius": 0.05}
BOX = {"kind": "box", "size": {"uniform": [0.05, 0.3]}}
POINT = {"kind": "robot", "file": "builtin:point"}
SOME = {"uniform": [1, 3]}


def resets(built, worlds, **options):
    envs = built.vector_env(worlds, physics="mujoco", **options)
    return envs, envs.reset(jax.random.key(0))


@pytest.mark.slow
@pytest.mark.parametrize("tracer", ["numba", "warp"])
def test_a_camera_sees_what_a_scene_of_the_drawn_shapes_shows(tmp_path, tracer):
    files = write_meshes(tmp_path)
    pair = [BALL | {"color": [1, 0, 0]}, {"kind": "mesh", "file": files[0], "pos": [0.1, 0, 0]}]
    shapes = [*({"kind": "mesh", "file": file} for file in files), BOX, pair]
    choice = {"choice": [{"kind": "mesh", "file": {"choice": files}}, BOX, pair]}
    keys = {"kind": "object", "color": [0.2, 0.4, 0.9]}
    post = keys | {"fixed": True, "pos": [0, 0.5, 0.1]}
    camera = {"kind": "camera", "pos": [1, 0, 1], "look_at": [0, 0, 0], "width": 48, "height": 48, "shadows": True}
    sections = {
        "sensors": {"eye": camera},
        "observations": {name: f"eye.{name}" for name in ("rgb", "depth", "segmentation")},
    }
    drawn = keys | {"shape": choice, "count": SOME, "place": {"extent": [0.8, 0.8]}}
    built = scene(entities={"floor": FLOOR, "o": drawn, "post": post | {"shape": choice}}, **sections)
    envs, state = resets(built, 5, tracer=tracer)
    assert set(blocks(built, state.data)[..., 0].ravel()) >= {-1, 3, 4}

    for number in range(5):
        block = blocks(built, state.data, "post")[number, 0]
        entities = {"floor": FLOOR, "post": post | {"shape": as_drawn(shapes[int(block[0])], built, block, "post")}}
        for instance, block in enumerate(blocks(built, state.data)[number]):
            if block[0] >= 0:
                pos = state.data.qpos[number, 7 * instance :][:3].tolist()
                entities[f"o{instance}"] = keys | {"shape": as_drawn(shapes[int(block[0])], built, block), "pos": pos}
        alone = scene(entities=entities, **sections)
        truth = alone.observer(tracer="numba")(at_start(alone)[1])
        labels = np.array([name.replace("/", "") for name in (*built.segments, "")])[state.obs["segmentation"][number]]
        same = labels == np.array([*alone.segments, ""])[truth["segmentation"]]
        assert same.mean() > 0.999 and set(labels.ravel()) >= set(entities)
        np.testing.assert_allclose(state.obs["depth"][number][same], truth["depth"][same], atol=1e-4)
        assert (np.abs(state.obs["rgb"][number].astype(int) - truth["rgb"]) <= 1).mean() > 0.998

    stepped = envs.step(state, np.zeros((5, 0)))
    built.write(tmp_path / "bundle")
    restored = (
        scenecc.load(tmp_path / "bundle").vector_env(5, physics="mujoco", tracer=tracer).restore(envs.snapshot(stepped))
    )
    np.testing.assert_array_equal(restored.obs["rgb"], stepped.obs["rgb"])


@pytest.mark.slow
def test_each_instance_keeps_its_own_distance_and_absent_ones_take_no_room():
    ball = {"kind": "sphere", "radius": {"choice": [0.02, 0.2]}}
    built = on_floor(ball, count={"uniform": [0, 4]}, place={"extent": [1, 1]})
    envs, state = resets(built, 200)
    block = blocks(built, state.data)
    present = block[..., 0] >= 0
    radii = 0.02 + block[..., 1]
    centers = np.asarray(state.data.qpos).reshape(200, 4, 7)[..., :3]
    assert set(present.sum(axis=1)) == {0, 1, 2, 3, 4} and not state.truncated.any()
    np.testing.assert_allclose(centers[present, 2], radii[present], atol=1e-6)
    distances, needed = [], []
    for a, b in itertools.combinations(range(4), 2):
        distances.append(np.linalg.norm(centers[:, a, :2] - centers[:, b, :2], axis=1)[present[:, b]])
        needed.append((radii[:, a] + radii[:, b])[present[:, b]])
    distances, needed = np.concatenate(distances), np.concatenate(needed)
    assert (distances >= needed - 1e-6).all() and distances.min() < 0.1
    later = envs.step(state, np.zeros((200, 0))).data
    np.testing.assert_array_equal(np.asarray(later.qpos).reshape(200, 4, 7)[~present, :3], centers[~present])
    assert (centers[~present] >= 1000).all() and not np.asarray(later.qvel).reshape(200, 4, 6)[~present].any()


@pytest.mark.slow
def test_costs_sensors_motions_and_the_goal_follow_random_radii_and_counts():
    place = {"extent": [1, 1]}
    radius = {"uniform": [0.1, 0.7]}
    patrol = {"kind": "patrol", "speed": 1e5, "waypoints": [[0, 0]]}
    cost = {"kind": "depth", "target": "robot"}
    entities = {
        "robot": POINT,
        "o": {"kind": "hazard", "radius": radius, "count": SOME, "place": place, "cost": cost},
        "ghost": {"kind": "hazard", "radius": 0.1, "count": {"choice": [0, 1]}, "pos": [1, 1, 0], "motion": patrol},
        "goal": {"kind": "goal", "radius": radius, "place": place},
        "zone": thing({"choice": [BALL, BOX]}, fixed=True, collides=False, place=None, pos=[0, 0.04, 0.1], cost=cost),
    }
    sensors = {
        "near": {"kind": "proximity", "parent": "robot", "target": "ghost", "far": 1e4, "falloff": "linear"},
        "way": {"kind": "compass", "parent": "robot", "target": "o/2"},
        "at": {"kind": "pose", "target": "o/2"},
    }
    task = {"kind": "reach", "frame": "robot", "target": "goal", "on_success": "continue"}
    built = scene(entities=entities, sensors=sensors, task=task)
    envs, state = resets(built, 64)
    state = envs.step(state, np.zeros((64, 2)))
    model = built.mj_model()

    def distance(name):
        return np.linalg.norm(state.data.mocap_pos[:, model.body(name).mocapid[0], :2], axis=1)

    block = blocks(built, state.data)
    present = block[..., 0] >= 0
    depths = [np.maximum(0.4 + block[:, n, 1] - distance(f"o/{n}"), 0) * present[:, n] for n in range(3)]
    zone = blocks(built, state.data, "zone")[:, 0]
    offset = np.abs(
        at_start(built)[1].body(built._compiled.index.names.entities["robot"].roots[0]).xpos - [0, 0.04, 0.1]
    )
    in_zone = np.where(zone[:, 0], (0.0875 + zone[:, 1:] - offset).min(axis=1), 0.05 - np.linalg.norm(offset))
    assert (in_zone > 0).any()
    np.testing.assert_allclose(state.cost, sum(depths) + np.maximum(in_zone, 0), atol=1e-5)
    arrived = distance("goal") <= 0.4 + blocks(built, state.data, "goal")[:, 0, 1]
    np.testing.assert_array_equal(state.metrics["success"], arrived)
    assert (arrived != (distance("goal") <= 0.4)).any()
    has_ghost = blocks(built, state.data, "ghost")[:, 0, 0] >= 0
    np.testing.assert_array_equal(distance("ghost/0") < 1, has_ghost)
    np.testing.assert_array_equal(state.obs["near"].any(axis=1), has_ghost)
    for name in ("way", "at"):
        np.testing.assert_array_equal(state.obs[name].any(axis=1), present[:, 2])


@pytest.mark.slow
def test_drawn_objects_rest_on_a_rooms_floor_clear_of_its_walls():
    room = {"kind": "background", "file": str(SCENES / "apartments/corridor.glb"), "collides": True}
    balls = thing({"kind": "sphere", "radius": {"choice": [0.03, 0.25]}}, count=SOME, place={"surface": "room"})
    built = scene(entities={"room": room, "o": balls})
    envs, start = resets(built, 64)
    block = blocks(built, start.data)
    present = block[..., 0] >= 0
    state = start
    for _ in range(10):
        state = envs.step(state, np.zeros((64, 0)))
    before, after = (np.asarray(each.data.qpos).reshape(64, 3, 7)[present, :3] for each in (start, state))
    np.testing.assert_allclose(before[:, 2], 0.03 + block[present, 1], atol=0.02)
    np.testing.assert_allclose(after, before, atol=0.02)


@pytest.mark.slow
def test_the_shipped_clutter_starts_at_rest_and_in_view():
    built = scenecc.build(SCENES / "pick_clutter.yaml", overrides={"observations.labels": "camera.segmentation"})
    envs, start = resets(built, 32)
    state = start
    for _ in range(5):
        state = envs.step(state, np.zeros((32, *built.action_spec.shape)))
    assert not built.warnings and not (state.terminated | state.truncated).any()
    objects = built.mj_model().joint("block").qposadr[0]
    np.testing.assert_allclose(state.data.qpos[:, objects:], start.data.qpos[:, objects:], atol=0.01)
    present = blocks(built, state.data, "clutter")[..., 0] >= 0
    labels = [built.segments.index(f"clutter/{instance}") for instance in range(6)]
    seen = (np.asarray(state.obs["labels"])[..., None] == labels).any(axis=(1, 2))
    assert not seen[~present].any() and seen[present].mean() > 0.95


def test_wiping_counts_only_what_is_present():
    marks = {"kind": "hazard", "radius": 0.01, "count": SOME, "place": {"extent": [1, 1]}}
    task = {"kind": "wipe", "frame": "world", "target": "o", "within": 0.4, "on_success": "continue", "bonus": 0}
    built = scene(entities={"o": marks}, task=task)
    envs, start = resets(built, 32)
    present = blocks(built, start.data)[..., 0] >= 0
    share = (np.linalg.norm(start.data.mocap_pos, axis=2) <= 0.4).sum(axis=1) / present.sum(axis=1)
    state = envs.step(start, np.zeros((32, 0)))
    np.testing.assert_allclose([state.reward, state.metrics["wiped"]], [share, share], atol=1e-6)
    np.testing.assert_array_equal(state.metrics["success"], share == 1)


@pytest.mark.slow
def test_an_object_file_can_have_a_random_count(tmp_path):
    lid = '<body pos="0 0 .1"><joint name="lid" range="0 90"/><geom size=".02"/></body>'
    file = written(tmp_path, f'<mujoco><worldbody><body><geom size=".05"/>{lid}</body></worldbody></mujoco>', "o.xml")
    pots = {"kind": "object", "file": str(file), "count": SOME, "place": {"extent": [1, 1]}, "joints": {"lid": 0.5}}
    built = scene(entities={"floor": FLOOR, "o": pots}, sensors={"lids": {"kind": "joints", "target": "o"}})
    envs, state = resets(built, 16)
    state = envs.step(state, np.zeros((16, 0)))
    present = blocks(built, state.data)[..., 0] >= 0
    np.testing.assert_array_equal(state.data.qpos.reshape(16, 3, 8)[..., 2] < 1, present)
    np.testing.assert_allclose(state.obs["lids"], 0.5 * present, atol=1e-3)
    assert len(raycast.render_scene(built._compiled).geom_choice) == 4


def test_the_viewers_show_the_drawn_shape_at_its_size():
    viser = pytest.importorskip("viser")
    from scenecc._watch.viewer.bodies import Bodies

    built = on_floor({"choice": [BALL, BOX]}, count={"choice": [0, 1]})
    compiled, model = built._compiled, built.mj_model()
    data = mujoco.MjData(model)
    geoms = [model.geom(f"o/0/option{option}.shape").id for option in range(2)]
    server = viser.ViserServer(host="127.0.0.1", port=0, verbose=False)
    try:
        bodies = Bodies(server.scene, compiled)
        sent = []
        for block in ([1, 0.01, 0, 0], [1, 0.02, 0, 0], [0, 0, 0, 0], [-1, 0, 0, 0]):
            data.userdata = block
            expected = [geom for option, geom in enumerate(geoms) if option == block[0]]
            native.apply_randomization(raycast.render_scene(compiled), model, data)
            assert [geom for geom in geoms if model.geom_group[geom] < 3] == expected
            assert model.geom_size[geoms[1], 0] == pytest.approx(0.0875 + block[1])
            bodies.draw(data, hidden=["floor"])
            shown = [node for node in bodies._nodes if node.handle and node.handle.visible]
            assert [geom for node in shown for geom in node.geoms] == expected
            sent += [node.handle.glb_data for node in shown]
    finally:
        server.stop()
    assert len(set(sent)) == 3


def test_the_entries_of_a_choice_are_equally_likely_however_many_steps_they_have(tmp_path):
    write_meshes(tmp_path)
    meshes = {"kind": "mesh", "file": str(tmp_path / "[ab].obj"), "scale": {"uniform": [1, 2]}}
    tray = {"kind": "bin", "size": [{"uniform": [0.1, 0.2]}, 0.1, 0.1]}
    built = on_floor({"choice": [BALL, meshes, tray]})
    candidates = built._compiled.index.libraries["o"].candidates
    np.testing.assert_allclose([each.probability for each in candidates], [1 / 3, *[1 / 30] * 10, *[1 / 15] * 5])
    masses = np.array([each.mass for each in candidates[1:6]])
    np.testing.assert_allclose(np.cbrt(masses / masses[0]), [1, 1.25, 1.5, 1.75, 2], rtol=1e-6)
    assert candidates[0].mass == pytest.approx(1000 * 4 / 3 * math.pi * 0.05**3)


def test_a_layout_that_only_small_shapes_fit_gets_a_warning():
    built = on_floor({"choice": [BALL, BALL | {"radius": 2}]}, count=3)
    assert codes(built) == ["tight-layout"]


@pytest.mark.parametrize(
    ("keys", "code", "key"),
    [
        ({"count": {"normal": [3, 1]}}, "not-random", "count"),
        ({"count": {"uniform": [1, 2.5]}}, "not-whole", "count.uniform.1"),
        ({"shape": {"choice": []}}, "wrong-length", "shape.choice"),
        ({"shape": {"choice": [BALL, {"kind": "sphere", "radius": -1}]}}, "out-of-range", "shape.choice.1.radius"),
        ({"shape": {"kind": "mesh", "file": {"choice": ["none.obj"]}}}, "missing-file", "shape.file.choice.0"),
        ({"shape": {"kind": "mesh", "file": "none/*.obj"}}, "missing-file", "shape.file"),
        (
            {"shape": {"kind": "mesh", "file": str(SCENES / "clutter/can.glb"), "scale": {"normal": [1, 1]}}},
            "out-of-range",
            "shape.scale",
        ),
        (
            {"shape": {"kind": "capsule", "radius": {"uniform": [0.1, 0.3]}, "height": 0.5}},
            "out-of-range",
            "shape.height",
        ),
        ({"shape": [BOX, BOX]}, "limit", "shape"),
        (
            {"shape": {"choice": [BALL, [BALL, BALL]]}, "cost": {"kind": "inside", "target": "world"}},
            "missing-key",
            "cost",
        ),
    ],
)
def test_mistakes_are_reported_where_they_are(keys, code, key):
    error = only_error(entities={"o": thing(BALL) | keys})
    assert (error.code, error.key) == (code, f"entities.o.{key}")


def test_nothing_can_depend_on_an_instance_that_may_be_absent():
    entities = {"o": thing(BALL, count=SOME)}
    assert scene(entities=entities, sensors={"imu": {"kind": "imu", "parent": "o/0"}}).observation_spec
    error = only_error(entities=entities, sensors={"imu": {"kind": "imu", "parent": "o/1"}})
    assert (error.code, error.key) == ("absent-instance", "sensors.imu.parent")
