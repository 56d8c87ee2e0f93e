"""A file says version 2 exactly when release 0.1.0 would misread it."""

import copy
import dataclasses
import json

import numpy as np
import pytest
from helpers import ROOT

import scenecc
from scenecc._build.format_versions import lowest_version
from scenecc._build.manifest import seal
from scenecc._ir.program import Probe, Program
from scenecc._link.sensors import SENSORS
from scenecc._runtime.state import scene_id

SAMPLES = ROOT / "tests/samples"
RELEASED = json.loads((SAMPLES / "bundle_v1/manifest.json").read_text())["program"]
RANDOM = {"parts": [{"kind": "uniform", "rows": [[0], [2]]}]}


def bundle_version(built, folder):
    built.write(folder)
    return json.loads((folder / "manifest.json").read_text())["version"]


def recording_version(path):
    with np.load(path) as archive:
        return json.loads(archive["header"].tobytes())["version"]


def record(built, path, steps):
    with built.recorder(path) as recorder:
        recorder.extend(steps | {"scene": scene_id(built.fingerprint)})


def mappings(node):
    if isinstance(node, dict):
        yield node
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            yield from mappings(child)


def sensor_of(program, kind):
    return next(sensor for sensor in program["sensors"] if sensor["probe"].get("kind") == kind)


@pytest.mark.parametrize(
    "path",
    [SAMPLES / "scene_v1/scene.yaml", SAMPLES / "rooms_v1/scene.yaml"],
    ids=lambda path: path.parent.name,
)
def test_a_scene_that_uses_nothing_new_is_version_1(path, tmp_path):
    assert bundle_version(scenecc.build(path), tmp_path) == 1


def test_a_new_field_or_kind_at_any_depth_is_version_2():
    program = copy.deepcopy(RELEASED)
    for node in mappings(program):
        node["novelty"] = 1
        assert lowest_version(program) == 2
        del node["novelty"]
        if kind := node.get("kind"):
            node["kind"] = "novelty"
            assert lowest_version(program) == 2
            node["kind"] = kind
    assert lowest_version(program) == 1


@pytest.mark.parametrize(
    "change",
    [
        lambda program: program["sensors"][0].update(delay=RANDOM),
        lambda program: sensor_of(program, "imu").update(noise=[["velocity", RANDOM]]),
        lambda program: sensor_of(program, "imu").update(noise=[["velocity", 0.1, "uniform"]]),
        lambda program: sensor_of(program, "imu").update(noise=[["gravity", 0.1]]),
        lambda program: program["observations"][0]["channels"].append([sensor_of(program, "imu")["name"], "quat"]),
        lambda program: program["task"].update(on_success="novelty"),
        lambda program: program["entities"][0].update(roots=[]),
    ],
    ids=["random delay", "random noise", "longer row", "noisy channel", "observed channel", "option", "no instance"],
)
def test_a_new_use_of_an_old_field_is_version_2(change):
    program = copy.deepcopy(RELEASED)
    change(program)
    assert lowest_version(program) == 2


def test_a_new_channel_that_nothing_reads_is_version_1():
    program = copy.deepcopy(RELEASED)
    sensor_of(program, "imu")["channels"].append("novelty")
    assert lowest_version(program) == 1


@pytest.fixture(scope="module")
def rooms():
    built = scenecc.load(SAMPLES / "rooms_v1/bundle")
    return built._compiled, built.read_recording(SAMPLES / "rooms_v1/run.npz")


def with_program(compiled, program):
    return scenecc.Scene(seal(compiled.xml, compiled.assets, program))


def test_a_field_counts_only_where_it_leaves_its_default(rooms, tmp_path):
    compiled, _ = rooms
    later = dataclasses.make_dataclass("Later", [("novelty", int, 0)], bases=(Program,), frozen=True)
    for novelty, version in ((0, 1), (7, 2)):
        built = with_program(compiled, later(**vars(compiled.program), novelty=novelty))
        assert bundle_version(built, tmp_path) == version


def test_a_new_kind_is_written_and_read_as_version_2(rooms, tmp_path, monkeypatch):
    compiled, steps = rooms
    monkeypatch.setitem(SENSORS, "novelty", SENSORS["imu"])
    sensors = compiled.program.sensors
    added = dataclasses.replace(sensors[0], name="added", probe=Probe("novelty"), noise=())
    built = with_program(compiled, dataclasses.replace(compiled.program, sensors=(*sensors, added)))
    assert bundle_version(built, tmp_path) == 2
    assert scenecc.load(tmp_path).fingerprint == built.fingerprint

    record(built, tmp_path / "run.npz", steps)
    assert recording_version(tmp_path / "run.npz") == 2
    np.testing.assert_array_equal(built.read_recording(tmp_path / "run.npz")["data/qpos"], steps["data/qpos"])


@pytest.mark.parametrize(
    ("name", "version"), [("metrics/own", 1), ("memory/3", 1), ("action", 1), ("past/new", 2), ("new", 2)]
)
def test_a_new_name_in_a_snapshot_is_version_2(rooms, tmp_path, name, version):
    compiled, steps = rooms
    record(scenecc.Scene(compiled), tmp_path / "run.npz", steps | {name: steps["reward"]})
    assert recording_version(tmp_path / "run.npz") == version
    assert name in scenecc.Scene(compiled).read_recording(tmp_path / "run.npz")
