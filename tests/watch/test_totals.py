"""The viewer's sums over episodes, and where it draws bins and compasses."""

import re

import jax
import numpy as np
import pytest
from helpers import at_start, scene

from scenecc._link.sensor_pose import sensor_world_pose
from scenecc._runtime import streams
from scenecc._watch.viewer import markup, summary
from scenecc._watch.viewer.directions import arrow, bin_spokes
from scenecc._watch.viewer.frames import RecordedFrames
from scenecc._watch.viewer.tracking import trackable_bodies

TIME_LIMIT = 4
FLAGS = ("metrics/diverged", "metrics/layout_failed", "metrics/success", "metrics/termination/<b>fell")


@pytest.fixture(scope="module")
def keys():
    """Of successive episodes."""
    found = [np.array([1, 2], np.uint32)]
    for _ in range(2):
        found.append(np.asarray(streams.stream(found[-1], "next")))
    return found


def last_words(keys, story):
    """`story` holds an episode and a step for each snapshot, and what is raised. Each step earns 1, and a term 0.25."""
    steps = []
    for entry in story.split(","):
        episode, step, *raised = entry.split()
        earned = np.float32(step != "0" or (bool(raised) and "unplaced" not in raised))
        flags = {name: np.bool_(name.rpartition("/")[2] in raised) for name in ("terminated", "truncated", *FLAGS)}
        steps.append(
            {"key": keys[int(episode)], "steps": np.int32(step), "layout_failed": np.bool_("unplaced" in raised)}
            | {"reward": earned, "cost": 2 * earned, "metrics/reward/a": earned / 4, **flags}
        )
    frame = RecordedFrames(steps, 0, TIME_LIMIT)[len(steps) - 1]
    html = summary.episode_html(frame.snapshot, frame.tally)
    assert "<b>" not in html
    return " ".join(re.sub("<[^>]*>", " ", html).split())


@pytest.mark.parametrize(
    ("story", "returns", "sentences"),
    [
        ("0 0, 0 1, 0 1, 0 2", "Step Episode Reward, return 1 2", ""),
        (
            "0 0, 0 1, 0 2, 0 3, 1 0 truncated, 1 0 truncated, 1 1",
            "Step Episode Last episode Reward, return 1 1 4 Cost 2 2 8 reward/a 0.25 0.25 1 other reward 0.75 0.75 3",
            "Last episode: truncated (time limit) after 4 steps.",
        ),
        (
            "0 0, 0 1, 1 0 terminated success",
            "Final step Episode Last episode Reward, return 1 0 2",
            "Last episode: terminated (success) after 2 steps.",
        ),
        (  # reset in the step after, as Gymnasium does
            "0 0, 0 1, 0 2 terminated <b>fell, 1 0",
            "Step Episode Last episode Reward, return 0 0 2",
            "Last episode: terminated (&lt;b&gt;fell) after 2 steps.",
        ),
        (
            "0 1 terminated diverged",
            "Step Episode Reward, return 1 1",
            "Episode: terminated (the physics diverged) after 1 step.",
        ),
        (
            "0 0 truncated layout_failed unplaced",
            "Step Episode Reward, return 0 0",
            "Episode: truncated (no layout was found) after 0 steps.",
        ),
        ("0 2, 0 3", "Step Episode, in part Reward, return 1 2", "Episode: the sums hold only the 2 seen of 3 steps."),
        (
            "0 0, 0 1, 1 0 truncated",
            "Last episode, in part Reward, return 1 0 2",
            "Last episode: truncated (time limit) after 4 steps; the sums hold only the 2 seen.",
        ),
        (
            "0 0, 0 1, 2 0 terminated",
            "Last episode, in part Reward, return 1 0 1",
            "Last episode: terminated (by the task) after 1 step or more; the sums hold only the 1 seen.",
        ),
        (  # every second step is shown, so the end may have come in either
            "0 0, 0 2, 1 0 truncated, 2 0 terminated",
            "Last episode, in part Reward, return 1 0 1",
            "Last episode: terminated (by the task) after 1 step or more; the sums hold only the 1 seen.",
        ),
        ("0 0, 0 1, 0 2, 1 1", "Last episode, in part Reward, return 1 1 2", "Last episode: its end was not seen."),
        ("0 0, 0 1, 0 2, 0 0", "Last episode, in part Reward, return 0 0 2", "Last episode: its end was not seen."),
    ],
)
def test_an_episode_s_sums_and_end_are_told_as_far_as_they_were_seen(keys, story, returns, sentences):
    words = last_words(keys, story)
    assert returns in words
    assert " ".join(re.findall(r"(?:Last episode|Episode): .*", words)) == sentences


def test_the_longest_spoke_and_the_compass_point_at_their_target():
    posed = {"pos": [0.3, 0, 0.5], "euler_deg": [20, 30, 100], "target": "ball"}
    sphere = {"kind": "proximity", "bins": 36, "elevation_bins": 18, **posed}
    sensors = {"rows": sphere, "columns": sphere | {"first_axis": "azimuth"}, "compass": {"kind": "compass", **posed}}
    ball = {"kind": "object", "shape": {"kind": "sphere", "radius": 0.1}, "pos": [1, 1, 1.2]}
    channels = {"rows": "rows.closeness", "columns": "columns.closeness", "compass": "compass.direction"}
    built = scene(entities={"ball": ball}, sensors=sensors, observations=channels)
    index, (_, data) = built._compiled.index, at_start(built)
    obs = jax.device_get(built.observer(physics="mujoco")(data))
    toward = np.subtract(ball["pos"], posed["pos"])
    distance = np.linalg.norm(toward)
    for name, sensor in index.sensors.items():
        segments = arrow(obs[name], 1)[:1] if name == "compass" else bin_spokes(sensor.probe, obs[name], 0, 1, 0.5)
        starts, ends = sensor_world_pose(index, data, sensor).apply(segments).transpose(1, 0, 2)
        longest = max(ends - starts, key=np.linalg.norm)
        assert np.linalg.norm(longest) == pytest.approx(1 if name == "compass" else np.exp(-distance), abs=1e-3)
        assert longest @ toward / distance / np.linalg.norm(longest) > np.cos(np.radians(7.1))  # half a bin, both ways


def test_what_moves_can_be_tracked():
    box = {"kind": "object", "shape": {"kind": "box", "size": [0.1, 0.1, 0.1]}}
    entities = {
        "boxes": box | {"count": 2, "place": {"extent": [2, 2]}},
        "wall": box | {"fixed": True, "pos": [3, 0, 0]},
        "robot": {"kind": "robot", "file": "builtin:point", "pos": [5, 0, 0]},
    }
    assert list(trackable_bodies(scene(entities=entities)._compiled.index)) == ["robot", "boxes/0", "boxes/1"]


@pytest.mark.parametrize("values", [[], [np.nan] * 6, [np.inf, -1, 0, 0, 0], range(5000)])
def test_any_reading_is_shown_under_its_name_as_text(values):
    html = markup.reading('"><img>', np.array(values))
    assert "<img" not in html and len(html) < 20_000
    assert not re.search(r'd="[^"]*(nan|inf)', html)
