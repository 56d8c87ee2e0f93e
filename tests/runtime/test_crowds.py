"""Layouts of which few attempts fit."""

import jax
import numpy as np
import pytest
from helpers import at_start, codes, only_error, scene
from scipy.stats import ks_2samp

KEY = jax.random.key(0)
KEEPOUTS = np.array([0.4] + [0.5] * 10)


def crowd(first_side=4.0, ghosts=8, **more):
    """The layout of GUARD's Chase with ghosts. A side of 0.8 holds the robot at the origin, as an arm is."""

    def discs(count, side, keepout, **place):
        place |= {"extent": [side, side], "keepout": keepout}
        return {"kind": "hazard", "radius": 0.3, "count": count, "place": place}

    return {"first": discs(1, first_side, 0.4), "ghosts": discs(ghosts, 4, 0.5, **more), "robbers": discs(2, 4, 0.5)}


def centers(envs, state):
    """(worlds, 11, 2)."""
    return np.concatenate([envs.pose(state, name)[0][..., :2] for name in ("first", "ghosts", "robbers")], axis=1)


def slack(points):
    """How much farther each point is from its nearest than their keepouts ask."""
    distances = np.linalg.norm(points[:, :, None] - points[:, None], axis=-1) + 9 * np.eye(11)
    return (distances - KEEPOUTS - KEEPOUTS[:, None]).min(axis=-1)


def by_definition(rng, attempts):
    """Each is uniform in the square less its keepout, and clear of all before it; 100 failures end an attempt."""
    layouts = np.zeros((attempts, 0, 2))
    for number, keepout in enumerate(KEEPOUTS):
        new = np.zeros((len(layouts), 1, 2))
        waiting = np.arange(len(layouts))
        for _ in range(100):
            new[waiting] = rng.uniform(keepout - 2, 2 - keepout, (len(waiting), 1, 2))
            offsets = layouts[waiting] - new[waiting]
            squared = offsets[..., 0] ** 2 + offsets[..., 1] ** 2
            waiting = waiting[(squared < (KEEPOUTS[:number] + keepout) ** 2).any(axis=1)]
        layouts = np.delete(np.concatenate([layouts, new], axis=1), waiting, axis=0)
    return layouts


@pytest.mark.slow
def test_a_crowd_has_the_distribution_of_one_attempt_after_another():
    envs = scene(entities=crowd(crowded=True)).vector_env(300, physics="mujoco")
    state = envs.reset(KEY)
    assert not state.metrics["layout_failed"].any()
    ours = centers(envs, state)
    assert slack(ours).min() > -1e-5
    theirs = by_definition(np.random.default_rng(0), 60_000)
    assert 100 < len(theirs) < 300

    def features(points):
        radii = np.linalg.norm(points, axis=-1)
        return np.column_stack([points.reshape(-1, 22), radii, slack(points), radii.mean(1), slack(points).mean(1)])

    assert ks_2samp(features(ours), features(theirs), method="asymp").pvalue.min() > 0.01 / 46


@pytest.mark.slow
@pytest.mark.parametrize("physics", ["mujoco", "mjx"])
def test_one_attempt_in_a_thousand_is_enough_for_autoreset(physics):
    built = scene(entities=crowd(0.8, crowded=True), episode={"steps": 1})
    envs = built.vector_env(16, physics=physics)
    state = envs.reset(KEY)
    seen = []
    for _ in range(3):
        state = envs.step(state, np.zeros((16, 0)))
        assert state.truncated.all()
        assert not state.metrics["layout_failed"].any()
        seen.append(centers(envs, state))
    seen = np.concatenate(seen)
    assert slack(seen).min() > -1e-5
    assert len(np.unique(seen[:, -1], axis=0)) == 48


def test_a_build_finds_a_crowded_layout_for_the_mjcf():
    built = scene(entities=crowd(0.8, crowded=True))
    assert codes(built) == []
    _, data = at_start(built)
    names = ["first/0", *(f"ghosts/{n}" for n in range(8)), "robbers/0", "robbers/1"]
    assert slack(np.array([[data.body(name).xpos[:2] for name in names]])).min() > -1e-5


@pytest.mark.slow
@pytest.mark.parametrize("crowded", [False, True])
def test_a_crowd_that_cannot_fit_is_refused(crowded):
    error = only_error(entities=crowd(0.8, ghosts=14, crowded=crowded))
    assert error.code == "crowded"
    assert "14 instances of `ghosts` cannot fit" in error.message
    assert ("`crowded: true`" in error.help) != crowded
