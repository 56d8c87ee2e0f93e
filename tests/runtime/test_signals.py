"""Noise, delay, transforms, the last action and commands."""

import json
import zlib

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
import pytest
from helpers import codes, described, only_error, scene

import scenecc
from scenecc._watch.replay import Replayer, without_noise

SLIDER = """
<mujoco>
  <option timestep="0.01"/>
  <size nuserdata="2"/>
  <worldbody>
    <geom type="plane" size="5 5 1"/>
    <body name="cart" pos="0 0 1">
      <joint name="x" type="slide" axis="1 0 0"/><joint name="y" type="slide" axis="0 1 0"/><geom size="0.1"/>
    </body>
  </worldbody>
  <actuator><motor name="x" joint="x" ctrlrange="-9 9"/><motor name="y" joint="y" ctrlrange="-9 9"/></actuator>
</mujoco>
"""
SIGNALS = """
physics: {substeps: 10}
episode: {steps: 24}
sensors:
  last: {kind: action}
  late: {kind: action, delay: {uniform: [1, 3]}, stack: 2}
  walk: {kind: command, value: {uniform: [[1, -2], [2, -1]]}, every: {choice: [0.2, 0.5]}, zero_chance: 0.25}
  slow: {kind: command, value: 3, delay: 1, stack: 2}
  level: {kind: command, value: [0, 0, 0, 0, 0, 0, 0, 0], noise: {value: {choice: [0.1, 10]}}}
  flat: {kind: command, value: [5, 5], noise: {value: {half_width: 0.5}}}
  biased: {kind: command, value: [0, 0], noise: {value: {bias: {uniform: [1, 3]}}}}
observations:
  last: last.value
  late: late.value
  prompt: {channel: late.value, clean: true}
  walk: walk.value
  slow: slow.value
  level: level.value
  flat: flat.value
  biased: biased.value
  mixed: [{channel: flat.value, clean: true}, {channel: last.value, scale: [2, -1], offset: 1, clip: [0.5, 2]}]
"""
WORLDS, EPISODE = 128, 24


def slider(text="", **sections):
    return scene(text, model=mujoco.MjSpec.from_string(SLIDER), **sections)


def same(first, second):
    jax.tree.map(np.testing.assert_array_equal, first, second)


class Run:
    """Two episodes of a batch. `obs` holds arrays shaped (steps, worlds, ...), from the reset on."""

    def __init__(self):
        self.built = slider(SIGNALS)
        self.envs = self.built.vector_env(WORLDS, physics="mujoco")
        self.actions = np.random.default_rng(0).uniform(-1.5, 1.5, (2 * EPISODE - 1, WORLDS, 2)).astype(np.float32)
        self.states = [self.envs.reset(jax.random.key(0))]
        for action in self.actions:
            self.states.append(self.envs.step(self.states[-1], action))
        self.obs = {name: np.stack([state.obs[name] for state in self.states]) for name in self.states[0].obs}
        self.first = {name: values[:EPISODE] for name, values in self.obs.items()}
        self.second = {name: values[EPISODE:] for name, values in self.obs.items()}


@pytest.fixture(scope="module")
def run():
    return Run()


def test_the_last_action_is_clipped_and_is_zero_after_every_reset(run):
    expected = np.concatenate([np.zeros((1, WORLDS, 2)), np.clip(run.actions, -1, 1)])
    same(run.states[EPISODE].final_obs["last"], expected[EPISODE])
    expected[EPISODE] = 0
    same(run.obs["last"], expected)


def test_each_episode_has_its_own_delay_and_a_clean_channel_has_none(run):
    def stacked(episode, delay):
        return episode["last"][np.maximum(np.arange(EPISODE)[:, None] - delay + [-1, 0], 0)].swapaxes(1, 2)

    delays = []
    for episode in (run.first, run.second):
        same(episode["prompt"], stacked(episode, 0))
        matches = np.array([(episode["late"] == stacked(episode, delay)).all((0, 2, 3)) for delay in (1, 2, 3)])
        assert (matches.sum(axis=0) == 1).all()
        assert matches.sum(axis=1).min() > WORLDS / 5
        delays.append(matches.argmax(axis=0))
    assert 0.5 < (delays[0] != delays[1]).mean() < 0.85


def test_each_episode_has_its_own_noise_level(run):
    first, second = (episode["level"].std(axis=(0, 2)) for episode in (run.first, run.second))
    assert np.allclose(first, np.where(first > 1, 10, 0.1), rtol=0.25)
    assert 0.35 < (first > 1).mean() < 0.65
    assert 0.35 < ((first > 1) != (second > 1)).mean() < 0.65


def test_uniform_noise_fills_its_range_evenly(run):
    quantiles = np.quantile(run.obs["flat"], [0, 0.25, 0.5, 0.75, 1])
    assert np.allclose(quantiles, [4.5, 4.75, 5, 5.25, 5.5], atol=0.02)


def test_a_bias_is_drawn_for_each_component_and_lasts_for_the_episode(run):
    bias = run.first["biased"]
    assert (bias == bias[0]).all()
    assert np.allclose(np.quantile(bias, [0, 0.5, 1]), [1, 2, 3], atol=0.2)
    assert abs(np.corrcoef(bias[0].T)[0, 1]) < 0.3
    assert (bias[0] != run.second["biased"][0]).all()


def test_a_command_is_drawn_again_when_its_time_is_up(run):
    walk = run.first["walk"]
    is_zero = (walk == 0).all(axis=-1)
    assert 0.2 < is_zero.mean() < 0.3
    assert ((walk[~is_zero] >= [1, -2]) & (walk[~is_zero] <= [2, -1])).all()
    durations = set()
    for world in range(WORLDS):
        starts = [0, *np.flatnonzero(np.diff(walk[:, world, 0])) + 1]
        durations |= set(np.diff(starts)[~is_zero[starts[:-1], world]])  # two zeros in a row look like one
    assert durations == {2, 5}


def test_transforms_act_on_each_part_and_bound_the_space(run):
    same(run.obs["mixed"][..., :2], np.float32(5))
    assert np.allclose(run.obs["mixed"][..., 2:], np.clip(run.obs["last"] * [2, -1] + 1, 0.5, 2), atol=1e-6)
    space = run.built.gym_env(physics="mujoco").observation_space["mixed"]
    assert (space.low.tolist(), space.high.tolist()) == ([-np.inf, -np.inf, 0.5, 0.5], [np.inf, np.inf, 2, 2])
    diverged = run.envs.step(run.states[0], np.full((WORLDS, 2), np.nan))
    same(diverged.final_obs["mixed"][0], np.array([0, 0, 0.5, 0.5]))
    same(diverged.obs["last"], np.float32(0))


@pytest.mark.parametrize("step", [0, 1, 9, EPISODE + 2])
def test_a_snapshot_replays_bit_for_bit(run, step):
    state = run.envs.restore(run.envs.snapshot(run.states[step]))
    for later in range(step, step + 6):
        same(state.obs, run.states[later].obs)
        state = run.envs.step(state, run.actions[later])


def test_a_command_that_is_set_is_seen_at_once_and_held_until_the_episode_ends(run):
    values = np.arange(2 * WORLDS, dtype=np.float32).reshape(WORLDS, 2) + 10
    state = run.envs.set_command(run.states[3], "walk", values)
    for step in range(3, EPISODE):
        same(state.obs, run.states[step].obs | {"walk": values})
        state = run.envs.step(state, run.actions[step])
    same(state.obs, run.states[EPISODE].obs)


@pytest.mark.slow
def test_a_command_that_is_set_passes_through_the_delay(run):
    same(run.envs.set_command(run.states[0], "slow", 7).obs["slow"], np.float32(7))
    state = run.envs.set_command(run.states[5], "slow", 7)
    for expected in ([3, 3], [3, 7], [7, 7]):
        assert state.obs["slow"][0, :, 0].tolist() == expected
        same(run.envs.restore(run.envs.snapshot(state)).obs, state.obs)
        state = run.envs.step(state, run.actions[0])


def test_a_wrong_command_is_refused(run):
    with pytest.raises(ValueError, match="did you mean `walk`"):
        run.envs.set_command(run.states[0], "wakl", [0, 0])
    with pytest.raises(ValueError, match=r"must have shape \(2,\) or \(128, 2\)"):
        run.envs.set_command(run.states[0], "walk", [0, 0, 0])


def test_a_bundle_keeps_it_all_and_is_of_version_2(run, tmp_path):
    run.built.write(tmp_path / "bundle")
    assert json.loads((tmp_path / "bundle/manifest.json").read_text())["version"] == 2
    assert scenecc.load(tmp_path / "bundle")._compiled.program == run.built._compiled.program


@pytest.mark.slow
def test_a_replay_shows_what_the_policy_saw_or_else_the_truth(run):
    compiled = run.built._compiled
    sensors = compiled.index.sensors
    shown = [sensors["late"], sensors["level"], without_noise(sensors["biased"])]
    snapshot = run.envs.snapshot(run.states[7])
    readings = Replayer(compiled, [(sensor, "value") for sensor in shown])(snapshot)
    same(readings["late.value"], run.obs["late"][7, :, -1])
    same(readings["level.value"], run.obs["level"][7])
    same(readings["biased.value"], np.float32(0))
    same(Replayer(compiled, [(without_noise(sensors["late"]), "value")])(snapshot)["late.value"], run.obs["last"][7])


def test_an_observer_takes_a_model_s_own_data_and_the_values_that_it_lacks():
    built = slider("""
    sensors:
      last: {kind: action}
      walk: {kind: command, value: {uniform: [0, 1]}}
      pace: {kind: command, value: [1, 2], noise: {value: {bias: 0.5}}}
    observations: {all: [last.value, walk.value, pace.value, {channel: pace.value, clean: true, scale: 2}]}
    """)
    observe = built.observer(physics="mujoco")
    model = mujoco.MjModel.from_xml_string(SLIDER)
    data = mujoco.MjData(model)
    data.userdata[:] = 99
    obs = observe(data, jax.random.key(0), model=model, values={"last": [0.25, -3], "walk": 4})
    assert obs["all"].tolist() == [0.25, -1, 4, 1.5, 2.5, 2, 4]
    with pytest.raises(ValueError, match=r"values=\{'last': action\}"):
        observe(data)
    with pytest.raises(ValueError, match=r"values=\{'walk': command\}"):
        observe(data, values={"last": [0, 0]})


def test_plain_gaussian_noise_has_the_samples_of_its_channel_s_stream():
    key = jax.random.key(3)
    own = jax.random.wrap_key_data(jax.random.bits(key, (2,), jnp.uint32))
    stream = jax.random.fold_in(own, np.uint32(zlib.crc32(b"sensors/joints/position")))
    built = [
        slider(sensors={"joints": {"kind": "joints", "target": ["x", "y"], "noise": {"position": noise}}})
        for noise in (0.5, {"std": 0.5})
    ]
    assert built[0].fingerprint == built[1].fingerprint
    obs = built[0].observer()(mujoco.MjData(built[0].mj_model()), key)
    assert np.allclose(obs["joints"], 0.5 * jax.random.normal(stream, (2,)), atol=1e-6)


@pytest.mark.slow
def test_images_are_transformed_biased_and_delayed_in_gymnasium():
    env = slider("""
    sensors:
      eye:
        kind: camera
        pos: [2, 0, 2]
        euler_deg: [0, 90, 0]
        width: 8
        height: 6
        dropout: 0.5
        delay: {choice: [0, 1]}
        noise: {rgb: {bias: [10, 0, -10]}, depth: {bias: {uniform: [0.1, 0.2]}}}
      walk: {kind: command, value: [1, 0]}
    observations:
      rgb: eye.rgb
      unit: {channel: eye.rgb, scale: 0.00392156862745098, clean: true}
      depth: eye.depth
      true_depth: {channel: eye.depth, clean: true}
      walk: walk.value
    """).gym_env(physics="mujoco", render_mode="rgb_array")
    obs, _ = env.reset(seed=0)
    assert obs in env.observation_space
    assert np.allclose([env.observation_space["unit"].low.max(), env.observation_space["unit"].high.min()], [0, 1])
    same(env.render(), np.round(obs["unit"] * 255))
    same(obs["rgb"], np.clip(env.render().astype(int) + np.array([10, 0, -10]), 0, 255))
    assert np.allclose(obs["true_depth"], 2)
    kept = obs["depth"][obs["depth"] > 0]
    assert 10 < kept.size < 38
    assert np.ptp(kept) < 1e-5
    assert 2.1 <= kept[0] <= 2.2
    assert env.set_command("walk", [0, 2])["walk"].tolist() == env.step([0, 0])[0]["walk"].tolist() == [0, 2]


@pytest.mark.slow
@pytest.mark.parametrize("physics", ["mjx", "mujoco", "warp"])
def test_a_task_rewards_the_command_that_the_policy_saw(physics):
    class Follow:
        def reset(self, context):
            return scenecc.TaskResult()

        def step(self, context, memory):
            return scenecc.TaskResult(reward=context.sensor("walk.value")[0] + context.sensor("last.value")[0])

    if physics == "warp":
        pytest.importorskip("warp")
    built = slider("""
    sensors: {walk: {kind: command, value: {uniform: [0, 1]}, every: 0.001}, last: {kind: action}}
    observations: {walk: walk.value}
    """)
    env = built.env(task=Follow(), physics=physics)
    state = env.reset(jax.random.key(0))
    for _ in range(3):
        seen = state.obs["walk"][0]
        state = env.step(state, [0.5, 0])
        assert state.reward == pytest.approx(seen + 0.5)
        assert state.obs["walk"][0] != seen


@pytest.mark.parametrize(
    ("sensor", "observation", "code", "words"),
    [
        ("noise: {value: {uniform: [-1, 1]}}", "c.value", "out-of-range", "half_width"),
        ("noise: {value: {normal: [0, 1]}}", "c.value", "out-of-range", "std: 0.1"),
        ("noise: {value: {sdt: 1}}", "c.value", "unknown-key", "std"),
        ("noise: {value: {}}", "c.value", "missing-key", "bias"),
        ("noise: {value: {bias: [1, 2, 3]}}", "c.value", "wrong-length", "a list of 2"),
        ("delay: {normal: [1, 1]}", "c.value", "not-random", "choice"),
        ("delay: {choice: [0, 0.5]}", "c.value", "not-whole", "whole"),
        ("every: 1", "c.value", "unused-key", "remove `every`"),
        ("", "{channel: c.value, scale: [1, 2, 3]}", "wrong-length", "a list of 2"),
        ("", "{channel: c.value, clip: [1, 0]}", "out-of-range", "low below high"),
        ("", "[c.value, {scale: 2}]", "missing-key", "add `channel`"),
        ("", "[{channel: c.valeu}]", "unknown-channel", "c.value"),
    ],
)
def test_mistakes(sensor, observation, code, words):
    error = only_error(f"""
    sensors: {{c: {{kind: command, value: [1, 0], {sensor}}}}}
    observations: {{o: {observation}}}
    """)
    assert error.code == code
    assert words in f"{error.message} {error.help}"


def test_what_has_nothing_to_act_on_is_reported():
    assert only_error("sensors: {last: {kind: action}}").code == "no-actions"
    compiled = mujoco.MjModel.from_xml_string(SLIDER)
    assert only_error("sensors: {last: {kind: action}}", model=compiled).code == "compiled-model"
    clean = "{sensors: {c: {kind: command, value: 1}}, observations: {o: {channel: c.value, clean: true}}}"
    assert codes(scenecc.build(described(clean))) == ["unused-key"]


@pytest.mark.slow
def test_a_clean_channel_leaves_out_a_depth_model():
    built = slider("""
    sensors: {eye: {kind: camera, pos: [2, 0, 2], euler_deg: [0, 90, 0], width: 16, height: 9, preset: realsense_d435}}
    observations: {real: eye.depth, exact: {channel: eye.depth, clean: true}}
    """)
    obs = built.observer()(mujoco.MjData(built.mj_model()), jax.random.key(0))
    assert codes(built) == []
    assert np.allclose(obs["exact"], 2, atol=1e-5)
    assert obs["real"].std() > 0.005


@pytest.mark.slow
def test_sums_and_products_of_terms_replay_to_the_last_bit():
    built = slider("""
    sensors:
      joints:
        kind: joints
        target: [x, y]
        noise: {position: {std: 0.31, half_width: 0.17, bias: 0.11}, velocity: 0.37}
      eye:
        kind: camera
        pos: [2, 0, 2]
        euler_deg: [0, 70, 0]
        width: 9
        height: 7
        delay: {choice: [0, 2]}
        noise: {depth: {std: {uniform: [0.1, 0.3]}, half_width: 0.17, bias: {normal: [0.13, 0.1]}}}
    observations:
      joints:
        - {channel: joints.position, scale: [0.37, 1.3], offset: 0.713}
        - {channel: joints.velocity, scale: 0.37, offset: 0.713}
        - {channel: joints.velocity, scale: 0.37, offset: 0.713, clean: true}
      depth: {channel: eye.depth, scale: 0.37, offset: -0.713}
    """)
    envs, env = built.vector_env(37, physics="mujoco"), built.env(physics="mujoco")
    state = envs.reset(jax.random.key(1))
    for action in np.random.default_rng(0).uniform(-1, 1, (5, 37, 2)):
        snapshot = envs.snapshot(state)
        same(envs.restore(snapshot).obs, state.obs)
        same(env.restore({name: value[36] for name, value in snapshot.items()}).obs["depth"], state.obs["depth"][36])
        state = envs.step(state, action)
