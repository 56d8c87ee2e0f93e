"""Which rows of a recording are paired, on rows that are written out by hand."""

from pathlib import Path

import numpy as np
import pytest

import scenecc
from scenecc._datasets.selection import select
from scenecc._ir.program import Program
from scenecc._runtime import streams
from scenecc._watch.recording import Recording

FLAGS = {
    "T": "terminated",
    "U": "truncated",
    "S": "metrics/success",
    "D": "metrics/diverged",
    "L": "layout_failed",
    "l": "metrics/layout_failed",
}
PROGRAM = Program(substeps=1, episode_steps=4, entities=())


@pytest.fixture(scope="module")
def chosen():
    """A row is its episode (`b` follows `a`), its step and its flags. Gives each episode's world and rows."""
    keys = [np.array([1, 2], np.uint32)]
    for _ in range(4):
        keys.append(np.asarray(streams.stream(keys[-1], "next")))

    def choose(*worlds, success=None, partial=False, action=1.0):
        rows = list(zip(*(world.split() for world in worlds), strict=True))
        arrays = {name: np.array([[flag in each[2:] for each in row] for row in rows]) for flag, name in FLAGS.items()}
        arrays["key"] = np.array([[keys["abcde".index(each[0])] for each in row] for row in rows])
        arrays["steps"] = np.array([[int(each[1]) for each in row] for row in rows])
        arrays["action"] = np.full((len(rows), len(worlds), 1), action)
        recording = Recording(snapshots=arrays, worlds=tuple(range(len(worlds))), warnings=())
        selection = select(PROGRAM, recording, Path("run.npz"), success=success, partial=partial)
        found = [(each.column, *each.rows) for each in selection.episodes]
        return found, " | ".join(warning.message for warning in selection.warnings)

    return choose


@pytest.mark.parametrize(
    ("rows", "whole", "all_of_them", "warned"),
    [
        ("a0 a1 a2 a3 b0U b1 c0T", [(0, 1, 2, 3), (4, 5)], None, ""),  # vector_env
        ("a0 b0T c0T", [(0,), (1,)], None, ""),
        ("a0 a1 a2T b0 b1T", [(0, 1), (3,)], None, ""),  # a reset is a row of its own
        ("a0 a1T a0 a1 a2T", [(0,), (2, 3)], None, ""),  # the same key twice
        ("a0 a1T a2 a3T a4U b0 b1T", [(0,), (5,)], None, ""),  # stepped on after the end
        ("a0 a0 a1T", [(1,)], None, ""),
        ("a0 a1 b0T b1 b2", [(0, 1)], [(0, 1), (2, 3)], "1 unfinished"),
        ("a0 a1 b0 b1T", [(2,)], [(0,), (2,)], "1 unfinished"),  # cut short by a reset
        ("a2 a3 b0U c0T", [(2,)], [(0, 1), (2,)], "1 without a start"),
        ("b0U b1 c0T", [(0, 1)], None, ""),
        ("a0 a1 a3 a4U b0 b1T", [(4,)], [(0,), (2,), (4,)], "skips or repeats steps, first at row 2"),
        ("a0 a1 a1 a2T b0 b1T", [(4,)], [(0,), (2,), (4,)], "skips or repeats"),
        ("a0 a1 a2 b0U c0T", [(3,)], [(0, 1), (3,)], "1 unfinished"),  # the step before the time limit is missing
        ("a0 a1 c0T d0T", [(2,)], [(0,), (2,)], "1 unfinished"),  # a whole episode is
        ("a0 b0TD b1 c0T", [(1, 2)], None, "1 diverged"),
        ("a0 b0TLl c0Ul d0T", [(0,), (2,)], None, "1 with a failed layout"),
        ("a0ULl a1ULl b0 b1T", [(2,)], None, "1 with a failed layout"),
        ("a0 a1 b0Ul", [(0, 1)], None, ""),  # no place for the next goal
    ],
)
def test_episodes(chosen, rows, whole, all_of_them, warned):
    found, warnings = chosen(rows)
    assert found == [(0, *each) for each in whole]
    assert warned in warnings and bool(warned) == bool(warnings)
    assert chosen(rows, partial=True)[0] == [(0, *each) for each in all_of_them or whole]


def test_a_step_that_another_world_shows_to_be_skipped_is_not_taken_for_the_last(chosen):
    assert chosen("a0 a1 b0T", "a0 a1 a2")[0] == [(0, 0, 1)]
    assert chosen("a0 a1 b0T", "a0 a1 a3", partial=True)[0] == [(0, 0), (1, 0)]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [("a0 a2 b0T c0T c2", "skips or repeats"), ("a0", "no row is followed"), ("a1 a2", "1 without a start")],
)
def test_nothing_to_export(chosen, rows, cause):
    with pytest.raises(scenecc.SceneError, match=cause):
        chosen(rows)


def test_actions_that_are_all_zero_are_suspect(chosen):
    assert chosen("a0 a1T", action=0.0) == ([(0, 0)], "every recorded action is 0")


def test_success_belongs_to_the_episode_whose_step_had_it(chosen):
    rows = "a0 a1S b0T b1 c0TS c1 d0T"
    assert chosen(rows, success="once") == ([(0, 0, 1), (0, 2, 3)], "")
    assert chosen(rows, success="at_end") == ([(0, 2, 3)], "")
    with pytest.raises(scenecc.SceneError, match="1 unsuccessful"):
        chosen("a0 a1T a2S", success="once")
