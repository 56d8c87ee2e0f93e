"""A recording before it is closed: while it is written, after a kill, and on a full disk."""

import contextlib
import json
import shutil
import signal
import tracemalloc

import jax
import numpy as np
import pytest
from helpers import ROOT, python

import scenecc

SAMPLE = ROOT / "tests/samples/rooms_v1"


@pytest.fixture(scope="module")
def rooms():
    return scenecc.load(SAMPLE / "bundle")


@pytest.fixture(scope="module")
def steps(rooms):
    return rooms.read_recording(SAMPLE / "run.npz")


def rows(steps, which):
    return {name: array[which] for name, array in steps.items()}


def assert_unclosed(scene, path, expected):
    with pytest.warns(UserWarning, match="not closed"):
        jax.tree.map(np.testing.assert_array_equal, scene.read_recording(path), expected)


@pytest.fixture
def journal(rooms, steps, tmp_path):
    """The bytes of an unclosed recording of five steps, and the size of a step."""
    path = tmp_path / "whole.npz"
    with rooms.recorder(path) as recorder:
        recorder.extend(rows(steps, slice(4)))
        shorter = path.stat().st_size
        recorder.add(rows(steps, 4))
        return path.read_bytes(), path.stat().st_size - shorter


def test_each_step_can_be_read_at_once_and_closing_gives_an_archive(rooms, steps, tmp_path):
    path = tmp_path / "run.npz"
    with rooms.recorder(path) as recorder:
        for step in range(5):
            recorder.add(rows(steps, step))
            assert_unclosed(rooms, path, rows(steps, slice(step + 1)))
    with np.load(path) as archive, np.load(SAMPLE / "run.npz") as released:
        assert set(archive) == set(released)
        assert json.loads(archive["header"].tobytes())["version"] == 1
        for name in set(released) - {"header"}:
            np.testing.assert_array_equal(archive[name], released[name], strict=True)


@pytest.mark.slow
def test_a_killed_program_loses_neither_its_steps_nor_the_earlier_recording(rooms, steps, tmp_path):
    path = shutil.copy(SAMPLE / "run.npz", tmp_path / "run.npz")
    program = """
        import os, signal, sys, scenecc
        scene = scenecc.load(sys.argv[1] + "/bundle")
        steps = scene.read_recording(sys.argv[1] + "/run.npz")
        with scene.recorder(sys.argv[2]) as recorder:
            for step in range(3):
                recorder.add({name: array[step] for name, array in steps.items()})
            os.kill(os.getpid(), signal.SIGKILL)
    """
    assert python("-c", program, SAMPLE, path).returncode == -signal.SIGKILL
    assert_unclosed(rooms, path, rows(steps, slice(3)))
    assert (tmp_path / "run.npz.earlier1").read_bytes() == (SAMPLE / "run.npz").read_bytes()


def test_a_torn_last_write_costs_that_step_alone(rooms, steps, journal, tmp_path):
    (content, size), path = journal, tmp_path / "torn.npz"
    for torn in (content[:-1], content[: 1 - size], content[:-50] + bytes(50 + 2 * size)):
        path.write_bytes(torn)
        assert_unclosed(rooms, path, rows(steps, slice(4)))


def test_damage_before_the_end_is_an_error(rooms, journal, tmp_path):
    (content, size), path = journal, tmp_path / "damaged.npz"
    first = len(content) - 5 * size
    flipped = [content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :] for at in range(16, first + 4 * size, 401)]
    without_a_row = content[:first] + content[first + size :]
    for damaged in (*flipped, without_a_row, content[:20], content[: first - 1], content[: first + 9]):
        path.write_bytes(damaged)
        with pytest.raises(scenecc.SceneError, match="damaged-recording"):
            rooms.read_recording(path)


@contextlib.contextmanager
def files_of_at_most(size):
    """Writes beyond it are cut short and then fail, as on a full disk."""
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_full_disk_loses_nothing_and_the_recorder_can_go_on(rooms, steps, tmp_path):
    path = shutil.copy(SAMPLE / "run.npz", tmp_path / "run.npz")
    recorder = rooms.recorder(path)
    with pytest.raises(scenecc.SceneError, match="cannot-write"), files_of_at_most(100):
        recorder.add(rows(steps, 0))
    assert path.read_bytes() == (SAMPLE / "run.npz").read_bytes()

    recorder.extend(rows(steps, slice(2)))
    with pytest.raises(scenecc.SceneError, match=r"steps before this \(2\)"), files_of_at_most(path.stat().st_size + 9):
        recorder.extend(rows(steps, slice(2, 5)))
    with pytest.raises(scenecc.SceneError, match=r"steps before this \(2\)"), files_of_at_most(100):
        recorder.close()
    assert_unclosed(rooms, path, rows(steps, slice(2)))

    recorder.extend(rows(steps, slice(2, 5)))
    recorder.close()
    jax.tree.map(np.testing.assert_array_equal, rooms.read_recording(path), steps)
    assert list(tmp_path.iterdir()) == [path]


def test_memory_does_not_grow_with_the_recording(rooms, steps, tmp_path, monkeypatch):
    monkeypatch.setattr("scenecc._watch.journal._BLOCK_BYTES", 2**16)
    many = rows(steps, np.arange(500) % 5)
    with rooms.recorder(tmp_path / "run.npz") as recorder:
        recorder.extend(many)
        tracemalloc.start()
        for _ in range(7):
            recorder.extend(many)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    recorded = rooms.read_recording(tmp_path / "run.npz")
    assert peak < sum(array.nbytes for array in recorded.values()) / 8
    jax.tree.map(np.testing.assert_array_equal, recorded, rows(steps, np.arange(4000) % 5))


@pytest.mark.parametrize("order", [1, -1])
def test_steps_with_and_without_actions_give_a_recording_without(rooms, steps, tmp_path, order):
    newer = steps | {"action": np.ones((5, 3, 2), np.float32), "physics": np.ones((5, 3), np.uint8)}
    with pytest.warns(UserWarning, match="no actions"), rooms.recorder(tmp_path / "run.npz") as recorder:
        for part in (steps, newer)[::order]:
            recorder.extend(part)
    jax.tree.map(
        np.testing.assert_array_equal, rooms.read_recording(tmp_path / "run.npz"), rows(steps, np.arange(10) % 5)
    )


@pytest.mark.filterwarnings("ignore:the recording was not closed")
@pytest.mark.parametrize("name", ["run.npz", "unclosed.npz"])
def test_the_samples_open_whole_even_under_other_sensors(steps, name):
    """A change to what the dynamics' hashes cover would refuse every recording that users have."""
    other = scenecc.build(SAMPLE / "scene.yaml", overrides={"sensors.side.width": 48})
    found = other.read_recording(ROOT / "tests/samples/journal_v2" / name)
    with np.load(SAMPLE / "expected.npz") as expected:
        np.testing.assert_array_equal(found["action"][1:], expected["actions"].astype(np.float32))
    for entry in steps.keys() - {"scene"}:
        np.testing.assert_allclose(found[entry], steps[entry], rtol=1e-4, atol=1e-5, err_msg=entry)
