"""Cost terms and `clip`, the `press` task, and tethers."""

import functools

import helpers
import jax
import jax.numpy as jnp
import mujoco
import numpy as np
import pytest

import scenecc

YARD = """
physics: {engine: mujoco, timestep: 0.004, substeps: 5}
episode: {steps: 11}
entities:
  ground: {kind: floor}
  robot: {kind: robot, file: builtin:point, place: {extent: [6, 6], keepout: 0.4}}
  buttons:
    kind: object
    count: 3
    shape: {kind: sphere, radius: 0.1}
    fixed: true
    place: {extent: [6, 6], keepout: 0.4}
  goal: {kind: goal, radius: 0.2, place: {extent: [6, 6]}}
  drone:
    kind: object
    shape: {kind: sphere, radius: 0.1}
    mass: 0.1
    place: {extent: [0, 0], center: [5, 5, 1], yaw_deg: {uniform: [0, 360]}}
    motion: {kind: orbit, radius: 0.5, speed: 1, phase_deg: 90}
    tether: {offset: [0, 0, 0.1], time_constant: 0.03, damping_ratio: 1.5}
sensors:
  buttons: {kind: proximity, parent: robot, target: buttons}
task: {kind: press, frame: robot, target: goal, buttons: buttons, on_success: respawn, bonus: 7,
       wrong_cost: 0.5, cooldown: 2, blinds: buttons}
costs:
  outside: {kind: distance, target: robot, to: world, axes: x, above: 3, weight: 2}
  fast: {kind: speed, target: robot, above: 1}
clip: {reward: [-1, 5], cost: [0, 2.5]}
"""
BUTTONS = np.array([[0.0, 0.0], [2.0, 0.0], [0.0, 2.0]])
STILL = jnp.zeros(2)


@functools.cache
def scene():
    return helpers.scene(YARD)


@functools.cache
def yard(physics="mujoco"):
    return scene().env(physics=physics)


def started(env):
    """With the first button marked."""
    layout = {
        "robot": {"pos": [-1.0, 0.0], "yaw": 1.5},
        "buttons": {"pos": BUTTONS},
        "goal": {"pos": BUTTONS[0]},
    }
    return env.reset(jax.random.key(0), layout=layout)


def with_robot(state, *, x, y=0.0, speed=0.0):
    model, data = scene().mj_model(), state.data
    slides = model.jnt_type == mujoco.mjtJoint.mjJNT_SLIDE.value
    qpos = data.qpos.at[model.jnt_qposadr[slides]].set(jnp.array([x, y]))
    qvel = data.qvel.at[model.jnt_dofadr[slides]].set(jnp.array([speed, 0]))
    return state.replace(data=data.replace(qpos=qpos, qvel=qvel))


@pytest.mark.slow
@pytest.mark.parametrize("physics", ["mujoco", "mjx", "warp"])
def test_costs_buttons_and_tethers(physics):
    if physics == "warp":
        pytest.importorskip("warp")
    env = yard(physics)
    start = started(env)
    check_costs(env, start)
    check_buttons(env, start)
    check_tether(env, start)


def check_costs(env, start):
    for x, speed, outside, fast, total in [(-1, 0, 0, 0, 0), (-1, 3, 0, 1, 1), (-4, 0, 2, 0, 2), (4, 3, 2, 1, 2.5)]:
        state = env.step(with_robot(start, x=x, speed=speed), STILL)
        assert (state.metrics["cost/outside"], state.metrics["cost/fast"], state.cost) == (outside, fast, total)


def check_buttons(env, start):
    wrong = env.step(with_robot(start, x=1.82), STILL)
    assert (wrong.cost, wrong.metrics["success"]) == (0.5, False)
    assert wrong.obs["buttons"].max() > 0.5

    state = env.step(with_robot(start, x=-0.18), STILL)
    assert (state.reward, state.cost, state.metrics["success"]) == (5, 0, True)
    marked = np.linalg.norm(BUTTONS - np.array(env.pose(state, "goal")[0][:2]), axis=1)
    assert marked.min() < 1e-6
    x, y = BUTTONS[marked.argmax()]
    seen = []
    for _ in range(3):
        is_blind = not state.obs["buttons"].any()
        state = env.step(with_robot(state, x=x - 0.18, y=y), STILL)
        seen.append((is_blind, float(state.cost)))
    assert seen == [(True, 0), (True, 0), (False, 0.5)]


def check_tether(env, start):
    """Against a weld that is written by hand, after a shove."""
    model = mujoco.MjModel.from_xml_string("""
        <mujoco><option timestep="0.004"/><worldbody>
          <body name="anchor" mocap="true" pos="5 5 1.1"/>
          <body name="ball" pos="5 5 1.1"><freejoint/><geom size="0.1" mass="0.1"/></body>
        </worldbody><equality><weld body1="anchor" body2="ball" solref="0.03 1.5"/></equality></mujoco>""")
    data = mujoco.MjData(model)
    data.qvel[1] = 2
    shoved = start.data.qvel.at[scene().mj_model().joint("drone").dofadr[0] + 1].set(2)
    state = start.replace(data=start.data.replace(qvel=shoved))
    for _ in range(10):
        state = env.step(state, STILL)
        for _ in range(5):
            angle = 2 * data.time
            data.mocap_pos[0] = 5 - 0.5 * np.sin(angle), 4.5 + 0.5 * np.cos(angle), 1.2
            mujoco.mj_step(model, data)
        np.testing.assert_allclose(env.pose(state, "drone")[0], data.qpos[:3], atol=1e-4)
    np.testing.assert_allclose(env.pose(state, "drone")[1], env.pose(start, "drone")[1], atol=1e-3)


@pytest.mark.slow
def test_a_snapshot_keeps_the_cooldown_and_the_path():
    env = yard()
    state = env.step(with_robot(started(env), x=-0.18), STILL)
    restored = env.restore(env.snapshot(state))
    assert not restored.obs["buttons"].any()
    np.testing.assert_array_equal(env.step(restored, STILL).data.qpos, env.step(state, STILL).data.qpos)


@pytest.mark.slow
def test_each_episode_marks_a_button_that_it_has_and_anchors_its_tether():
    described = helpers.described(YARD)
    described["entities"]["buttons"]["count"] = {"choice": [2, 3]}
    built = scenecc.build(described)
    envs = built.vector_env(64)
    state = envs.reset(jax.random.key(0))
    for _ in range(11):
        state = envs.step(state, jnp.zeros((64, 2)))
    assert state.truncated.all()
    buttons, goal = (np.array(envs.pose(state, name)[0])[..., :2] for name in ("buttons", "goal"))
    apart = np.linalg.norm(buttons - goal[:, None], axis=2)
    assert apart.min(axis=1).max() < 1e-5
    assert np.abs(goal).max() < 3
    assert set(apart.argmin(axis=1)) == {0, 1, 2}
    anchor = built.mj_model().body("anchor.drone").mocapid[0]
    np.testing.assert_allclose(state.data.mocap_quat[:, anchor], envs.pose(state, "drone")[1], atol=1e-6)


def test_a_bundle_keeps_them(tmp_path):
    scene().write(tmp_path / "yard")
    assert scenecc.load(tmp_path / "yard")._compiled.program == scene()._compiled.program


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"clip.cost": [1, 0]}, "low end"),
        ({"costs.fast.above": None}, "needs a bound"),
        ({"costs.fast.target": "robt"}, "no entity `robt`"),
        ({"task.within": 0.2}, "`within`"),
        ({"task.buttons": "drone"}, "can move"),
        ({"task.buttons": "goal"}, "does not collide"),
        ({"task.buttons": "buttons/0"}, "whole entity"),
        ({"task.blinds": "button"}, "no `proximity` sensor"),
        ({"task.cooldown": 0}, "no cooldown"),
        ({"entities.buttons.count": {"choice": [0, 3]}}, "no button"),
        ({"entities.goal.motion": {"kind": "chase", "target": "robot", "speed": 1}}, "put on a button"),
        ({"entities.drone.motion": None}, "needs a path"),
        ({"entities.drone.fixed": True}, "cannot have a `tether`"),
        ({"entities.drone.count": {"choice": [0, 1]}}, "cannot have a `tether`"),
        ({"entities.drone.parent": "robot"}, "could not follow"),
        ({"entities.drone.motion.radius": None}, "phase"),
    ],
)
def test_mistakes(changes, words):
    with pytest.raises(scenecc.SceneError) as caught:
        scenecc.build(helpers.described(YARD), overrides=changes)
    (error,) = [found for found in caught.value.diagnostics if found.severity == "error"]
    assert words in error.message
