"""`kind: thrust`, against plain MuJoCo."""

import jax
import mujoco
import numpy as np
import pytest
from helpers import at_start, only_error, scene, written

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


@pytest.mark.slow
@pytest.mark.parametrize("physics", ["mujoco", "mjx", "warp"])
def test_forces_are_held_over_a_step_and_felt_after_it(drone, physics):
    built = scene(
        physics={"integrator": "euler"},
        entities={"drone": drone},
        actions=THRUST,
        sensors={"imu": {"kind": "imu", "parent": "drone/imu"}},
        observations={"felt": "imu.acceleration"},
    )
    env = built.env(physics=physics)
    assert env.action_spec.names == tuple(f"{rotor}.thrust" for rotor in ROTORS)
    model, data = at_start(built)
    state = env.reset(jax.random.key(0))
    for action in ([0.5, -1, 3, 0], [0, 0.2, 0, -0.4]):
        state = env.step(state, action)
        up = data.body("drone/frame").xmat.reshape(3, 3)[:, 2].copy()
        for rotor, share in zip(ROTORS, np.clip(action, -1, 1), strict=True):
            data.body(rotor).xfrc_applied[:3] = (model.body_mass.sum() * 9.81 / 4 + 0.5 * share) * up
        mujoco.mj_step(model, data, nstep=10)
        mujoco.mj_forward(model, data)
    np.testing.assert_allclose(state.data.qvel, data.qvel, atol=2e-4)
    mujoco.mj_rnePostConstraint(model, data)
    acceleration = np.zeros(6)
    mujoco.mj_objectAcceleration(model, data, mujoco.mjtObj.mjOBJ_SITE, model.site("drone/imu").id, acceleration, 1)
    np.testing.assert_allclose(state.obs["felt"], acceleration[3:], atol=2e-3)
    np.testing.assert_allclose(env.restore(env.snapshot(state)).obs["felt"], state.obs["felt"], atol=1e-6)


@pytest.mark.parametrize(
    ("target", "code"), [("drone/imu", "not-free"), ("ground", "not-free"), ("drone/wing*", "no-match")]
)
def test_targets_that_cannot_be_pushed(drone, target, code):
    entities = {"drone": drone, "ground": {"kind": "floor"}}
    assert only_error(entities=entities, actions=THRUST | {"target": target}).code == code
