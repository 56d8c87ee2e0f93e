"""A key's layout follows from its random streams alone, however the work is arranged."""

import zlib

import jax
import jax.extend
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import scene

from scenecc._ir.values import Distribution, Value
from scenecc._runtime import batching, streams
from scenecc._runtime.threefry import uniform_at

KEY = jax.random.key(3)
WORLDS = 12


@pytest.mark.parametrize("partitionable", [True, False])
def test_chosen_entries_are_those_of_jax_s_own_generator(partitionable):
    positions = np.array([14, 0, 7, 8, 3])
    with jax.threefry_partitionable(partitionable):
        ours = jax.jit(lambda key: uniform_at(key, positions, 15))(jax.random.key_data(KEY))
        np.testing.assert_array_equal(ours, np.asarray(jax.random.uniform(KEY, (15,), jnp.float32))[positions])


@pytest.mark.slow
def test_values_that_are_sampled_together_keep_their_own_streams():
    uniform, choice = Distribution("uniform", ((0.0,), (3.0,))), Distribution("choice", ((1.0,), (2.0,), (5.0,)))
    normal, fixed = Distribution("normal", ((0.0, 1.0), (0.3, 0.2))), Distribution("fixed", ((7.0,),))
    wanted = [
        [(Value((uniform, fixed, choice), ("a",)), 0), (Value((uniform, fixed, choice), ("b", 1)), 4)],
        streams.each_instance(Value((normal, uniform), ("c",)), 3),
        streams.each_instance(Value((Distribution("choice", ((8.0,), (9.0,))),), ("d",)), 5),
    ]
    key = jax.random.key_data(KEY)
    for pairs, samples in zip(wanted, streams.sample_together(key, wanted), strict=True):
        np.testing.assert_array_equal(samples, [streams.sampler(key, instance)(value) for value, instance in pairs])


def discs(count, extent, keepout):
    return {"kind": "hazard", "radius": 0.1, "count": count, "place": {"extent": extent, "keepout": keepout}}


def by_definition(key, entities):
    """Each instance takes the first of 100 samples that is clear of those before it, or the layout starts again."""
    for attempt in range(1000):
        placed, keepouts = np.zeros((0, 2)), np.zeros(0)
        for name, instance in [(name, n) for name, entity in entities.items() for n in range(entity["count"])]:
            extent, keepout = entities[name]["place"].values()
            own = jax.random.fold_in(key, np.uint32(zlib.crc32(f"entities/{name}/place".encode())))
            own = jax.random.fold_in(jax.random.fold_in(own, attempt), instance)
            points = (np.asarray(jax.random.uniform(own, (100, 3)))[:, :2] - 0.5) * (np.array(extent) - 2 * keepout)
            free = (np.linalg.norm(points[:, None] - placed, axis=-1) >= keepouts + keepout).all(axis=1)
            if not free.any():
                break
            placed, keepouts = np.vstack([placed, points[free.argmax()]]), np.append(keepouts, keepout)
        else:
            return placed, attempt
    raise AssertionError("no layout")


@pytest.mark.slow
@pytest.mark.parametrize("on_cpu", [True, False])
@pytest.mark.parametrize(
    "entities",
    [
        {"a": discs(1, [2, 3], 0.4), "b": discs(8, [4, 4], 0.5), "c": discs(1, [4, 4], 0.4)},
        {"a": discs(30, [4, 4], 0.25), "b": discs(8, [4, 3.9], 0.22)},
    ],
)
def test_a_key_gives_the_layout_that_its_streams_define(entities, on_cpu, monkeypatch):
    monkeypatch.setattr(batching, "on_cpu", lambda: on_cpu)
    envs = scene(entities=entities).vector_env(WORLDS, physics="mujoco")
    state = envs.reset(KEY)
    ours = np.concatenate([envs.pose(state, name)[0][..., :2] for name in entities], axis=1)
    keys = jax.random.wrap_key_data(state._episode.key)
    theirs, attempts = zip(*(by_definition(key, entities) for key in keys), strict=True)
    assert max(attempts) > 1
    np.testing.assert_allclose(ours, theirs, atol=1e-6)


def loops(jaxpr):
    """The names of its loops and of its uses of JAX's generator, which are what takes long to compile."""
    for equation in jaxpr.eqns:
        if equation.primitive.name in ("while", "scan", "random_fold_in", "random_bits"):
            yield equation.primitive.name
        for inner in jax.extend.core.jaxprs_in_params(equation.params):
            yield from loops(inner)


def loops_of_a_reset(named):
    entities = {
        f"o{n}": {
            "kind": "object",
            "shape": {"kind": "sphere", "radius": 0.01 * (n + 1)},
            "mass": {"uniform": [1, 2 + n]},
            "place": {"extent": [2 + n, 2], "yaw_deg": {"uniform": [0, 10 + n]}},
        }
        for n in range(named)
    }
    return sorted(loops(jax.make_jaxpr(scene(entities=entities).env(physics="mujoco").reset)(KEY).jaxpr))


def test_more_named_objects_add_no_loops_to_a_reset():
    assert loops_of_a_reset(6) == loops_of_a_reset(2)


def test_an_accelerator_waits_for_the_host_only_between_rounds_of_attempts(monkeypatch):
    monkeypatch.setattr(batching, "on_cpu", lambda: False)
    assert loops_of_a_reset(2).count("while") == 1


def test_an_accelerator_serves_few_worlds_in_chunks_and_many_in_one_pass(monkeypatch):
    monkeypatch.setattr(batching, "on_cpu", lambda: False)
    monkeypatch.setattr(batching, "_ACCELERATOR_CHUNK", 2)
    passes = []

    def doubled(row):
        jax.debug.callback(lambda: passes.append(1))
        return 2 * row

    serve = jax.jit(jax.vmap(lambda needed, row: batching.batched_cond(needed, doubled, row, row)))
    rows = np.arange(24.0).reshape(12, 2)
    for worlds, expected in (([], 0), ([1, 5, 11], 2), ([2, 3, 4, 6, 7, 9, 10], 1)):
        passes.clear()
        needed = np.isin(np.arange(12), worlds)
        np.testing.assert_array_equal(serve(needed, rows), np.where(needed[:, None], 2 * rows, rows))
        jax.effects_barrier()
        assert len(passes) == expected
