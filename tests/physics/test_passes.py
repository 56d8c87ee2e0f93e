"""The pass without the solver gives what the whole of `mj_forward` does, and a state needs only one of the two."""

import jax
import numpy as np
import pytest
from helpers import scene

from scenecc._runtime.physics.native import NativeBackend

pytestmark = pytest.mark.slow

ARM = """
    entities:
      ground: {kind: floor}
      arm:
        kind: robot
        file: "builtin:arm"
        gravity_compensation: true
        properties: [{target: "*", mass: {scale: {uniform: [0.5, 1.5]}}}]
      box: {kind: object, shape: {kind: box, size: [0.1, 0.1, 0.1]}, pos: [1, 1, {uniform: [0.04, 0.06]}]}
      other: {kind: object, shape: {kind: sphere, radius: 0.1}, pos: [2, 1, 0.09]}
    sensors:
      feel: {kind: contact, parent: box, target: ground}
      joints: {kind: joints, target: arm}
"""
UNSOLVED = {"touching": "feel.touching", "air": "feel.air_time", "torque": "joints.torque"}


def test_one_pass_serves_a_state_and_both_agree(monkeypatch):
    calls, call = [], NativeBackend._call
    monkeypatch.setattr(NativeBackend, "_call", lambda self, name, *rest: calls.append(name) or call(self, name, *rest))
    seen = {}
    for name, more in (("unsolved", {}), ("dynamics", {"force": "feel.force"})):
        envs = scene(ARM, observations=UNSOLVED | more).vector_env(16, physics="mujoco")
        start = envs.reset(jax.random.key(0))
        calls.clear()
        engine = envs._engine
        jax.eval_shape(jax.vmap(engine.step), start, np.ones((16, len(engine.controller.names))))
        assert calls == ["advance10", name]
        seen[name] = {channel: start.obs[channel] for channel in UNSOLVED}
    assert 0 < seen["unsolved"]["touching"].sum() < 16
    assert np.abs(seen["unsolved"]["torque"]).max() > 0
    jax.tree.map(np.testing.assert_array_equal, seen["unsolved"], seen["dynamics"])
