"""The shipped Go1 scenes, and the example that trains one."""

import json
import sys

import jax
import numpy as np
import pytest
import train_go1
from helpers import SCENES
from PIL import Image

import scenecc

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("menagerie")]


def test_the_example_trains_and_reports(tmp_path, monkeypatch):
    for name, value in {"WORLDS": 8, "TRIAL_STEPS": 60, "TOUR_STEPS": 2}.items():
        monkeypatch.setattr(train_go1, name, value)
    monkeypatch.setattr(sys, "argv", ["", "--steps", "400", "-o", str(tmp_path)])
    train_go1.main()
    trials = json.loads((tmp_path / "trials.json").read_text())
    errors = {tuple(trial["command"]): trial["error"] for trial in trials}
    assert errors[0, 0, 0] < 0.2  # three updates leave it standing
    assert errors[1, 0, 0] == pytest.approx(1, abs=0.2)
    assert Image.open(tmp_path / "policy.gif").n_frames > 1
    assert Image.open(tmp_path / "curves.png").width > 500


def test_on_terrain_heights_are_above_the_ground():
    built = scenecc.build(SCENES / "go1_terrain.yaml", overrides={"entities.ground.curriculum.start_level": 4})
    assert not built.warnings
    env = built.vector_env(16)
    state = env.reset(jax.random.key(0))
    for _ in range(25):
        state = env.step(state, np.zeros((16, 12)))
    assert np.ptp(state.data.qpos[:, 2]) > 0.3
    assert not state.terminated.any()
    under_trunk = state.obs["scan"][:, 4, 6] + 0.28  # the middle ray
    np.testing.assert_allclose(state.metrics["reward/height"], -10 * (under_trunk - 0.28) ** 2, atol=1e-4)
    assert np.all((under_trunk > 0.15) & (under_trunk < 0.3))
