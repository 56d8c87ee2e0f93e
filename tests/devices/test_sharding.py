"""A batch over several devices and processes, against the same batch on one device."""

import socket
from concurrent.futures import ThreadPoolExecutor

import jax
import numpy as np
import pytest
from helpers import python, scene, succeeded

pytestmark = pytest.mark.slow

ARENA = """
    episode: {steps: 4}
    entities:
      floor: {kind: floor}
      robot: {kind: robot, file: "builtin:point", place: {extent: [1, 1], yaw_deg: {uniform: [0, 360]}}}
    sensors:
      eye: {kind: camera, pos: [0, 0, 1.5], look_at: [0, 0, 0], width: 24, height: 24}
    """
SHARDED = """
    import functools, sys, scenecc, jax, jaxlib._jax, numpy as np
    from scenecc._ffi import xla

    physics, tracer, *host = sys.argv[1:]
    if host:
        address, process = host
        # Gloo would otherwise listen on the address of the machine's name.
        gloo = functools.partial(jaxlib._jax.make_gloo_tcp_collectives, hostname="127.0.0.1")
        jaxlib._jax.make_gloo_tcp_collectives = gloo
        jax.distributed.initialize(address, 2, int(process), coordinator_bind_address=address)

    batches, call = set(), xla._Function.__call__
    def note_batch(function, buffers):
        batches.update(each.shape[:-3] for each in buffers.outputs if each.shape[-3:] == (24, 24, 3))
        call(function, buffers)
    xla._Function.__call__ = note_batch

    sharding = jax.NamedSharding(jax.make_mesh((4,), ("worlds",)), jax.P("worlds"))
    envs = scenecc.load("bundle").vector_env(8, physics=physics, tracer=tracer, sharding=sharding)
    truth = np.load("truth.npz")
    state = envs.reset(jax.random.key(0))
    for step, actions in enumerate(truth["actions"]):
        state = envs.step(state, actions)
        for shard in state.data.qpos.addressable_shards:
            np.testing.assert_allclose(shard.data, truth["qpos"][step][shard.index], atol=1e-5)
        for shard in state.obs["eye"].addressable_shards:
            np.testing.assert_array_equal(shard.data, truth["images"][step][shard.index])
    print([shard.index[0].start for shard in state.obs["eye"].addressable_shards], max(batches))
    """


def write_truth(folder, physics, tracer):
    """The steps cross an autoreset."""
    built = scene(ARENA)
    envs = built.vector_env(8, physics=physics, tracer=tracer)
    actions = np.random.default_rng(0).uniform(-1, 1, (6, 8, 2))
    states = [envs.reset(jax.random.key(0))]
    for each in actions:
        states.append(envs.step(states[-1], each))
    images = np.stack([state.obs["eye"] for state in states[1:]])
    assert len(np.unique(images[[0, -1]].reshape(16, -1), axis=0)) == 16
    built.write(folder / "bundle")
    np.savez(folder / "truth.npz", actions=actions, qpos=[state.data.qpos for state in states[1:]], images=images)


def run_sharded(folder, devices, *arguments):
    """The first world of each of this process's shards, and the largest batch that it traced."""
    process = python("-c", SHARDED, *arguments, cwd=folder, JAX_NUM_CPU_DEVICES=devices, JAX_PLATFORMS="cpu")
    return succeeded(process).splitlines()[-1]


def test_each_device_traces_only_its_own_worlds(tmp_path):
    write_truth(tmp_path, "mujoco", "numba")
    assert run_sharded(tmp_path, 4, "mujoco", "numba") == "[0, 2, 4, 6] (2,)"


@pytest.mark.parametrize(("physics", "tracer"), [("mujoco", "numba"), ("mjx", "numba"), ("warp", "warp")])
def test_two_processes_share_a_batch(tmp_path, physics, tracer):
    write_truth(tmp_path, physics, tracer)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    with ThreadPoolExecutor(2) as pool:
        printed = pool.map(lambda process: run_sharded(tmp_path, 2, physics, tracer, address, process), range(2))
        assert list(printed) == ["[0, 2] (2,)", "[4, 6] (2,)"]
