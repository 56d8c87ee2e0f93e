"""A recording replays under a scene with other sensors and scenery, as if that scene had been run."""

import shutil

import jax
import numpy as np
import pytest
from helpers import ROOT, SCENES, written

import scenecc
from scenecc._runtime.state import scene_id
from scenecc._watch.dynamics import ADDRESSES, dynamics_hashes, nodes
from scenecc._watch.recording import initial_snapshot

SAMPLES = ROOT / "tests/samples"
SCENE = """
    scenecc: 1
    physics: {substeps: 25}
    episode: {steps: 6}
    entities:
      ground: {kind: floor}
      annex: {kind: background, file: painted.ply, pos: [{uniform: [-1, 1]}, 0, 0]}
      bulb: {kind: light, pos: [{uniform: [-1, 1]}, 0, 2]}
      robot: {kind: robot, file: "builtin:point", place: {extent: [1, 1], keepout: 0.2}}
      ball:
        kind: object
        shape: {kind: sphere, radius: 0.15}
        pos: [0.9, 0.9, 0.28]
        mass: {uniform: [0.1, 2]}
        color: {uniform: [0, 1]}
      ghost: {kind: hazard, radius: 0.2, place: {extent: [2, 2], keepout: 0.2}}
      goal: {kind: goal, radius: 0.1, place: {extent: [2, 2], keepout: 0.2}}
    sensors:
      eye: {kind: camera, pos: [1.5, {uniform: [-1, 1]}, 1], look_at: [0, 0, 0], width: 16, height: 12, delay: 1}
      gone: {kind: camera, parent: robot, fov_y_deg: {uniform: [50, 70]}, width: 4, height: 4}
      order: {kind: command, value: {uniform: [0, 1]}}
    observations: {eye: eye.rgb, order: order.value}
    task: {kind: reach, frame: robot, target: goal}
"""
ROOMS = {"choice": [str(SAMPLES / "rooms_v1" / name) for name in ("painted.ply", "tiled.obj")]}
RESTYLED = {
    "entities.annex": None,
    "entities.bulb": None,
    "entities.hall": {"kind": "background", "file": ROOMS, "pos": [0, {"uniform": [-0.5, 0.5]}, -0.1]},
    "entities.lamp": {"kind": "light", "parent": "robot", "pos": [0, 0, 2], "color": {"uniform": [0.3, 1]}},
    "entities.ground.texture": {"choice": [str(SAMPLES / "rooms_v1/tiles.png"), {"kind": "tiles"}]},
    "entities.ball.color": {"uniform": [0.5, 1]},
    "sensors.gone": None,
    "sensors.eye.width": 20,
    "sensors.eye.delay": {"uniform": [1, 3]},
    "sensors.eye.noise": {"rgb": {"uniform": [1, 9]}},
    "sensors.order.delay": 1,
    "sensors.nose": {
        "kind": "camera",
        "parent": "robot",
        "pos": [0.2, 0, {"uniform": [0.1, 0.3]}],
        "width": 8,
        "height": 8,
    },
    "sensors.last": {"kind": "action", "stack": 3},
    "sensors.walk": {"kind": "command", "value": {"uniform": [-1, 1]}, "every": {"choice": [0.05, 0.1]}, "stack": 2},
    "sensors.touch": {"kind": "contact", "parent": "ball", "stack": 2},
    "observations.nose": "nose.rgb",
    "observations.last": "last.value",
    "observations.walk": "walk.value",
    "observations.air": "touch.air_time",
}
WORLDS, STEPS = 2, 10


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scene")
    shutil.copy(SAMPLES / "rooms_v1/painted.ply", folder)
    return written(folder, SCENE)


class Wind:
    """Its forces are kept by body, and scenery moves the bodies' numbers."""

    keeps_scene_task = True

    def reset(self, context):
        return scenecc.TaskResult()

    def before_physics(self, context, memory):
        return context.with_force("ball", force=[0.1, 0, 0])

    def step(self, context, memory):
        return scenecc.TaskResult()


def run_and_record(built, file):
    """Returns the environment and its states. One command is set by hand, which no key can give again."""
    envs = built.vector_env(WORLDS, physics="mujoco", task=Wind())
    states = [envs.set_command(envs.reset(jax.random.key(3)), "order", 7.0)]
    for action in np.random.default_rng(0).uniform(-1.2, 1.2, (STEPS, WORLDS, *envs.action_spec.shape)):
        states.append(envs.step(states[-1], action))
    with built.recorder(file) as recorder:
        for state in states:
            recorder.add(state)
    return envs, states


@pytest.fixture(scope="module")
def runs(path):
    found = {}
    for name, overrides in (("plain", {}), ("restyled", RESTYLED)):
        built, file = scenecc.build(path, overrides=overrides), path.with_name(f"{name}.npz")
        found[name] = built, file, *run_and_record(built, file)
    return found


def rows(steps, which):
    return {name: array[which] for name, array in steps.items()}


@pytest.mark.slow
def test_a_replay_observes_what_running_the_other_scene_does(runs):
    built, own_file, envs, states = runs["restyled"]
    found = built.read_recording(runs["plain"][1])
    for step, state in enumerate(states):
        jax.tree.map(np.testing.assert_array_equal, envs.restore(rows(found, step)).obs, state.obs)
    jax.tree.map(np.testing.assert_array_equal, found, built.read_recording(own_file))
    assert len(np.unique(found["key"][..., 0])) == 2 * WORLDS
    assert len(np.unique([state.obs["air"] for state in states])) > 2


@pytest.mark.slow
def test_a_scene_with_less_gets_the_snapshots_of_its_own_run(runs):
    built, own_file, *_ = runs["plain"]
    found = built.read_recording(runs["restyled"][1])
    jax.tree.map(np.testing.assert_array_equal, found, built.read_recording(own_file))


@pytest.mark.slow
def test_steps_that_were_not_recorded_are_a_warning_and_spoil_no_others(runs, tmp_path):
    plain, file, *_ = runs["plain"]
    restyled, own_file, *_ = runs["restyled"]
    with plain.recorder(tmp_path / "late.npz") as recorder:
        recorder.extend(rows(plain.read_recording(file), slice(2, None)))
    with pytest.warns(UserWarning, match="not recorded, so 8 of the 18 snapshots"):
        found = restyled.read_recording(tmp_path / "late.npz")
    truth = restyled.read_recording(own_file)
    jax.tree.map(np.testing.assert_array_equal, rows(found, slice(4, None)), rows(truth, slice(6, None)))


@pytest.fixture(scope="module")
def still(path):
    """A recording of the scene's initial state."""
    built, file = scenecc.build(path), path.with_name("still.npz")
    with built.recorder(file) as recorder:
        recorder.add(initial_snapshot(built._compiled) | {"scene": scene_id(built.fingerprint)})
    return file


@pytest.mark.parametrize(
    ("overrides", "reason"),
    [
        ({"entities.ball.shape.radius": 0.16}, "the colliders of `ball`"),
        ({"entities.ball.mass": 1}, "the random mass of `ball`"),
        ({"entities.ball.pos": [0.9, 0.8, 0.28]}, "the starting state of `ball`"),
        ({"entities.ground.friction": 0.5}, "the colliders of `ground`"),
        ({"entities.ghost.radius": 0.3}, "the shape or parent of `ghost`"),
        ({"entities.goal.place.extent": [3, 3]}, "the placement of `goal`"),
        ({"entities.robot.properties": [{"target": "*", "damping": 3}]}, "the joints of `robot`"),
        ({"entities.annex.collides": True, "entities.annex.resolution": 0.5}, "`rooms`"),
        ({"entities.ghost": None}, "its entities include `ghost`, which this scene lacks"),
        ({"physics.timestep": 0.001}, "the options of `physics`"),
        ({"physics.substeps": 10}, "`substeps`"),
        ({"episode.steps": 7}, "`episode`"),
        ({"task.bonus": 2}, "`task`"),
    ],
    ids=lambda value: next(iter(value)) if isinstance(value, dict) else "",
)
def test_other_dynamics_are_refused_with_what_differs(path, still, overrides, reason):
    with pytest.raises(scenecc.SceneError) as caught:
        scenecc.build(path, overrides=overrides | {"entities.bulb": None, "sensors.gone": None}).read_recording(still)
    (error,) = caught.value.diagnostics
    assert error.code == "different-scene"
    assert reason in error.message
    assert "bulb" not in error.message


@pytest.mark.parametrize(
    ("uses", "change", "reason"),
    [
        ({"entities.ball.parent": "annex"}, {"entities.annex.euler_deg": [0, 0, 9]}, "the placement of `annex`"),
        ({"task.target": "bulb", "task.within": 0.1}, {"entities.bulb.pos": [1, 1, 1]}, "the pose of `bulb`"),
        (
            {"terminations": {"told": {"kind": "command", "above": 0.9}}},
            {"sensors.order.value": 0.3},
            "the sensor `order`, which the task reads",
        ),
    ],
    ids=["parent", "target", "command"],
)
def test_scenery_and_sensors_count_once_the_dynamics_use_them(path, uses, change, reason):
    before, after = (
        dynamics_hashes(scenecc.build(path, overrides=each)._compiled.index) for each in (uses, uses | change)
    )
    assert before[reason] != after[reason]


def test_a_model_of_one_s_own_may_gain_cameras_lights_and_decoration(tmp_path):
    def hashes(old, new):
        text = (SAMPLES / "library_v2/cell.xml").read_text().replace(old, new)
        return dynamics_hashes(scenecc.build(written(tmp_path, text, "cell.xml"))._compiled.index)

    rig = '<body pos="1 1 1"><camera name="top"/><light/><geom size="1" contype="0" conaffinity="0"/></body>'
    before = hashes("", "")
    assert hashes('<light pos="0 0 2"/>', rig) == before
    assert hashes('size="0.06"', 'size="0.07"')["the colliders of `model`"] != before["the colliders of `model`"]


def test_an_action_sensor_needs_recorded_actions(path, still):
    with pytest.raises(scenecc.SceneError, match="no-actions"):
        scenecc.build(path, overrides={"sensors.last": {"kind": "action"}}).read_recording(still)


def test_a_recording_of_the_first_release_replays_under_other_sensors_once_it_is_copied(tmp_path):
    sample = SAMPLES / "rooms_v1"
    original = scenecc.build(sample / "scene.yaml")
    other = scenecc.build(sample / "scene.yaml", overrides={"sensors.side.width": 48, "sensors.head.stack": None})
    with pytest.raises(scenecc.SceneError, match=r"original\.read_recording"):
        other.read_recording(sample / "run.npz")
    steps = original.read_recording(sample / "run.npz")
    with original.recorder(tmp_path / "copy.npz") as recorder:
        recorder.extend(steps)
    found = other.read_recording(tmp_path / "copy.npz")
    np.testing.assert_array_equal(found["data/userdata"], steps["data/userdata"])
    np.testing.assert_array_equal(found["past/qpos"], steps["past/qpos"][:, :, 1:])


@pytest.mark.slow
@pytest.mark.parametrize(
    "file",
    [SCENES / "wipe.yaml", SCENES / "guard_point_8ghosts.yaml", SAMPLES / "library_v2/scene.yaml"],
    ids=["arm", "motions", "own model"],
)
def test_scenery_and_sensors_change_no_scene_s_dynamics(file):
    built = scenecc.build(file)
    program = built._compiled.program
    dressing = {
        "entities.aaa": {"kind": "light", "pos": [{"uniform": [0, 1]}, 0, 2]},
        "entities.aab": {"kind": "background", "file": str(SAMPLES / "rooms_v1/painted.ply")},
        "sensors.aac": {"kind": "camera", "pos": [{"uniform": [0, 1]}, 0, 9], "width": 4, "height": 4},
    }
    dressed = scenecc.build(file, overrides=dressing)
    assert dynamics_hashes(dressed._compiled.index) == dynamics_hashes(built._compiled.index)
    assert {name for node in nodes(program) for name in vars(node) if name.endswith("address")} <= set(ADDRESSES)
