import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import jax
import numpy as np
import pytest
from helpers import SCENES, written

import scenecc
from scenecc._cli import main

WORLDS, STEPS = 3, 7
# Episodes are shorter than the run, and everything that an observation can depend on is drawn, delayed or noisy.
SCENE = """
    scenecc: 1
    physics: {substeps: 50}
    episode: {steps: 4}
    entities:
      ground: {kind: floor, visible: false}
      room: {kind: background, file: {choice: [kitchen.glb, study.glb]}}
      robot: {kind: robot, file: "builtin:point", place: {extent: [1, 1], keepout: 0.2}}
      ball:
        kind: object
        shape: {kind: sphere, radius: 0.15}
        pos: [0, 0, 1]
        color: {uniform: [[0.7, 0, 0.7], [1, 0.1, 1]]}
      hazards: {kind: hazard, count: 2, radius: 0.2, place: {extent: [2, 2], keepout: 0.2}}
    sensors:
      eye:
        kind: camera
        pos: {uniform: [[1.4, -0.2, 1.3], [1.5, 0.2, 1.4]]}
        look_at: [0, 0, 0.4]
        fov_y_deg: {uniform: [50, 70]}
        width: 33
        height: 24
        delay: 1
        noise: {rgb: 4}
      nose: {kind: camera, parent: robot, pos: [0.2, 0, 0.1], width: 12, height: 12, stack: 3, dropout: 0.2}
      scan: {kind: rays, parent: robot, pos: [0, 0, 0.3], align: yaw, pattern: {kind: lidar, azimuth: {count: 32}}}
    observations: {eye: eye.rgb, nose: nose.rgb, depth: nose.depth}
"""


@pytest.fixture(scope="session")
def run(tmp_path_factory):
    """A short run of a batch, with every state, and its recording."""
    folder = tmp_path_factory.mktemp("run")
    for room in ("kitchen.glb", "study.glb"):
        shutil.copy(SCENES / "rooms" / room, folder)
    path = written(folder, SCENE)
    scene = scenecc.build(path)
    envs = scene.vector_env(WORLDS, physics="mujoco")
    actions = np.random.default_rng(0).uniform(-1, 1, (STEPS - 1, WORLDS, *scene.action_spec.shape))

    def roll_out(watch):
        states = [envs.reset(jax.random.key(0))]
        watch(states[0])
        for action in actions:
            states.append(envs.step(states[-1], action))
            watch(states[-1])
        return states

    with scene.recorder(folder / "run.npz") as recorder:
        states = roll_out(recorder.add)
    return SimpleNamespace(
        path=path, scene=scene, envs=envs, actions=actions, states=states, file=folder / "run.npz", roll_out=roll_out
    )


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs the command line in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["scenecc", *map(str, arguments)])
        with pytest.raises(SystemExit) as caught:
            main()
        text = "".join(capsys.readouterr())
        assert caught.value.code == status, text
        return text

    return call


@pytest.fixture
def edited(run, tmp_path):
    """Writes a copy of the run's scene with one replacement."""

    def write(old, new):
        for room in run.path.parent.glob("*.glb"):
            shutil.copy(room, tmp_path)
        text = run.path.read_text()
        assert old in text
        return Path(written(tmp_path, text.replace(old, new)))

    return write
