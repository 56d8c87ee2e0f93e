"""The programs that a GPU would get. None of them is run."""

import importlib.util
import re
from pathlib import Path
from types import SimpleNamespace

import jax
import numpy as np
import pytest
import trimesh
from helpers import python, scene, succeeded

from scenecc import _devices
from scenecc._memory.check import budgets
from scenecc._runtime.batching import on_cpu
from scenecc._runtime.physics.selection import select_backend
from scenecc._trace.selection import wants_warp

KEY = jax.random.key(0)
ROLLER = """
    entities:
      floor: {kind: floor}
      robot: {kind: robot, file: "builtin:point", place: {extent: [2, 2], keepout: 0.3}}
      ball: {kind: object, shape: {kind: sphere, radius: 0.1}, place: {extent: [2, 2], keepout: 0.3}}
    sensors:
      eye: {kind: camera, pos: [0, 0, 5], look_at: [0, 0, 0], width: 16, height: 16}
    """
PENDULUM = """
<mujoco>
  <worldbody>
    <body name="upper" pos="0 0 .3">
      <joint name="shoulder" axis="0 1 0"/><geom size=".05" pos=".1 0 0" contype="0" conaffinity="0"/>
      <body name="lower" pos=".2 0 0">
        <joint name="elbow" axis="0 1 0"/><geom type="box" size=".05 .05 .05" pos=".2 0 0"/>
      </body>
    </body>
  </worldbody>
  <actuator><position joint="shoulder" ctrlrange="-1 1"/><position joint="elbow" ctrlrange="-1 1"/></actuator>
</mujoco>
"""


@pytest.fixture
def gpu(monkeypatch):
    """JAX lists a stand-in for an NVIDIA GPU as its default device."""
    device = SimpleNamespace(platform="gpu", device_kind="Example 4000", memory_stats=dict)
    device.client = SimpleNamespace(platform_version="PJRT C API\ncuda 13000")
    listed = jax.local_devices
    monkeypatch.setattr(jax, "local_devices", lambda backend=None: listed(backend=backend) if backend else [device])
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    return device


@pytest.mark.filterwarnings("error:rays are traced on the CPU")
@pytest.mark.parametrize("by_name", [True, False])
def test_jax_s_default_device_is_followed(gpu, by_name):
    (cpu, *_), compiled = jax.local_devices(backend="cpu"), scene(ROLLER)._compiled
    assert (_devices.default_platform(), on_cpu()) == ("cuda", False)
    assert budgets(compiled, "mjx")[-1].location == "the Example 4000"
    with jax.default_device("cpu" if by_name else cpu):
        assert on_cpu()
        assert not wants_warp("auto")
        assert select_backend(compiled, "auto") == "mujoco"
        assert budgets(compiled, "mjx")[-1].location == "the host"


@pytest.mark.slow
def test_warp_s_physics_is_refused_where_warp_cannot_run(gpu, monkeypatch):
    monkeypatch.setattr(pytest.importorskip("warp"), "is_cuda_available", lambda: False)
    built = scene(ROLLER)
    with pytest.raises(ValueError, match="R580"):
        built.env(physics="warp")
    gpu.platform = "tpu"
    with pytest.raises(ValueError, match="does not run on tpu"):
        built.env(physics="warp")
    gpu.platform = "gpu"
    assert select_backend(built._compiled, "auto") == "mjx"


@pytest.mark.slow
def test_every_matrix_product_of_a_step_and_its_gradient_has_full_precision(tmp_path):
    (tmp_path / "pendulum.xml").write_text(PENDULUM)
    robot = {"kind": "robot", "file": str(tmp_path / "pendulum.xml"), "joints": {"elbow": {"uniform": [0, 0.1]}}}
    crate = {"kind": "object", "shape": {"kind": "box", "size": [1, 1, 0.1]}, "fixed": True}
    env = scene(
        physics={"iterations": 1, "ls_iterations": 1},
        entities={"crate": crate, "robot": robot},
        sensors={
            "joints": {"kind": "joints", "target": "robot"},
            "wrist": {"kind": "force_torque", "parent": "robot/lower"},
        },
        observations={"state": ["joints.torque", "wrist.force"]},
    ).env(physics="mjx")

    def total(action):
        return env.step(env.reset(KEY), action).obs["state"].sum()

    program = jax.jit(jax.value_and_grad(total)).lower(np.zeros(2, np.float32)).as_text()
    products = re.findall(r"stablehlo\.(?:dot|convolution).*", program)
    assert len(products) > 100
    assert [product for product in products if "[HIGHEST, HIGHEST]" not in product] == []


@pytest.mark.slow
def test_warp_s_graph_is_staged_with_every_array_that_an_episode_changes(tmp_path, monkeypatch):
    """Warp copies an argument that is not staged only once, so it would keep the first episode's values."""
    warp = pytest.importorskip("warp")
    from mujoco.mjx.warp import ffi

    calls, make_callable = [], ffi.jax_callable_variadic_tuple

    def note_options(function, **options):
        calls.append((options["graph_mode"], options["stage_in_argnames"]))
        return make_callable(function, **options)

    monkeypatch.setattr(ffi, "jax_callable_variadic_tuple", note_options)
    monkeypatch.setattr(_devices, "_platform_of", lambda device: "cuda")
    monkeypatch.setattr(warp, "is_cuda_available", lambda: True)
    trimesh.creation.box([0.1, 0.1, 0.1]).export(tmp_path / "cube.obj")
    trimesh.creation.cone(0.1, 0.2, sections=4).export(tmp_path / "pyramid.obj")
    shape = {"kind": "mesh", "file": str(tmp_path / "*.obj")}
    thing = {"kind": "object", "shape": shape, "friction": {"uniform": [0.5, 1]}, "place": {"extent": [1, 1]}}
    env = scene(entities={"floor": {"kind": "floor"}, "thing": thing}).env(physics="warp")
    state = jax.eval_shape(env.reset, KEY)
    jax.eval_shape(env.step, state, np.zeros(0))

    changed = jax.eval_shape(env._engine.backend.overrides, state.data).keys()
    assert {"geom_dataid", "geom_friction", "body_mass"} <= changed
    assert calls
    for mode, staged in calls:
        assert mode == warp.JaxCallableGraphMode.WARP_STAGED
        assert changed - staged <= {"dof_M0"}  # which Warp does not take


@pytest.mark.slow
@pytest.mark.skipif(not importlib.util.find_spec("jax_cuda13_plugin"), reason="JAX's CUDA plugin is not installed")
def test_xla_s_cuda_compiler_compiles_a_camera_scene_s_step(tmp_path):
    pytest.importorskip("warp")
    scene(ROLLER).write(tmp_path / "bundle")
    script = Path(__file__).with_name("compile_for_cuda.py")
    program = succeeded(python(script, tmp_path / "bundle", JAX_PLATFORMS="cpu", JAX_COMPILATION_CACHE_DIR=""))
    targets = re.findall(r'custom_call_target="(.*?)"', program)
    assert targets.count("scenecc_native") == 3  # the step's images, and those of few resets and of many
    assert set(re.findall(r"operand_precision=\{(.*?)\}", program)) == {"highest,highest"}
    assert any("cusolver" in target for target in targets)
    assert [target for target in targets if "callback" in target or "lapack" in target] == []
