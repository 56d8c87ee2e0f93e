"""Files of every released version still open, whole. Recordings have their own sample in tests/watch."""

import json

import jax
import numpy as np
import pytest
from helpers import ROOT, at_start

import scenecc
from scenecc._build.manifest import plain

SAMPLES = ROOT / "tests/samples"


@pytest.mark.parametrize(
    "opened",
    [lambda: scenecc.build(SAMPLES / "scene_v1/scene.yaml"), lambda: scenecc.load(SAMPLES / "bundle_v1")],
    ids=["scene", "bundle"],
)
def test_version_1_means_what_it_meant(opened):
    scene = opened()
    obs = scene.observer(physics="mujoco")(at_start(scene)[1])
    np.testing.assert_allclose(obs["depth"], np.full((6, 8), 1.6), atol=1e-5)
    np.testing.assert_allclose(obs["ranges"], [1.6, 5, 5, 5, 0.5, 1, 1], atol=1e-5)
    np.testing.assert_allclose(obs["cube"], [0.2, 0, 0.025], atol=1e-6)
    assert obs["rgb"][..., 1].min() > 50 > obs["rgb"][..., ::2].max()  # the wall's vertex colours
    assert (obs["rest"].shape, scene.action_spec.shape) == ((25,), (9,))


def test_a_version_1_bundle_loses_nothing_and_runs():
    scene = scenecc.load(SAMPLES / "bundle_v1")
    assert plain(scene._compiled.program) == json.loads((SAMPLES / "bundle_v1/manifest.json").read_text())["program"]
    env = scene.env(physics="mujoco")
    state = env.step(env.reset(jax.random.key(0)), np.zeros(9))
    np.testing.assert_allclose(env.pose(state, "post")[0], [0, 2.02, 0.5], atol=1e-6)
    assert not state.terminated
