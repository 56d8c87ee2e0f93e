"""Rewards, terminations and pushes, against plain MuJoCo and closed forms."""

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
import pytest
from helpers import codes, described, only_error, scene, written

import scenecc
from scenecc._link.terms import CONDITIONS, REWARDS

DT = 0.02
BIPED = """
<mujoco>
  <default>
    <joint axis="0 1 0" range="-30 30" damping="0.1" armature="0.01"/>
    <position kp="30" ctrlrange="-1 1"/>
  </default>
  <worldbody>
    <body name="trunk" pos="0 0 0.26">
      <freejoint/>
      <geom type="box" size="0.1 0.1 0.03"/>
      <site name="imu" pos="0.03 0.01 0.02" euler="10 20 30"/>
      <body name="left_leg" pos="0 0.1 0">
        <joint name="left_hip"/>
        <geom type="capsule" fromto="0 0 0 0 0 -0.15" size="0.01"/>
        <geom name="left_foot" pos="0 0 -0.2" size="0.03"/>
      </body>
      <body name="right_leg" pos="0 -0.1 0">
        <joint name="right_hip"/>
        <geom type="capsule" fromto="0 0 0 0 0 -0.15" size="0.01"/>
        <geom name="right_foot" pos="0 0 -0.2" size="0.03"/>
      </body>
    </body>
  </worldbody>
  <actuator><position joint="left_hip"/><position joint="right_hip"/></actuator>
</mujoco>
"""
WALKER = """
physics: {engine: mujoco, timestep: 0.004, substeps: 5}
entities:
  ground: {kind: floor}
  bot: {kind: robot, file: biped.xml}
  flags: {kind: goal, radius: 0.1, count: 2, place: {extent: [2, 2]}}
sensors:
  command: {kind: command, value: {uniform: [[-1, -1, -1], [1, 1, 1]]}, every: 0.1}
  clock: {kind: clock, period: 0.3}
observations: {command: command.value, clock: clock.value}
rewards:
  track_linear_velocity: {kind: track_linear_velocity, target: bot/imu, weight: 2}
  track_angular_velocity: {kind: track_angular_velocity, target: bot/imu, std: 2, weight: 2}
  linear_velocity: {kind: linear_velocity, target: bot, axes: z, weight: 2}
  angular_velocity: {kind: angular_velocity, target: "bot/*_leg", axes: xy, weight: 2}
  orientation: {kind: orientation, target: bot, weight: 2}
  height: {kind: height, target: bot, height: 0.2, std: 0.1, weight: 2}
  distance: {kind: distance, target: "bot/*_foot", to: flags, std: 0.5, weight: 2}
  progress: {kind: progress, target: bot, to: bot/left_foot, axes: xz, weight: 2}
  contact: {kind: contact, target: "bot/*_foot", against: ground, weight: 2}
  joint_deviation: {kind: joint_deviation, target: bot, weight: 2}
  joint_limits: {kind: joint_limits, target: bot, soft_limit: 0.5, weight: 2}
  joint_velocity: {kind: joint_velocity, target: bot/left_hip, weight: 2}
  joint_acceleration: {kind: joint_acceleration, target: bot, weight: 2}
  joint_torque: {kind: joint_torque, target: bot, weight: 2}
  energy: {kind: energy, target: bot, weight: 2}
  action_magnitude: {kind: action_magnitude, clip: [0.2, 1], weight: 2}
  action_rate: {kind: action_rate, weight: 2}
  feet_air_time: {kind: feet_air_time, target: "bot/*_foot", weight: 2}
  feet_swing_height: {kind: feet_swing_height, target: "bot/*_foot", height: 0.05, weight: 2}
  feet_clearance: {kind: feet_clearance, target: "bot/*_foot", height: 0.05, weight: 2}
  feet_slip: {kind: feet_slip, target: "bot/*_foot", weight: 2}
  feet_gait: {kind: feet_gait, target: [bot/right_foot, bot/left_foot], phases: [0.5, 0.1], height: 0.05, weight: 2}
  alive: {kind: alive, when: [{kind: command, above: 0.9}, {kind: contact, target: bot}], weight: 2}
  termination: {kind: termination, weight: 2}
terminations:
  height: {kind: height, target: bot/imu, over: bot/left_leg, below: 0, above: 0.02, truncates: true}
  tilt: {kind: tilt, target: bot, above_deg: 60}
  distance: {kind: distance, target: bot, to: world, axes: xy, above: 0.1, truncates: true}
  speed: {kind: speed, target: "bot/*_foot", axes: xy, above: 3, truncates: true}
  contact: {kind: contact, target: bot/left_foot, above: 10, truncates: true}
  steps: {kind: steps, below: 3, truncates: true}
  command: {kind: command, below: 0.8, truncates: true}
"""
FEET = ("bot/left_foot", "bot/right_foot")


@pytest.fixture(scope="module")
def biped(tmp_path_factory):
    return written(tmp_path_factory.mktemp("biped"), BIPED, "biped.xml")


@pytest.fixture(scope="module")
def walk(biped):
    """The scene, its environment, the actions, and the states of a stumble that begins with a reset."""
    built = scenecc.build(written(biped.parent, "scenecc: 1" + WALKER))
    env = built.env()
    actions = np.random.default_rng(0).uniform(-1.2, 1.2, (60, 2))
    states = [env.reset(jax.random.key(0))]
    for action in actions:
        states.append(env.step(states[-1], action))
    return built, env, actions, jax.device_get(states)


def forward(model, state):
    data = mujoco.MjData(model)
    for name in ("qpos", "qvel", "ctrl", "mocap_pos", "mocap_quat", "qacc_warmstart"):
        getattr(data, name)[:] = getattr(state.data, name)
    mujoco.mj_forward(model, data)
    return data


def velocity(data, kind, name, *, local):
    """Angular, and then linear."""
    result, kind = np.zeros(6), getattr(mujoco.mjtObj, f"mjOBJ_{kind}")
    mujoco.mj_objectVelocity(data.model, data, kind, mujoco.mj_name2id(data.model, kind, name), result, local)
    return result


def force_on(data, geom):
    total, force = np.zeros(3), np.zeros(6)
    for number, contact in enumerate(data.contact):
        if data.model.geom(geom).id in contact.geom:
            mujoco.mj_contactForce(data.model, data, number, force)
            total += force[:3] @ contact.frame.reshape(3, 3)
    return total


def expected_terms(model, actions, states):
    """For each step, the rewards before their weights, and the terminations."""
    air_time, peak, last_action = np.zeros(2), np.zeros(2), np.zeros(2)
    for step, action in enumerate(np.clip(actions, -1, 1), 1):
        before, data = forward(model, states[step - 1]), forward(model, states[step])
        command = states[step - 1].obs["command"]
        imu = velocity(data, "SITE", "bot/imu", local=True)
        trunk = data.body("bot/trunk")
        feet = np.array([data.geom(foot).xpos for foot in FEET])
        lift = feet[:, 2] - 0.03
        foot_speeds = np.linalg.norm([velocity(data, "GEOM", foot, local=False)[3:5] for foot in FEET], axis=1)
        touches = np.array([model.geom(foot).id in data.contact.geom for foot in FEET])
        lands = touches & (air_time > 0)
        legs = np.array([velocity(data, "XBODY", f"bot/{side}_leg", local=True) for side in ("left", "right")])
        reach = [np.linalg.norm((d.body("bot/trunk").xpos - d.geom(FEET[0]).xpos)[::2]) for d in (before, data)]
        to_flags = np.linalg.norm(feet[:, None, :2] - data.mocap_pos[None, :, :2], axis=-1)  # they are discs
        angles, rates, torques = data.qpos[7:], data.qvel[6:], data.qfrc_actuator[6:]
        swing = 0.05 * np.maximum(np.sin(2 * np.pi * (step * DT / 0.3 + np.array([0.1, 0.5]))), 0)
        imu_height = data.site("bot/imu").xpos[2] - data.body("bot/left_leg").xpos[2]
        ended = {
            "height": not 0 <= imu_height <= 0.02,
            "tilt": trunk.xmat[8] < 0.5,
            "distance": np.linalg.norm(trunk.xpos[:2]) > 0.1,
            "steps": step < 3,
            "speed": foot_speeds.max() > 3,
            "contact": np.linalg.norm(force_on(data, FEET[0])) > 10,
            "command": np.linalg.norm(command) < 0.8,
        }
        rewards = {
            "track_linear_velocity": np.exp(-np.sum((command[:2] - imu[3:5]) ** 2) / 0.25),
            "track_angular_velocity": np.exp(-((command[2] - imu[2]) ** 2) / 4),
            "linear_velocity": velocity(data, "XBODY", "bot/trunk", local=True)[5] ** 2,
            "angular_velocity": np.sum(legs[:, :2] ** 2),
            "orientation": 1 - trunk.xmat[8] ** 2,
            "height": np.exp(-((trunk.xpos[2] - 0.2) ** 2) / 0.01),
            "distance": 1 - np.tanh(to_flags.min() / 0.5),
            "progress": reach[0] - reach[1],
            "contact": touches.sum(),
            "joint_deviation": np.sum(angles**2),
            "joint_limits": np.maximum(np.abs(angles) - np.radians(15), 0).sum(),
            "joint_velocity": rates[0] ** 2,
            "joint_acceleration": np.sum(((rates - before.qvel[6:]) / DT) ** 2),
            "joint_torque": np.sum(torques**2),
            "energy": np.abs(torques * rates).sum(),
            "action_magnitude": np.clip(np.sum(action**2), 0.2, 1),
            "action_rate": np.sum((action - last_action) ** 2),
            "feet_air_time": np.sum(lands * (air_time - 0.1)),
            "feet_swing_height": np.sum(lands * (peak / 0.05 - 1) ** 2),
            "feet_clearance": np.sum(np.abs(lift - 0.05) * foot_speeds),
            "feet_slip": np.sum(touches * foot_speeds**2),
            "feet_gait": np.sum((lift - swing) ** 2),
            "alive": np.linalg.norm(command) > 0.9 and data.ncon > 0,
            "termination": ended["tilt"],
        }
        yield rewards, ended
        air_time, peak, last_action = ~touches * (air_time + DT), ~touches * np.maximum(peak, lift), action


@pytest.mark.slow
def test_every_term_is_what_mujoco_gives(walk):
    built, _, actions, states = walk
    rewards, ended = zip(*expected_terms(built.mj_model(), actions, states), strict=True)
    for kind in REWARDS:
        wanted = 2 * np.array([each[kind] for each in rewards], float)
        found = [state.metrics[f"reward/{kind}"] for state in states[1:]]
        assert np.ptp(wanted) > 1e-3, kind
        np.testing.assert_allclose(found, wanted, rtol=1e-4, atol=1e-5, err_msg=kind)
    for kind in CONDITIONS:
        wanted = [bool(each[kind]) for each in ended]
        assert set(wanted) == {False, True}, kind
        assert [bool(state.metrics[f"termination/{kind}"]) for state in states[1:]] == wanted, kind
    for state, paid, flags in zip(states[1:], rewards, ended, strict=True):
        assert state.reward == pytest.approx(2 * sum(paid.values()), rel=1e-4)
        assert state.terminated == flags["tilt"]
        assert state.truncated == (any(flags.values()) and not flags["tilt"])
    assert states[0].metrics.keys() == states[1].metrics.keys()
    assert not any(states[0].metrics.values())


@pytest.mark.slow
def test_a_clock_gives_its_phase(walk):
    angles = 2 * np.pi * DT / 0.3 * np.arange(61)
    found = [state.obs["clock"] for state in walk[-1]]
    np.testing.assert_allclose(found, np.column_stack([np.sin(angles), np.cos(angles)]), atol=1e-4)


@pytest.mark.slow
def test_terms_replay_from_any_snapshot(walk):
    _, env, actions, states = walk
    for step, action in enumerate(actions):
        restored = env.restore(env.snapshot(states[step]))
        np.testing.assert_equal(jax.device_get(restored.obs), states[step].obs)
        np.testing.assert_equal(jax.device_get(env.step(restored, action).metrics), states[step + 1].metrics)


def test_a_bundle_keeps_its_terms(biped, tmp_path):
    events = "events: {shove: {kind: push, target: bot, every: 1, force: [1, 0, 0], duration: 0.1}}"
    built = scenecc.build(written(biped.parent, "scenecc: 1" + WALKER + events, "pushed.yaml"))
    assert not codes(built)
    built.write(tmp_path / "bundle")
    assert scenecc.load(tmp_path / "bundle")._compiled.program == built._compiled.program


FLOATING = """
physics: {timestep: 0.004, substeps: 5, gravity: [0, 0, 0]}
entities:
  kicked: {kind: object, shape: {kind: sphere, radius: 0.1}, pos: [0, 0, 1], euler_deg: [30, 40, 50]}
  pressed: {kind: object, shape: {kind: sphere, radius: 0.1}, mass: 2, pos: [5, 0, 1]}
  dust: {kind: object, shape: {kind: sphere, radius: 0.1}, mass: 1, count: 2, place: {extent: [3, 3], center: [0, 9]}}
sensors: {imu: {kind: imu, parent: pressed}, spin: {kind: pose, target: kicked}}
observations: {acceleration: imu.acceleration, spin: spin.angular_velocity}
events:
  kick: {kind: push, target: kicked, velocity: [0.1, 0.2, 0], angular_velocity: [0, 0, 1], every: 0.1}
  press: {kind: push, target: pressed, force: [4, 0, 0], torque: [0.008, 0, 0], duration: 0.04, every: 0.1}
  gust: {kind: push, target: dust, force: {uniform: [-1, 1]}, duration: 1}
"""


@pytest.mark.slow
@pytest.mark.parametrize("physics", ["mujoco", "mjx", "warp"])
def test_pushes_give_their_impulses_on_time_and_replay(physics):
    if physics == "warp":
        pytest.importorskip("warp")
    built = scene(FLOATING)
    model, env = built.mj_model(), built.env(physics=physics)
    states = [env.reset(jax.random.key(0))]
    for _ in range(12):
        states.append(env.step(states[-1], jnp.zeros(0)))

    def velocities(body):
        return np.array([state.data.qvel[model.body(body).dofadr[0] :][:6] for state in states[1:]])

    kicks = np.arange(12) // 5
    np.testing.assert_allclose(velocities("kicked")[:, :3], np.outer(kicks, [0.1, 0.2, 0]), atol=1e-5)
    np.testing.assert_allclose([state.obs["spin"] for state in states[1:]], np.outer(kicks, [0, 0, 1]), atol=1e-4)
    pressing = np.isin(np.arange(12), [5, 6, 10, 11])
    rates = [2, 0, 0, 1, 0, 0]  # the force over 2 kg, and the torque over 2/5 m r²
    np.testing.assert_allclose(velocities("pressed"), np.outer(pressing.cumsum() * DT, rates), atol=1e-5)
    np.testing.assert_allclose([state.obs["acceleration"][0] for state in states[1:]], 2 * pressing, atol=1e-4)
    first, second = velocities("dust/0"), velocities("dust/1")
    np.testing.assert_allclose(first, np.outer(np.arange(1, 13), first[0]), atol=1e-5)
    assert 0 < np.abs(first[0]).max() <= DT and not np.allclose(first, second)

    replayed = env.restore(env.snapshot(states[6]))
    np.testing.assert_array_equal(replayed.obs["acceleration"], states[6].obs["acceleration"])
    for _ in range(6):
        replayed = env.step(replayed, jnp.zeros(0))
    np.testing.assert_array_equal(replayed.data.qvel, states[-1].data.qvel)


POINT = """
physics: {engine: mujoco}
entities:
  ground: {kind: floor}
  bot: {kind: robot, file: "builtin:point"}
  goal: {kind: goal, radius: 0.3, pos: [2, 0, 0]}
"""


class Paid:
    def reset(self, context):
        return scenecc.TaskResult()

    def step(self, context, memory):
        return scenecc.TaskResult(reward=10.0)


@pytest.mark.slow
def test_terms_add_to_either_kind_of_task_and_end_episodes_in_a_batch():
    built = scene(
        POINT,
        task={"kind": "reach", "frame": "bot", "target": "goal"},
        rewards={"time": {"kind": "alive", "weight": -1}},
        terminations={"off": {"kind": "speed", "target": "bot", "axes": "xy", "above": 0.01}},
    )
    actions = np.array([[0, 0], [1, 0]])
    for task, paid in ((None, 0), (Paid(), 10)):
        env = built.vector_env(2, task=task)
        state = env.step(env.reset(jax.random.key(0)), actions)
        np.testing.assert_allclose(state.reward, paid - 1, atol=0.01)
        assert state.terminated.tolist() == state.metrics["termination/off"].tolist() == [False, True]
        assert (state.data.time > 0).tolist() == [True, False]


@pytest.mark.slow
def test_absent_instances_count_for_nothing():
    ball = {"kind": "object", "shape": {"kind": "sphere", "radius": 0.1}, "place": {"extent": [1, 1]}}
    sections = described(POINT)
    sections["entities"] |= {"balls": ball | {"count": {"choice": [0, 1, 2]}}, "none": ball | {"count": 0}}
    sections["entities"]["bot"]["pos"] = [-2, 0, 0]
    rewards = {
        "high": {"kind": "height", "target": ["balls", "none"], "height": 1.1, "weight": 1},
        "near": {"kind": "distance", "target": "bot", "to": ["balls", "none"], "weight": 1},
        "lifted": {"kind": "feet_air_time", "target": "none", "weight": 1},
    }
    terminations = {"far": {"kind": "distance", "target": "balls", "to": "bot", "above": 5, "below": 0.5}}
    env = scene(**sections, rewards=rewards, terminations=terminations).vector_env(16)
    state = env.step(env.reset(jax.random.key(0)), np.zeros((16, 2)))
    counts = np.sum(env.pose(state, "balls")[0][..., 2] < 1, axis=1)
    assert set(counts.tolist()) == {0, 1, 2}
    np.testing.assert_allclose(state.metrics["reward/high"], counts, atol=0.02)
    np.testing.assert_allclose(state.metrics["reward/near"], np.where(counts, 2, 0), atol=0.6)
    assert not state.terminated.any()


def test_a_height_needs_a_base_that_every_episode_has():
    balls = {"kind": "goal", "radius": 0.1, "count": {"choice": [1, 2]}, "place": {"extent": [1, 1]}}
    low = {"kind": "height", "target": "balls", "over": "balls/1", "below": 0}
    assert only_error(entities={"balls": balls}, terminations={"low": low}).code == "absent-instance"


def test_a_model_of_your_own_takes_terms(biped):
    rewards = {"air": {"kind": "feet_air_time", "target": "*_foot", "weight": 1}}
    assert scene(model=str(biped), rewards=rewards).mj_model().nuserdata == 4
    compiled = mujoco.MjModel.from_xml_path(str(biped))
    assert only_error(model=compiled, rewards=rewards).code == "compiled-model"
    assert not codes(scene(model=compiled, terminations={"low": {"kind": "height", "target": "imu", "below": 0.1}}))


@pytest.mark.parametrize(
    ("text", "code", "words"),
    [
        ("rewards: {a: {kind: alive}}", "missing-key", "`weight`"),
        ("rewards: {a: {kind: action_rat, weight: 1}}", "unknown-kind", "`action_rate`"),
        ("rewards: {a: {kind: height, target: bot, height: 1, sdt: 1, weight: 1}}", "unknown-key", "`sdt`"),
        ("rewards: {a: {kind: alive, weight: 1, when: {kind: tilt, target: bot}}}", "missing-key", "`above_deg`"),
        ("rewards: {a: {kind: alive, weight: 1, when: {kind: speed, target: bot, abov: 1}}}", "unknown-key", "`above`"),
        ("rewards: {a: {kind: alive, weight: 1, clip: [1, 0]}}", "out-of-range", "swap"),
        ("rewards: {a: {kind: distance, target: bot, to: gaol, weight: 1}}", "unknown-entity", "`goal`"),
        ("rewards: {a: {kind: contact, target: 'bot/*_foot', weight: 1}}", "no-match", "geom"),
        ("rewards: {a: {kind: termination, weight: -1}}", "unused-key", "`terminations`"),
        ("rewards: {a: {kind: joint_limits, target: bot, weight: -1}}", "unused-key", "range"),
        ("rewards: {a: {kind: track_linear_velocity, target: bot, weight: 1}}", "unknown-sensor", "kind: command"),
        (
            "sensors: {c: {kind: command, value: [1, 0]}}\n"
            "rewards: {a: {kind: track_angular_velocity, target: bot, weight: 1}}",
            "wrong-length",
            "yaw rate",
        ),
        (
            "sensors: {c: {kind: clock, period: 1}}\n"
            "rewards: {a: {kind: feet_gait, target: bot, height: 1, phases: [0, 0.5], weight: 1}}",
            "wrong-length",
            "2 phases for 1",
        ),
        ("terminations: {a: {kind: height, target: bot, above: 0.1, below: 0.5}}", "out-of-range", "always"),
        ("events: {a: {kind: push, target: bot}}", "missing-key", "`velocity`"),
        ("events: {a: {kind: push, target: bot, force: [1, 0, 0]}}", "missing-key", "`duration`"),
        ("events: {a: {kind: push, target: bot, velocity: [1, 0, 0]}}", "not-free", "`force`"),
        ("events: {a: {kind: push, target: goal, force: [1, 0, 0], duration: 1}}", "not-free", "fixed"),
    ],
)
def test_a_mistake_in_a_term_is_reported_once(text, code, words):
    error = only_error(POINT + text)
    assert error.code == code
    assert words in str(error)


@pytest.mark.parametrize(("duration", "warnings"), [(0.001, ["rounded-time"]), (0.029, ["rounded-time"]), (0.2, [])])
def test_a_push_warns_if_whole_steps_change_its_impulse(duration, warnings):
    push = {"kind": "push", "target": "bot", "force": [1, 0, 0], "duration": duration}
    assert codes(scene(POINT, events={"gust": push})) == warnings
