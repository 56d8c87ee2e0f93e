"""The tracer as a JAX function: its bytes, its memory and its caches."""

import gc
import hashlib
import os
import shutil
import subprocess
import sys
import tracemalloc
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import jax
import numpy as np
import pytest

from scenecc._ffi import threads, xla
from scenecc._ir import userdata
from scenecc._trace import assets
from scenecc._trace.kernels import compiler
from scenecc._trace.tracer import make_tracer

from .staging import GEOMETRY, bundle, inputs_of, looking, pinhole, random_data, random_model, scene_of, view_of


def batch_of_worlds(tracer="numba", seed=0, worlds=6):
    model = random_model(seed)
    scene = scene_of(model)
    views = [
        view_of(scene, pinhole(70, 45), ("rgb", *GEOMETRY), **looking((3, 1, 1), (0, 0, 0))),
        view_of(scene, None, ()),
        view_of(scene, pinhole(), ("depth", "rgb"), body=model.body("tip").id),
        view_of(scene, bundle((0, 0, 0), np.random.default_rng(0).normal(size=(21, 3))), ("distance",)),
    ]
    inputs = zip(*(inputs_of(random_data(model, world)) for world in range(worlds)), strict=True)
    return make_tracer(scene, views, tracer=tracer), [np.stack(arrays) for arrays in inputs]


def digest(channels):
    return hashlib.sha256(b"".join(np.asarray(array).tobytes() for array in jax.tree.leaves(channels))).hexdigest()


def run_python(code, **environment):
    root = Path(__file__).parents[2]
    return subprocess.check_output(
        [sys.executable, "-c", code], env=os.environ | environment, text=True, cwd=root
    ).strip()


@pytest.mark.slow
def test_shapes_and_types(tracer):
    trace, inputs = batch_of_worlds(tracer)
    fixed, empty, moving, rays = trace(*(array[0] for array in inputs))
    assert {name: (array.shape[2:], array.dtype) for name, array in fixed.items()} == {
        "rgb": ((3,), np.uint8),
        "depth": ((), np.float32),
        "distance": ((), np.float32),
        "segmentation": ((), np.int32),
        "normal": ((3,), np.float32),
        "points": ((3,), np.float32),
    }
    assert (empty, moving["depth"].shape, rays["distance"].shape) == ({}, (24, 32), (21,))


@pytest.mark.slow
def test_inputs_of_another_model_are_refused():
    trace, (qpos, *rest) = batch_of_worlds()
    with pytest.raises(ValueError, match="qpos has shape"):
        jax.vmap(trace)(qpos[:, 1:], *rest)


@pytest.mark.slow
def test_bytes_do_not_depend_on_how_worlds_are_batched(tracer):
    trace, inputs = batch_of_worlds(tracer)
    expected = digest(jax.vmap(trace)(*inputs))
    assert digest(jax.lax.map(lambda world: trace(*world), inputs)) == expected
    assert digest(jax.vmap(jax.vmap(trace))(*(array.reshape(2, 3, *array.shape[1:]) for array in inputs))) == expected


@pytest.mark.slow
@pytest.mark.parametrize("worlds", [1, 6])
def test_bytes_do_not_depend_on_the_number_of_threads(monkeypatch, worlds):
    trace, inputs = batch_of_worlds(worlds=worlds)
    digests = set()
    for count in ("1", "2", "5"):
        monkeypatch.setenv("SCENECC_NUM_THREADS", count)
        digests.add(digest(jax.vmap(trace)(*inputs)))
    assert len(digests) == 1


@pytest.mark.slow
def test_several_threads_may_call_at_once(tracer):
    trace, inputs = batch_of_worlds(tracer)
    compiled = jax.jit(trace)

    def one(world):
        return digest(compiled(*(array[world % 6] for array in inputs)))

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(one, range(24))) == [one(world) for world in range(6)] * 4


@pytest.mark.slow
def test_another_process_has_the_same_program_and_bytes_without_compiling_kernels():
    trace, inputs = batch_of_worlds()
    program = jax.jit(jax.vmap(trace)).lower(*inputs).as_text()
    assert len(program) < 10_000
    printed = run_python("""if True:
        import jax
        from tests.trace.test_tracer import batch_of_worlds, digest
        from scenecc._trace.kernels.batch import render_batch
        trace, inputs = batch_of_worlds()
        print(digest(jax.vmap(trace)(*inputs)), len(render_batch.stats.cache_misses))
        print(jax.jit(jax.vmap(trace)).lower(*inputs).as_text())""")
    assert printed == f"{digest(jax.vmap(trace)(*inputs))} 0\n{program.strip()}"


def test_the_contract_imports_no_compiler():
    code = "import sys, scenecc._trace.spec; print(sorted({'jax', 'numba', 'warp'} & set(sys.modules)))"
    assert run_python(code) == "[]"


@pytest.mark.slow
def test_scratch_does_not_grow_with_the_batch():
    trace, inputs = batch_of_worlds(worlds=1)
    peaks = []
    for worlds in (16, 512):
        batch = [jax.numpy.repeat(array, worlds, axis=0) for array in inputs]
        compiled = jax.jit(jax.vmap(trace)).lower(*batch).compile()
        assert compiled.memory_analysis().temp_size_in_bytes < 1000
        tracemalloc.start()
        jax.block_until_ready(compiled(*batch))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] + 50_000


@pytest.mark.slow
def test_tracers_share_geometry_and_let_go_of_it(tracer):
    scene = scene_of(random_model(10))
    views = [view_of(scene, pinhole(side, side)) for side in (4, 8)]
    tracers = [make_tracer(scene, [view], tracer=tracer) for view in views]
    first, second = (weakref.ref(assets.assets_for(scene, [view]).geometry.leaves) for view in views)
    assert first() is second()
    jax.block_until_ready([jax.jit(trace)(*inputs_of(random_data(scene.model, 0))) for trace in tracers])
    del scene, tracers
    xla._recent.clear()
    for _ in range(5):  # each of JAX's caches lets go of the next only once it has been collected
        gc.collect()
    assert first() is None


def test_any_kernel_file_invalidates_the_cache(tmp_path, monkeypatch):
    shutil.copytree(Path(compiler.__file__).parent, tmp_path, dirs_exist_ok=True)
    monkeypatch.setattr(compiler, "__file__", str(tmp_path / "compiler.py"))
    assert compiler._source_digest.__wrapped__() == compiler._source_digest()
    with (tmp_path / "shapes.py").open("a") as source:
        source.write("\n")
    assert compiler._source_digest.__wrapped__() != compiler._source_digest()


def test_the_userdata_layout_invalidates_the_cache(tmp_path, monkeypatch):
    before = compiler._source_digest()
    moved = tmp_path / "userdata.py"
    moved.write_text(Path(userdata.__file__).read_text().replace("SENSOR_FX = 7", "SENSOR_FX = 9"))
    monkeypatch.setattr(userdata, "__file__", str(moved))
    assert compiler._source_digest.__wrapped__() != before


def successor(number):
    return number + 1


def test_kernels_run_where_the_cache_is_unusable_or_damaged(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("SCENECC_CACHE_DIR", str(tmp_path / "file"))
    assert compiler.kernel(successor)(1) == 2
    monkeypatch.setenv("SCENECC_CACHE_DIR", str(tmp_path))
    assert compiler.kernel(successor)(1) == 2
    (entry,) = tmp_path.rglob("*.nbc")
    whole = entry.read_bytes()
    in_code = len(whole) // 4
    for damaged in (b"", whole[:in_code], whole[:in_code] + bytes([whole[in_code] ^ 1]) + whole[in_code + 1 :]):
        entry.write_bytes(damaged)
        for hits in (0, 1):
            kernel = compiler.kernel(successor)
            assert (kernel(1), len(kernel.stats.cache_hits)) == (2, hits)


def test_the_thread_count_follows_the_environment(monkeypatch):
    monkeypatch.delenv("SCENECC_NUM_THREADS", raising=False)
    monkeypatch.delenv("NUMBA_NUM_THREADS", raising=False)
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: {1, 4, 5}, raising=False)
    assert threads.thread_count() == 3
    monkeypatch.setenv("NUMBA_NUM_THREADS", "7")
    assert threads.thread_count() == 7
    monkeypatch.setenv("SCENECC_NUM_THREADS", "2")
    assert threads.thread_count() == 2
    monkeypatch.setenv("SCENECC_NUM_THREADS", "many")
    with pytest.raises(ValueError, match="SCENECC_NUM_THREADS must be a positive whole number"):
        threads.thread_count()
