"""Compiles a bundle's step for an H100 with XLA's CUDA compiler, which needs no device, and prints the program."""

import sys
from unittest import mock

import scenecc  # isort: skip  (sets XLA's flags)
import jax
import numpy as np
from jax.experimental import topologies

from scenecc import _devices

# A GpuTargetConfigProto, from NVIDIA's figures for the SXM model.
H100 = """
platform_name: "CUDA"
device_description_str: "NVIDIA H100"
gpu_device_info {
  cuda_compute_capability { major: 9 minor: 0 }
  core_count: 132
  fpus_per_core: 128
  clock_rate_ghz: 1.98
  threads_per_warp: 32
  threads_per_block_limit: 1024
  threads_per_core_limit: 2048
  block_dim_limit_x: 2147483647
  block_dim_limit_y: 65535
  block_dim_limit_z: 65535
  registers_per_block_limit: 65536
  registers_per_core_limit: 65536
  shared_memory_per_block: 49152
  shared_memory_per_block_optin: 232448
  shared_memory_per_core: 233472
  l2_cache_size: 52428800
  device_memory_size: 80000000000
  memory_bandwidth: 3350000000000
}
"""
WORLDS = 1024  # enough that resets are compiled both in chunks and in one pass


def main(bundle):
    (gpu,) = topologies.get_topology_desc("h100", "cuda", target_config=H100, topology="1x1x1").devices
    assert _devices._platform_of(gpu) == "cuda"
    on_gpu = jax.NamedSharding(jax.sharding.Mesh([gpu], "worlds"), jax.P())
    with (
        mock.patch.object(_devices, "_platform_of", lambda device: "cuda"),
        mock.patch("warp.is_cuda_available", lambda: True),
    ):
        envs = scenecc.load(bundle).vector_env(WORLDS, physics="mjx")
        arguments = jax.eval_shape(envs.reset, jax.random.key(0)), np.zeros((WORLDS, *envs.action_spec.shape), "f4")
        arguments = jax.tree.map(lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype, sharding=on_gpu), arguments)
        lowered = jax.jit(envs.step).lower(*arguments)
    print(lowered.compile({"xla_gpu_autotune_level": 0}).as_text())


if __name__ == "__main__":
    main(sys.argv[1])
