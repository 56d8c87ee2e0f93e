"""What a Python task can observe, change and keep, against closed forms and plain MuJoCo."""

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
import pytest
from helpers import python, scene, succeeded

import scenecc
from scenecc import TaskResult
from scenecc._runtime import engine
from scenecc._runtime.events.event import Event
from scenecc._watch.replay import Replayer

KEY = jax.random.key(0)
BRICK = """
physics: {timestep: 0.01, substeps: 5}
episode: {steps: 3}
entities:
  brick: {kind: object, shape: {kind: box, size: [0.2, 0.2, 0.2]}, mass: 2, pos: [0, 0, 5], euler_deg: [0, 0, 90]}
  goal: {kind: goal, radius: 0.1, place: {extent: [4, 4]}}
sensors:
  imu: {kind: imu, parent: brick, delay: 1}
  walk: {kind: command, value: [0]}
observations: {felt: imu.acceleration}
"""
ARENA = """
entities:
  floor: {kind: floor}
  robot: {kind: robot, file: "builtin:point", place: {extent: [4, 4], keepout: 0.5}}
  goal: {kind: goal, radius: 0.3, place: {extent: [4, 4], keepout: 0.5}}
  buttons: {kind: object, fixed: true, count: 3, shape: {kind: sphere, radius: 0.1},
    place: {extent: [4, 4], keepout: 0.3}}
  ball: {kind: object, shape: {kind: sphere, radius: 0.1}, pos: [9, 9, 5]}
  post: {kind: hazard, radius: 0.1, pos: [8, 8, 0]}
sensors: {bump: {kind: contact, parent: robot, target: buttons}}
observations: {}
task: {kind: reach, frame: robot, target: goal, bonus: 3}
"""


class Drone:
    """Flies a brick by forces. Its goal moves a meter further with each episode."""

    own_actions = ("lift",)

    def __init__(self):
        self.own_observations = {"own": (3,), "count": scenecc.ArraySpec((), np.dtype(np.int32))}
        self.lasting_memory = {"episodes": 0, "height": 0.0}

    def next_layout(self, key, lasting):
        return {"goal": {"pos": [lasting["episodes"], 0]}}

    def reset(self, context):
        lasting = context.lasting_memory
        metrics = {"episode": lasting["episodes"], "up": -1.0}
        return TaskResult(memory=0, metrics=metrics, lasting_memory=lasting | {"episodes": lasting["episodes"] + 1})

    def before_physics(self, context, memory):
        return context.with_force("brick", force=[0, 0, 2 * 9.81]).with_force(
            "brick", force=[0, 0, 4 * context.action[0]], torque=[0.04, 0, 0]
        )

    def step(self, context, memory):
        lasting = context.lasting_memory | {"height": context.pose("brick")[0][2]}
        return TaskResult(memory=memory + 1, metrics={"up": context.qacc[2]}, lasting_memory=lasting)

    def observe(self, context, memory):
        own = [context.pose("goal")[0][0], context.sensor("walk.value")[0], jax.random.uniform(context.key)]
        return {"own": jnp.array(own), "count": memory}


@pytest.fixture(scope="module")
def brick():
    return scene(BRICK)


@pytest.fixture(scope="module")
def drones(brick):
    return brick.vector_env(2, task=Drone(), physics="mujoco")


@pytest.fixture(scope="module")
def arena():
    return scene(ARENA)


@pytest.mark.slow
@pytest.mark.parametrize("physics", ["mujoco", "mjx", "warp"])
def test_forces_last_a_step_and_sensors_feel_them(brick, physics):
    env = brick.env(task=Drone(), physics=physics)
    state = env.reset(KEY)
    assert env.action_spec.names == ("lift",)
    assert state.metrics["up"] == -1
    model = brick.mj_model()
    data = mujoco.MjData(model)
    data.qpos = state.data.qpos
    for lift in (1.0, -0.25):
        state = env.step(state, [lift])
        data.xfrc_applied[model.body("brick").id] = [0, 0, 2 * 9.81 + 4 * lift, 0.04, 0, 0]
        mujoco.mj_step(model, data, 5)
        np.testing.assert_allclose(state.data.qvel, data.qvel, atol=1e-5)
        assert state.metrics["up"] == pytest.approx(2 * lift, abs=1e-4)
    assert np.linalg.norm(state.obs["felt"]) == pytest.approx(9.81 + 2, abs=1e-4)


@pytest.mark.slow
def test_the_scene_s_terms_and_pushes_add_to_the_task_s():
    gust = {"kind": "push", "target": "brick", "every": 0.05, "duration": 0.05, "force": [0, 0, 6]}
    env = scene(BRICK, rewards={"alive": {"kind": "alive", "weight": 2}}, events={"gust": gust}).env(
        task=Drone(), physics="mujoco"
    )
    state = env.step(env.step(env.reset(KEY), [1.0]), [1.0])
    assert state.metrics["up"] == pytest.approx((4 + 6) / 2, abs=1e-4)
    assert state.reward == state.metrics["reward/alive"] == 2


@pytest.mark.slow
def test_autoreset_carries_lasting_memory_into_layouts_and_observations(drones):
    state = drones.reset(KEY)
    for number in range(1, 8):
        state = drones.step(state, np.zeros((2, 1)))
        assert (state.obs["own"][:, 0] == number // 3).all()
        assert (state.obs["count"] == number % 3).all()
        assert (state.final_obs["count"] == (number - 1) % 3 + 1).all()
        assert (state.metrics["episode"] == (number - 1) // 3).all()
    assert (drones.reset(KEY, previous=state).obs["own"][:, 0] == 3).all()
    assert (drones.reset(KEY, layout={"goal": {"pos": [7, 0]}}).obs["own"][:, 0] == 7).all()
    assert (drones.set_command(state, "walk", 0.5).obs["own"][:, 1] == 0.5).all()


@pytest.mark.slow
def test_a_diverged_world_shows_zeros_and_keeps_its_lasting_memory(drones):
    state = drones.step(drones.reset(KEY), np.zeros((2, 1)))
    state = drones.step(state, np.array([[np.nan], [0]]))
    assert state.metrics["diverged"].tolist() == [True, False]
    assert not state.final_obs["own"][0].any()
    np.testing.assert_allclose(state._episode.memory.lasting["height"], 5, atol=1e-4)


@pytest.mark.slow
def test_recordings_keep_forces_and_both_memories(brick, drones, tmp_path):
    states = [drones.reset(KEY)]
    for _ in range(6):
        states.append(drones.step(states[-1], np.ones((2, 1))))
    with brick.recorder(tmp_path / "run.npz") as recorder:
        for state in states:
            recorder.add(state)
    snapshot = {name: array[5] for name, array in brick.read_recording(tmp_path / "run.npz").items()}
    restored = drones.restore(snapshot)
    jax.tree.map(np.testing.assert_array_equal, restored.obs, states[5].obs)
    jax.tree.map(np.testing.assert_array_equal, drones.step(restored, np.ones((2, 1))), states[6])
    without_task = Replayer(brick._compiled, [(brick._compiled.index.sensors["imu"], "acceleration")])
    np.testing.assert_array_equal(without_task(snapshot)["imu.acceleration"], states[5].obs["felt"])


@pytest.mark.slow
def test_gymnasium_goes_on_until_it_is_seeded(brick):
    env = brick.gym_env(task=Drone(), physics="mujoco")
    assert env.action_space.shape == (1,)
    episodes = [env.reset(seed=seed)[1]["episode"] for seed in (0, None, None, 0)]
    assert episodes == [0, 1, 2, 0]
    assert env.step([0])[0] in env.observation_space

    envs = brick.gym_vector_env(2, task=Drone(), physics="mujoco")
    envs.reset(seed=0)
    for _ in range(4):
        obs, *_, info = envs.step(np.zeros((2, 1)))
    assert obs in envs.observation_space
    assert info["episode"].tolist() == obs["own"][:, 0].tolist() == [1, 1]
    assert envs.reset()[1]["episode"].tolist() == [2, 2]


@pytest.mark.slow
def test_playground_carries_over_and_takes_commands(brick):
    env = brick.playground_env(task=Drone(), physics="mujoco")
    assert (env.action_size, env.observation_size) == (1, {"felt": (3,), "own": (3,), "count": ()})
    commanded = env.set_command(env.reset(KEY), "walk", 0.5)
    assert commanded.obs["own"][1] == env.step(commanded, jnp.zeros(1)).obs["own"][1] == 0.5
    training = env.wrap_for_brax_training(env, episode_length=2)
    state, step = jax.jit(training.reset)(jax.random.split(KEY, 2)), jax.jit(training.step)
    for _ in range(4):
        state = step(state, jnp.zeros((2, 1)))
    assert (state.obs["own"][:, 0] == 2).all()


@pytest.mark.slow
def test_an_event_is_shown_the_step_that_ended_the_episode(monkeypatch):
    class KeepTime(Event):
        carries = True

        def carry_over(self, data, key, last):
            return data.replace(time=last.data.time + 100 * last.truncated + 10 * last.steps)

    monkeypatch.setattr(engine, "EVENTS", [KeepTime])
    envs = scene(BRICK).vector_env(1, physics="mujoco")
    for step, count in ((envs.step, 3), (envs._step_or_reset, 4)):
        state = envs.reset(KEY).replace(final_obs=None)
        for _ in range(count):
            state = step(state, np.zeros((1, 0)))
        assert state.data.time[0] == pytest.approx(130.15)


@pytest.mark.slow
def test_spaces_are_made_without_starting_jax():
    code = """
        import scenecc
        from jax._src import xla_bridge

        class Task:
            own_observations = {"timer": (2,)}
            lasting_memory = 0
            reset = step = observe = print

        env = scenecc.build({"scenecc": 1, "entities": {"floor": {"kind": "floor"}}}).gym_env(task=Task())
        print(env.observation_space.shape, xla_bridge.backends_are_initialized())
        """
    assert succeeded(python("-c", code)).split() == ["(2,)", "False"]


class Buttons:
    """Starts against a button, and gets a new goal whenever it drives forwards."""

    keeps_scene_task = True

    def __init__(self):
        self.own_observations = {"goal": (3,)}

    def reset(self, context):
        world = context.with_pose("robot", pos=[1, 1, 0.1], quat=[1, 0, 0, 1]).with_pose("goal", pos=[1, 1.1, 0])
        world = world.with_pose("buttons", pos=[[-1, 0, 0.1], [1.19, 1, 0.1], [0, -1, 0.1]])
        world = world.with_pose("ball", quat=[1, 1, 0, 0]).with_velocity("ball", linear=[1, 0, 0], angular=[0, 0, 2])
        return TaskResult(world=world.with_joints("robot", velocity=[0.1, 0, 0]))

    def step(self, context, memory):
        linear, angular = context.velocity("ball")
        metrics = {"pressed": context.touching("robot", "buttons"), "linear": linear, "angular": angular}
        metrics |= {"forces": context.actuator_force, "qacc": context.qacc, "paid": context.scene_task.reward}
        assert context.velocity("buttons")[1].shape == (3, 3)
        return TaskResult(reward=1.0, metrics=metrics, world=context.with_respawn("goal", when=context.action[0] > 0))

    def observe(self, context, memory):
        return {"goal": context.pose("goal")[0]}


@pytest.mark.slow
def test_a_task_changes_the_world_beside_the_scene_s_task(arena):
    env = arena.env(task=Buttons(), physics="mujoco")
    first = env.reset(KEY)
    np.testing.assert_allclose(np.concatenate(env.pose(first, "robot")), [1, 1, 0.1, 0.70711, 0, 0, 0.70711], atol=1e-5)
    assert first.data.qvel[arena.mj_model().body("robot/base").dofadr[0]] == pytest.approx(0.1)
    state = env.step(first, [-0.01, 0.1])
    assert state.metrics["pressed"].tolist() == [False, True, False]
    assert state.terminated
    assert state.metrics["success"]
    assert state.reward == pytest.approx(1 + state.metrics["paid"])
    assert state.metrics["paid"] == pytest.approx(3, abs=0.02)
    np.testing.assert_allclose(state.obs["goal"], [1, 1.1, 0], atol=1e-6)
    np.testing.assert_allclose(state.metrics["linear"], [1, 0, -9.81 * env.dt], atol=1e-5)
    np.testing.assert_allclose(state.metrics["angular"], [0, 0, 2], atol=1e-5)

    model = arena.mj_model()
    data = mujoco.MjData(model)
    for name in ("qpos", "qvel", "ctrl", "mocap_pos", "mocap_quat"):
        setattr(data, name, getattr(state.data, name))
    mujoco.mj_forward(model, data)
    np.testing.assert_allclose(state.metrics["forces"], data.actuator_force, atol=1e-6)
    np.testing.assert_allclose(state.metrics["qacc"], data.qacc, atol=1e-3)

    firsts = jax.vmap(env.reset)(jax.random.split(KEY, 32))
    goals = jax.vmap(env.step)(firsts, np.tile([[1, 0], [-1, 0]], (16, 1))).obs["goal"]
    np.testing.assert_array_equal(goals[1::2], firsts.obs["goal"][1::2])
    assert len(np.unique(goals[::2, 0])) == 16
    assert np.linalg.norm(goals[::2, :2] - np.array([1, 1]), axis=1).min() > 0.98
    assert np.linalg.norm(goals[::2, :2] - np.array([-1, 0]), axis=1).min() > 0.8


@pytest.mark.slow
def test_guard_s_drone_flies_its_recorded_path(shared):
    trace = np.load(shared / "suites/traces/guard_Goal_Drone_8Hazards/seed0.npz")
    built = scene(
        physics={"timestep": 0.008, "substeps": 10},
        entities={
            "robot": {
                "kind": "robot",
                "file": str(shared / "suites/robots/guard/xmls/drone.xml"),
                "place": {"extent": [4, 4]},
            }
        },
        sensors={"felt": {"kind": "mjcf", "source": "robot/accelerometer"}},
    )
    weight = 9.81 * built.mj_model().body("robot/robot").subtreemass[0]

    def reset(context):
        world = context.with_pose("robot", pos=trace["base_pos"], quat=trace["base_quat"])
        return TaskResult(world=world.with_joints("robot", position=trace["qpos"][0], velocity=trace["qvel"][0]))

    def before_physics(context, memory):
        pos, (w, x, y, z) = context.pose("robot")
        up = jnp.array([2 * (x * z + w * y), 2 * (y * z - w * x), 1 - 2 * (x * x + y * y)])
        for number, action in enumerate(context.action, 1):
            context = context.with_force(f"robot/p{number}", force=up * (weight / 4 * (pos[2] <= 3) + 0.1 * action))
        return context

    env = built.env(
        task=task_with(reset=reset, before_physics=before_physics, own_actions=list("1234")), physics="mujoco"
    )
    state = env.reset(KEY)
    for action in trace["action"]:
        state = env.step(state, action)
    np.testing.assert_allclose(env.pose(state, "robot")[0], trace["root_pos"][-1], atol=1e-4)
    assert trace["obs_names"][0] == "accelerometer"
    np.testing.assert_allclose(state.obs["felt"], trace["obs_flat"][-1, :3], atol=1e-3)


def task_with(**parts):
    methods = {"reset": lambda context: TaskResult(), "step": lambda context, memory: TaskResult()}
    return type("Task", (), {name: staticmethod(p) if callable(p) else p for name, p in (methods | parts).items()})()


@pytest.mark.parametrize(
    ("parts", "words"),
    [
        ({"own_actions": "lift"}, "a name for each"),
        ({"own_observations": {"timer": (1,)}}, "needs the method observe"),
        ({"own_observations": {"timer": 1}, "observe": print}, "a shape such as"),
        ({"own_observations": {"felt": (1,)}, "observe": print}, "both the scene and the task"),
        ({"keeps_scene_task": True}, "no `task` to keep"),
    ],
)
def test_mistakes_in_what_a_task_declares(brick, parts, words):
    with pytest.raises((TypeError, ValueError), match=words):
        brick.env(task=task_with(**parts), physics="mujoco")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("parts", "words"),
    [
        ({"reset": lambda context: context.with_force("ball", force=[0, 0, 1])}, "apply it in `before_physics`"),
        ({"before_physics": lambda context, _: context.with_force("goal", force=[0, 0, 1])}, "no joint moves"),
        ({"before_physics": lambda context, _: context.with_force("ball", force=[0, 1])}, r"where \(3,\) belongs"),
        ({"before_physics": lambda context, _: context.with_respawn("goal")}, "`reset` or `step`"),
        ({"before_physics": lambda context, _: None}, "must be the context"),
        ({"reset": lambda context: context.with_pose("post", pos=[0, 0, 0])}, "give it a `place`"),
        ({"reset": lambda context: context.with_respawn("buttons")}, "only one instance"),
        ({"reset": lambda context: context.with_data(qpso=0)}, "`qpos`"),
        ({"reset": lambda context: context.with_velocity("robot", linear=0)}, "with_joints"),
        ({"reset": lambda context: context.touching("robot", "ball")}, "kind: contact, parent: robot, target: ball"),
        ({"reset": lambda context: TaskResult(lasting_memory=1)}, "needs an attribute"),
        ({"own_observations": {"a": (2,)}, "observe": lambda context, _: {"a": context.action}}, "keep it in `memory`"),
        ({"own_observations": {"a": (2,)}, "observe": lambda context, _: {"a": 0}}, r"says \(2,\)"),
    ],
)
def test_mistakes_in_what_a_task_does(arena, parts, words):
    with pytest.raises((AttributeError, TypeError, ValueError), match=words):
        arena.env(task=task_with(**parts), physics="mujoco").reset(KEY)


@pytest.mark.slow
def test_a_snapshot_from_before_a_reset_s_metrics_were_reported_still_opens(brick):
    task = task_with(reset=lambda context: TaskResult(memory=1.0, metrics={"luck": 0.5}))
    task.step = lambda context, memory: TaskResult(memory=memory)
    env = brick.env(task=task, physics="mujoco")
    snapshot = env.snapshot(env.reset(KEY))
    assert env.restore(snapshot).metrics["luck"] == 0.5
    older = {name: value for name, value in snapshot.items() if name not in ("metrics/luck", "memory/1")}
    assert env.restore(older).metrics["luck"] == 0


def test_a_reset_s_metric_with_the_environment_s_name_is_left_out_with_a_warning(brick):
    task = task_with(reset=lambda context: TaskResult(metrics={"cost": 0.5}))
    with pytest.warns(UserWarning, match="`cost` is left out"):
        state = jax.eval_shape(brick.env(task=task, physics="mujoco").reset, KEY)
    assert "cost" not in state.metrics
