"""The sensors that cast no rays, against MuJoCo's own sensors and closed forms."""

import jax
import mujoco
import numpy as np
import pytest
from helpers import at_start, scene, written

CHAIN = """<mujoco><worldbody><body name="base" pos="0 0 3"><freejoint/><geom size=".1" contype="0"/>
    <site name="here" pos=".1 0 .2" euler="10 20 30"/>
  <body pos=".3 0 0" euler="0 40 0"><joint type="ball" pos="0 .1 0"/><geom size=".1" pos=".2 0 0" contype="0"/>
    <body pos=".3 0 0"><joint type="slide" axis="1 1 0" ref=".1"/><joint axis="0 1 1" pos=".1 0 0" stiffness="5"/>
      <geom size=".1" contype="0"/><site name="tip" pos="0 .1 .1" euler="50 0 70"/></body></body></body></worldbody>
  <sensor><accelerometer site="tip"/><gyro site="tip"/><velocimeter site="tip"/>
      <magnetometer site="tip"/>{relative}</sensor></mujoco>"""
RELATIVE = "".join(
    f'<frame{kind} objtype="site" objname="tip" reftype="site" refname="here"/>'
    for kind in ("pos", "quat", "linvel", "angvel")
)


@pytest.mark.parametrize("physics", ["mjx", "mujoco"])
def test_imu_pose_and_joints_match_mujoco_s_sensors(tmp_path, physics):
    built = scene(f"""
        entities: {{r: {{kind: robot, file: {written(tmp_path, CHAIN.format(relative=RELATIVE), "r.xml")}}}}}
        sensors:
          imu: {{kind: imu, parent: r/tip}}
          p: {{kind: pose, parent: r/here, target: r/tip}}
          j: {{kind: joints, target: r}}
        observations:
          all: [imu.acceleration, imu.angular_velocity, imu.velocity, imu.magnetic_field, p.position,
              p.quat, p.velocity, p.angular_velocity]
          joints: [j.position, j.velocity]
        """)
    (model, data), random = at_start(built), np.random.default_rng(0)
    mujoco.mj_integratePos(model, data.qpos, random.normal(size=model.nv), 0.5)
    data.qvel = random.normal(size=model.nv)
    obs = built.observer(physics=physics)(data)
    mujoco.mj_forward(model, data)
    np.testing.assert_allclose(obs["all"], data.sensordata, atol=2e-4)
    np.testing.assert_allclose(obs["joints"], [*data.qpos[7:], *data.qvel[6:]], atol=1e-6)


@pytest.mark.parametrize(("physics", "cone"), [("mjx", "pyramidal"), ("mjx", "elliptic"), ("mujoco", "pyramidal")])
def test_a_contact_carries_the_weight_and_the_friction(physics, cone):
    built = scene(f"""
        physics: {{gravity: [2, 0, -10], cone: {cone}}}
        entities:
          a_box: {{kind: object, shape: {{kind: box, size: [1, 1, 0.2]}}, mass: 3, pos: [0, 0, 0.1],
              euler_deg: [0, 0, 90]}}
          floor: {{kind: floor}}
          post: {{kind: object, shape: {{kind: sphere, radius: 0.1}}, pos: [3, 0, 0], fixed: true}}
        sensors:
          box: {{kind: contact, parent: a_box}}
          floor: {{kind: contact, parent: floor, target: a_box}}
          post: {{kind: contact, parent: a_box, target: post}}
        observations: {{force: [box.force, floor.force, post.force], touching: [box.touching, post.touching]}}
        """)
    model, data = at_start(built)
    mujoco.mj_step(model, data, 500)
    obs = built.observer(physics=physics)(data)
    np.testing.assert_allclose(obs["force"].reshape(3, 3), [[0, 6, 30], [6, 0, -30], [0, 0, 0]], atol=0.05)
    assert obs["touching"].tolist() == [1, 0]


def test_distances_are_planar_to_a_disc_and_spatial_to_a_ball():
    built = scene("""
        entities:
          disc: {kind: goal, radius: 1, pos: [0, 3, 4]}
          ball: {kind: goal, radius: 1, pos: [0, 3, 4], shape: sphere}
        sensors:
          a: {kind: compass, target: disc, euler_deg: [0, 0, 90]}
          b: {kind: compass, target: ball}
          c: {kind: proximity, target: disc, bins: 6}
          d: {kind: proximity, target: ball, bins: 6, elevation_bins: 4, falloff: linear, far: 10}
          e: {kind: proximity, target: [disc, ball], bins: 6, far: 2.9}
        """)
    obs = built.observer()(at_start(built)[1])
    np.testing.assert_allclose(obs["a"], [3 / 3.001, 0], atol=1e-6)
    np.testing.assert_allclose(obs["b"], np.array([0, 3, 4]) / 5.001, atol=1e-6)
    around = np.array([0.5, 1, 0.5, 0, 0, 0])  # 90 degrees is the middle of the second bin
    np.testing.assert_allclose(obs["c"], np.exp(-3) * around, atol=1e-6)
    into_top_band = (np.degrees(np.arctan2(4, 3)) - 45) / 45
    np.testing.assert_allclose(obs["d"], 0.5 * np.outer([0, 0, 1 - into_top_band, 1], around), atol=1e-6)
    assert not obs["e"].any()


NOISY = """
    entities: {wall: {kind: object, shape: {kind: box, size: [1, 9, 9]}, pos: [2.5, 0, 0], fixed: true,
        color: [0.6, 0.6, 0.6]}}
    sensors: {eye: {kind: camera, width: 100, height: 100, noise: {depth: 0.02, rgb: 5}, dropout: 0.1}}
    observations: {depth: eye.depth, rgb: eye.rgb}
    """


def test_noise_is_keyed_and_has_its_stated_size():
    built = scene(NOISY)
    observe, data = built.observer(), at_start(built)[1]
    clean, first, again, other = observe(data), *(observe(data, jax.random.key(seed)) for seed in (0, 0, 1))
    np.testing.assert_allclose(clean["depth"], 2, atol=1e-5)
    np.testing.assert_array_equal(first["depth"], again["depth"])
    assert (first["depth"] != other["depth"]).mean() > 0.9
    kept = np.asarray(first["depth"])[first["depth"] > 0]
    assert (kept.size / 1e4, kept.mean(), kept.std() / 0.02) == pytest.approx((0.9, 2, 1), abs=0.025)
    assert (first["rgb"].astype(int) - clean["rgb"]).std() == pytest.approx(5, rel=0.03)


def test_delay_and_stacking_show_earlier_steps_and_survive_a_snapshot():
    built = scene("""
        entities: {ball: {kind: object, shape: {kind: sphere, radius: 0.3}, pos: [2, 0, 0.3]}}
        sensors:
          now: {kind: pose, target: ball}
          late: {kind: pose, target: ball, delay: 2}
          stacked: {kind: pose, target: ball, delay: 1, stack: 3}
          eye: {kind: camera, width: 16, height: 16, stack: 2, delay: 1, noise: {rgb: 3}}
        """)
    with pytest.raises(ValueError, match="history"):
        built.observer()
    env = built.env(physics="mujoco")
    states = [env.reset(jax.random.key(0))]
    for _ in range(5):
        states.append(env.step(states[-1], np.zeros(0)))
    now = np.array([state.obs["now"] for state in states])
    for step, state in enumerate(states):
        np.testing.assert_array_equal(state.obs["late"], now[max(step - 2, 0)])
        np.testing.assert_array_equal(state.obs["stacked"], now[np.maximum(step + np.arange(-3, 0), 0)])
        assert {name: value.shape for name, value in state.obs.items()} == {
            n: s.shape for n, s in built.observation_spec.items()
        }
        jax.tree.map(np.testing.assert_array_equal, env.restore(env.snapshot(state)), state)
    np.testing.assert_array_equal(states[4].obs["eye"][1], states[5].obs["eye"][0])
    assert sum(value.nbytes for value in env.snapshot(states[-1]).values()) < states[-1].obs["eye"].nbytes
