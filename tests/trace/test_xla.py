import gc
import os
import subprocess
import sys
import textwrap
import weakref

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from scenecc._ffi import xla
from scenecc._ffi.xla import native_function


class Scale:
    """(x, k) to (x * k, the sum of x), noting the shapes that it is called with."""

    def __init__(self):
        self.calls = []

    def __call__(self, inputs, outputs):
        self.calls.append([array.shape for array in inputs])
        outputs[0][:] = inputs[0] * inputs[1][:, None]
        outputs[1][:] = inputs[0].sum(axis=1)


def scaling(key, fill=None):
    return native_function(key, fill or Scale(), [jax.ShapeDtypeStruct((3,), "f4"), jax.ShapeDtypeStruct((), "i4")])


X = np.arange(24, dtype=np.float32).reshape(4, 2, 3)
K = np.array([2, 3], np.float32)


def test_one_world_has_a_batch_axis_of_one():
    fill = Scale()
    scaled, total = scaling("one", fill)(X[0, 1], K[0])
    assert (scaled.tolist(), total) == ([6, 8, 10], 12)
    assert fill.calls == [[(1, 3), (1,)]]


def test_nested_vmap_makes_one_flat_call():
    fill = Scale()
    inner = jax.vmap(scaling("nested", fill), in_axes=(1, 0))
    scaled, total = jax.jit(jax.vmap(inner, in_axes=(0, None)))(X.transpose(0, 2, 1), K)
    np.testing.assert_array_equal(scaled, X * K[:, None])
    np.testing.assert_array_equal(total, X.sum(axis=2))
    assert fill.calls == [[(8, 3), (8,)]]


def test_an_empty_batch_makes_no_call():
    fill = Scale()
    scaled, _ = jax.vmap(scaling("empty", fill))(X[:0, 0], K[:0])
    assert (scaled.shape, fill.calls) == ((0, 3), [])


def test_control_flow():
    scale = scaling("control")

    def double(x):
        return scale(x, K[0])[0]

    def run(x):
        x, _ = jax.lax.scan(lambda x, _: (double(x), None), x, length=2)
        x = jax.lax.cond(x[0] > 0, double, lambda x: x, x)
        return jax.lax.while_loop(lambda x: x[1] < 100, double, x)

    np.testing.assert_array_equal(jax.jit(jax.vmap(run))(X[0]), [[0, 128, 256], [96, 128, 160]])


def test_inside_a_custom_vmap_rule():
    scale = scaling("custom")
    function = jax.custom_batching.custom_vmap(lambda x: scale(x, K[0])[0])
    function.def_vmap(lambda size, batched, x: (jax.vmap(scale, in_axes=(0, None))(x, K[1])[0], True))
    np.testing.assert_array_equal(jax.jit(jax.vmap(jax.vmap(function)))(X), 3 * X)


def test_inputs_get_no_gradient():
    scale = scaling("gradient")
    gradient = jax.grad(lambda x: jnp.sum(scale(x, K[0])[0] * x))(X[0, 1])
    np.testing.assert_array_equal(gradient, 2 * X[0, 1])


def test_with_jit_disabled():
    with jax.disable_jit():
        np.testing.assert_array_equal(scaling("eager")(X[0, 1], K[0])[0], 2 * X[0, 1])


def test_an_exception_is_raised_in_the_caller():
    def fail(inputs, outputs):
        raise ZeroDivisionError("out of cheese")

    with pytest.raises(jax.errors.JaxRuntimeError, match="ZeroDivisionError: out of cheese"):
        jax.block_until_ready(scaling("failing", fail)(X[0, 0], K[0]))


def test_other_platforms_go_through_the_host():
    batched = jax.vmap(scaling("host"))
    expected = batched(X[0], K)
    (function,) = {equation.params["function"] for equation in _equations(jax.make_jaxpr(batched)(X[0], K).jaxpr)}
    through_host = jax.jit(lambda x, k: xla._call_through_host(jnp.zeros(2, bool), x, k, function=function))
    jax.tree.map(np.testing.assert_array_equal, through_host(X[0], K), expected)


def _equations(jaxpr):
    for equation in jaxpr.eqns:
        if "function" in equation.params:
            yield equation
        elif "jaxpr" in equation.params:
            yield from _equations(equation.params["jaxpr"])


def _forget_recent_functions():
    for number in range(xla._recent.maxlen):
        jax.block_until_ready(scaling(f"filler {number}")(X[0, 0], K[0]))
    for _ in range(5):  # each of JAX's caches lets go of the next only once it has been collected
        gc.collect()


def test_a_function_lives_as_long_as_its_program():
    fill = Scale()
    alive = weakref.ref(fill)
    compiled = jax.jit(jax.vmap(scaling("lifetime", fill))).lower(X[0], K).compile()
    del fill
    _forget_recent_functions()
    np.testing.assert_array_equal(compiled(X[0], K)[0], X[0] * K[:, None])
    del compiled
    _forget_recent_functions()
    assert alive() is None


_SCRIPT = """
    import jax, numpy as np
    from jax.sharding import Mesh, PartitionSpec as P
    from scenecc._ffi.xla import native_function

    sizes, hits = [], []
    jax.monitoring.register_event_listener(lambda event, **_: hits.append(event.endswith("cache_hits")))

    def fill(inputs, outputs):
        sizes.append(len(inputs[0]))
        outputs[0][:] = inputs[0] + inputs[1]

    add = jax.vmap(native_function("add", fill, [jax.ShapeDtypeStruct((), "f4")]), in_axes=(0, None))

    def steps(x, k):
        return jax.lax.scan(lambda x, _: (add(x, k)[0], None), x, length=2)[0]

    mesh = Mesh(np.array(jax.devices()), ("worlds",))
    sharded = jax.shard_map(steps, mesh=mesh, in_specs=(P("worlds"), P()), out_specs=P("worlds"))
    print(np.asarray(jax.jit(sharded)(np.arange(6, dtype="f4"), np.float32(5))).tolist(), sizes, any(hits))
"""


@pytest.mark.slow
def test_each_device_gets_its_own_worlds_and_the_program_is_cached(tmp_path):
    settings = {
        "JAX_PLATFORMS": "cpu",
        "JAX_NUM_CPU_DEVICES": "2",
        "JAX_COMPILATION_CACHE_DIR": str(tmp_path),
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
    }
    command = [sys.executable, "-c", textwrap.dedent(_SCRIPT)]
    for cached in (False, True):
        printed = subprocess.check_output(command, env=os.environ | settings, text=True)
        assert printed.strip() == f"[10.0, 11.0, 12.0, 13.0, 14.0, 15.0] [3, 3, 3, 3] {cached}"
