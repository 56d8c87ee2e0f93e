"""Depth models, lidar patterns and point clouds, against closed forms and MuJoCo's own rays."""

from unittest import mock

import jax
import mujoco
import numpy as np
import pytest
from helpers import at_start, scene, written

import scenecc
from scenecc._link.ray_patterns import rays
from scenecc._link.sensor_pose import sensor_world_pose
from scenecc._runtime.rendering import resized
from scenecc._watch.replay import Replayer, without_noise

KEY = jax.random.key(0)
D435 = {"kind": "camera", "preset": "realsense_d435"}
BARREL = {"kind": "opencv", "coefficients": [-0.1, 0.02, 0, 0]}


def slab(x, y=(-20, 20), z=(-20, 20)):
    """A thin box whose near face is at x."""
    shape = {"kind": "box", "size": [0.001, y[1] - y[0], z[1] - z[0]]}
    return {"kind": "object", "shape": shape, "pos": [x + 0.0005, np.mean(y), np.mean(z)], "fixed": True}


@pytest.fixture(scope="module")
def seen():
    """A wall at x = 0, and cameras before it. At y = 10 a board hangs 1.5 m from it, and at y = -10 one 1 m."""
    cameras = {
        "small_1": D435 | {"pos": [-1, 0, 0], "width": 64},
        "small_2": D435 | {"pos": [-2, 0, 0], "width": 64, "supersample": 2},
        "edge": D435 | {"pos": [-2, 10, 0], "width": 424, "height": 8},
        "close": D435 | {"pos": [-1.005, -10, 0], "width": 16, "noise": {"depth": 0.01}},
        "barrel": D435 | {"pos": [-1, 0, 0], "width": 64, "distortion": BARREL},
        "tof": {"kind": "camera", "preset": "azure_kinect", "pos": [-2, 0, 0], "width": 64},
        "grazing": {"kind": "camera", "pos": [-0.1, 0, 0], "euler_deg": [0, 0, 70], "depth_model": {"kind": "tof"}},
    }
    observations = {name: f"{name}.depth" for name in cameras}
    observations |= {"tof_distance": "tof.distance", "grazing_distance": "grazing.distance"}
    entities = {"wall": slab(0), "board": slab(-1.5, y=(9.8, 10.1)), "cover": slab(-1, y=(-11, -9))}
    built = scene(entities=entities, sensors=cameras, observations=observations)
    observe, (_, data) = built.observer(physics="mujoco"), at_start(built)
    return jax.tree.map(np.asarray, (observe(data, KEY), observe(data)))


@pytest.mark.parametrize(
    ("name", "distance", "std"), [("small_1", 1, 0.0038), ("small_2", 2, 0.0151), ("edge", 2, 0.0151)]
)
def test_a_d435_s_noise_grows_with_range_at_any_image_size(seen, name, distance, std):
    noisy, true = (obs[name] for obs in seen)
    valid = noisy[(noisy > 0) & np.isclose(true, distance)]
    assert valid.size > 0.5 * noisy.size
    assert valid.std() == pytest.approx(std, rel=0.05)
    assert valid.mean() == pytest.approx(distance, abs=std / 10)
    np.testing.assert_allclose(valid * 1000, np.round(valid * 1000), atol=1e-3)


def test_the_baseline_gives_the_holes_beside_a_near_edge_and_at_the_border(seen):
    noisy, true = (obs["edge"] for obs in seen)
    focal_baseline = 212 / np.tan(np.radians(43.5)) * 0.05
    for row, board in zip(noisy, true < 1, strict=True):
        holes = np.flatnonzero(row == 0)
        border, beside = np.split(holes, np.flatnonzero(np.diff(holes) > 1) + 1)
        assert (border[0], len(border)) == (0, pytest.approx(focal_baseline / 2, abs=1))
        assert beside[-1] + 1 == board.argmax()
        assert len(beside) == pytest.approx(focal_baseline * (1 / 0.5 - 1 / 2), abs=1)


def test_a_lens_changes_no_noise_and_makes_no_holes_but_at_the_border(seen):
    noisy = seen[0]["barrel"]
    assert not noisy[:, 0].any()
    assert noisy[:, 3:].std() == pytest.approx(0.0038, rel=0.05)


def test_what_is_too_near_is_a_hole_that_other_noise_does_not_fill(seen):
    noisy, true = (obs["close"] for obs in seen)
    np.testing.assert_allclose(true, 0.005, atol=1e-5)
    assert not noisy.any()


def test_time_of_flight_errs_along_the_ray_and_casts_no_shadow(seen):
    noisy, true = seen
    errors = (noisy["tof_distance"] - true["tof_distance"]) / (0.002 + 0.001 * true["tof_distance"] ** 2)
    assert errors.std() == pytest.approx(1, rel=0.05)
    np.testing.assert_allclose(noisy["tof"] / true["tof"], noisy["tof_distance"] / true["tof_distance"], rtol=1e-6)


def test_grazing_rays_and_misses_are_holes(seen):
    noisy, true = seen
    is_valid = 0.1 / true["grazing_distance"] > np.cos(np.radians(80))
    assert 0.2 < is_valid.mean() < 0.8
    np.testing.assert_array_equal(noisy["grazing"] > 0, is_valid)


CLOUDS = """
    episode: {steps: 4}
    entities:
      ground: {kind: floor}
      ball: {kind: object, shape: {kind: sphere, radius: 0.2}, pos: [0, 0, 0.6], color: [1, 0, 0]}
      stand: {kind: object, shape: {kind: box, size: [0.1, 0.1, 0.1]}, pos: [0.5, 0.5, 0.05], fixed: true}
    sensors:
      eye_a: {kind: camera, preset: realsense_d435, width: 40, pos: [-1, 0, {uniform: [0.9, 1.1]}], look_at: [0, 0, 0],
          dropout: 0.1, noise: {depth: 0.002}}
      eye_b: {kind: camera, preset: azure_kinect, width: 24, pos: [1.2, 0, 1], look_at: [0, 0, 0]}
      livox: {kind: rays, preset: livox_mid360, pattern: {count: 300}, pos: [0, 1, 0.3], euler_deg: [180, 0, 0],
          min_range: 0.45}
      whole: {kind: point_cloud, target: eye_a, count: 2048}
      both: {kind: point_cloud, target: "eye_*", parent: stand, euler_deg: [0, 0, 90], count: 200,
          crop: [[-0.9, 0.1, 0.05], [0, 0.9, 1]]}
      late: {kind: point_cloud, target: [livox, eye_b], count: 64, delay: 1, stack: 2}
      nothing: {kind: point_cloud, target: eye_b, count: 4, crop: [[0, 0, 5], [1, 1, 6]], noise: {points: 0.1}}
    observations: {depth: eye_a.depth, distance: eye_b.distance, scan: livox.distance, hits: livox.points,
        whole: whole.points, both: both.points, colors: both.rgb, late: late.points, nothing: nothing.points,
        true_depth: {channel: eye_a.depth, clean: true}, true_both: {channel: both.points, clean: true}}
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Worlds of a scene that has been through a bundle, past the end of an episode."""
    folder = tmp_path_factory.mktemp("clouds") / "bundle"
    scene(CLOUDS).write(folder)
    built = scenecc.load(folder)
    envs = built.vector_env(9, physics="mujoco")
    states = [envs.reset(KEY)]
    for _ in range(5):
        states.append(envs.step(states[-1], np.zeros((9, 0))))
    return built, envs, states


def first_world(arrays):
    return {name: np.asarray(array[0]) for name, array in arrays.items()}


@pytest.mark.slow
def test_a_cloud_has_the_very_noise_and_holes_of_its_depth(run):
    built, _, states = run
    obs, sensor = first_world(states[1].obs), built._compiled.index.sensors["eye_a"]
    camera = built.mj_model().camera("eye_a").id
    _, data = at_start(built)
    eye = data.cam_xpos[camera] + states[1].data.userdata[0, sensor.probe.address :][:3]
    ahead = -eye / np.linalg.norm(eye)
    right = np.array([0, -1, 0])
    rows, columns = np.nonzero(obs["depth"])
    x, y = (columns - sensor.camera.cx) / sensor.camera.fx, (rows - sensor.camera.cy) / sensor.camera.fy
    expected = eye + obs["depth"][rows, columns, None] * (
        ahead + np.outer(x, right) + np.outer(y, np.cross(ahead, right))
    )
    assert 0.5 < len(expected) / obs["depth"].size < 0.9
    gaps = np.linalg.norm(expected[:, None] - obs["whole"], axis=-1)
    assert max(gaps.min(axis=0).max(), gaps.min(axis=1).max()) < 5e-5


@pytest.mark.slow
def test_a_cloud_merges_crops_and_colors_in_its_own_frame(run):
    obs = first_world(run[2][0].obs)
    x, y, z = obs["both"].T
    from_ball = np.stack([0.5 - y, 0.5 + x, z + 0.05 - 0.6], axis=-1)
    np.testing.assert_allclose(np.linalg.norm(from_ball, axis=-1), 0.2, atol=0.02)
    assert from_ball[:, 0].min() < -0.1 < 0.1 < from_ball[:, 0].max()
    assert (obs["colors"][:, 0] > obs["colors"][:, 1]).all()
    assert not obs["nothing"].any()
    np.testing.assert_allclose(np.linalg.norm(obs["true_both"] - [-0.5, 0.5, 0.55], axis=-1), 0.2, atol=1e-4)
    assert obs["true_depth"].all()


@pytest.mark.slow
def test_a_spiral_never_repeats_and_reads_0_within_its_least_range(run):
    built, _, states = run
    model, data = at_start(built)
    origin, earlier = np.array([0, 1, 0.3]), np.zeros((1, 3))
    for state in states[:3]:
        obs = first_world(state.obs)
        data.qpos = state.data.qpos[0]
        mujoco.mj_forward(model, data)
        directions = (obs["hits"] - origin) / np.linalg.norm(obs["hits"] - origin, axis=-1, keepdims=True)
        elevations = -np.degrees(np.arcsin(directions[:, 2]))
        np.testing.assert_allclose([elevations.min(), elevations.max()], [-7, 52], atol=0.2)
        true = np.array([mujoco.mj_ray(model, data, origin, ray, None, True, -1, None) for ray in directions])
        true = np.where((true < 0) | (true > 40), 40, true)
        assert (true < 0.45).any()
        np.testing.assert_allclose(obs["scan"], np.where(true < 0.45, 0, true), rtol=1e-3)
        assert np.linalg.norm(directions[:, None] - earlier, axis=-1).min() > 1e-3
        earlier = np.concatenate([earlier, directions])


@pytest.mark.slow
def test_snapshots_replay_every_channel_bit_for_bit(run):
    built, envs, states = run
    env = built.env(physics="mujoco")
    for state in states:
        replayed = envs.restore(envs.snapshot(state)).obs
        alone = env.restore(first_world(envs.snapshot(state))).obs
        for name, reading in state.obs.items():
            np.testing.assert_array_equal(replayed[name], reading, err_msg=name)
            np.testing.assert_array_equal(alone[name], reading[0], err_msg=name)
    np.testing.assert_array_equal(states[3].obs["late"][:, 0], states[2].obs["late"][:, 1])


@pytest.mark.slow
def test_a_replayed_cloud_keeps_its_noise_beside_a_resized_and_noiseless_camera(run):
    built, envs, states = run
    sensors = built._compiled.index.sensors
    channels = [(resized(sensors["eye_a"], 20, None), "depth"), (sensors["whole"], "points")]
    replayer = Replayer(built._compiled, [*channels, (without_noise(sensors["both"]), "points")])
    readings = replayer.read_one(first_world(envs.snapshot(states[0])))
    np.testing.assert_allclose(readings["whole.points"], states[0].obs["whole"][0], atol=1e-5)
    assert readings["eye_a.depth"].all()
    np.testing.assert_allclose(np.linalg.norm(readings["both.points"] - [-0.5, 0.5, 0.55], axis=-1), 0.2, atol=1e-4)
    assert replayer.images(readings)["whole.points"].shape == (240, 240, 3)


@pytest.mark.slow
def test_the_viewer_draws_the_clouds_and_the_turned_spiral(run):
    pytest.importorskip("viser")
    from scenecc._watch.viewer import posing
    from scenecc._watch.viewer.drawing import Drawing

    built, envs, states = run
    compiled, snapshot, obs = built._compiled, first_world(envs.snapshot(states[1])), first_world(states[1].obs)
    server = mock.MagicMock()
    drawing = Drawing(server, compiled)
    data = drawing.data
    posing.set_state(compiled.model, data, snapshot)
    drawing.draw(drawing.readings.read(snapshot), hidden=(), origin=np.zeros(3))
    drawn = [call.kwargs for call in server.scene.add_point_cloud.call_args_list]
    (both,) = [each for each in drawn if np.array_equal(each["points"], obs["both"])]
    np.testing.assert_array_equal(both["colors"], obs["colors"])
    livox = compiled.index.sensors["livox"]
    ends = sensor_world_pose(compiled.index, data, livox).apply(rays(livox.probe.pattern)[1] * obs["scan"][:, None])
    np.testing.assert_allclose(ends[obs["scan"] > 0], obs["hits"][obs["scan"] > 0], atol=1e-3)


@pytest.mark.slow
def test_both_tracers_give_one_cloud_of_a_model_of_one_s_own(tmp_path):
    pytest.importorskip("warp")
    model = """<mujoco><worldbody><geom type="plane" size="0 0 1"/><camera name="top" pos="0 0 1"/>
        <geom type="box" size=".1 .1 .1" pos="0 0 .4"/></worldbody></mujoco>"""
    built = scene(f"""
        model: {written(tmp_path, model, "model.xml")}
        sensors:
          top: {{kind: camera, source: top, preset: realsense_d435, width: 48, depth_model: {{step: 0}}}}
          livox: {{kind: rays, preset: livox_mid360, pattern: {{count: 99}}, pos: [1, 0, 1], euler_deg: [180, 0, 0]}}
          cloud: {{kind: point_cloud, target: [top, livox], count: 256}}
        observations: {{depth: top.depth, cloud: cloud.points}}
        """)
    data = mujoco.MjData(built.mj_model())
    numba, warp = (built.observer(tracer=tracer)(data, KEY) for tracer in ("numba", "warp"))
    assert 0 < (numba["depth"] == 0).mean() < 0.2
    for name in numba:
        np.testing.assert_allclose(warp[name], numba[name], atol=1e-3)
