"""Programs from the cache give what tracing gives, and are never served for anything else."""

import gc
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import ROOT, described, python, scene, succeeded

import scenecc
from scenecc import _cache, _sources
from scenecc._runtime.jax_setup import configure_jax
from scenecc._runtime.programs.program import Programs

BALL = """
physics: {substeps: 2}
entities:
  ball: {kind: object, shape: {kind: sphere, radius: 0.1}, pos: [0, 0, 0.5]}
sensors:
  ball: {kind: pose, target: ball}
"""
SEEN = """
entities:
  ground: {kind: floor}
  ball: {kind: object, shape: {kind: sphere, radius: 0.1}, place: {extent: [0.4, 0.4]}}
sensors:
  eye: {kind: camera, pos: [1, 0, 1], look_at: [0, 0, 0], width: 8, height: 8}
  imu: {kind: imu, parent: ball}
observations: {depth: eye.depth, felt: imu.acceleration}
"""
ONES = np.ones(3, np.float32)


@pytest.fixture(scope="module")
def ball():
    configure_jax()
    return scene(BALL)


@pytest.fixture
def folder(tmp_path):
    """An empty cache. Not by the `monkeypatch` fixture, under which no program is kept."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SCENECC_CACHE_DIR", str(tmp_path))
        patch.setattr(_sources, "digest", lambda: "code")  # whoever edits a file meanwhile
        yield tmp_path / "programs"


def is_traced(built, *arguments, family=(), name="double", settings=(), function=lambda x: jax.tree.map(jnp.sin, x)):
    """Calls a new program, as a new process would."""
    traces = []
    program = Programs(built._compiled, family).jit(lambda x: traces.append(x) or function(x), name, settings)
    arguments = arguments or (ONES,)
    found, expected = program(*arguments), jax.jit(function)(*arguments)
    jax.tree.map(np.testing.assert_array_equal, found, expected)
    assert jax.tree.map(jax.typeof, found) == jax.tree.map(jax.typeof, expected)
    return bool(traces)


def test_whatever_a_trace_depends_on_has_its_own_program(ball, folder):
    unobserved = scenecc.Scene(ball._compiled.observing((), ()))
    heavier = scene(BALL, physics={"substeps": 3})

    def under(setting):
        with setting:
            return is_traced(ball)

    def round_of_calls():
        return [
            is_traced(ball),
            is_traced(heavier),
            is_traced(unobserved),
            is_traced(ball, family=("mjx",)),
            is_traced(ball, name="other"),
            is_traced(ball, settings=(8,)),
            is_traced(ball, ONES[:2]),
            is_traced(ball, ONES.astype(np.float16)),
            is_traced(ball, {"a": ONES}),
            is_traced(ball, {"b": ONES}),
            is_traced(ball, 1.0),
            is_traced(ball, np.float32(1)),
            is_traced(ball, jax.device_put(ONES, jax.devices()[0])),
            under(jax.enable_x64(True)),
            under(jax.default_matmul_precision("highest")),
            under(jax.default_prng_impl("rbg")),
        ]

    assert all(round_of_calls())
    assert not any(round_of_calls())


def test_one_program_serves_calls_of_several_shapes_and_settings(ball, folder):
    program = Programs(ball._compiled, ()).jit(lambda x: x + jnp.zeros(()), "add")
    for _ in range(2):
        assert [program(ONES[:size]).shape for size in (1, 2)] == [(1,), (2,)]
        with jax.enable_x64(True):
            assert program(ONES[:1]).dtype == np.float64


def test_what_would_not_work_in_another_process_is_not_kept(ball, folder):
    def call_back(x):
        return jax.pure_callback(np.negative, jax.ShapeDtypeStruct(x.shape, x.dtype), x)

    mesh = jax.make_mesh((1,), ("worlds",))
    sharded = jax.device_put(ONES, jax.sharding.NamedSharding(mesh, jax.P("worlds")))
    assert is_traced(ball, function=call_back)
    assert is_traced(ball, sharded)
    assert is_traced(ball, family=None)
    assert is_traced(ball, settings=None)
    assert not folder.exists()


def test_jax_s_switches_are_followed(ball, folder):
    assert is_traced(ball)
    for switch in (jax.disable_jit, jax.debug_nans):
        with switch(True):
            assert is_traced(ball)
    with jax._src.config.enable_compilation_cache(False):
        assert is_traced(ball)
    assert not is_traced(ball)


def test_a_damaged_program_is_replaced_and_a_folder_may_be_unwritable(ball, folder):
    assert is_traced(ball)
    (entry,) = folder.iterdir()
    whole = entry.read_bytes()
    for damaged in (b"", whole[:100], whole[:50] + bytes([whole[50] ^ 1]) + whole[51:]):
        entry.write_bytes(damaged)
        assert [is_traced(ball), is_traced(ball)] == [True, False]
    shutil.rmtree(folder)
    folder.write_bytes(b"")
    assert [is_traced(ball), is_traced(ball)] == [True, True]


def test_programs_may_race_for_one_entry(ball, folder):
    with ThreadPoolExecutor(4) as pool:
        assert any(list(pool.map(lambda _: is_traced(ball), range(8))))
    assert len(list(folder.iterdir())) == 1
    assert not is_traced(ball)


def test_the_entries_used_longest_ago_make_room(tmp_path):
    for age, name in enumerate("abcd"):
        (tmp_path / name).write_bytes(bytes(10))
        os.utime(tmp_path / name, (1000 - age, 1000 - age))
    _cache.mark_used(tmp_path / "d")
    _cache.trim(tmp_path, 25)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "d"]
    _cache.trim(tmp_path, 5)
    assert [path.name for path in tmp_path.iterdir()] == ["d"]


def test_a_user_s_task_and_model_are_never_kept(ball, folder):
    class Paying:
        def __init__(self, reward):
            self.reward = reward

        def reset(self, context):
            return scenecc.TaskResult()

        def step(self, context, memory):
            return scenecc.TaskResult(reward=self.reward)

    for reward in (1.0, 2.0):
        env = ball.env(task=Paying(reward), physics="mujoco")
        state = env.step(env.reset(jax.random.key(0)), np.zeros(0))
        assert state.reward == reward
    ball.observer()(state.data, model=ball.mj_model())
    assert not folder.exists()


def test_a_kept_step_outlives_its_environment_and_can_be_transformed(ball, folder):
    state = ball.env(physics="mujoco").reset(jax.random.key(0))
    expected = ball.env(physics="mujoco").step(state, np.zeros(0))
    assert len(list(folder.iterdir())) == 2
    jax.clear_caches()
    gc.collect()
    env = ball.env(physics="mujoco")
    found = env.step(state, np.zeros(0))
    assert not env._step._jitted._cache_size() and not env._engine.programs.host_calls.noted
    batched = jax.jit(jax.vmap(env.step, (None, 0)))(state, np.zeros((2, 0)))
    del env
    gc.collect()
    jax.tree.map(np.testing.assert_array_equal, found, expected)
    np.testing.assert_array_equal(batched.data.qpos[1], expected.data.qpos)


RUN = """
import hashlib, sys, scenecc, jax, numpy as np
traced = set()
jax.monitoring.register_scalar_listener(lambda event, _, fun_name: "trace" in event and traced.add(fun_name))
built = scenecc.build({scene})
results = []
{body}
print(hashlib.sha256(b"".join(np.asarray(leaf).tobytes() for leaf in jax.tree.leaves(results))).hexdigest())
print(sorted(name for name in traced if name.startswith(("reset", "step", "restore", "observe"))))
print("mujoco.mjx" in sys.modules)
"""
EVERY_INTERFACE = """
env = built.env(physics="mujoco")
state = env.step(env.reset(jax.random.key(0)), np.zeros(0))
envs = built.vector_env(2, physics="mujoco")
gym = built.gym_env(physics="mujoco")
results += state, env.restore(env.snapshot(state)), built.observer(physics="mujoco")(state.data), env.render(state)
results += envs.step(envs.reset(jax.random.key(0)), np.zeros((2, 0))), gym.reset(seed=0), gym.step(np.zeros(0))
"""
UNDER_MJX = """
env = built.env(physics="mjx")
results.append(env.step(env.reset(jax.random.key(0)), np.zeros(0)))
results.append(env._engine.programs.jit(jax.numpy.linalg.inv, "step_with_lapack")(2 * np.eye(3)))
"""


def run(text, body, cache, **environment):
    code = RUN.format(scene=described(text), body=body)
    return succeeded(python("-c", code, SCENECC_CACHE_DIR=cache, **environment)).splitlines()[-3:]


@pytest.mark.slow
def test_a_second_process_traces_nothing_and_gives_the_same_bits(tmp_path):
    (tmp_path / "kernels").symlink_to(_cache.cache_dir("kernels"))
    result, traced, _ = run(SEEN, EVERY_INTERFACE, tmp_path, PYTHONHASHSEED=1)
    assert all(name in traced for name in ("reset", "step_and_reset", "restore", "observe"))
    assert run(SEEN, EVERY_INTERFACE, tmp_path, PYTHONHASHSEED=2) == [result, "[]", "False"]


@pytest.mark.slow
def test_a_second_process_does_not_import_mjx_and_finds_lapack(tmp_path):
    result, _, _ = run(BALL, UNDER_MJX, tmp_path)
    assert run(BALL, UNDER_MJX, tmp_path) == [result, "[]", "False"]


@pytest.mark.slow
def test_mjx_may_first_be_used_inside_a_user_s_shard_map(ball):
    env = ball.env(physics="mjx")
    mesh = jax.make_mesh((1,), ("worlds",), (jax.sharding.AxisType.Auto,))
    states = jax.vmap(env.reset)(jax.random.split(jax.random.key(0), 2))
    step = jax.shard_map(
        jax.vmap(env.step), mesh=mesh, in_specs=jax.P("worlds"), out_specs=jax.P("worlds"), check_vma=False
    )
    inside = jax.jit(step)(states, jnp.zeros((2, 0)))
    outside = env.step(jax.tree.map(lambda leaf: leaf[0], states), np.zeros(0))
    np.testing.assert_allclose(inside.data.qpos[0], outside.data.qpos, atol=1e-6)
    assert outside.data.qpos[2] < 0.5


@pytest.mark.slow
def test_the_hash_of_the_code_follows_each_file_and_is_withheld_after_an_edit(tmp_path):
    shutil.copytree(ROOT / "scenecc", tmp_path / "scenecc", ignore=shutil.ignore_patterns("__pycache__", "_build"))
    code = """
    import pathlib, time
    from scenecc import _sources
    print(_sources.digest())
    time.sleep(0.05)
    with pathlib.Path("scenecc/_runtime/costs.py").open("a") as file:
        file.write("#")
    print(_sources.digest())
    """
    (first, edited), (second, _) = (succeeded(python("-c", code, cwd=tmp_path)).split() for _ in range(2))
    assert len({first, second, "None"}) == 3
    assert edited == "None"
