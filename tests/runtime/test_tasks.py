"""Motions, costs, actions and tasks, against closed forms."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scripted_arm
from helpers import scene

import scenecc

KEY = jax.random.key(0)
POINT = 'robot: {kind: robot, file: "builtin:point", place: {extent: [0, 0]}}'


def played(text, steps, action=(), *, layout=None, **options):
    env = scene(text).env(physics="mujoco", **options)
    states = [env.reset(KEY, layout=layout)]
    for _ in range(steps):
        states.append(env.step(states[-1], np.array(action, float)))
    return env, states


def test_motions_follow_their_paths():
    env, states = played(
        """
        physics: {timestep: 0.01, substeps: 50}
        entities:
          post: {kind: goal, radius: 0.1}
          chaser: {kind: hazard, radius: 0.1, pos: [0, 2, 0], motion: {kind: chase, target: post,
              speed: 1, stop_within: 0.505}}
          ball: {kind: hazard, shape: sphere, radius: 0.1, pos: [0, 3, 4], motion: {kind: chase,
              target: post, speed: 1}}
          shy: {kind: hazard, radius: 0.1, pos: [1, 0, 0], motion: {kind: flee, target: post, speed: 1, within: 1.995}}
          moon: {kind: hazard, radius: 0.1, pos: [3, 0, 1], motion: {kind: orbit, speed: 1, center: [1, 0]}}
          loop: {kind: hazard, radius: 0.1, pos: [3, 0, 0], motion: {kind: orbit, speed: -1, radius: 0.5}}
          guard: {kind: hazard, radius: 0.1, motion: {kind: patrol, speed: 2, waypoints: [[0, 1], [1.5, 1]]}}
        """,
        4,
    )
    ends = {
        "chaser": [0, 0.5, 0],
        "ball": [0, 1.8, 2.4],
        "shy": [2, 0, 0],
        "moon": [1 + 2 * np.cos(1), 2 * np.sin(1), 1],
        "loop": [2.5 + 0.5 * np.cos(4), -0.5 * np.sin(4), 0],
    }
    for name, end in ends.items():
        np.testing.assert_allclose(env.pose(states[-1], name)[0], end, atol=1e-4, err_msg=name)
    path = [env.pose(state, "guard")[0][:2] for state in states]
    np.testing.assert_allclose(path, [[0, 0], [0, 1], [1, 1], [1, 1], [0, 1]], atol=1e-5)


def test_a_moving_object_pushes_and_its_contact_costs():
    env, states = played(
        f"""
        entities:
          {POINT}
          ram:
            kind: object
            shape: {{kind: box, size: [0.2, 1, 1]}}
            pos: [-0.3, 0, 0]
            motion: {{kind: patrol, speed: 0.5, waypoints: [[5, 0]]}}
            cost: {{kind: contact, target: robot, weight: 2}}
        """,
        40,
        (0, 0),
    )
    costs = [float(state.cost) for state in states]
    assert set(costs[:10]) == {0}
    assert max(costs) == 2
    assert env.pose(states[-1], "robot")[0][0] > 0.28


@pytest.mark.parametrize(
    ("zone", "cost", "expected"),
    [
        ("kind: hazard, radius: 1", "kind: depth", 0.7),
        ("kind: hazard, radius: 1, shape: sphere", "kind: depth, weight: 2", 1.0),
        ("kind: hazard, radius: 0.45, shape: sphere", "kind: inside", 0),
        ("kind: object, fixed: true, collides: false, shape: {kind: box, size: [2, 2, 1]}", "kind: depth", 0.1),
        (
            "kind: object, fixed: true, collides: false, shape: {kind: cylinder, radius: 0.5, height: 2}",
            "kind: depth",
            0.2,
        ),
        (
            "kind: object, fixed: true, collides: false, shape: {kind: capsule, radius: 0.6, height: 1.2001}",
            "kind: depth",
            0.1,
        ),
        (
            "kind: object, fixed: true, collides: false, shape: {kind: ellipsoid, size: [1, 1, 1]}",
            "kind: inside, radius: 2",
            1,
        ),
    ],
)
def test_costs(zone, cost, expected):
    _, states = played(
        "entities: {it: {kind: goal, radius: 1}, "
        f"zone: {{{zone}, pos: [0.3, 0, 0.4], cost: {{{cost}, target: it}}}}}}",
        1,
    )
    assert states[-1].cost == pytest.approx(expected, abs=1e-4)


def test_pushing_is_rewarded_by_the_distances_gained():
    env, states = played(
        f"""
        entities:
          floor: {{kind: floor}}
          {POINT}
          box: {{kind: object, shape: {{kind: box, size: [0.2, 0.3, 0.2]}}, density: 0.01, pos: [0.4, 0, 0.1]}}
          goal: {{kind: goal, radius: 0.3, pos: [1, 0, 0]}}
        task: {{kind: push, frame: robot, object: box, target: goal}}
        """,
        80,
        (1, 0),
    )
    end = next(index for index, state in enumerate(states) if state.terminated)
    robot, box = (env.pose(states[end], name)[0] for name in ("robot", "box"))
    left = np.linalg.norm(box[:2] - np.array([1, 0]))
    assert states[end].metrics["success"]
    assert 0.27 < left <= 0.3
    assert sum(state.reward for state in states[: end + 1]) == pytest.approx(
        1 + (0.4 - np.linalg.norm(robot - box)) + (0.6 - left), abs=1e-4
    )


def test_a_reached_goal_respawns_clear_of_the_rest_and_is_what_is_observed():
    env, (_, after) = played(
        f"""
        entities: {{{POINT}, goal: {{kind: goal, radius: 0.3, place: {{extent: [4, 4], keepout: 1}}}}}}
        sensors: {{to_goal: {{kind: pose, parent: robot, target: goal}}}}
        task: {{kind: reach, frame: robot, target: goal, on_success: respawn, bonus: 3}}
        """,
        1,
        (0, 0),
        layout={"robot": {"pos": [0, 0]}, "goal": {"pos": [0.1, 0]}},
    )
    goal = env.pose(after, "goal")[0]
    assert (after.reward, after.terminated) == (pytest.approx(3), False)
    assert np.linalg.norm(goal) > 1
    np.testing.assert_allclose(after.obs["to_goal"][:2], goal[:2], atol=1e-6)


ARM = 'entities: {arm: {kind: robot, file: "builtin:arm", euler_deg: [0, 0, 90]}}\n'


def test_groups_of_actions():
    actions = """actions:
      - {kind: range, target: arm/actuator8}
      - {kind: delta, target: [arm/actuator2, arm/actuator1], scale: 0.1}
      - {kind: offset, target: arm/actuator4, scale: 0.5}
    """
    assert scene(ARM + actions).action_spec.names == tuple(f"arm/actuator{n}" for n in (8, 2, 1, 4))
    _, states = played(ARM + actions, 3, (-0.5, 7, -1, 0.2))
    np.testing.assert_allclose(states[-1].data.ctrl, [-0.3, 0.1, 0, -2, 0, 1.9, 0.785398, 0.01], atol=1e-5)


def test_end_effector_deltas_move_the_hand_in_the_base_s_axes():
    actions = "actions: {kind: end_effector, target: arm/gripper, scale: 0.005, rotation_scale_deg: 1}"
    env, states = played(ARM + actions, 20, (1, 0, -0.5, 0, 0, 1, -1))
    state = states[-1]
    for _ in range(30):
        state = env.step(state, np.array([0, 0, 0, 0, 0, 0, -1]))
    (start, start_quat), (end, end_quat) = (env.pose(each, "arm/gripper") for each in (states[0], state))
    np.testing.assert_allclose(end - start, [0, 0.1, -0.05], atol=1e-3)
    assert np.degrees(2 * np.arccos(abs(start_quat @ end_quat))) == pytest.approx(20, abs=0.3)
    assert state.data.qpos[-1] < 1e-3


class Odometer:
    def reset(self, context):
        return scenecc.TaskResult(memory={"travelled": 0.0, "luck": jax.random.uniform(context.key)})

    def step(self, context, memory):
        moved = jnp.linalg.norm(context.pose("robot")[0] - context.previous.pose("robot")[0])
        memory = memory | {"travelled": memory["travelled"] + moved}
        metrics = {"speed": context.sensor("imu.velocity")[0], "luck": memory["luck"]}
        return scenecc.TaskResult(
            reward=moved, cost=context.action[0], terminated=memory["travelled"] > 0.05, memory=memory, metrics=metrics
        )


WITH_IMU = f"{{entities: {{{POINT}}}, sensors: {{imu: {{kind: imu, parent: robot}}}}, observations: {{}}}}"


def test_a_python_task_has_memory_that_snapshots_keep():
    env, states = played(WITH_IMU, 12, (5, 0), task=Odometer())
    for state in states[1:]:
        assert state.terminated == (state.data.qpos[0] > 0.05)
        np.testing.assert_allclose([state.cost, state.metrics["speed"]], [1, state.data.qvel[0]], atol=1e-6)
    assert states[-1].terminated
    assert sum(state.reward for state in states) == pytest.approx(float(states[-1].data.qpos[0]))
    jax.tree.map(
        np.testing.assert_array_equal, env.step(env.restore(env.snapshot(states[5])), np.array([5, 0])), states[6]
    )
    with pytest.raises(ValueError, match="different task"):
        scene(WITH_IMU).env(physics="mujoco").restore(env.snapshot(states[5]))


@pytest.mark.parametrize(
    ("step", "word"),
    [
        (lambda context, memory: 1.0, "TaskResult"),
        (lambda context, memory: scenecc.TaskResult(), "memory"),
        (lambda context, memory: scenecc.TaskResult(reward=context.action, memory=memory), "one number"),
        (lambda context, memory: context.sensor("imu.speed"), "imu.velocity"),
        (lambda context, memory: context.pose("robto"), "`robot`"),
    ],
)
def test_a_python_task_s_mistakes_are_explained(step, word):
    task = Odometer()
    task.step = step
    with pytest.raises((TypeError, ValueError), match=word):
        played(WITH_IMU, 1, (0, 0), task=task)


@pytest.mark.slow
@pytest.mark.parametrize("name", scripted_arm.CONTROLLERS)
def test_the_scripted_controllers_succeed(name):
    assert scripted_arm.success_rate(name, worlds=20) >= 0.8


@pytest.mark.slow
@pytest.mark.parametrize("name", scripted_arm.CONTROLLERS)
def test_they_succeed_with_the_menagerie_panda_too(shared, name):
    panda = shared / "assets/menagerie/franka_emika_panda/mjx_panda.xml"
    assert scripted_arm.success_rate(name, robot=str(panda), worlds=10) >= 0.8


@pytest.mark.slow
def test_an_arm_at_its_limits_keeps_the_position_and_gives_up_the_rotation(shared):
    file = shared / "assets/menagerie/trs_so_arm100/so_arm100.xml"
    text = f"""
        entities: {{arm: {{kind: robot, file: {file}, keyframe: home}}}}
        actions: {{kind: end_effector, target: arm/Fixed_Jaw, scale: 0.005}}
        """
    env, states = played(text, 10, (0, 0, 1, 0))
    state = states[-1]
    for _ in range(100):
        state = env.step(state, np.zeros(4))
    moved = env.pose(state, "arm/Fixed_Jaw")[0] - env.pose(states[0], "arm/Fixed_Jaw")[0]
    np.testing.assert_allclose(moved, [0, 0, 0.05], atol=0.005)
