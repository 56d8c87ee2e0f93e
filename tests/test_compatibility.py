"""What worked with a release still works. The samples and records here were written by that release."""

import json

import jax
import numpy as np
import pytest
from helpers import ROOT, python, succeeded
from public_interface import PARTS

import scenecc

SAMPLES = ROOT / "tests/samples"
RECORDS = {path.stem: json.loads(path.read_text()) for path in sorted(SAMPLES.glob("interface_*.json"))}
OPENERS = {
    "scene": lambda sample: scenecc.build(sample / "scene.yaml"),
    "bundle": lambda sample: scenecc.load(sample / "bundle"),
}


@pytest.fixture(scope="module", params=["rooms_v1", "library_v2"])
def sample(request):
    return SAMPLES / request.param


@pytest.fixture(scope="module")
def expected(sample):
    """What the sample's release gave, with the leading axes (steps, worlds)."""
    with np.load(sample / "expected.npz") as archive:
        return dict(archive)


@pytest.mark.parametrize("source", OPENERS)
def test_a_sample_opens_with_its_recording(sample, source, expected):
    scene = OPENERS[source](sample)
    observations = {name.removeprefix("obs/"): array for name, array in expected.items() if name.startswith("obs/")}
    assert {name: (spec.shape, spec.dtype) for name, spec in scene.observation_spec.items()} == {
        name: (array.shape[2:], array.dtype) for name, array in observations.items()
    }
    assert scene.segments == tuple(expected["segments"])
    assert scene.read_recording(sample / "run.npz")["steps"].shape == expected["reward"].shape


def assert_as_released(states, expected):
    for name in states[0].obs:
        found = np.array([state.obs[name] for state in states], float)
        tolerance = {"rgb": 1, "depth": 1e-4, "segmentation": 0}[name.split("_")[-1]]
        wrong = ~np.isclose(found, expected[f"obs/{name}"], rtol=0, atol=tolerance)
        # On another processor, a ray that grazes an edge may pass on its other side.
        assert wrong.mean() < 0.001, f"{wrong.sum()} values of {name} differ"
    np.testing.assert_allclose([state.reward for state in states], expected["reward"], atol=1e-5)
    np.testing.assert_array_equal([state.truncated for state in states], expected["truncated"])


@pytest.mark.slow
@pytest.mark.parametrize("source", OPENERS)
def test_a_sample_replays_carries_on_and_repeats_from_its_seed(sample, source, expected):
    scene = OPENERS[source](sample)
    steps, worlds = expected["reward"].shape
    envs = scene.vector_env(worlds, physics="mujoco")
    recording = scene.read_recording(sample / "run.npz")
    replayed = [envs.restore({name: array[step] for name, array in recording.items()}) for step in range(steps)]
    assert_as_released(replayed, expected)

    for start in (replayed[0], envs.reset(jax.random.key(expected["seed"]))):
        states = [start]
        for action in expected["actions"]:
            states.append(envs.step(states[-1], action))
        assert_as_released(states, expected)


# Unset, the backend is now the scene's `physics.engine`. No scene of 0.1.0 has that key, so those still get MJX.
CHANGED_DEFAULTS = {("physics", "'mjx'", "None"), ("--physics", "mjx", "None")}


def changed_arguments(released, current):
    """The ways in which a call that the release accepted could now fail, or mean something else."""
    for name, then in released.items():
        now = current.get(name)
        if now is None:
            yield f"{name} is gone"
            continue
        widened = now["kind"] == "positional_or_keyword" and then["kind"] in ("positional_only", "keyword_only")
        if now["kind"] != then["kind"] and not widened:
            yield f"{name} was {then['kind']}, and is {now['kind']}"
        for trait in ("position", "default", "repeats"):
            if trait == "default" and (name, then.get(trait), now.get(trait)) in CHANGED_DEFAULTS:
                continue
            if trait in then and now.get(trait) != then[trait]:
                yield f"{name} had the {trait} {then[trait]}, and has {now.get(trait)}"
        if "choices" in now and not ("choices" in then and set(then["choices"]) <= set(now["choices"])):
            yield f"{name} takes only {now['choices']}"
    for name, now in current.items():
        if name not in released and "default" not in now and not now["kind"].startswith("var_"):
            yield f"{name} is new, and required"


def breaking_changes(released, current):
    found = []
    for name, then in released.items():
        now = current.get(name)
        if now is None:
            found.append(f"{name} is gone")
        elif any(now.get(trait) != value for trait, value in then.items() if trait != "arguments"):
            found.append(f"{name} was {then}, and is {now}")
        elif "arguments" in then:
            found += [f"{name}: {change}" for change in changed_arguments(then["arguments"], now["arguments"])]
    return found


@pytest.mark.parametrize("part", [pytest.param("python", marks=pytest.mark.slow), "command line", "gymnasium"])
def test_every_released_name_argument_and_flag_is_still_there(part):
    current = PARTS[part]()
    assert RECORDS["interface_0.1.0"][part]
    for release, record in RECORDS.items():
        assert breaking_changes(record[part], current) == [], release


PATH = {"kind": "positional_or_keyword", "position": 0}
MODE = {"kind": "keyword_only", "default": "'a'", "choices": ["a", "b"]}


@pytest.mark.parametrize(
    ("arguments", "breaks"),
    [
        ({"path": PATH, "mode": MODE, "extra": {"kind": "keyword_only", "default": "0"}}, False),
        ({"path": PATH | {"default": "None"}, "mode": MODE | {"choices": ["a", "b", "c"]}}, False),
        ({"path": PATH, "mode": MODE | {"kind": "positional_or_keyword", "position": 1}}, False),
        ({"path": PATH}, True),
        ({"path": PATH, "mode": MODE, "extra": {"kind": "keyword_only"}}, True),
        ({"path": PATH | {"position": 1}, "mode": MODE}, True),
        ({"path": PATH | {"kind": "positional_only"}, "mode": MODE}, True),
        ({"path": PATH, "mode": MODE | {"default": "'b'"}}, True),
        ({"path": PATH, "mode": MODE | {"choices": ["a"]}}, True),
    ],
)
def test_additions_are_told_from_breaking_changes(arguments, breaks):
    released = {"open": {"kind": "function", "arguments": {"path": PATH, "mode": MODE}}}
    current = {"open": {"kind": "function", "arguments": arguments}, "close": {"kind": "function", "arguments": {}}}
    assert bool(breaking_changes(released, current)) == breaks
    assert breaking_changes(released, {}) == ["open is gone"]


@pytest.mark.parametrize(
    "imports",
    [
        "import gymnasium, scenecc",
        "import scenecc; assert not {'gymnasium', 'jax'} & set(sys.modules); import gymnasium",
        "import scenecc; from gymnasium.envs import registration; import gymnasium",
        "import importlib.util, scenecc; importlib.util.find_spec('gymnasium'); import gymnasium",
    ],
    ids=["gymnasium first", "scenecc first", "a submodule", "after a look-up"],
)
def test_the_gymnasium_ids_exist_in_any_order_of_imports(imports):
    registered = succeeded(python("-c", f"import sys; {imports}; print(*gymnasium.registry)")).split()
    assert set(RECORDS["interface_0.1.0"]["gymnasium"]) <= set(registered)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("imports", "prefix"), [("gymnasium, scenecc", ""), ("scenecc, gymnasium", ""), ("gymnasium", "scenecc:")]
)
def test_an_id_makes_an_environment_in_any_order_of_imports(imports, prefix):
    make = f"gymnasium.make('{prefix}scenecc/SafetyPointGoal1-v1', physics='mujoco')"
    assert succeeded(python("-c", f"import {imports}; print({make}.observation_space.shape)")) == "(60,)\n"
