"""What can be checked of the CUDA path without a GPU. The other tests run its kernels on the CPU."""

import warnings

import jax
import numpy as np
import pytest
from helpers import python, succeeded, written

from scenecc._ffi import call_frame, xla
from scenecc._trace import selection
from scenecc._trace.gpu import dispatch, features

from .test_tracer import batch_of_worlds, digest


@pytest.fixture
def warp():
    return pytest.importorskip("warp", reason="the cuda extra is not installed")


@pytest.mark.slow
def test_the_kernels_compile_for_sm_90(warp):
    from scenecc._trace.gpu import batch

    for kernel in (dispatch.PLACE_WORLDS, dispatch.Kernel("render_rays", frozenset(features.FEATURES))):
        (cubin,) = warp.compile_aot_module(batch.warp_kernel(kernel).module, arch=90, use_ptx=False)
        assert cubin.read_bytes().startswith(b"\x7fELF")


@pytest.mark.slow
def test_a_damaged_module_in_warp_s_cache_is_replaced(warp, tmp_path):
    code = """
    import warp as wp
    from scenecc._trace.gpu.loading import load_module

    @wp.kernel
    def fill(numbers: wp.array(dtype=int)):
        numbers[0] = 0x12345678

    device = wp.get_device("cpu")
    load_module(fill.module, device, 1)
    numbers = wp.zeros(1, dtype=int, device=device)
    wp.launch(fill, 1, [numbers], device=device)
    assert numbers.numpy()[0] == 0x12345678
    """
    script = written(tmp_path, code, "fill.py")

    def compiles():
        return succeeded(python(script, WARP_CACHE_PATH=tmp_path / "cache")).count("(compiled)")

    assert compiles() == 1
    (binary,) = tmp_path.rglob("*.o")
    binary.write_bytes(binary.read_bytes().replace(b"\x78\x56\x34\x12", b"\x79\x56\x34\x12"))
    assert compiles() == 1
    for checksum in list(tmp_path.rglob("*.sha256")):
        checksum.unlink()
    binary.write_bytes(binary.read_bytes()[:300])
    assert [compiles(), compiles()] == [1, 0]


@pytest.mark.slow
def test_a_large_batch_is_launched_in_parts(warp, monkeypatch):
    trace, inputs = batch_of_worlds("warp")
    whole = digest(jax.vmap(trace)(*inputs))
    monkeypatch.setattr(dispatch, "_MAX_THREADS", 4000)
    assert digest(jax.vmap(trace)(*inputs)) == whole


@pytest.mark.slow
@pytest.mark.parametrize("platform", ["cpu", "cuda"])
def test_warp_is_called_without_a_host_callback(warp, platform):
    trace, inputs = batch_of_worlds("warp")
    program = jax.jit(jax.vmap(trace)).trace(*inputs).lower(lowering_platforms=(platform,)).as_text()
    assert (program.count("custom_call"), program.count("@scenecc_native")) == (1, 1)


def test_xla_answers_a_query_for_the_device(monkeypatch):
    ordinals = []
    execute = xla._execute

    def ask_first(frame, on_cuda):
        ordinals.append(frame._ask(frame.api.contents.get_ordinal, call_frame._OrdinalQuery))
        execute(frame, on_cuda)

    monkeypatch.setattr(xla, "_execute", ask_first)
    function = xla.device_function("ordinal", lambda call: None, [jax.ShapeDtypeStruct((), "f4")])
    jax.block_until_ready(function(jax.device_put(np.float32(0), jax.devices("cpu")[0])))
    assert ordinals == [0]


@pytest.mark.parametrize(
    ("platform", "installed", "usable", "remedy"),
    [
        ("cpu", True, True, None),
        ("cuda", True, True, None),
        ("cuda", False, False, "`cuda` extra"),
        ("cuda", True, False, "R580"),
        ("tpu", True, False, "tracer='numba'"),
    ],
)
def test_auto_uses_warp_on_cuda_and_otherwise_warns_once(monkeypatch, platform, installed, usable, remedy):
    monkeypatch.setattr(selection, "default_platform", lambda: platform)
    monkeypatch.setattr(selection, "_warp_is_installed", lambda: installed)
    monkeypatch.setattr(selection, "warp_sees_cuda", lambda: usable)
    selection._warn_once.cache_clear()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert [selection.wants_warp("auto") for _ in range(2)] == [platform == "cuda" and usable] * 2
    assert [remedy in str(warning.message) for warning in caught] == ([True] if remedy else [])


def test_a_tracer_that_cannot_be_had_is_refused(monkeypatch):
    monkeypatch.setattr(selection, "_warp_is_installed", lambda: False)
    with pytest.raises(ModuleNotFoundError, match="`cuda` extra"):
        selection.wants_warp("warp")
    with pytest.raises(ValueError, match="'auto', 'numba' or 'warp'"):
        selection.wants_warp("embree")
    monkeypatch.setattr(selection, "_warp_is_installed", lambda: True)
    monkeypatch.setattr(selection, "default_platform", lambda: "cuda")
    monkeypatch.setattr(selection, "warp_sees_cuda", lambda: False)
    with pytest.raises(RuntimeError, match="R580"):
        selection.wants_warp("warp")
