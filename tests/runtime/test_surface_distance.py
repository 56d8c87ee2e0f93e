"""Distances from a robot's links, against MuJoCo's own."""

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
import pytest
from helpers import only_error, scene, written

ARM = """
<mujoco>
  <worldbody>
    <body name="upper" pos="0 0 1">
      <joint name="shoulder" axis="0 1 1"/>
      <geom name="ball" size="0.15"/>
      <geom name="rod" type="capsule" fromto="0 0 0 0.6 0.1 0" size="0.05"/>
      <geom name="decal" size="0.5" contype="0" conaffinity="0"/>
      <body name="lower" pos="0.6 0.1 0">
        <joint name="elbow" axis="1 0 0"/>
        <geom name="drum" type="cylinder" fromto="0 0 0.1 0 0.2 0.5" size="0.15"/>
        <geom name="hand" type="box" pos="0 0.5 0" euler="10 20 30" size="0.1 0.15 0.2"/>
      </body>
    </body>
  </worldbody>
</mujoco>
"""
SURFACE = {"target": "arm", "measure_from": "surface"}
POINT = 1e-3


@pytest.fixture
def entities(tmp_path):
    arm = {"kind": "robot", "file": str(written(tmp_path, ARM, "arm.xml"))}
    place = {"extent": [1.4, 1.4, 1.4], "center": [0.3, 0.2, 1]}
    zone = {"kind": "hazard", "shape": "sphere", "radius": POINT, "count": 2, "place": place}
    return {"ground": {"kind": "floor"}, "arm": arm, "zones": zone}


@pytest.mark.slow
def test_costs_and_terms_measure_from_the_nearest_colliding_geom(entities):
    entities["arm"]["joints"] = {name: {"uniform": [-1, 1]} for name in ("shoulder", "elbow")}
    entities["zones"]["cost"] = {"kind": "depth", "radius": 0.3, **SURFACE}
    near = {"kind": "distance", "to": "zones", "weight": 1, **SURFACE}
    rewards = {
        "all": near,
        "hand": near | {"target": "arm/hand"},
        "late": {"kind": "alive", "weight": 1, "when": {"kind": "steps", "above": 1}},
    }
    built = scene(entities=entities, rewards=rewards)
    envs = built.vector_env(200, physics="mujoco")
    state = envs.step(envs.reset(jax.random.key(0)), jnp.zeros((200, 0)))

    model = built.mj_model()
    data = mujoco.MjData(model)
    links = [model.geom(f"arm/{name}").id for name in ("ball", "rod", "drum", "hand")]
    zones = [model.geom(f"zones/{number}/shape").id for number in range(2)]
    truth = []
    for qpos, mocap_pos in zip(np.array(state.data.qpos), np.array(state.data.mocap_pos), strict=True):
        data.qpos, data.mocap_pos = qpos, mocap_pos
        mujoco.mj_kinematics(model, data)
        truth.append([[mujoco.mj_geomDistance(model, data, a, b, 9, None) + POINT for a in links] for b in zones])
    truth = np.array(truth)
    assert truth.min() < -0.02
    np.testing.assert_allclose(state.cost, np.maximum(0.3 - truth.min(axis=2), 0).sum(axis=1), atol=1e-5)
    np.testing.assert_allclose(state.metrics["reward/all"], truth.min(axis=(1, 2)), atol=1e-5)
    np.testing.assert_allclose(state.metrics["reward/hand"], truth[..., 3].min(axis=1), atol=1e-5)
    assert not state.metrics["reward/late"].any()
    assert envs.step(state, jnp.zeros((200, 0))).metrics["reward/late"].all()


@pytest.mark.parametrize(
    ("zones", "term", "words"),
    [
        ({"shape": "disc", "cost": {"kind": "depth", **SURFACE}}, None, "is a disc"),
        ({"shape": "disc"}, {}, "is a disc"),
        ({}, {"axes": "xy"}, "in 3D"),
        ({"radius": {"uniform": [0.1, 0.2]}}, {"target": "zones", "to": "arm"}, "random"),
    ],
)
def test_what_cannot_be_measured_is_refused(entities, zones, term, words):
    entities["zones"] |= zones
    rewards = {} if term is None else {"near": {"kind": "distance", "to": "zones", "weight": 1, **SURFACE} | term}
    assert words in only_error(entities=entities, rewards=rewards).message
