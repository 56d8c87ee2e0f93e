"""Derivatives of a step, against central differences."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import described, scene

pytestmark = pytest.mark.slow

CHASED = """
physics: {substeps: 4}
entities:
  robot: {kind: robot, file: "builtin:point", place: {extent: [1, 1], yaw_deg: {uniform: [0, 360]}}}
  goal: {kind: goal, radius: 0.3, place: {extent: [4, 4], keepout: 0.3}}
  ghosts:
    kind: hazard
    count: 2
    radius: 3
    place: {extent: [3, 3], keepout: 0.1}
    cost: {kind: depth, target: robot}
    motion: {kind: chase, target: robot, speed: 2, separation: 0.6, leash: 5}
sensors:
  imu: {kind: imu, parent: robot}
  compass: {kind: compass, parent: robot, target: goal}
  lidar: {kind: proximity, parent: robot, target: ghosts, bins: 4, falloff: exp}
observations:
  state: [imu.acceleration, imu.velocity, imu.angular_velocity, compass.direction, lidar.closeness]
task: {kind: reach, frame: robot, target: goal, on_success: respawn}
"""
ACTION = np.array([0.02, 0.01])  # within the motors' force limits


def central_differences(function, point, step=1e-3):
    steps = step * np.eye(point.size).reshape(-1, *point.shape)
    columns = [(function(point + each) - function(point - each)) / (2 * step) for each in steps]
    return np.stack(columns, axis=-1).reshape(*columns[0].shape, *point.shape)


def assert_slopes_match(found, expected, axis):
    """Observations are float32 at any precision, which limits their differences. The last two readings are not."""
    found, expected = np.moveaxis(found, axis, 0), np.moveaxis(expected, axis, 0)
    np.testing.assert_allclose(found[:3], expected[:3], rtol=1e-3, atol=1e-3)  # gravity's last digit, over the step
    np.testing.assert_allclose(found[3:-2], expected[3:-2], rtol=1e-3, atol=1e-4)
    np.testing.assert_allclose(found[-2:], expected[-2:], rtol=1e-4, atol=1e-9)


def rollout(env):
    """From a state and an action to every reading of two steps, in one vector for each world."""

    def run(state, action):
        def step(state, _):
            state = env.step(state, action)
            extras = jnp.stack([state.reward, state.cost], axis=-1)
            return state, jnp.concatenate([state.obs["state"], extras], axis=-1)

        return jax.lax.scan(step, state, length=2)[1]

    return jax.jit(run)


def with_goal_at_robot(built, env, state, offset):
    goal = built.mj_model().body("goal").mocapid[0]
    mocap_pos = state.data.mocap_pos.at[..., goal, :2].set(env.pose(state, "robot")[0][..., :2] + offset)
    return state.replace(data=state.data.replace(mocap_pos=mocap_pos))


def test_the_point_robot_s_gradient_matches_differences_across_a_respawn():
    with jax.enable_x64():
        built = scene(CHASED)
        env = built.env()
        run = rollout(env)
        jacobian = jax.jit(jax.jacrev(run, argnums=1))
        start = env.reset(jax.random.key(0))
        arrived = with_goal_at_robot(built, env, start, 0.1)
        assert run(arrived, ACTION)[0, -2] > 0.9
        for state in (start, arrived):
            expected = central_differences(lambda action, state=state: run(state, action), ACTION)
            assert np.abs(expected[1, -2:]).max(axis=1).min() > 1e-7  # the reward and the cost both respond
            assert_slopes_match(jacobian(state, ACTION), expected, axis=1)
        centered = with_goal_at_robot(built, env, start, 0.0)
        assert np.isfinite(jacobian(centered, np.zeros(2))).all()


def test_a_batch_has_gradients_and_a_reset_cuts_them():
    sections = described(CHASED, episode={"steps": 1})
    del sections["entities"]["ghosts"], sections["sensors"], sections["observations"]
    with jax.enable_x64():
        envs = scene(**sections).vector_env(2)
        start = envs.reset(jax.random.key(0))

        def outputs(actions):
            state = envs.step(start, actions)
            return jnp.stack([state.reward.sum(), state.data.qvel.sum()])

        actions = np.stack([ACTION, -ACTION])
        of_reward, of_next_episode = jax.jit(jax.jacrev(outputs))(actions)
        expected = central_differences(outputs, actions)[0]
    np.testing.assert_allclose(of_reward, expected, rtol=1e-4, atol=1e-9)
    assert of_reward.all()
    assert not of_next_episode.any()


def test_images_and_a_hazard_right_under_the_robot_give_no_nan():
    sections = described(CHASED)
    sections["sensors"]["eye"] = {"kind": "camera", "parent": "robot", "pos": [0, 0, 0.3], "width": 4, "height": 4}
    sections["observations"]["depth"] = "eye.depth"
    env = scene(**sections).env()
    start = env.reset(jax.random.key(0))
    mocap_pos = start.data.mocap_pos.at[:, :2].set(env.pose(start, "robot")[0][:2])
    start = start.replace(data=start.data.replace(mocap_pos=mocap_pos))

    def outputs(action):
        state = env.step(start, action)
        return jnp.stack([state.obs["depth"].sum(), state.obs["state"].sum() + state.cost + state.reward])

    of_image, of_rest = jax.jit(jax.vmap(jax.jacrev(outputs), out_axes=1))(jnp.zeros((2, 2)))
    assert not of_image.any()
    assert np.isfinite(of_rest).all()
    assert of_rest.all()


def limited_arm(tmp_path, **physics):
    file = tmp_path / "arm.xml"
    file.write_text("""<mujoco><worldbody><body><joint name="j" axis="0 1 0" range="-9 -1"/>
      <geom size=".1" pos=".2 0 0"/></body></worldbody>
      <actuator><motor joint="j" ctrlrange="-1 1"/></actuator></mujoco>""")
    return scene(physics={"substeps": 2, **physics}, entities={"r": {"kind": "robot", "file": str(file)}})


def speed_after(env):
    start = env.reset(jax.random.key(0))
    return lambda action: env.step(start, action).data.qvel[0]


def test_the_solver_s_loop_is_refused_with_remedies_that_work(tmp_path):
    action = np.array([0.3])
    with jax.enable_x64():
        speed = speed_after(limited_arm(tmp_path).env())
        with pytest.raises(ValueError, match="`iterations: 1`"):
            jax.jit(jax.grad(speed))(action)
        np.testing.assert_allclose(jax.jit(jax.jacfwd(speed))(action), central_differences(speed, action), rtol=1e-4)
        speed = speed_after(limited_arm(tmp_path, iterations=1).env())
        np.testing.assert_allclose(jax.jit(jax.grad(speed))(action), central_differences(speed, action), rtol=1e-4)


def test_a_batch_with_constraints_has_gradients(tmp_path):
    actions = np.array([0.3, -0.5])
    with jax.enable_x64():
        envs = limited_arm(tmp_path, iterations=1).vector_env(2)
        start = envs.reset(jax.random.key(0))

        def speeds(flat):
            return envs.step(start, flat[:, None]).data.qvel.sum()

        expected = central_differences(speeds, actions)
        np.testing.assert_allclose(jax.jit(jax.grad(speeds))(actions), expected, rtol=1e-4)
    assert np.all(expected)


@pytest.mark.parametrize("derivative", [jax.grad, jax.jacfwd])
def test_the_c_engine_refuses_a_derivative_only_if_it_is_used(tmp_path, derivative):
    speed = speed_after(limited_arm(tmp_path).env(physics="mujoco"))
    action = jnp.array([0.3])
    with pytest.raises(ValueError, match='use physics="mjx"'):
        derivative(speed)(action)
    weighted = jax.jit(derivative(lambda action: action[0] * jax.lax.stop_gradient(speed(action))))
    assert weighted(action) == speed(action)
