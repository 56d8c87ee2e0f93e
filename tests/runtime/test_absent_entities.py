"""`count: 0`."""

import jax
import numpy as np
import pytest
from helpers import at_start, codes, described, only_error, scene

import scenecc

ARENA = """
entities:
  ground: {kind: floor}
  robot: {kind: robot, file: "builtin:point"}
  hazards: {kind: hazard, count: 3, radius: 0.2, place: {extent: [3, 3]}, cost: {kind: depth, target: robot}}
  vases:
    kind: object
    count: 2
    shape: {kind: box, size: [0.2, 0.2, 0.2]}
    place: {extent: [3, 3]}
    cost: {kind: contact, target: robot}
sensors:
  near: {kind: proximity, parent: robot, target: hazards}
  near_any: {kind: proximity, parent: robot, target: ["vases/*", "haz*"], elevation_bins: 2}
  bump: {kind: contact, parent: robot, target: vases}
"""


def emptied(**sensors):
    description = described(ARENA)
    description["entities"]["hazards"]["count"] = description["entities"]["vases"]["count"] = 0
    description["sensors"] |= sensors
    return description


def test_sensors_and_costs_keep_their_shapes_and_read_nothing(tmp_path):
    built = scenecc.build(emptied())
    assert codes(built) == []
    assert built.observation_spec == scene(ARENA).observation_spec
    assert not [name for name in built.segments if name.startswith(("hazards", "vases"))]
    built.write(tmp_path)
    env = scenecc.load(tmp_path).env(physics="mujoco")
    state = env.step(env.reset(jax.random.key(0)), np.ones(2))
    assert not any(reading.any() for reading in state.obs.values())
    assert state.cost == 0
    assert env.pose(state, "hazards")[0].shape == (0, 3)


@pytest.mark.slow
def test_cameras_see_and_ignore_nothing_of_it():
    eye = {"kind": "camera", "pos": [1, 1, 2], "look_at": [1, 1, 0], "width": 4, "height": 4}
    description = emptied(only=eye | {"sees": "vases"}, rest=eye | {"ignores": "vases"})
    built = scenecc.build(description | {"observations": {"only": "only.segmentation", "rest": "rest.depth"}})
    obs = built.observer()(at_start(built)[1])
    np.testing.assert_array_equal(obs["only"], -1)
    np.testing.assert_allclose(obs["rest"], 2, atol=1e-5)


@pytest.mark.parametrize(
    ("sections", "key"),
    [
        ({"sensors": {"way": {"kind": "compass", "parent": "robot", "target": "hazards/0"}}}, "sensors.way.target"),
        ({"sensors": {"eye": {"kind": "camera", "parent": "vases"}}}, "sensors.eye.parent"),
        ({"task": {"kind": "reach", "frame": "robot", "target": "hazards"}}, "task.target"),
        ({"task": {"kind": "wipe", "frame": "robot", "within": 0.1, "target": "hazards"}}, "task.target"),
    ],
)
def test_what_needs_a_frame_of_it_is_an_error(sections, key):
    error = only_error(**emptied() | sections)
    assert (error.code, error.key) == ("absent-entity", key)


def test_its_joints_are_an_empty_set():
    entities = {
        "r": {"kind": "robot", "file": "builtin:point"},
        "door": {"kind": "object", "file": "a.xml", "count": 0},
    }
    built = scene(entities=entities, sensors={"q": {"kind": "joints", "target": ["r", "door"]}})
    assert built.observation_spec["q"].shape == (3,)
