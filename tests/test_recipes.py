"""Follows the recipes of docs/architecture.md in a copy of the package."""

import json
import shutil
import textwrap

import jax
import numpy as np
import pytest
from helpers import ROOT, python, scene, succeeded

import scenecc
from scenecc._link.randomization import QUANTITIES, ModelEdit, Quantity
from scenecc._runtime.events import EVENTS
from scenecc._runtime.events.event import Event

ALTIMETER = """
    from typing import Literal
    from scenecc._ir.program import Probe
    from scenecc._lang.sensors.base import PosedSensor

    class Altimeter(PosedSensor):
        kind: Literal["altimeter"]

        def probe(self, at):
            return Probe("altimeter")
"""
RISE = """
    class Rise(Model):
        kind: Literal["rise"]
        speed: _Speed = key("Meters a second.")

        def lower(self, at):
            return program.Motion("rise", self.value(at, "speed"), at)
"""
CUBIC = """
    class Cubic(_Actuators):
        kind: Literal["cubic"]

        def lower(self, at):
            return ActionGroup("cubic", self.refs(at, "target"), at)
"""
CLIMB = """
    class Climb(_Task):
        kind: Literal["climb"]
"""
MEASURE = """
    def measure(state, sensor, channel):
        return state.kinematics.pose(state.index.sensor_frame(sensor)).pos[2:]
"""
POSITION = """
    def position(motion, center, start, travelled):
        return start.at[:, 2].add(travelled)
"""
CONTROLS = """
    def controls(command):
        return command.action**3
"""
SCORE = """
    from scenecc._runtime.tasks.score import Score

    def score(task, before, after):
        height = after.pose(task.target).pos[2]
        return Score(height, height > 9, {"height": height})
"""
STEP = """
    import json, jax, scenecc
    built = scenecc.build({
        "scenecc": 1,
        "physics": {"timestep": 0.01, "substeps": 5},
        "entities": {
            "robot": {"kind": "robot", "file": "builtin:point"},
            "balloon": {"kind": "goal", "radius": 0.1, "pos": [1, 0, 2], "motion": {"kind": "rise", "speed": 4}},
        },
        "sensors": {"altitude": {"kind": "altimeter", "parent": "balloon", "pos": [0, 0, 1], "stack": 2}},
        "actions": {"kind": "cubic"},
        "task": {"kind": "climb", "frame": "robot", "target": "balloon"},
    })
    built.write("bundle")
    env = scenecc.load("bundle").env(physics="mujoco")
    state = env.step(env.reset(jax.random.key(0)), [0.5, -0.5])
    (reading,) = env.restore(env.snapshot(state)).obs.values()
    print(json.dumps([*reading.ravel().tolist(), *state.data.ctrl.tolist(), float(state.metrics["height"])]))
"""


class Package:
    def __init__(self, folder):
        self.folder = folder / "scenecc"
        shutil.copytree(ROOT / "scenecc", self.folder)

    def write(self, name, code):
        (self.folder / name).write_text(textwrap.dedent(code))

    def edit(self, name, old, new):
        text = (self.folder / name).read_text()
        assert text.count(old) == 1
        (self.folder / name).write_text(text.replace(old, new))

    def add_schema(self, name, union, model, code):
        self.edit(name, f"\n{union} = ", f"\n{textwrap.dedent(code)}\n{union} = {model} | ")

    def add_row(self, name, before, row):
        self.edit(name, f'"{before}": ', f'{row}, "{before}": ')

    def run(self, code):
        return python("-c", code, cwd=self.folder.parent)


@pytest.mark.slow
def test_a_kind_is_a_schema_a_row_and_a_runtime_file(tmp_path):
    package = Package(tmp_path)
    package.add_schema("_lang/sensors/__init__.py", "SensorKinds", "Altimeter", ALTIMETER)
    assert "no row for `altimeter`" in package.run(STEP).stderr
    package.add_row("_link/sensors.py", "compass", '"altimeter": SensorKind({"height": ChannelType((1,))})')

    package.add_schema("_lang/motion.py", "MotionKinds", "Rise", RISE)
    package.add_row("_link/motions.py", "orbit", '"rise": MotionKind(follows_path=True)')
    package.write("_runtime/motions/rise.py", POSITION)
    package.add_schema("_lang/actions.py", "ActionKinds", "Cubic", CUBIC)
    package.add_row("_link/actions.py", "offset", '"cubic": _one_per_actuator')
    package.write("_runtime/actions/cubic.py", CONTROLS)
    package.add_schema("_lang/tasks.py", "TaskKinds", "Climb", CLIMB)
    package.add_row("_link/tasks.py", "reach", '"climb": TaskKind({"height": float})')
    package.write("_runtime/tasks/climb.py", SCORE)

    assert "No module named 'scenecc._runtime.sensors.altimeter'" in package.run(STEP).stderr
    package.write("_runtime/sensors/altimeter.py", MEASURE)
    assert json.loads(succeeded(package.run(STEP))) == pytest.approx([3, 3.2, 0.125, -0.125, 2.2])

    with pytest.raises(scenecc.SceneError, match="the sensor kind `altimeter`"):
        scenecc.load(tmp_path / "bundle")


FALLING = """
    physics: {timestep: 0.01, substeps: 1}
    entities: {ball: {kind: object, shape: {kind: sphere, radius: 0.1}, pos: [0, 0, 1], mass: {choice: [1, 1.5]}}}
"""


def test_an_event_acts_before_physics(monkeypatch):
    class Kick(Event):
        def step(self, data, key, steps):
            return data.replace(qvel=data.qvel.at[0].add(steps + 1))

    monkeypatch.setattr("scenecc._runtime.engine.EVENTS", [*EVENTS, Kick])
    env = scene(FALLING).env(physics="mujoco")
    state = env.step(env.step(env.reset(jax.random.key(0)), []), [])
    assert state.data.qpos[0] == pytest.approx(0.01 * (1 + 3))


def test_a_quantity_s_row_alone_decides_what_it_does_to_the_model(monkeypatch):
    edits = [ModelEdit("dof_armature", 2, "add"), ModelEdit("dof_M0", 2, "add")]
    armature_instead = Quantity(edits=lambda model, randomization: edits)
    monkeypatch.setitem(QUANTITIES, "mass", armature_instead)
    # Another fingerprint than any other test's, since backends are kept by it.
    envs = scene(FALLING, episode={"steps": 7}).vector_env(8, physics="mujoco")
    state = envs.step(envs.reset(jax.random.key(0)), np.zeros((8, 0)))
    armature = np.asarray(state.data.userdata[:, 0])
    assert set(armature) == {0, 0.5}
    np.testing.assert_allclose(state.data.qvel[:, 2], -9.81 * 0.01 / (1 + armature), rtol=1e-5)
