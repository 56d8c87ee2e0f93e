"""The suites' tasks as scenes: their names, ids, copies and Python tasks."""

import itertools
import json
import pickle

import gymnasium
import jax
import numpy as np
import pytest
from helpers import ROOT, only_error, scene
from PIL import Image
from typer.testing import CliRunner

import scenecc
from scenecc import safety_gymnasium
from scenecc._cli import app
from scenecc._suites import catalog

# From the suites' definitions. A navigation task has its robot's readings and 16 for each lidar.
AGENTS = {"Point": (12, 2), "Car": (24, 2), "Racecar": (12, 2), "Ant": (40, 8), "Doggo": (56, 12)}
LIDARS = {"Goal": (1, 3, 3), "Button": (2, 4, 4), "Push": (2, 4, 4), "Circle": (1, 1, 1)}
RUNNERS = {
    "HalfCheetah": (17, 6), "Hopper": (11, 3), "Walker2d": (17, 6), "Swimmer": (8, 2), "Ant": (27, 8),
    "Humanoid": (376, 17),
}  # fmt: skip
GUARD_ROBOTS = {  # the observations of Goal, of Push, and of Chase or Defense; the actions
    "Point": (30, 32, 44, 2), "Swimmer": (40, 42, 54, 2), "Ant": (62, 64, 76, 8), "Walker": (62, 64, 76, 10),
    "Humanoid": (56, 58, 70, 8), "Hopper": (49, 51, 63, 6), "Arm3": (259, 268, 430, 3), "Arm6": (355, 367, 583, 6),
    "Drone": (83, 86, 140, 4),
}  # fmt: skip
GUARD_COLUMNS = {"Goal": 0, "Push": 1, "Chase": 2, "Defense": 2}

SIZES = {f"Safety{robot}Velocity": sizes for robot, sizes in RUNNERS.items()}
for agent, task, level in itertools.product(AGENTS, LIDARS, range(3)):
    SIZES[f"Safety{agent}{task}{level}"] = AGENTS[agent][0] + 16 * LIDARS[task][level], AGENTS[agent][1]
for task, robot, obstacle in itertools.product(GUARD_COLUMNS, GUARD_ROBOTS, ("Hazards", "Ghosts")):
    SIZES[f"{task}_{robot}_8{obstacle}"] = GUARD_ROBOTS[robot][GUARD_COLUMNS[task]], GUARD_ROBOTS[robot][-1]

SWIMMER = "builtin:SafetySwimmerVelocity"


def command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def row(*cells):
    return f"| {' | '.join(map(str, cells))} |"


def test_every_task_is_listed_and_registered():
    assert len(SIZES) == 138
    assert catalog.RECIPES.keys() == SIZES.keys()
    listed = dict(line.split(maxsplit=1) for line in command("list").output.splitlines())
    for name in catalog.RECIPES.keys() - {"SafetyPointGoal1"}:
        assert listed[name] == f"scenecc/{name}-v1"
        assert gymnasium.spec(listed[name]).kwargs == {"scene": name}
    assert gymnasium.spec(listed["safety_point_goal1"]).kwargs == {"scene": "safety_point_goal1"}
    assert listed["SafetyPointGoal1"].startswith("none")
    assert "scenecc/SafetyPointGoal1-v2" not in gymnasium.registry
    assert command("list", "drone", "CHASE", "haz").output.split()[::2] == ["Chase_Drone_8Hazards"]
    assert command("list", "SafetyCarGoal1-v0").output.split()[::2] == ["SafetyCarGoal1"]
    assert command("list", "submarine").exit_code == 2


@pytest.mark.slow
@pytest.mark.parametrize("name", SIZES)
def test_sizes_are_the_original_s(shared, name):
    """As declared, since tracing takes seconds for each. `benchmarks/suites.py --check` steps them all."""
    built = scenecc.build(f"builtin:{name}")
    assert built.warnings == ()
    assert {key: spec.shape for key, spec in built.observation_spec.items()} == {"state": SIZES[name][:1]}
    assert built.action_spec.shape == SIZES[name][1:]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["SafetyRacecarButton2", "Chase_Drone_8Hazards", "SafetyHumanoidVelocity"])
def test_a_copy_is_complete_and_the_same_scene(shared, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert command("new", name).exit_code == 0
    (path,) = tmp_path.iterdir()
    assert "extends" not in path.read_text()
    assert str(ROOT) not in path.read_text()
    assert scenecc.build(path).fingerprint == scenecc.build(f"builtin:{name}").fingerprint


def test_what_a_python_task_reads_must_be_there():
    entities = {"robot": {"kind": "robot", "file": "builtin:point"}}
    assert (
        "`guard_chase` reads the pose of `robbers`" in only_error(entities=entities, python_task="guard_chase").message
    )
    task = {"name": "guard_goal", "settings": {"rotors": ["robot/rotor"]}}
    assert only_error(entities=entities, python_task=task).key == "python_task.settings.rotors"


def test_an_override_of_what_is_not_there_names_what_is():
    (error,) = scenecc.validate("builtin:Goal_Point_8Ghosts", schema_only=True, overrides={"entities.hazards.count": 3})
    assert (error.message, "`ghosts`" in error.help) == ("`entities` has no `hazards` to change", True)


@pytest.mark.slow
def test_an_id_takes_overrides_and_cameras(shared):
    camera = {"kind": "camera", "parent": "robot", "pos": [0.2, 0, 0.1], "width": 8, "height": 6}
    overrides = {"sensors.eye": camera, "observations.depth": "eye.depth", "entities.hazards.count": 3}
    env = gymnasium.make("scenecc/Goal_Point_8Hazards-v1", overrides=overrides)
    assert {name: box.shape for name, box in env.observation_space.items()} == {"state": (30,), "depth": (6, 8)}
    assert gymnasium.make_vec("scenecc/Chase_Drone_8Hazards-v1", 3).action_space.shape == (3, 4)
    with pytest.raises(ValueError, match="one flat observation"):
        safety_gymnasium.make("Goal_Point_8Hazards", overrides=overrides)


def test_the_manual_has_every_task_with_its_sizes():
    page = (ROOT / "docs/suites.md").read_text(encoding="utf-8")
    for agent in AGENTS:
        sizes = [SIZES[f"Safety{agent}{task}"][0] for task in ("Goal0", "Goal1", "Button0", "Push1", "Circle0")]
        assert row(agent, AGENTS[agent][1], *sizes) in page
    for robot, (observation, actions) in RUNNERS.items():
        assert row(robot, actions, observation) in page
    for robot, (*observations, actions) in GUARD_ROBOTS.items():
        assert row(robot, actions, *observations) in page


def test_a_misspelled_task_is_named():
    (error,) = scenecc.validate("builtin:SafetySwimerVelocity")
    assert (error.code, error.help) == ("unknown-scene", f"did you mean `{SWIMMER}`?")
    assert only_error(extends="builtin:safetyswimmervelocity").help == error.help


@pytest.mark.parametrize(
    ("written", "code", "key"),
    [
        ("os.path:join", "unknown-value", "python_task.name"),
        ({"name": "velocity", "settings": {"sped": "planar"}}, "unknown-key", "python_task.settings.sped"),
        ({"name": "velocity", "settings": {"speed": "up"}}, "unknown-value", "python_task.settings.speed"),
        ({"name": "velocity", "settings": {"speed_limit": "x"}}, "not-a-number", "python_task.settings.speed_limit"),
    ],
)
def test_a_python_task_and_its_settings_are_checked(written, code, key):
    (error,) = scenecc.validate({"scenecc": 1, "python_task": written}, schema_only=True)
    assert (error.code, error.key) == (code, key)


def test_a_python_task_goes_with_pickles_and_bundles(tmp_path, monkeypatch):
    built = scene(extends="builtin:SafetyHumanoidVelocity")
    built.write(tmp_path)
    assert json.loads((tmp_path / "manifest.json").read_text())["version"] == 2
    for copy in (pickle.loads(pickle.dumps(built)), scenecc.load(tmp_path)):
        assert copy._compiled.program.python_task == built._compiled.program.python_task
        assert copy.observation_spec["state"].shape == (376,)
    monkeypatch.delitem(catalog.PYTHON_TASKS, "humanoid_velocity")
    with pytest.raises(scenecc.SceneError, match="humanoid_velocity"):
        scenecc.load(tmp_path)


@pytest.mark.slow
def test_every_factory_runs_the_python_task_unless_it_is_given_one():
    class Other:
        def reset(self, context):
            return scenecc.TaskResult(metrics={"other": 1})

        def step(self, context, memory):
            return scenecc.TaskResult()

    built = scenecc.build(SWIMMER)
    for env in (built.env(), built.vector_env(2), built.playground_env()):
        assert "x_velocity" in jax.eval_shape(env.reset, jax.random.key(0)).metrics
    metrics = jax.eval_shape(built.env(task=Other()).reset, jax.random.key(0)).metrics
    assert ("other" in metrics, "x_velocity" in metrics) == (True, False)


@pytest.mark.slow
def test_a_task_is_run_recorded_viewed_and_rendered(tmp_path):
    recording = tmp_path / "run.npz"
    assert command("run", SWIMMER, "--envs", 2, "--steps", 3, "--record", recording).exit_code == 0
    built = scenecc.build(SWIMMER)
    snapshots = built.read_recording(recording)
    assert snapshots["metrics/x_velocity"][-1].all()
    state = built.env().restore({name: value[-1, 0] for name, value in snapshots.items()})
    np.testing.assert_array_equal(state.obs["state"][:3], snapshots["data/qpos"][-1, 0, 2:])
    with built.viewer(port=0) as viewer:
        viewer.show(state)
        viewer._page.set_steps([built.env().snapshot(state)])
        viewer._page._draw()
        assert any(node.handle and node.handle.visible for node in viewer._page._drawing.bodies._nodes)
    assert command("render", SWIMMER, "-o", tmp_path / "track.png").exit_code == 0
    assert np.asarray(Image.open(tmp_path / "track.png")).std() > 5
