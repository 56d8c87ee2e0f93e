"""`kind: thrust`, alone and beside steering and contact parameters, against plain MuJoCo."""

import jax
import mujoco
import numpy as np
import pytest
from helpers import at_start, only_error, scene, written

import scenecc

QUADROTOR = """
    <mujoco>
      <worldbody>
        <body name="frame" pos="0 0 1">
          <freejoint/>
          <geom size="0.05"/>
          <site name="imu"/>
          <body name="rotor1" pos="0.2 0 0"><geom size="0.02"/></body>
          <body name="rotor2" pos="0 0.2 0"><geom size="0.02"/></body>
          <body name="rotor3" pos="-0.2 0 0"><geom size="0.02"/></body>
          <body name="rotor4" pos="0 -0.2 0"/>
        </body>
      </worldbody>
    </mujoco>
"""
ROTORS = [f"drone/rotor{number}" for number in (1, 2, 3, 4)]
THRUST = {"kind": "thrust", "target": "drone/rotor*", "scale": 0.5, "hover": True}


@pytest.fixture
def drone(tmp_path):
    return {"kind": "robot", "file": str(written(tmp_path, QUADROTOR, "drone.xml")), "euler_deg": [20, 10, 30]}


@pytest.fixture
def pursuit(drone, tmp_path):
    """A drone with a pursuer, and a ball that lands on a soft floor, as a bundle gives them back."""
    motion = {"kind": "steer", "speed": 2, "rules": [{"toward": "drone/frame", "beyond": 0.1}]}
    cost = {"kind": "depth", "target": "drone/frame", "measure_from": "surface"}
    properties = [{"target": "frame", "inertia": [0.002, 0.003, 0.004, 0.0005, 0, 0], "margin": 0.01}]
    built = scene(
        physics={"integrator": "euler", "contacts": {"margin": 0.01, "solref": [0.05, 1], "solimp": [0.8, 0.9, 0.01]}},
        episode={"steps": 3},
        entities={
            "ground": {"kind": "floor"},
            "ball": {"kind": "object", "shape": {"kind": "sphere", "radius": 0.1}, "pos": [2, 0, 0.12]},
            "drone": drone | {"properties": properties},
            "bird": {
                "kind": "hazard",
                "shape": "sphere",
                "radius": 2,
                "pos": [1, 0, 1],
                "motion": motion,
                "cost": cost,
            },
        },
        actions=THRUST,
        sensors={"imu": {"kind": "imu", "parent": "drone/imu"}},
        observations={"felt": "imu.acceleration"},
    )
    built.write(tmp_path / "bundle")
    return scenecc.load(tmp_path / "bundle")


def step_by_hand(model, data, action):
    frame = data.body("drone/frame")
    weight = model.body("drone/frame").subtreemass[0] * 9.81
    for rotor, share in zip(ROTORS, np.clip(action, -1, 1), strict=True):
        data.body(rotor).xfrc_applied[:3] = (weight / 4 + 0.5 * share) * frame.xmat[2::3]
    for _ in range(10):
        offset = frame.xpos - data.mocap_pos[0]
        data.mocap_pos[0] += 2 * model.opt.timestep * offset / np.linalg.norm(offset)
        mujoco.mj_step(model, data)
    mujoco.mj_forward(model, data)


@pytest.mark.slow
@pytest.mark.parametrize("physics", ["mujoco", "mjx", "warp"])
def test_forces_are_held_over_a_step_felt_after_it_and_gone_after_a_reset(pursuit, physics):
    envs = pursuit.vector_env(1, physics=physics)
    assert envs.action_spec.names == tuple(f"{rotor}.thrust" for rotor in ROTORS)
    model, data = at_start(pursuit)
    state = first = envs.reset(jax.random.key(0))
    for action in ([0.5, -1, 3, 0], [0, 0.2, 0, -0.4]):
        state = envs.step(state, [action])
        step_by_hand(model, data, action)
    assert data.ncon == 1
    np.testing.assert_allclose(state.data.qvel[0], data.qvel, atol=2e-4)
    np.testing.assert_allclose(state.data.mocap_pos[0], data.mocap_pos, atol=1e-5)
    apart = np.linalg.norm(data.body("drone/frame").xpos - data.mocap_pos[0])
    np.testing.assert_allclose(state.cost, 2 - (apart - 0.05), atol=1e-5)
    mujoco.mj_rnePostConstraint(model, data)
    acceleration = np.zeros(6)
    mujoco.mj_objectAcceleration(model, data, mujoco.mjtObj.mjOBJ_SITE, model.site("drone/imu").id, acceleration, 1)
    np.testing.assert_allclose(state.obs["felt"][0], acceleration[3:], atol=2e-3)
    np.testing.assert_allclose(envs.restore(envs.snapshot(state)).obs["felt"], state.obs["felt"], atol=1e-6)

    state = envs.step(state, [action])
    np.testing.assert_allclose(state.obs["felt"], 0, atol=1e-4)
    np.testing.assert_array_equal(state.data.mocap_pos, first.data.mocap_pos)


@pytest.mark.slow
def test_groups_share_the_weight_and_a_late_one_hovers_meanwhile(drone):
    groups = [THRUST | {"target": ROTORS[0::2], "delay": 1}, THRUST | {"target": ROTORS[1::2], "scale": 2}]
    built = scene(entities={"drone": drone | {"euler_deg": [0, 0, 0]}}, actions=groups)
    env = built.env(physics="mujoco")
    state = env.step(env.reset(jax.random.key(0)), [1, 1, 0, 0])
    # The frame turns a little, since one rotor has no mass, but its center of mass stays.
    model, data = at_start(built)
    data.qpos, data.qvel = state.data.qpos, state.data.qvel
    mujoco.mj_forward(model, data)
    mujoco.mj_subtreeVel(model, data)
    np.testing.assert_allclose(data.body("drone/frame").subtree_linvel, 0, atol=1e-3)


@pytest.mark.parametrize(
    ("target", "code"), [("drone/imu", "not-free"), ("ground", "not-free"), ("drone/wing*", "no-match")]
)
def test_targets_that_cannot_be_pushed(drone, target, code):
    entities = {"drone": drone, "ground": {"kind": "floor"}}
    assert only_error(entities=entities, actions=THRUST | {"target": target}).code == code
