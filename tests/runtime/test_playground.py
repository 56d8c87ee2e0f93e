"""MuJoCo Playground's own wrappers, registry and training script."""

import cv2
import jax
import jax.numpy as jnp
import mujoco
import numpy as np
import pytest
import yaml
from helpers import ROOT, described, python, scene, succeeded

pytestmark = pytest.mark.slow
KEYS = jax.random.split(jax.random.PRNGKey(0), 2)
STILL = np.zeros((2, 2), np.float32)
# The ground is red as written, and blue or green in nearly every episode.
WORLD = """
    physics: {engine: mujoco}
    episode: {steps: 3}
    entities:
      ground: {kind: floor, color: {choice: [[1, 0, 0], [0, 0, 1], [0, 0, 1], [0, 0, 1], [0, 1, 0], [0, 1, 0]]}}
      robot: {kind: robot, file: "builtin:point"}
      goal: {kind: goal, radius: 0.2, place: {extent: [4, 4]}}
    sensors:
      goal: {kind: pose, parent: robot, target: goal}
      imu: {kind: imu, parent: robot}
    observations: {state: [goal.position, imu.acceleration]}
    events: {gust: {kind: push, target: robot, force: [0.01, 0, 0], duration: 1}}
    rewards: {alive: {kind: alive, weight: 1}}
    """


@pytest.fixture(scope="module")
def playground():
    return pytest.importorskip("mujoco_playground")


@pytest.fixture(scope="module")
def built():
    return scene(WORLD)


@pytest.fixture(scope="module")
def env(built):
    return built.playground_env()


@pytest.fixture(scope="module")
def state(env):
    return env.step(env.reset(KEYS[0]), np.ones(2))


def rollout(batch, steps, action=STILL):
    step, states = jax.jit(batch.step), [jax.jit(batch.reset)(KEYS)]
    for _ in range(steps):
        states.append(step(states[-1], action))
    return states


def thin(state, *names):
    """As Playground's script makes it."""
    data = type(state.data)(**dict.fromkeys(state.data.__annotations__))
    empty = type(state)(**dict.fromkeys(state.__annotations__)).replace(data=data)
    return jax.jit(lambda full: empty.tree_replace({f"data.{name}": getattr(full.data, name) for name in names}))(state)


def test_derived_fields_are_mujoco_s_and_follow_a_replaced_qpos(env, state):
    moved = state.tree_replace({"data.qpos": state.data.qpos + 0.3, "reward": 7})
    data = mujoco.MjData(env.mj_model)
    data.qpos, data.mocap_pos, data.mocap_quat = moved.data.qpos, moved.data.mocap_pos, moved.data.mocap_quat
    mujoco.mj_kinematics(env.mj_model, data)
    assert env.mj_model.nsite and moved.reward == 7
    for name in ("xpos", "xquat", "xmat", "site_xpos", "site_xmat"):
        expected = getattr(data, name)
        np.testing.assert_allclose(getattr(moved.data, name).reshape(expected.shape), expected, atol=1e-5, err_msg=name)
    batch = jax.tree.map(lambda *worlds: jnp.stack(worlds), state, moved)
    np.testing.assert_allclose(batch.data.xpos[1], data.xpos, atol=1e-5)
    np.testing.assert_allclose(env.step(moved, np.zeros(2)).data.qpos, moved.data.qpos, atol=0.1)


def test_a_push_shows_in_xfrc_applied_and_an_observer_feels_it_once(built, state):
    np.testing.assert_allclose(state.data.xfrc_applied.sum(axis=0), [0.01, 0, 0, 0, 0, 0])
    np.testing.assert_allclose(built.observer()(state.data)["state"], state.obs, atol=1e-4)


def test_what_a_state_cannot_give_or_take_is_named(env, state):
    with pytest.raises(AttributeError, match=r"no `sensordata`; it has .*xpos"):
        _ = state.data.sensordata
    with pytest.raises(ValueError, match=r"data\.xfrc_applied is derived.*`push`"):
        state.tree_replace({"data.xfrc_applied": state.data.xfrc_applied + 1})
    with pytest.raises(ValueError, match="can only be rendered"):
        env.step(thin(state, "qpos"), np.zeros(2))


def test_a_thin_state_renders_as_its_episode_looked(playground, env, state):
    wrapped = playground.wrapper.Wrapper(env)
    (expected,) = wrapped.render([state], 24, 32)
    assert expected.shape == (24, 32, 3)
    assert (expected != wrapped.render(state.tree_replace({"data.userdata": 0 * state.data.userdata}), 24, 32)).any()
    option = mujoco.MjvOption()
    option.sitegroup[:] = 0
    copied = thin(state, "qpos", "mocap_pos", "mocap_quat", "xpos", "xfrc_applied")
    np.testing.assert_array_equal(wrapped.render([copied], 24, 32, scene_option=option), [expected])
    np.testing.assert_allclose(copied.data.xpos, state.data.xpos, atol=1e-6)
    with pytest.raises(ValueError, match=r'needs "data\.userdata"'):
        wrapped.render([thin(state, "qpos", "mocap_pos", "mocap_quat")], 24, 32)


def test_what_the_tracer_cannot_draw_is_named(env, state):
    option = mujoco.MjvOption()
    option.flags[mujoco.mjtVisFlag.mjVIS_CONTACTPOINT] = True
    option.geomgroup[3] = True
    named = r"scene_option\.flags\[mjVIS_CONTACTPOINT\], scene_option\.geomgroup\[3\], modify_scene_fns; .*render_array"
    with pytest.raises(ValueError, match=named):
        env.render([state], 24, 32, None, option, [print])


@pytest.mark.parametrize("full_reset", [False, True])
def test_playground_s_autoreset(playground, env, full_reset):
    states = rollout(playground.wrapper.wrap_for_brax_training(env, 3, full_reset=full_reset), 4, STILL + 1)
    assert [state.done[0] for state in states] == [0, 0, 0, 1, 0]
    np.testing.assert_allclose([state.data.time[0] for state in states], env.dt * np.array([0, 1, 2, 0, 1]))
    assert np.array_equal(states[4].obs, states[1].obs) != full_reset
    assert np.array_equal(states[3].data.xpos, states[0].data.xpos) != full_reset


@pytest.mark.parametrize("physics", ["mujoco", "mjx"])
def test_a_domain_randomizer_reaches_physics_and_poses(playground, tmp_path, physics):
    path = tmp_path / "slider.xml"
    path.write_text(
        """<mujoco><worldbody><body name="cart"><joint name="x" type="slide" axis="1 0 0"/>
        <geom size="0.1" mass="1" contype="0"/><body name="flag" pos="0 0 1"/></body></worldbody>
        <actuator><motor joint="x" ctrlrange="-1 1"/></actuator></mujoco>"""
    )
    robot = {"kind": "robot", "file": str(path)}
    sensors = {"joints": {"kind": "joints", "target": "robot"}}
    env = scene(entities={"robot": robot}, sensors=sensors).playground_env(physics=physics)
    cart, flag = (env.mj_model.body(f"robot/{name}").id for name in ("cart", "flag"))

    def randomized(**fields):
        def randomizer(model):
            axes = jax.tree.map(lambda _: None, model).tree_replace(dict.fromkeys(fields, 0))
            return model.tree_replace(fields), axes

        return playground.wrapper.wrap_for_brax_training(env, 10, randomization_fn=randomizer)

    model = env.mjx_model
    masses = jnp.stack([model.body_mass.at[cart].set(mass) for mass in (2, 4)])
    places = jnp.stack([model.body_pos.at[flag, 2].set(height) for height in (2, 3)])
    last = rollout(randomized(body_mass=masses, body_pos=places), 2, np.ones((2, 1)))[-1]
    np.testing.assert_allclose(last.data.qvel[:, 0], 2 * env.dt / np.array([2, 4]), rtol=1e-4)
    np.testing.assert_allclose(last.data.xpos[:, flag, 2] - last.data.xpos[:, cart, 2], [2, 3], rtol=1e-5)
    with pytest.raises(ValueError, match=r"cannot follow a change to model\.opt\.timestep"):
        randomized(**{"opt.timestep": jnp.array([0.001, 0.002])}).reset(KEYS)


def test_playground_s_torch_wrapper(playground, env):
    torch = pytest.importorskip("torch")
    pytest.importorskip("tensordict")
    batch = playground.wrapper_torch.RSLRLBraxWrapper(env, 2, seed=0, episode_length=3, action_repeat=1)
    assert batch.reset()["state"].shape == (2, 6)
    assert [batch.step(torch.zeros(2, 2))[3]["time_outs"].tolist() for _ in range(3)] == [[0, 0], [0, 0], [1, 1]]


def test_the_registry_loads_a_scene_and_refuses_other_settings(playground, env):
    env.register("Gusts")
    assert playground.registry.get_default_config("Gusts").episode_length == 3
    assert playground.registry.load("Gusts", config_overrides={"impl": "jax"}) is env
    with pytest.raises(ValueError, match=r"cannot take ctrl_dt=0\.5, vision=True"):
        playground.registry.load("Gusts", config_overrides={"ctrl_dt": 0.5, "vision": True})
    with pytest.raises(ValueError, match="its own environment"):
        env.register("CartpoleBalance")


def test_playground_s_script_trains_and_saves_a_video_of_the_episode(playground, tmp_path):
    world = described(WORLD)
    world["sensors"]["camera"] = {"kind": "camera", "pos": [0, -2, 3], "look_at": [0, 0, 0], "width": 8, "height": 6}
    world["observations"]["image"] = "camera.rgb"  # which Brax's normalizer cannot take
    (tmp_path / "world.yaml").write_text(yaml.safe_dump(world))
    flags = "--num_timesteps 1 --num_evals 1 --num_envs 4 --batch_size 4 --num_minibatches 1 --unroll_length 2"
    flags += " --norun_evals"
    succeeded(python(ROOT / "examples/playground_train.py", "world.yaml", *flags.split(), cwd=tmp_path))
    assert list(tmp_path.glob("logs/*/checkpoints/0*"))
    (video,) = tmp_path.glob("logs/*/rollout0.mp4")
    _, frame = cv2.VideoCapture(str(video)).read()
    blue, green, red = frame.mean(axis=(0, 1))
    assert frame.shape == (480, 640, 3)
    assert max(green, blue) > red + 30
