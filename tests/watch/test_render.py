import importlib.util

import imageio_ffmpeg
import numpy as np
import pytest
from helpers import written
from PIL import Image, ImageSequence

from scenecc._watch.replay import Replayer

pytestmark = pytest.mark.slow


def frames_of(path):
    """With a frame for each 0.1 s, since equal neighbors are stored as one."""
    with Image.open(path) as video:
        pairs = [(np.asarray(f.convert("RGB")), round(f.info["duration"] / 100)) for f in ImageSequence.Iterator(video)]
    return np.stack([pixels for pixels, times in pairs for _ in range(times)])


def seen(run, name):
    return np.stack([state.obs[name] for state in run.states])


def test_an_animated_png_holds_the_very_pixels_that_the_policy_saw(run, cli):
    cli("render", run.path, "--replay", run.file, "--world", 2, "-o", "video.png")
    np.testing.assert_array_equal(frames_of("video.png"), seen(run, "eye")[:, 2])


def test_a_grid_in_a_gif_is_exact_up_to_256_colors(run, cli):
    cli("render", run.path, "--replay", run.file, "--world", 2, "--world", 0, "--sensor", "nose", "-o", "video.gif")
    frames, newest = frames_of("video.gif"), seen(run, "nose")[:, :, -1]
    wanted = np.concatenate([newest[:, 2], newest[:, 0]], axis=2)
    few = [len(np.unique(frame.reshape(-1, 3), axis=0)) < 256 for frame in wanted]
    assert any(few)
    np.testing.assert_array_equal(np.delete(frames, [12, 13], axis=2)[few], wanted[few])


def test_dropout_is_replayed(run):
    compiled = run.scene._compiled
    replayer, recorded = (
        Replayer(compiled, [(compiled.index.sensors["nose"], "depth")]),
        run.scene.read_recording(run.file),
    )
    depth = replayer({name: array[:, 1] for name, array in recorded.items()})["nose.depth"]
    assert (depth == 0).any()
    np.testing.assert_array_equal(depth, seen(run, "depth")[:, 1, -1])


@pytest.mark.filterwarnings("ignore:os.fork")  # from the reader
def test_an_mp4_has_every_step_at_any_size(run, cli):
    options = "render", run.path, "--replay", run.file, "--world", 1, "--width", 99
    cli(*options, "-o", "video.mp4")
    cli(*options, "-o", "video.png")
    facts, *frames = imageio_ffmpeg.read_frames("video.mp4")
    assert (facts["size"], facts["fps"], len(frames)) == ((100, 72), 10, 7)
    decoded = np.frombuffer(b"".join(frames), np.uint8).reshape(7, 72, 100, 3)[:, :, :99]
    assert np.abs(decoded.astype(int) - frames_of("video.png")).mean() < 6


def test_a_scene_without_a_camera_is_recorded_and_played_in_real_time(cli, tmp_path):
    path = written(
        tmp_path,
        """
        scenecc: 1
        physics: {timestep: 0.005, substeps: 2}
        entities:
          ground: {kind: floor}
          ball: {kind: object, shape: {kind: sphere, radius: 0.2}, pos: [0, 0, 0.6], color: [1, 0, 0]}
        """,
    )
    cli("run", path, "--envs", 5, "--steps", 29, "--physics", "mujoco", "--record", "run.npz", "--no-split")
    text = cli("render", path, "--replay", "run.npz", "--width", 40, "-o", "video.gif")
    assert "124 x 62, 15 frames, one step in 2, worlds 0 to 4" in text
    with Image.open("video.gif") as video:
        frames = [
            (np.asarray(f.convert("RGB"), int)[:30, :40], f.info["duration"]) for f in ImageSequence.Iterator(video)
        ]
    assert sum(duration for _, duration in frames) == 300
    rows = [np.nonzero(pixels[..., 0] > pixels[..., 1] + 60)[0].mean() for pixels, _ in frames]
    assert rows[-1] > rows[0] + 3


def test_a_seed_samples_the_episode_that_a_batch_starts_with(run, cli):
    cli("render", run.path, "--seed", 0, "--sensor", "nose", "-o", "sampled.png")
    cli("render", run.path, "--sensor", "nose", "-o", "written.png")
    with Image.open("sampled.png") as sampled, Image.open("written.png") as as_written:
        np.testing.assert_array_equal(sampled, seen(run, "nose")[0, 0, -1])
        assert not np.array_equal(sampled, as_written)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ("-o video.gif", "a video needs --replay"),
        ("-o image.png --world 1", "it needs --replay"),
        ("-o video.jpg --replay FILE", "must end in .gif"),
        ("-o video.gif --replay FILE --seed 1", "already sampled"),
        ("-o video.gif --replay FILE --world 3", "no world 3; it has 0 to 2"),
        ("-o video.gif --replay FILE --width 8000", "choose a smaller --width"),
        ("-o image.png --sensor scan --width 80", "only a camera can be resized"),
        ("-o video.gif --replay FILE --sensor eey", "did you mean `eye`"),
    ],
)
def test_bad_usage_exits_with_2(run, cli, tmp_path, options, reason):
    assert reason in cli(
        "render", run.path, *(run.file if word == "FILE" else word for word in options.split()), status=2
    )
    assert not list(tmp_path.iterdir())


def test_the_recording_of_another_scene_exits_with_1(run, cli, edited):
    text = cli("render", edited("count: 2", "count: 3"), "--replay", run.file, "-o", "video.gif", status=1)
    assert "error[different-scene]" in text


def test_a_missing_extra_is_named(run, cli, monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    assert "`video` extra" in cli("render", run.path, "--replay", run.file, "-o", "video.mp4", status=2)
    assert "`view` extra" in cli("view", run.path, status=2)
