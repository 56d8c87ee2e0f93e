"""Datasets, against what a live rollout saw and did."""

import io
import json
import os
import shutil
import subprocess
from pathlib import Path
from types import SimpleNamespace

import h5py
import imageio_ffmpeg
import jax
import jax.numpy as jnp
import numpy as np
import pyarrow.parquet as pq
import pytest
from helpers import ROOT, succeeded, written
from PIL import Image

import scenecc
from scenecc._datasets import observing
from scenecc._datasets.dataset import safe_names
from scenecc._datasets.lerobot import shard
from scenecc._datasets.output import drafted

# Every sort of observation, with names that mean something to HDF5 and to folders. A step takes 0.03 s.
SCENE = """
    scenecc: 1
    physics: {engine: mujoco, timestep: 0.002, substeps: 15}
    episode: {steps: 6}
    entities:
      ground: {kind: floor}
      robot: {kind: robot, file: "builtin:point", place: {extent: [0.01, 0.01], keepout: 0}}
      red_goal: {kind: goal, shape: sphere, radius: 0.42, color: [1, 0, 0], place: {extent: [1, 1], keepout: 0}}
    sensors:
      eye: {kind: camera, pos: [1, 0.3, 1], look_at: [0, 0, 0], width: 48, height: 32, delay: 1, noise: {rgb: 2}}
      nose: {kind: camera, parent: robot, pos: [0.2, 0, 0.1], width: 8, height: 6, stack: 2, dropout: 0.2}
      cloud: {kind: point_cloud, target: eye, count: 5}
      imu: {kind: imu, parent: robot}
      joints: {kind: joints, target: robot}
    observations:
      ../eye: eye.rgb
      nose: nose.rgb
      depth: nose.depth
      segments: eye.segmentation
      points: cloud.points
      colors: cloud.rgb
      state: [joints.position, imu.acceleration]
    task: {kind: reach, frame: robot, target: red_goal, on_success: continue}
"""
INSTRUCTION = 'Va à la "boule" {rouge}\n'


def roll_out(scene, envs, path, steps):
    """Records random actions. Returns each world's finished episodes, as the lists of what happened in each step."""
    random = np.random.default_rng(0)
    worlds = [[[]] for _ in range(envs.num_envs)]
    state = envs.reset(jax.random.key(0))
    with scene.recorder(path) as recorder:
        recorder.add(state)
        for _ in range(steps):
            actions = random.uniform(-1, 1, (envs.num_envs, *envs.action_spec.shape)).astype(np.float32)
            seen = state.obs
            state = envs.step(state, actions)
            recorder.add(state)
            step = {"obs": seen, "action": actions, "reward": state.reward, "success": state.metrics.get("success")}
            for world, episodes in enumerate(worlds):
                episodes[-1].append(jax.tree.map(lambda array, world=world: np.asarray(array)[world], step))
                if state.terminated[world] or state.truncated[world]:
                    episodes.append([])
    return [stacked(steps) for episodes in worlds for steps in episodes[:-1]]


def stacked(steps):
    return jax.tree.map(lambda *values: np.stack(values), *steps)


def assert_observed(found, live, name):
    """Only what is traced is promised to the last bit."""
    assert found.dtype == live.dtype
    if name == "state":
        np.testing.assert_allclose(found, live, rtol=1e-5, atol=1e-5, err_msg=name)
    else:
        np.testing.assert_array_equal(found, live, err_msg=name)


def assert_demos(path, episodes):
    with h5py.File(path) as file:
        assert len(file["data"]) == len(episodes)
        assert file["data"].attrs["total"] == sum(len(episode["action"]) for episode in episodes)
        names = json.loads(file["data"].attrs["scenecc"])["observations"]
        for index, episode in enumerate(episodes):
            demo = file[f"data/demo_{index}"]
            np.testing.assert_array_equal(demo["actions"], episode["action"])
            np.testing.assert_array_equal(demo["rewards"], episode["reward"])
            assert list(demo["dones"]) == [0] * (demo.attrs["num_samples"] - 1) + [1]
            assert {names[key] for key in demo["obs"]} == set(episode["obs"])
            for key, values in demo["obs"].items():
                assert_observed(values[:], episode["obs"][names[key]], key)


@pytest.fixture(scope="session")
def demos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demos")
    path = written(folder, SCENE)
    scene = scenecc.build(path)
    episodes = roll_out(scene, scene.vector_env(4), folder / "run.npz", steps=14)
    return SimpleNamespace(path=path, scene=scene, file=folder / "run.npz", episodes=episodes)


@pytest.fixture(scope="session")
def exported(demos):
    """Each format, in batches that end within episodes. LeRobot's has one file for each episode."""
    folder = demos.path.parent
    with pytest.MonkeyPatch.context() as patch, pytest.warns(UserWarning) as warned:
        patch.setattr(observing, "BATCH_BYTES", 50_000)
        demos.scene.export_recording(demos.file, folder / "demos.hdf5", instruction=INSTRUCTION)
        demos.scene.export_recording(demos.file, folder / "video", instruction=INSTRUCTION, video=True)
        patch.setattr(shard.Shard, "is_full", True)
        patch.setattr(shard, "FILES_PER_CHUNK", 3)
        demos.scene.export_recording(demos.file, folder / "png", instruction=INSTRUCTION)
    warnings = "\n".join(str(each.message) for each in warned)
    return SimpleNamespace(hdf5=folder / "demos.hdf5", png=folder / "png", video=folder / "video", warnings=warnings)


def test_each_observation_is_paired_with_the_action_taken_from_it(run, cli):
    report = cli("export", run.path, run.file, "-o", "new/run.h5")
    assert "3 unfinished" in report and "3 episodes, 12 frames" in report
    states = run.states
    whole = stacked(
        [{"obs": states[t].obs, "action": run.actions[t], "reward": states[t + 1].reward} for t in range(4)]
    )
    whole["action"] = whole["action"].astype(np.float32)
    assert_demos("new/run.h5", [jax.tree.map(lambda array, w=world: array[:, w], whole) for world in range(3)])
    assert "output-exists" in cli("export", run.path, run.file, "-o", "new/run.h5", status=1)
    assert [path.name for path in Path("new").iterdir()] == ["run.h5"]


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        (["-o", "out", "--successful"], 1, "no-success"),
        (["-o", "out", "--video"], 1, "`eye` is 33 x 24"),
        (["-o", "out.hdf5", "--video"], 2, "HDF5 holds no videos"),
        (["-o", "out", "--instruction", " "], 2, "in words"),
        (["-o", "mine", "--overwrite"], 1, "foreign-file"),
        (["-o", "mine/notes.h5", "--overwrite"], 1, "foreign-file"),
        (["-o", "mine/notes.h5/out"], 1, "cannot-write"),
        (["-o", ".", "--overwrite"], 1, "holds the current folder"),
    ],
)
def test_a_refusal_leaves_everything_as_it_was(run, cli, arguments, status, said):
    Path("mine").mkdir()
    Path("mine/notes.h5").write_text("mine")
    assert said in cli("export", run.path, run.file, *arguments, status=status)
    assert sorted(path.as_posix() for path in Path().rglob("*")) == ["mine", "mine/notes.h5"]
    assert Path("mine/notes.h5").read_text() == "mine"


def test_names_that_would_share_a_place_are_refused():
    assert safe_names(["a/b", "..", "größe-1"]) == {"a/b": "a_b", "..": "__", "größe-1": "größe-1"}
    with pytest.raises(scenecc.SceneError, match="`a/b` and `A b`"):
        safe_names(["a/b", "A b"])


def test_an_earlier_dataset_stays_until_the_new_one_is_whole(tmp_path):
    def replace(name, *, interrupt=False):
        with drafted(tmp_path / "out", lambda path: True, overwrite=True) as draft:
            (draft / name).mkdir(parents=True)
            if interrupt:
                raise KeyboardInterrupt
        return sorted(path.name for path in tmp_path.rglob("*"))

    assert replace("first") == ["first", "out"]
    with pytest.raises(KeyboardInterrupt):
        replace("second", interrupt=True)
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["first", "out"]
    assert replace("third") == ["out", "third"]


def test_a_recording_of_the_first_release_has_no_actions(cli):
    sample = ROOT / "tests/samples/recording_v1"
    assert "no-actions" in cli("export", sample / "scene.yaml", sample / "run.npz", "-o", "out", status=1)


@pytest.mark.slow
def test_hdf5_holds_every_sort_of_observation(demos, exported):
    assert_demos(exported.hdf5, demos.episodes)
    assert "`../eye` is `___eye`" in exported.warnings
    assert "4 unfinished" in exported.warnings
    recorded = demos.scene.read_recording(demos.file)
    with h5py.File(exported.hdf5) as file:
        assert json.loads(file["data"].attrs["env_args"])["lang"] == INSTRUCTION
        demo = file["data/demo_3"]
        assert (demo.attrs["world"], demo.attrs["first_row"]) == (1, 6)
        np.testing.assert_array_equal(demo["states"][:, 1:4], recorded["data/qpos"][6:12, 1])


@pytest.mark.slow
def test_lerobot_s_statistics_and_rate(demos, exported):
    assert "33.3333 steps a second" in exported.warnings
    assert json.loads((exported.png / "meta/info.json").read_text())["fps"] == 33
    stats = json.loads((exported.png / "meta/stats.json").read_text())
    live = jax.tree.map(lambda *values: np.concatenate(values), *demos.episodes)
    features = {
        "action": live["action"],
        "observation.points": live["obs"]["points"].reshape(-1, 3),
        "observation.images.___eye": live["obs"]["../eye"].reshape(-1, 3, 1, 1) / 255,
    }
    for key, values in features.items():
        values = values.astype(float)
        for name in ("min", "max", "mean", "std"):
            np.testing.assert_allclose(stats[key][name], getattr(np, name)(values, axis=0), atol=1e-9, strict=True)
        np.testing.assert_allclose(stats[key]["q10"], np.quantile(values, 0.1, axis=0), atol=1e-9)
        assert stats[key]["count"] == [48]


@pytest.mark.slow
def test_only_successes_under_a_changed_scene_replace_an_earlier_export(demos, exported, cli):
    shutil.copytree(exported.video, "out")
    changes = ["--set", "sensors.eye.delay=0", "--set", "observations.nose=null"]
    report = cli("export", demos.path, demos.file, "-o", "out", "--successful", "--overwrite", *changes)
    successes = [episode for episode in demos.episodes if episode["success"].any()]
    assert 0 < len(successes) < len(demos.episodes)
    assert f"{len(demos.episodes) - len(successes)} unsuccessful left out" in report
    assert "Instruction: Reach the red goal." in report
    assert not Path("out/videos").exists()

    table = pq.read_table("out/data/chunk-000/file-000.parquet").to_pydict()
    np.testing.assert_array_equal(table["action"], np.concatenate([each["action"] for each in successes]))
    assert "observation.images.nose.0" not in table
    # Without its delay, the camera shows what the policy saw a step later.
    images = np.array([Image.open(io.BytesIO(image["bytes"])) for image in table["observation.images.___eye"]])
    delayed = np.stack([each["obs"]["../eye"] for each in successes])
    np.testing.assert_array_equal(images.reshape(delayed.shape)[:, :-1], delayed[:, 1:])


class Counting:
    """Its episodes differ in length, and it observes its memory."""

    own_actions = ("patience",)
    own_observations = {"count": ()}  # noqa: RUF012

    def reset(self, context):
        return scenecc.TaskResult(memory=0.0)

    def step(self, context, memory):
        count = memory + jnp.abs(context.action[-1])
        return scenecc.TaskResult(reward=count, terminated=count > 1, memory=count)

    def observe(self, context, memory):
        return {"count": memory}


@pytest.mark.slow
def test_a_python_task_s_observations_and_actions(cli):
    text = """
        scenecc: 1
        physics: {engine: mujoco}
        entities: {robot: {kind: robot, file: "builtin:point"}}
        sensors: {state: {kind: joints, target: robot}}
    """
    path = written(Path(), text)
    scene = scenecc.build(path)
    episodes = roll_out(scene, scene.vector_env(2, task=Counting()), "run.npz", steps=12)
    assert len({len(episode["action"]) for episode in episodes}) > 1
    with pytest.warns(UserWarning, match="unfinished"):
        assert scene.export_recording("run.npz", "out.hdf5", task=Counting()) == len(episodes)
    assert_demos("out.hdf5", episodes)
    assert "task=task" in cli("export", path, "run.npz", "-o", "other", status=1)


@pytest.mark.slow
def test_a_suite_s_scene_brings_its_task(shared, cli):
    name = "builtin:SafetyHopperVelocity"
    scene = scenecc.build(name, overrides={"episode.steps": 5})
    episodes = roll_out(scene, scene.vector_env(2, physics="mujoco"), "run.npz", steps=10)
    assert "4 episodes" in cli("export", name, "run.npz", "-o", "out.hdf5", "--set", "episode.steps=5")
    assert_demos("out.hdf5", episodes)


@pytest.fixture(scope="session")
def loaded(request, tmp_path_factory):
    """What LeRobot and robomimic themselves read, in an environment of their own."""
    interpreter = os.environ.get("SCENECC_LOADER_PYTHON")
    if not interpreter:
        pytest.skip("SCENECC_LOADER_PYTHON is not set")
    exported = request.getfixturevalue("exported")
    folder = tmp_path_factory.mktemp("loaded")
    command = [interpreter, "-I", Path(__file__).with_name("load_datasets.py"), exported.png.parent, folder]
    environment = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(folder / "cache")}
    succeeded(subprocess.run(command, capture_output=True, text=True, env=environment))
    return {path.stem: dict(np.load(path)) for path in folder.glob("*.npz")}


def distances(images, others):
    return np.abs(images[:, None] - others).mean(axis=(2, 3, 4))


@pytest.mark.slow
def test_lerobot_and_robomimic_read_what_the_policy_saw_and_did(demos, loaded, exported):
    live = jax.tree.map(lambda *values: np.concatenate(values), *demos.episodes)
    images = {"___eye": live["obs"]["../eye"], "nose.0": live["obs"]["nose"][:, 0], "nose.1": live["obs"]["nose"][:, 1]}
    for found in (loaded["png"], loaded["video"]):
        assert set(found["task"]) == {INSTRUCTION}
        np.testing.assert_array_equal(found["episode_index"], np.repeat(range(8), 6))
        np.testing.assert_array_equal(found["next.done"], found["frame_index"] == 5)
        np.testing.assert_array_equal(found["next.reward"], live["reward"])
        np.testing.assert_array_equal(found["next.success"], live["success"])
        np.testing.assert_array_equal(found["action"][:, 0], live["action"])
        np.testing.assert_array_equal(found["action_is_pad"][:, 1], found["next.done"])
        for name in ("depth", "segments", "points", "colors", "state"):
            assert_observed(found[f"observation.{name}"].astype(live["obs"][name].dtype), live["obs"][name], name)
    for name, pixels in images.items():
        np.testing.assert_array_equal(np.moveaxis(loaded["png"][f"observation.images.{name}"], 1, -1) * 255, pixels)
    np.testing.assert_array_equal(loaded["edited"]["observation.depth"], live["obs"]["depth"][6:])

    # A lossy frame is nearer to its own episode's images than to another's, or to any with red and blue swapped.
    decoded = np.moveaxis(loaded["video"]["observation.images.___eye"], 1, -1) * 255
    candidates = np.concatenate([images["___eye"], images["___eye"][..., ::-1]])
    np.testing.assert_array_equal(distances(decoded, candidates).argmin(axis=1) // 6, loaded["video"]["episode_index"])
    _, *frames = imageio_ffmpeg.read_frames(exported.video / "videos/observation.images.___eye/chunk-000/file-000.mp4")
    in_order = distances(decoded, np.frombuffer(b"".join(frames), np.uint8).reshape(decoded.shape))
    np.testing.assert_array_equal(in_order.diagonal(), in_order.min(axis=1))

    np.testing.assert_array_equal(loaded["robomimic"]["actions"][:, 0], live["action"])
    np.testing.assert_array_equal(loaded["robomimic"]["___eye"][:, 0], live["obs"]["../eye"])
    assert_observed(loaded["robomimic"]["state"][:, 0], live["obs"]["state"], "state")
