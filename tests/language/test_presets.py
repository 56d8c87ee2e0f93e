"""Presets, and the mistakes that can be made with them, with depth models and with point clouds."""

import json

import jsonschema
import pytest
from helpers import ROOT, codes, described, only_error, scene, written

import scenecc
from scenecc._lang.sensors.presets import PRESETS

ROOM = "entities: {ground: {kind: floor}, post: {kind: object, shape: {kind: box, size: [1, 1, 3]}, pos: [2, 0, 1.5]}}"
D435 = {"kind": "camera", "preset": "realsense_d435", "pos": [0, 0, 1]}
OS1 = {"kind": "rays", "preset": "ouster_os1", "pos": [0, 0, 1]}


def probe_of(built, name="s"):
    return built._compiled.index.sensors[name].probe


def test_every_preset_builds_and_is_in_the_manual():
    sensors = {name: {"kind": kind, "preset": name, "pos": [0, 0, 1]} for kind in PRESETS for name in PRESETS[kind]}
    sensors["realsense_d405"]["pos"] = [0, 0, 0.1]  # its range is 0.5 m
    built = scene(ROOM, sensors=sensors)
    assert codes(built) == []
    assert {name: probe_of(built, name).pattern.shape for name in PRESETS["rays"]} == {
        "velodyne_vlp16": (16, 1800),
        "ouster_os0": (64, 1024),
        "ouster_os1": (64, 1024),
        "livox_mid360": (20000,),
        "hokuyo_ust10lx": (1, 1081),
        "rplidar_a2": (1, 1600),
    }
    manual = (ROOT / "docs/depth.md").read_text(encoding="utf-8")
    assert [name for name in sensors if f"`{name}`" not in manual] == []


def test_keys_beside_a_preset_win_and_the_schema_accepts_them():
    sensors = {
        "half": D435 | {"width": 424, "depth_model": {"min_range": 0.3}},
        "wide": D435 | {"fov_y_deg": 90, "depth_model": None},
        "other": D435 | {"depth_model": {"kind": "tof"}},
        "fewer": OS1 | {"pattern": {"elevation": {"count": 2}}, "far": 5},
        "listed": OS1 | {"pattern": {"elevation": {"angles_deg": [3, -1, 0]}}},
    }
    schema = json.loads((ROOT / "schemas/scene.v1.json").read_text())
    jsonschema.Draft202012Validator(schema).validate(described(ROOM, sensors=sensors))
    built = scene(ROOM, sensors=sensors)
    half, wide, other, fewer, listed = (probe_of(built, name) for name in sensors)
    assert (half.pattern.shape, half.depth_model.min_range, half.depth_model.baseline) == ((240, 424), 0.3, 0.05)
    assert (wide.pattern.fy, wide.depth_model) == (pytest.approx(240), None)
    assert (other.depth_model.baseline, other.depth_model.min_range) == (None, 0)
    assert (fewer.pattern.elevations_deg, fewer.far) == ((-22.5, 22.5), 5)
    assert (listed.pattern.elevations_deg, listed.pattern.shape) == ((3, -1, 0), (3, 1024))


def test_keys_of_a_base_and_of_an_override_win_too(tmp_path):
    written(tmp_path, json.dumps(described(ROOM, sensors={"s": D435 | {"width": 128}})), "base.yaml")
    path = written(tmp_path, "scenecc: 1\nextends: base.yaml\nsensors: {s: {preset: RealSense_D455}}")
    probe = probe_of(scenecc.build(path, overrides={"sensors.s.depth_model.step": 0.01}))
    assert (probe.pattern.shape, probe.depth_model.baseline, probe.depth_model.step) == ((72, 128), 0.095, 0.01)
    assert probe_of(scenecc.build(path, overrides={"sensors.s.depth_model": None})).depth_model is None


@pytest.mark.parametrize(
    ("sensor", "code", "words"),
    [
        (D435 | {"preset": "D435"}, "unknown-value", "realsense_d435"),
        (D435 | {"preset": "ouster_os1"}, "unknown-value", "kind: rays"),
        (D435 | {"width": "wide"}, "not-a-number", "wide"),
        (D435 | {"far": 0.1}, "out-of-range", "raise `far`"),
        (D435 | {"depth_model": {"base_line": 0.1}}, "unknown-key", "`baseline`"),
        (D435 | {"depth_model": {"max_range": 0.1}}, "out-of-range", "raise `max_range`"),
        (OS1 | {"pattern": {"elevation": {"angles_deg": [0], "count": 1}}}, "conflicting-keys", "angles_deg"),
        ({"kind": "rays"}, "missing-key", "pattern"),
        ({"kind": "point_cloud", "target": "eyes"}, "unknown-sensor", "`eye`"),
        ({"kind": "point_cloud", "target": "eye", "crop": [[0, 0, 1], [1, 1, 0]]}, "out-of-range", "z runs"),
        (D435 | {"depth_model": {"baseline": 50}}, "out-of-range", "write 0.05"),
        (D435 | {"delay": 0.05}, "not-whole", "whole steps"),
        (D435 | {"distortion": {"kind": "plumb_bob"}}, "unknown-kind", "`kind: opencv`"),
        (D435 | {"calibration": "ros.yaml", "distortion": None}, "conflicting-keys", "does not turn off"),
    ],
)
def test_a_mistake_is_reported_once(sensor, code, words):
    error = only_error(ROOM, sensors={"eye": D435, "s": sensor})
    assert error.code == code
    assert words in f"{error.message} {error.help}"


@pytest.mark.parametrize(
    ("keys", "warnings"),
    [({}, ["exact-points"]), ({"depth_model": None}, []), ({"depth_model": None, "dropout": 0.1}, ["exact-points"])],
)
def test_a_camera_s_own_points_warn_that_they_lack_its_noise(keys, warnings):
    assert codes(scene(ROOM, sensors={"s": D435 | keys}, observations={"p": "s.points"})) == warnings


def test_a_camera_warns_if_all_is_beyond_its_depth_model():
    camera = {"kind": "camera", "preset": "realsense_d405", "pos": [0, 0, 2], "euler_deg": [0, 90, 0]}
    assert codes(scene(ROOM, sensors={"s": camera})) == ["sees-nothing"]


def test_a_cloud_warns_that_it_has_a_delay_of_its_own():
    sensors = {"s": D435 | {"delay": 1}, "cloud": {"kind": "point_cloud", "target": "s"}}
    assert codes(scene(ROOM, sensors=sensors)) == ["other-delay"]
