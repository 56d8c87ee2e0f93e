"""Whatever is done to a valid scene, it builds and observes finite values, or raises SceneError.

Each test also counts what was accepted, so that refusing everything cannot pass.
"""

import contextlib
import copy
import functools
import os
from pathlib import Path
from random import Random

import numpy as np
import pytest
import yaml
from helpers import SCENES, SELF_CONTAINED, at_start
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

import scenecc

TEXTS = [path.read_text() for path in SELF_CONTAINED]
EFFORT = int(os.environ.get("SCENECC_TEST_EFFORT", "1"))
ODD = [
    None, True, 0, -1, 1, 3, 0.5, 1e-9, 1e-4, 1e5, 1e30, float("nan"), "", "x", "world", "table/top", "robot",
    "arm/hand", "goal", "cube", "hazards/2", "a/b/c", "../..", "*", "builtin:point", "builtin:arm", [], [0, 0],
    [0, 0, 0], [1, 1, 1], [0, 0, 0, 0], [[1]], {}, {"kind": "box"}, {"uniform": [0, 1]}, {"normal": [1, 9]},
    {"choice": [[1, 0, 0], 1]}, {"extent": [1, 1]}, {"kind": "orbit", "speed": 1},
    {"kind": "contact", "target": "robot"},
]  # fmt: skip
KEYS = [
    "parent", "pos", "quat", "euler_deg", "look_at", "count", "place", "motion", "cost", "fixed", "collides", "visible",
    "color", "mass", "target", "sees", "ignores", "near", "far", "kind", "size", "up", "scale", "dropout",
]  # fmt: skip
SEEDS = st.integers(0, 2**32)
quick = functools.partial(
    settings, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)


def slots(node):
    for name, child in node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ():
        yield node, name
        yield from slots(child)


@st.composite
def mutated(draw):
    random = Random(draw(SEEDS))
    description = yaml.safe_load(random.choice(TEXTS))
    for _ in range(random.randint(1, 2)):
        everything = list(slots(description))
        (node, name), (other, other_name), way = random.choice(everything), random.choice(everything), random.random()
        if way < 0.2:
            del node[name]
        elif way < 0.3:
            node[name] = copy.deepcopy(other[other_name])
        elif way < 0.5 and isinstance(node[name], int | float):
            node[name] *= random.choice([0, -1, 0.001, 3, 1000])
        else:
            node[random.choice(KEYS) if way < 0.75 and isinstance(node, dict) else name] = copy.deepcopy(
                random.choice(ODD)
            )
    return description


def built_or_none(source):
    try:
        with contextlib.chdir(SCENES):
            return scenecc.build(source)
    except scenecc.SceneError as error:
        assert any(found.severity == "error" and found.help for found in error.diagnostics)
        return None


@pytest.mark.slow
def test_mutated_values_build_or_are_refused():
    accepted = []

    @quick(max_examples=150 * EFFORT)
    @given(mutated())
    def check(description):
        built = built_or_none(description)
        accepted.append(built is not None)
        if built:
            assert np.isfinite(at_start(built)[1].qacc).all()
            assert built.action_spec.shape == (len(built.action_spec.names),)

    assert all(built_or_none(yaml.safe_load(text)) for text in TEXTS)
    check()
    assert 3 <= sum(accepted) < len(accepted)  # About one mutation in ten is harmless.


@pytest.mark.slow
def test_what_builds_observes_finite_values():
    accepted = []

    @quick(max_examples=40 * EFFORT)
    @given(mutated())
    @example(yaml.safe_load((SCENES / "tabletop.yaml").read_text()))
    def check(description):
        built = built_or_none(description)
        accepted.append(built is not None)
        if built:
            observed = built.observer(physics="mujoco")(at_start(built)[1])
            assert {n: (v.shape, v.dtype) for n, v in observed.items()} == {
                n: (spec.shape, spec.dtype) for n, spec in built.observation_spec.items()
            }
            assert all(np.isfinite(value).all() for value in observed.values())

    check()
    assert accepted[0]  # The explicit example, which runs first.


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("mutations")
    for assets in filter(Path.is_dir, SCENES.iterdir()):
        (path / assets.name).symlink_to(assets)
    return path


@pytest.mark.slow
def test_mutated_text_builds_or_is_refused(folder):
    accepted = []

    def is_accepted(text):
        (folder / "scene.yaml").write_text(text, "utf-8")
        diagnostics = scenecc.validate(folder / "scene.yaml")
        assert all(found.line and found.help for found in diagnostics)
        return all(found.severity != "error" for found in diagnostics)

    @quick(max_examples=200 * EFFORT)
    @given(seed=SEEDS)
    def check(seed):
        random = Random(seed)
        text = random.choice(TEXTS)
        at = random.randrange(len(text))
        piece = random.choice([*":,-[]{}#&*!|>'\"%\t\n é\0", "", "<<: ", "? ", "\n---\n"])
        accepted.append(is_accepted(text[:at] + piece + text[at + random.choice([0, 1, 5]) :]))

    assert all(is_accepted(f"# A harmless change: é\n{text}") for text in TEXTS)
    check()
    assert 3 <= sum(accepted) < len(accepted)  # About one mutation in ten is harmless.
