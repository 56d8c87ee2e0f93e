import io
import json
import shutil

import jax
import numpy as np
import pytest
from helpers import ROOT
from PIL import Image, ImageSequence

import scenecc

pytestmark = pytest.mark.slow

SAMPLE = ROOT / "tests/samples/recording_v1"


def rewritten(source, target, change):
    """Copies a recording, after `change(header, arrays)`."""
    with np.load(source) as archive:
        arrays = dict(archive)
    header = json.loads(arrays.pop("header").tobytes())
    change(header, arrays)
    np.savez(target, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)
    return target


def refusal(scene, path):
    with pytest.raises(scenecc.SceneError) as caught:
        scene.read_recording(path)
    (error,) = caught.value.diagnostics
    assert error.path == str(path)
    return error


def test_a_recorded_step_is_restored_and_carries_on_as_the_run_did(run):
    recorded = run.scene.read_recording(run.file)
    for step in (2, 4):
        state = run.envs.restore({name: array[step] for name, array in recorded.items()})
        jax.tree.map(np.testing.assert_array_equal, state.obs, run.states[step].obs)
        following = run.envs.step(state, run.actions[step])
        jax.tree.map(np.testing.assert_array_equal, following, run.states[step + 1])


def test_a_row_holds_the_action_that_led_to_it_even_across_a_reset(run):
    recorded = run.scene.read_recording(run.file)
    assert recorded["truncated"][4].all() and not recorded["steps"][4].any()
    assert not recorded["action"][0].any()
    np.testing.assert_array_equal(recorded["action"][1:], run.actions.astype(np.float32))
    beyond = run.envs.step(run.states[0], 3 * run.actions[0])
    clipped = np.clip(3 * run.actions[0], -1, 1).astype(np.float32)
    np.testing.assert_array_equal(run.envs.snapshot(beyond)["action"], clipped)


def test_stacked_snapshots_give_the_same_bytes_as_states_added_in_turn(run, tmp_path):
    stack = jax.tree.map(lambda *steps: np.stack(steps), *map(run.envs.snapshot, run.states[1:]))
    with run.scene.recorder(tmp_path / "stacked.npz") as recorder:
        recorder.add(run.states[0])
        recorder.extend(stack)
    assert (tmp_path / "stacked.npz").read_bytes() == run.file.read_bytes()


def test_chosen_worlds_and_single_worlds_are_recorded(run, tmp_path):
    whole = run.scene.read_recording(run.file)
    alone = [jax.tree.map(lambda array: array[1], state) for state in run.states]
    with (
        run.scene.recorder(tmp_path / "some.npz", worlds=[2, 0]) as some,
        run.scene.recorder(tmp_path / "one.npz") as one,
    ):
        for state in run.states:
            some.add(state)
        one.add(alone[0])
        one.extend(jax.tree.map(lambda *steps: np.stack(steps), *alone[1:]))
    for file, columns in (("some.npz", [2, 0]), ("one.npz", [1])):
        for name, array in run.scene.read_recording(tmp_path / file).items():
            np.testing.assert_array_equal(array, whole[name][:, columns])


def test_an_exception_closes_the_file_and_before_any_step_leaves_an_earlier_one(run, tmp_path):
    path = shutil.copy(run.file, tmp_path / "run.npz")
    with pytest.raises(KeyboardInterrupt), run.scene.recorder(path):
        raise KeyboardInterrupt
    assert path.read_bytes() == run.file.read_bytes()
    kept = pytest.warns(UserWarning, match="is kept as")
    with kept, pytest.raises(KeyboardInterrupt), run.scene.recorder(path) as recorder:
        recorder.add(run.states[0])
        raise KeyboardInterrupt
    assert len(run.scene.read_recording(path)["steps"]) == 1
    assert (tmp_path / "run.npz.earlier1").read_bytes() == run.file.read_bytes()


def test_two_recorders_on_one_path_lose_nothing(run, tmp_path):
    path = tmp_path / "run.npz"
    first, second = run.scene.recorder(path), run.scene.recorder(path)
    first.add(run.states[0])
    second.add(run.states[1])
    with pytest.warns(UserWarning, match="is kept as"):
        second.close()
    with pytest.warns(UserWarning, match=r"this recording is `.*earlier2`"):
        first.close()
    assert [run.scene.read_recording(each)["steps"][0, 0] for each in (f"{path}.earlier2", path)] == [0, 1]


def test_another_scene_s_state_is_refused_unless_only_the_engine_differs(run, tmp_path):
    other = scenecc.build(run.path, overrides={"physics.timestep": 0.001})
    with pytest.raises(ValueError, match="different scene"):
        other.recorder(tmp_path / "run.npz").add(run.states[1])
    same = scenecc.build(run.path, overrides={"physics.engine": "auto"})
    with same.recorder(tmp_path / "run.npz") as recorder:
        recorder.add(run.states[1])


def test_misuse_of_a_recorder_is_refused(run, tmp_path):
    path, state = tmp_path / "run.npz", run.states[0]
    with pytest.raises(scenecc.SceneError, match="cannot-write"):
        run.scene.recorder(tmp_path)
    with pytest.raises(ValueError, match="different indices"):
        run.scene.recorder(path, worlds=[1, 1])
    with pytest.raises(ValueError, match="no world 3 in a batch of 3"):
        run.scene.recorder(path, worlds=[3]).add(state)
    with pytest.raises(ValueError, match="no step was added"):
        run.scene.recorder(path).close()
    with run.scene.recorder(path) as recorder:
        recorder.add(state)
        with pytest.raises(ValueError, match="same number of worlds"):
            recorder.add(jax.tree.map(lambda array: array[:2], state))
        with pytest.raises(TypeError, match="outside jit"):
            jax.jit(recorder.add)(state)
    with pytest.raises(ValueError, match="closed"):
        recorder.add(state)


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("count: 2", "count: 3", "it has 2 of `hazards`, and this scene has 3"),
        ("ball:", "orb:", "its entities include `ball`, which this scene lacks; its entities lack `orb`"),
        ("radius: 0.15", "radius: 0.16", "the colliders of `ball`"),
    ],
)
def test_another_scene_is_refused_with_the_reason(run, edited, old, new, reason):
    error = refusal(scenecc.build(edited(old, new)), run.file)
    assert error.code == "different-scene"
    assert reason in error.message


def test_a_comment_or_a_bundle_is_the_same_scene(run, edited, tmp_path):
    scenecc.build(edited("entities:", "# Things.\nentities:")).write(tmp_path / "bundle")
    assert scenecc.load(tmp_path / "bundle").read_recording(run.file)["steps"].shape == (7, 3)


def test_another_release_is_accepted_only_with_the_same_source_and_layout(run, tmp_path):
    def aged(version="0.0.1", joints=slice(None)):
        def change(header, _):
            scene = header["scene"]
            scene["fingerprint"] = "0" * 64
            scene["made_with"]["scenecc"] = version
            scene["layout"]["joints"] = scene["layout"]["joints"][joints]

        return rewritten(run.file, tmp_path / "old.npz", change)

    with pytest.warns(UserWarning, match=r"scenecc 0\.0\.1"):
        recorded = run.scene.read_recording(aged())
    state = run.envs.restore({name: array[2] for name, array in recorded.items()})
    np.testing.assert_array_equal(state.obs["eye"], run.states[2].obs["eye"])
    assert refusal(run.scene, aged(version=scenecc.__version__)).code == "different-scene"
    assert refusal(run.scene, aged(joints=slice(None, None, -1))).code == "different-layout"


@pytest.mark.parametrize(
    ("change", "code"),
    [
        (lambda header, arrays: header.update(version=99, scene=None), "unknown-version"),
        (lambda header, arrays: header.update(format="other"), "not-a-recording"),
        (lambda header, arrays: header.update(scene=[]), "damaged-recording"),
        (lambda header, arrays: header.update(worlds=[0]), "damaged-recording"),
        (lambda header, arrays: arrays.pop("snapshot/data/qpos"), "damaged-recording"),
        (lambda header, arrays: arrays.update({"snapshot/key": np.zeros((7, 3, 2))}), "damaged-recording"),
        (
            lambda header, arrays: arrays.update({"snapshot/metrics/diverged": np.full((7, 3), None)}),
            "damaged-recording",
        ),
    ],
    ids=["future", "foreign", "bad header", "bad shape", "missing array", "bad type", "pickled"],
)
def test_altered_files_are_refused(run, tmp_path, change, code):
    assert refusal(run.scene, rewritten(run.file, tmp_path / "altered.npz", change)).code == code


def test_other_files_are_refused(run, tmp_path):
    path, plain = tmp_path / "file.npz", io.BytesIO()
    assert refusal(run.scene, path).code == "missing-file"
    np.savez(plain, weights=np.ones(3))
    for content in (b"", run.path.read_bytes(), plain.getvalue()):
        path.write_bytes(content)
        assert refusal(run.scene, path).code == "not-a-recording"


def test_a_cut_or_corrupted_file_is_never_misread(run, tmp_path):
    content, path, truth = run.file.read_bytes(), tmp_path / "broken.npz", run.scene.read_recording(run.file)
    for at in range(10, len(content), 61):
        path.write_bytes(content[:at])
        assert refusal(run.scene, path).code == "damaged-recording"
        path.write_bytes(content[:at] + bytes([content[at] ^ 0x55]) + content[at + 1 :])
        try:
            found = run.scene.read_recording(path)
        except scenecc.SceneError:
            continue
        jax.tree.map(np.testing.assert_array_equal, found, truth)


def test_the_version_1_sample_replays_the_pixels_that_its_policy_saw(cli):
    text = cli("render", SAMPLE / "scene.yaml", "--replay", SAMPLE / "run.npz", "-o", "video.png")
    with Image.open("video.png") as video, Image.open(SAMPLE / "seen.png") as sheet:
        frames, seen = [np.asarray(frame.convert("RGB")) for frame in ImageSequence.Iterator(video)], np.asarray(sheet)
    replayed = np.hstack([np.vstack([frame[:, :32], frame[:, -32:]]) for frame in frames])
    assert replayed.shape == seen.shape, text
    # Another processor may round a ray on an edge, or a shade, the other way.
    assert (np.abs(replayed.astype(int) - seen) <= 1).mean() > 0.995
