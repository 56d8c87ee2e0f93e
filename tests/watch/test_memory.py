import re
import sys
from types import SimpleNamespace

import jax
import psutil
import pytest
from helpers import python, scene, succeeded, written

from scenecc._cli import inspect
from scenecc._memory import available, check, estimate

GIB = 2**30
CAMERA = """
    scenecc: 1
    entities: {ground: {kind: floor}, robot: {kind: robot, file: "builtin:point"}}
    sensors: {eye: {kind: camera, pos: [2, 0, 1], look_at: [0, 0, 0], width: 256, height: 256}}
    observations: {depth: eye.depth}
"""


def offered(make, worlds):
    with pytest.raises(MemoryError) as caught:
        make(worlds, physics="mujoco")
    return int(re.search(r"the largest batch that fits is (\d+)", str(caught.value))[1])


def system(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{text}\n")
    return available.host_available(root)


@pytest.mark.slow
def test_a_batch_that_cannot_fit_is_refused_and_the_largest_is_accepted(monkeypatch):
    monkeypatch.setattr(check, "host_available", lambda: available.Available(8 * GIB, "free"))
    monkeypatch.setattr(check, "default_device", lambda: jax.devices("cpu")[0])
    built = scene(CAMERA)
    largest = offered(built.vector_env, 10**6)
    assert offered(built.gym_vector_env, 10**12) == largest
    assert built.vector_env(largest, physics="mujoco").num_envs == largest
    assert offered(built.vector_env, int(1.2 * largest)) == largest
    # Two states are alive at once, each with `obs` and `final_obs`.
    assert 0.7 < largest * 4 * (256 * 256 * 4) / (8 * GIB) < 1


def test_each_device_of_a_sharded_batch_holds_its_own_part():
    def gpu(index, used):
        stats = {"bytes_limit": 16 * GIB, "bytes_in_use": used}
        return SimpleNamespace(id=index, platform="gpu", device_kind="Example 4000", memory_stats=lambda: stats)

    def budget(devices, shards):
        mesh = SimpleNamespace(size=shards)
        sharding = SimpleNamespace(addressable_devices=devices, mesh=mesh, shard_shape=lambda shape: (1,))
        return check.budgets(scene(CAMERA)._compiled, "mjx", sharding, "numba")[-1]

    alone, spread = budget([gpu(0, 8 * GIB)], 1), budget([gpu(0, 0), gpu(1, 8 * GIB)], 4)
    assert (spread.location, spread.available.size) == ("each Example 4000", 8 * GIB)
    assert spread.largest_batch() == 4 * alone.largest_batch() > 0
    assert spread.fits(2 * alone.largest_batch()) and not alone.fits(2 * alone.largest_batch())


def test_warp_s_tables_and_layers_are_set_against_what_is_free_outside_jax_s_share(monkeypatch, capsys):
    stats = {"bytes_limit": 16 * GIB}
    gpu = SimpleNamespace(platform="gpu", device_kind="Example 4000", memory_stats=lambda: stats)
    monkeypatch.setattr(check, "default_device", lambda: gpu)
    monkeypatch.setattr(check, "_warp_can_trace", lambda: True)
    monkeypatch.setattr(check, "_free_for_warp", lambda device: 2**20)
    compiled = scene(CAMERA)._compiled
    _, outside, share = check.budgets(compiled, "mjx")
    assert outside.footprint.fixed >= 24 * 256 * 256 and share.footprint.fixed == 0
    with pytest.raises(MemoryError, match=r"outside JAX's share.*1\.00 MiB free.*lower XLA_PYTHON_CLIENT_MEM_FRACTION"):
        check.check_fits(compiled, 1, "mjx", None, "auto")
    inspect._print_budget(outside, 1)
    assert "It does not fit, with 1.00 MiB free" in capsys.readouterr().out
    check.check_fits(compiled, 1, "mjx", None, "numba")
    monkeypatch.setattr(check, "_free_for_warp", lambda device: GIB)
    check.check_fits(compiled, 1, "mjx", None, "auto")


def test_the_tightest_control_group_counts_and_cached_files_do_not(tmp_path, monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=64 * GIB, available=60 * GIB))
    monkeypatch.setattr(psutil, "swap_memory", lambda: SimpleNamespace(free=4 * GIB))
    assert system(tmp_path, {}).size == 64 * GIB
    version_2 = {
        "proc/self/cgroup": "0::/job/step",
        "sys/fs/cgroup/job/step/memory.max": "max",
        "sys/fs/cgroup/job/memory.max": 8 * GIB,
        "sys/fs/cgroup/job/memory.current": 3 * GIB,
        "sys/fs/cgroup/job/memory.stat": f"anon {2 * GIB}\ninactive_file {GIB}",
    }
    limit = system(tmp_path, version_2)
    assert limit.size == 6 * GIB and "cgroup" in limit.reason
    version_1 = {
        "proc/self/cgroup": "5:cpu:/other\n4:memory:/docker/1234",
        "sys/fs/cgroup/memory/memory.limit_in_bytes": 4 * GIB,
        "sys/fs/cgroup/memory/memory.usage_in_bytes": GIB,
    }
    assert system(tmp_path, version_1).size == 3 * GIB


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_AS")
def test_the_largest_batch_under_an_address_limit_really_runs(tmp_path):
    script = """
        import re, resource, sys
        import scenecc, jax, numpy as np, psutil

        scene = scenecc.build(sys.argv[1])
        jax.devices()
        limit = psutil.Process().memory_info().vms + 2**31
        resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
        try:
            scene.vector_env(4096, physics="mujoco")
        except MemoryError as error:
            print(error)
            worlds = int(re.search(r"fits is (\\d+)", str(error))[1])
        envs = scene.vector_env(worlds, physics="mujoco")
        state = envs.reset(jax.random.key(0))
        for _ in range(3):
            state = envs.step(state, np.zeros((worlds, 2)))
        print("stepped", len(np.asarray(state.reward)))
    """
    text = succeeded(python("-c", script, written(tmp_path, CAMERA), JAX_PLATFORMS="cpu", MALLOC_ARENA_MAX=4))
    assert "RLIMIT_AS" in text
    assert int(text.split()[-1]) > 500


@pytest.mark.slow
@pytest.mark.parametrize(
    ("channel", "flaws"), [("rgb", {"noise": {"rgb": 3}}), ("depth", {"dropout": 0.1}), ("rgb", {"stack": 4})], ids=str
)
def test_a_worlds_predicted_size_is_within_a_quarter_of_xlas_account(channel, flaws):
    eye = {"kind": "camera", "pos": [1, 0, 1], "look_at": [0, 0, 0], "width": 64, "height": 64, **flaws}
    built = scene(entities={"ground": {"kind": "floor"}}, sensors={"eye": eye}, observations={"eye": f"eye.{channel}"})
    envs = built.vector_env(128, physics="mujoco")
    step = envs._step.lower(jax.eval_shape(envs.reset, jax.random.key(0)), jax.numpy.zeros((128, 0))).compile()
    account = step.memory_analysis()
    old_state_new_state_and_scratch = 2 * account.output_size_in_bytes + account.temp_size_in_bytes
    predicted = 128 * estimate.on_cpu(built._compiled, "mujoco").per_world
    assert predicted == pytest.approx(old_state_new_state_and_scratch, rel=0.25)


def test_mjx_has_a_workspace_only_for_the_worlds_that_it_steps_at_once():
    balls = {"kind": "object", "shape": {"kind": "sphere", "radius": 0.1}, "count": 4, "place": {"extent": [3, 3]}}
    footprint = estimate.on_cpu(scene(entities={"ground": {"kind": "floor"}, "balls": balls})._compiled, "mjx")
    at_once = 200_000 // 24**3
    assert footprint.workspace > 0
    assert footprint.batch(1000) == 1000 * footprint.per_world + at_once * footprint.workspace


def test_the_peak_outlasts_the_memory_and_is_not_the_parents():
    script = """
        import psutil
        from scenecc._watch.hardware import peak_host_bytes

        before = peak_host_bytes()
        print(before - psutil.Process().memory_info().rss, len(b"x" * 2**27), peak_host_bytes() - before)
    """
    slack, allocated, rise = map(int, succeeded(python("-c", script)).split())
    assert slack < allocated / 4
    assert rise == pytest.approx(allocated, rel=0.25)


def test_the_commands_say_what_fits(cli, tmp_path, monkeypatch):
    path = written(tmp_path, CAMERA)
    monkeypatch.setattr(jax.stages.Lowered, "compile", lambda *_: pytest.fail("something was compiled"))
    text = cli("inspect", path, "--envs", 8)
    assert re.search(r"depth +float32 +\(256, 256\) +256 KiB", text)
    assert re.search(r"Predicted peak memory on the host, 8 worlds: [\d.]+ [MG]iB", text) and "It fits" in text
    assert "It does not fit" in cli("inspect", path, "--envs", 10**9)
    assert "the largest batch that fits is" in cli("run", path, "--envs", 10**9, "--physics", "mujoco", status=2)
