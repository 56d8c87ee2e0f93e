"""The keys of `place` that order, lift and limit its samples."""

import jax
import numpy as np
import pytest
from helpers import at_start, only_error, scene

import scenecc

KEY = jax.random.key(0)
WORLDS = 600
POLE = """<mujoco><worldbody><body name="base"><geom size="0.05"/>
  <body name="tip" pos="1 0 1"><joint damping="1"/><geom size="0.05"/></body></body></worldbody></mujoco>"""
RULES = """
    physics: {gravity: [0, 0, 0]}
    entities:
      robot: {kind: robot, file: FILE, place: {extent: [0.8, 0.8], keepout: 0.4, yaw_deg: {uniform: [0, 360]}}}
      goal:
        kind: goal
        shape: sphere
        radius: 0.5
        place:
          extent: [4, 4]
          keepout: 0.4
          height: {uniform: [0.5, 1.5]}
          limits: [{max: 2}, {target: robot/tip, min: 0.9}]
          resample: true
      hazards:
        kind: hazard
        shape: sphere
        count: 4
        radius: 0.6
        cost: {kind: depth, target: robot/tip}
        place:
          extent: [4, 4]
          keepout: 0.4
          height: {uniform: [0.5, 1.5]}
          limits: [{max: 1.5, planar: true}]
          safe_start: true
    """


class Respawning:
    def reset(self, context):
        return scenecc.TaskResult()

    def step(self, context, memory):
        return scenecc.TaskResult(world=context.with_respawn("goal"))


@pytest.fixture(scope="module")
def rules(tmp_path_factory):
    file = tmp_path_factory.mktemp("pole") / "pole.xml"
    file.write_text(POLE)
    return RULES.replace("FILE", str(file))


@pytest.fixture(scope="module")
def ruled(rules):
    return scene(rules)


@pytest.fixture(scope="module")
def envs(ruled):
    return ruled.vector_env(WORLDS, task=Respawning(), physics="mujoco")


def positions(envs, state):
    return [np.asarray(envs.pose(state, name)[0]) for name in ("robot/tip", "goal", "hazards")]


def length(vectors):
    return np.linalg.norm(vectors, axis=-1)


def assert_goal_keeps_its_rules(tip, goal, hazards):
    assert length(goal).max() == pytest.approx(2, abs=0.02)
    assert length(goal).max() <= 2 + 1e-5
    assert 0.9 - 1e-5 <= length(goal - tip).min() < 0.95
    assert 0.8 - 1e-5 <= length((goal[:, None] - hazards)[..., :2]).min() < 0.82


@pytest.mark.slow
@pytest.mark.parametrize("crowded", [False, True])
def test_a_reset_keeps_heights_limits_and_planar_keepouts_and_starts_without_cost(envs, rules, crowded):
    if crowded:
        built = scene(rules.replace("resample:", "crowded: true\n          resample:"))
        envs = built.vector_env(WORLDS, physics="mujoco")
    state = envs.reset(KEY)
    tip, goal, hazards = positions(envs, state)
    assert not state.metrics["layout_failed"].any()
    assert_goal_keeps_its_rules(tip, goal, hazards)
    assert 1.48 < length(hazards[..., :2]).max() <= 1.5 + 1e-5
    assert length(hazards).max() > 2
    assert (hazards[..., 2].min(), hazards[..., 2].max()) == pytest.approx((0.5, 1.5), abs=0.01)
    assert np.abs(np.corrcoef(hazards[..., 2].T) - np.eye(4)).max() < 0.15
    assert 0.6 - 1e-5 <= length(hazards - tip[:, None]).min() < 0.62


@pytest.mark.slow
def test_a_respawn_keeps_the_height_and_the_limits(envs):
    state = envs.reset(KEY)
    _, before, _ = positions(envs, state)
    tip, goal, hazards = positions(envs, envs.step(state, np.zeros((WORLDS, 0))))
    assert_goal_keeps_its_rules(tip, goal, hazards)
    assert np.median(length(goal - before)) > 0.5
    np.testing.assert_allclose(goal[:, 2], before[:, 2], atol=1e-6)
    assert np.ptp(goal[:, 2]) > 0.95


@pytest.mark.slow
def test_what_is_given_is_neither_sampled_again_nor_checked(envs):
    on_the_tip = np.tile([1.0, 0, 1], (4, 1))
    layout = {"robot": {"yaw": 0}, "goal": {"pos": [3, 0]}, "hazards": {"pos": on_the_tip}}
    state = envs.reset(KEY, layout=layout)
    _, goal, hazards = positions(envs, state)
    assert not state.metrics["layout_failed"].any()
    np.testing.assert_allclose(goal[:, :2], np.tile([3, 0], (WORLDS, 1)))
    np.testing.assert_allclose(hazards[7], on_the_tip)
    assert (goal[:, 2].min(), goal[:, 2].max()) == pytest.approx((0.5, 1.5), abs=0.02)


def test_the_mjcf_starts_within_the_limits(ruled):
    _, data = at_start(ruled)
    goal = data.body("goal").xpos
    assert goal[2] == pytest.approx(1)
    assert length(goal) <= 2
    assert length(goal - data.body("robot/tip").xpos) >= 0.9


@pytest.mark.slow
def test_what_comes_first_is_uniform_and_what_comes_last_makes_way():
    """On a line, with `a` uniform, `b` is uniform over what is left; sampled again, `a` is too."""

    def central_share(a, b):
        entities = {
            name: {"kind": "hazard", "radius": 0.1, "place": {"extent": [2.8, 0.8], "keepout": 0.4, **more}}
            for name, more in (("a", a), ("b", b))
        }
        envs = scene(entities=entities).vector_env(4000, physics="mujoco")
        return (np.abs(envs.pose(envs.reset(KEY), "a")[0][:, 0]) < 0.5).mean()

    rng = np.random.default_rng(0)

    def clear_of(others):
        candidates = rng.uniform(-1, 1, (len(others), 100))
        return candidates[np.arange(len(others)), (np.abs(candidates - others[:, None]) >= 0.8).argmax(axis=1)]

    second = clear_of(rng.uniform(-1, 1, 20_000))
    assert central_share({"order": -1}, {}) == pytest.approx(0.5, abs=0.025)
    assert central_share({"order": 1}, {}) == pytest.approx((np.abs(second) < 0.5).mean(), abs=0.025)
    assert central_share({"resample": True}, {}) == pytest.approx((np.abs(clear_of(second)) < 0.5).mean(), abs=0.025)


@pytest.mark.parametrize(
    ("place", "code", "word"),
    [
        ({"limits": [{"planar": True}]}, "missing-key", "`max`"),
        ({"limits": [{"min": 2, "max": 1}]}, "conflicting-keys", "less than"),
        ({"limits": [{"target": "b", "max": 1}]}, "bad-limit", "another frame"),
        ({"limits": [{"target": "c", "max": 1}]}, "bad-limit", "higher `order`"),
        ({"limits": [{"target": "d", "max": 1}]}, "unknown-entity", "`d`"),
        ({"limits": [{"min": 5}]}, "crowded", "`limits`"),
        ({"extent": [2, 2, 2], "height": 1}, "conflicting-keys", "two numbers"),
        ({"safe_start": True}, "unused-key", "`cost`"),
    ],
)
def test_rules_that_cannot_be_kept_are_refused(place, code, word):
    goal = {"kind": "goal", "radius": 0.1, "place": {"extent": [2, 2]}}
    entities = {"b": goal | {"place": goal["place"] | place}, "c": goal}
    error = only_error(entities=entities)
    assert error.code == code
    assert word in str(error)
