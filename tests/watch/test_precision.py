"""Recordings and snapshots move between the two settings of `jax_enable_x64`."""

import json

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import scene

import scenecc

pytestmark = pytest.mark.slow

RANDOM = """
    episode: {steps: 3}
    entities:
      ground: {kind: floor}
      robot: {kind: robot, file: "builtin:point", place: {extent: [2, 2]}}
      post:
        kind: hazard
        radius: 0.2
        pos: [{normal: [3, 0.1]}, {choice: [-1, 0, 1, 2]}, 0]
        motion: {kind: orbit, radius: 1, speed: {uniform: [0.5, 1]}}
    sensors:
      eye:
        kind: camera
        pos: {uniform: [[0, -3, 2], [1, -2, 3]]}
        look_at: [0, 0, 0]
        width: 16
        height: 12
        dropout: 0.3
        noise: {depth: 0.05, rgb: 4}
        delay: 1
        stack: 2
    observations: {depth: eye.depth, rgb: eye.rgb}
"""


class Counting:
    def reset(self, context):
        return scenecc.TaskResult(memory={"count": 0, "total": 0.0, "key": context.key})

    def step(self, context, memory):
        key, own = jax.random.split(memory["key"])
        luck = jax.random.uniform(own, dtype=jnp.float32)
        memory = {"count": memory["count"] + 1, "total": memory["total"] + luck, "key": key}
        return scenecc.TaskResult(reward=luck, memory=memory, metrics={"count": memory["count"], "one": 1.0})


def rollout(envs, start, steps):
    def step(state, _):
        state = envs.step(state, jnp.ones((2, 2)))
        return state, (envs.snapshot(state), state.obs)

    return jax.tree.map(np.asarray, jax.lax.scan(step, start, length=steps)[1])


@pytest.fixture(scope="module")
def built():
    return scene(RANDOM)


@pytest.fixture(scope="module")
def runs(built, tmp_path_factory):
    """For each setting: the environment, its recording, and what it observed."""
    found = {}
    for x64 in (False, True):
        path = tmp_path_factory.mktemp("precision") / "run.npz"
        with jax.enable_x64(x64), built.recorder(path) as recorder:
            envs = built.vector_env(2, task=Counting(), physics="mujoco")
            snapshots, obs = rollout(envs, envs.reset(jax.random.key(5)), 5)
            recorder.extend(snapshots)
        found[x64] = envs, path, obs
    return found


def assert_same_but_for_rounding(found, expected):
    for name, array in expected.items():
        np.testing.assert_allclose(found[name], array, rtol=1e-4, atol=1e-4, err_msg=name)


def test_a_key_gives_the_same_episodes(built, runs):
    single, double = (built.read_recording(runs[x64][1]) for x64 in (False, True))
    assert (single["data/qpos"].dtype, double["data/qpos"].dtype) == (np.float32, np.float64)
    assert_same_but_for_rounding(double, single)
    np.testing.assert_array_equal(runs[True][2]["depth"] == 0, runs[False][2]["depth"] == 0)


@pytest.mark.parametrize("recorded_x64", [False, True])
def test_a_recording_replays_and_carries_on_with_the_other_setting(built, runs, recorded_x64):
    _, path, seen = runs[recorded_x64]
    envs = runs[not recorded_x64][0]
    with jax.enable_x64(not recorded_x64):
        recording = built.read_recording(path)
        states = [envs.restore({name: array[step] for name, array in recording.items()}) for step in range(5)]
        later, _ = rollout(envs, states[0], 4)
    for name, array in seen.items():
        np.testing.assert_array_equal([state.obs[name] for state in states], array)
    assert 0.2 < (seen["depth"] == 0).mean() < 0.4
    assert_same_but_for_rounding(later, {name: array[1:] for name, array in recording.items()})


def test_dropout_that_the_first_release_sampled_in_64_bits_gets_a_warning(built, runs, tmp_path):
    with np.load(runs[True][1]) as archive:
        arrays = dict(archive)
    header = json.loads(arrays.pop("header").tobytes())
    header["scene"]["made_with"]["scenecc"] = "0.1.0"
    np.savez(tmp_path / "old.npz", header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)
    with pytest.warns(UserWarning, match="jax_enable_x64"):
        built.read_recording(tmp_path / "old.npz")
