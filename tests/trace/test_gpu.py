"""What can be checked of the CUDA path without a GPU. The other tests run its kernels on the CPU."""

import runpy
import warnings
import weakref
from pathlib import Path
from unittest.mock import Mock

import helpers
import jax
import mujoco
import numpy as np
import pytest
import trimesh
from helpers import python, succeeded, written

from scenecc._ffi import call_frame, xla
from scenecc._memory import estimate
from scenecc._trace import selection
from scenecc._trace.gpu import dispatch
from scenecc._trace.kernels import layout
from scenecc._trace.tables import table
from scenecc._trace.tracer import make_tracer

from .staging import (
    bundle,
    inputs_of,
    looking,
    mj_ray_channels,
    pinhole,
    random_data,
    random_model,
    render,
    scene_of,
    view_of,
)
from .test_tracer import batch_of_worlds, digest


@pytest.fixture
def warp():
    return pytest.importorskip("warp", reason="the cuda extra is not installed")


@pytest.mark.slow
def test_the_kernels_that_place_instances_compile_for_sm_90(warp):
    from scenecc._trace.gpu import batch

    (cubin,) = warp.compile_aot_module(batch, arch=90, use_ptx=False)
    assert cubin.read_bytes().startswith(b"\x7fELF")


@pytest.mark.slow
@pytest.mark.parametrize(("view", "most"), [("depth", 80), ("RGB-D, with textures, shadows and a lens", 128)])
def test_rays_are_traced_on_sm_90_with_few_registers_and_no_spills(warp, view, most):
    script = runpy.run_path(Path(__file__).parents[2] / "benchmarks/gpu_registers.py")
    found = script["resources"](script["VIEWS"][view])
    assert 32 < found["registers"] <= most and found["spilled, B"] == 0


@pytest.mark.slow
def test_a_view_s_own_kernel_sees_what_the_general_one_does(warp, monkeypatch):
    from scenecc._trace.gpu import launch

    model = random_model(0)
    scene, inputs = scene_of(model), inputs_of(random_data(model, 0))
    views = [
        view_of(scene, pinhole(), ("rgb", "depth"), **looking((3, 1, 1), (0, 0, 0))),
        view_of(scene, bundle((0, 0, 0), np.random.default_rng(0).normal(size=(200, 3))), ("distance",), body=2),
    ]
    general = jax.block_until_ready(make_tracer(scene, views, tracer="warp")(*inputs))
    device = launch._WarpDevice("cpu")
    monkeypatch.setattr(launch, "_on_cpu", lambda kernel: kernel)
    monkeypatch.setattr(launch, "_device", lambda name: device)
    own = jax.block_until_ready(make_tracer(scene, views, tracer="warp")(*inputs))
    compiled = {kernel.features for kernel in device._launches if kernel.name == "render_rays"}
    assert compiled == {frozenset({"camera", "layers", "meshes", "rgb"}), frozenset({"meshes"})}
    np.testing.assert_allclose(own[0]["rgb"], general[0]["rgb"], atol=1)
    np.testing.assert_allclose(own[0]["depth"], general[0]["depth"], rtol=1e-5)
    np.testing.assert_allclose(own[1]["distance"], general[1]["distance"], rtol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("count", [2, 3, 150])
def test_the_trees_of_instances_lose_none(warp, count):
    """Some share a cell of the curve, or lie a whole period apart. One has diverged, and one is not chosen."""
    rng = np.random.default_rng(count)
    spec = mujoco.MjSpec()
    spec.nuserdata = 1
    spec.worldbody.add_body(mocap=True)
    centers = rng.uniform(-3, 3, (2 * count, 3))
    centers[8::8] = centers[7:-1:8] + rng.choice([0.001, 163.84], (len(centers[8::8]), 1))
    for number, center in enumerate(centers):
        body = spec.worldbody.add_body(pos=center, quat=rng.normal(size=4), mocap=number % 2)
        body.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, size=rng.uniform(0.05, 0.2, 3) * (8 if number == 20 else 1))
    for center in (1, 0, 0), (0, 1, 0):
        spec.worldbody.add_body(pos=center, mocap=True).add_geom(size=(0.5, 0, 0), group=3)
    model = spec.compile()
    scene, data = scene_of(model, geom_choice={model.ngeom - 2: (0, 1)}), mujoco.MjData(model)
    targets = np.vstack([centers, np.eye(3)])
    rays = bundle(0.9 * targets, targets + rng.normal(0, 0.02, targets.shape))
    view = view_of(scene, rays, ("distance", "segmentation"), body=1, far=500.0, visible=np.ones(model.ngeom, bool))
    expected = mj_ray_channels(model, data, view)
    data.mocap_pos[-1] = np.nan
    found = render(scene, view, data, tracer="warp")
    assert len(set(expected["segmentation"])) > count
    np.testing.assert_array_equal(found["segmentation"], expected["segmentation"])
    np.testing.assert_allclose(found["distance"], expected["distance"], atol=1e-3)


@pytest.mark.slow
def test_launches_hold_warp_s_own_lock(warp, monkeypatch):
    from scenecc._trace.gpu import launch

    held = []
    monkeypatch.setattr(
        launch._WarpDevice, "launch", lambda *_: held.append(warp._src.jax.ffi._FFI_CALLBACK_LOCK.locked())
    )
    trace, inputs = batch_of_worlds("warp", seed=11)
    jax.block_until_ready(jax.vmap(trace)(*inputs))
    assert held and all(held)


@pytest.mark.slow
def test_each_of_xla_s_streams_is_wrapped_once(warp, monkeypatch):
    from scenecc._trace.gpu import launch

    monkeypatch.setattr(warp, "Stream", Mock(side_effect=lambda device, cuda_stream: f"stream {cuda_stream}"))
    device, queued = launch._WarpDevice("cpu"), Mock()
    device._launches[dispatch.PLACE_WORLDS] = queued
    for stream in 7, 8, 7, 7:
        device.launch(dispatch.PLACE_WORLDS, table(layout.Job, [{}]), 1, call_frame.CudaPlace(0, stream))
    assert [call.args[0] for call in queued.launch.call_args_list] == ["stream 7", "stream 8", "stream 7", "stream 7"]
    assert warp.Stream.call_count == 2


@pytest.mark.slow
def test_what_warp_allocates_is_estimated(warp, monkeypatch, tmp_path):
    from scenecc._trace.gpu import launch

    for name, radius in ("a", 3), ("b", 4):
        trimesh.creation.icosphere(4, radius).export(tmp_path / f"{name}.stl")
    built = helpers.scene(f"""
        entities:
          room: {{kind: background, file: {{choice: [{tmp_path}/a.stl, {tmp_path}/b.stl]}}}}
          robot: {{kind: robot, file: "builtin:point"}}
        sensors: {{eye: {{kind: camera, pos: [2, 0, 1], look_at: [0, 0, 0], width: 128, height: 128}}}}
        observations: {{depth: eye.depth}}
        """)
    made = []

    def noted(memory):
        made.append(weakref.ref(memory))
        return memory

    upload, allocate = launch._WarpDevice.upload, launch._WarpDevice.allocate
    monkeypatch.setattr(launch._WarpDevice, "upload", lambda *arguments: noted(upload(*arguments)))
    monkeypatch.setattr(launch._WarpDevice, "allocate", lambda *arguments: noted(allocate(*arguments)))
    observe = built.observer(tracer="warp")
    jax.block_until_ready(observe(mujoco.MjData(built.mj_model())))
    kept = sum(4 * memory().size for memory in made if memory() is not None)
    assert 1 <= estimate.outside_jax(built._compiled).fixed / kept < 1.25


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
    monkeypatch.setattr(selection, "warp_is_installed", lambda: installed)
    monkeypatch.setattr(selection, "warp_sees_cuda", lambda: usable)
    selection._warn_once.cache_clear()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert [selection.wants_warp("auto") for _ in range(2)] == [platform == "cuda" and usable] * 2
    assert [remedy in str(warning.message) for warning in caught] == ([True] if remedy else [])


def test_a_tracer_that_cannot_be_had_is_refused(monkeypatch):
    monkeypatch.setattr(selection, "warp_is_installed", lambda: False)
    with pytest.raises(ModuleNotFoundError, match="`cuda` extra"):
        selection.wants_warp("warp")
    with pytest.raises(ValueError, match="'auto', 'numba' or 'warp'"):
        selection.wants_warp("embree")
    monkeypatch.setattr(selection, "warp_is_installed", lambda: True)
    monkeypatch.setattr(selection, "default_platform", lambda: "cuda")
    monkeypatch.setattr(selection, "warp_sees_cuda", lambda: False)
    with pytest.raises(RuntimeError, match="R580"):
        selection.wants_warp("warp")
