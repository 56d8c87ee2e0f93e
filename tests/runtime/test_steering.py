"""Motions with rules and height bands, against closed forms."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import only_error, scene

import scenecc

PHYSICS = {"timestep": 0.01, "substeps": 10}
BALL = {"kind": "hazard", "shape": "sphere", "radius": 0.1}
GUARDING = [
    {"toward": "world", "beyond": 2, "planar": True},
    {"away_from": "post", "within": 0.5, "speed_scale": 3},
    {"toward": "post", "beyond": 1},
]


def with_motion(motion, **ball):
    post = {"kind": "goal", "shape": "sphere", "radius": 0.1, "pos": [0, 0, 1]}
    return {"post": post, "ball": BALL | {"motion": {"kind": "steer", "speed": 0.1} | motion} | ball}


@pytest.mark.slow
def test_the_first_rule_that_holds_acts_at_its_own_speed_and_a_band_bounds_the_height(tmp_path):
    entities = with_motion({"rules": GUARDING}, count=4, place={"extent": [9, 9, 9]})
    rising = {"kind": "chase", "target": "post", "speed": 1, "height_band": [0.2, 0.25]}
    entities["balloon"] = BALL | {"pos": [0, 0, -1], "motion": rising}
    scene(physics=PHYSICS, entities=entities).write(tmp_path / "bundle")
    env = scenecc.load(tmp_path / "bundle").env(physics="mujoco")
    starts = jnp.array([[3, 0, 4], [0, 0, 1.2], [0, 0.7, 1], [0, 1.2, 1.9]])
    state = env.step(env.reset(jax.random.key(0), layout={"ball": {"pos": starts}}), jnp.zeros(0))
    moves = [[-0.01, 0, 0], [0, 0, 0.03], [0, 0, 0], [0, -0.008, -0.006]]
    np.testing.assert_allclose(env.pose(state, "ball")[0] - starts, moves, atol=1e-6)
    np.testing.assert_allclose(env.pose(state, "balloon")[0], [0, 0, -0.75], atol=1e-6)


@pytest.mark.parametrize(
    ("motion", "code"),
    [
        ({"rules": []}, "wrong-length"),
        ({"rules": [{"within": 1}]}, "missing-key"),
        ({"rules": [{"toward": "post", "away_from": "post"}]}, "conflicting-keys"),
        ({"rules": [{"toward": "post", "within": 1, "beyond": 2}]}, "out-of-range"),
        ({"rules": [{"toward": "post"}, {"toward": "world"}]}, "unused-key"),
        ({"rules": [{"toward": "psot"}]}, "unknown-entity"),
        ({"rules": GUARDING, "height_band": [1, 0]}, "out-of-range"),
    ],
)
def test_mistakes_in_rules_are_named(motion, code):
    assert only_error(entities=with_motion(motion)).code == code


def test_a_band_that_a_disc_never_leaves_is_refused():
    entities = with_motion({"rules": GUARDING, "height_band": [0, 1]}, shape="disc")
    assert "keeps to its plane" in only_error(entities=entities).message
