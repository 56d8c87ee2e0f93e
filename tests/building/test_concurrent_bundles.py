"""Several processes at one bundle folder, and writers that fail or are killed."""

import errno
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import yaml
from helpers import described, python, scene, succeeded
from PIL import Image

import scenecc


def room(folder, number):
    """Each has its own MJCF, mesh and sensor."""
    mesh = folder / f"room{number}.obj"
    mesh.write_text(f"v 0 0 0\nv {number + 1} 0 0\nv 0 1 0\nv 0 0 1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n")
    return {
        "entities": {"room": {"kind": "background", "file": str(mesh)}},
        "sensors": {f"pose{number}": {"kind": "pose", "target": "room"}},
    }


def names(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


@pytest.fixture
def rooms(tmp_path):
    built = [scene(**room(tmp_path, number)) for number in range(4)]
    for number, each in enumerate(built):
        each.write(tmp_path / f"clean{number}")
    return built


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_eight_writers_and_a_reader_share_a_folder(rooms, tmp_path):
    code = """
    import multiprocessing, scenecc
    rooms = [scenecc.load(f"clean{number}") for number in range(4)]
    context = multiprocessing.get_context("fork")
    start, written = context.Barrier(8), context.Event()

    def write(rank):
        start.wait()
        for turn in range(10):
            rooms[(rank + turn) % 4].write("out")
            written.set()
            scenecc.load("out").mj_model()

    ranks = [context.Process(target=write, args=(rank,)) for rank in range(8)]
    for rank in ranks:
        rank.start()
    assert written.wait(100)
    while any(rank.is_alive() for rank in ranks):
        assert scenecc.load("out").fingerprint in [room.fingerprint for room in rooms]
    assert [rank.exitcode for rank in ranks] == [0] * 8
    """
    succeeded(python("-c", code, cwd=tmp_path))
    last = [each.fingerprint for each in rooms].index(scenecc.load(tmp_path / "out").fingerprint)
    assert names(tmp_path / "out") == names(tmp_path / f"clean{last}")


def test_threads_share_a_folder(rooms, tmp_path):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda built: built.write(tmp_path / "out"), rooms * 4))
    assert scenecc.load(tmp_path / "out").fingerprint in [built.fingerprint for built in rooms]


def test_a_reader_whose_files_are_replaced_under_it_gets_the_new_bundle(rooms, tmp_path, monkeypatch):
    read_bytes, pending = Path.read_bytes, [rooms[1]]

    def overtaken(path):
        if path.name == "scene.xml" and pending:
            pending.pop().write(tmp_path / "clean0")
        return read_bytes(path)

    monkeypatch.setattr(Path, "read_bytes", overtaken)
    assert scenecc.load(tmp_path / "clean0").fingerprint == rooms[1].fingerprint


@pytest.mark.slow
def test_commands_that_share_a_folder_leave_the_previews_of_its_bundle(tmp_path):
    for number in range(3):
        (tmp_path / f"{number}.yaml").write_text(yaml.safe_dump(described("", **room(tmp_path, number))))
    with ThreadPoolExecutor(3) as pool:
        runs = pool.map(lambda n: python("-m", "scenecc", "build", f"{n}.yaml", "-o", "out", cwd=tmp_path), range(3))
        list(map(succeeded, runs))
    (sensor,) = scenecc.load(tmp_path / "out")._compiled.program.sensors
    others = [name for name in names(tmp_path / "out") if not name.startswith("assets/")]
    assert others == ["manifest.json", f"previews/{sensor.name}.png", "scene.xml"]
    with Image.open(tmp_path / "out" / others[1]) as preview:
        preview.verify()


@pytest.mark.parametrize("error", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")], ids=repr)
@pytest.mark.parametrize("failing", range(3), ids=["manifest", "asset", "xml"])
def test_a_failed_write_leaves_the_folder_as_it_was(rooms, tmp_path, monkeypatch, error, failing):
    before, calls = names(tmp_path / "clean0"), iter(range(9))

    def sync(descriptor):
        if next(calls) == failing:
            raise error

    monkeypatch.setattr(os, "fsync", sync)
    with pytest.raises(scenecc.SceneError if isinstance(error, OSError) else KeyboardInterrupt):
        rooms[1].write(tmp_path / "clean0")
    assert names(tmp_path / "clean0") == before
    assert scenecc.load(tmp_path / "clean0").fingerprint == rooms[0].fingerprint


@pytest.mark.parametrize(("function", "call", "left"), [("fsync", 2, 0), ("replace", 3, 1)])
def test_the_next_writer_clears_what_a_killed_one_left(rooms, tmp_path, function, call, left):
    code = f"""
    import os, scenecc
    real, calls = os.{function}, iter(range(9))
    os.{function} = lambda *arguments: os._exit(9) if next(calls) == {call} else real(*arguments)
    scenecc.load("clean1").write("clean0")
    """
    assert python("-c", code, cwd=tmp_path).returncode == 9
    assert scenecc.load(tmp_path / "clean0").fingerprint == rooms[left].fingerprint
    rooms[2].write(tmp_path / "clean0")
    assert names(tmp_path / "clean0") == names(tmp_path / "clean2")
