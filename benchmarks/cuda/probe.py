"""Asks JAX, Warp and CuPy what they can use. It runs as a worker does, since a bad driver can crash any of them."""

import importlib.util
import json
import sys
from pathlib import Path
from typing import Any

import jax
from kernels import Kernels

from scenecc._devices import UPDATE_DRIVER, default_device, default_platform
from scenecc._watch.hardware import idle_gpu_advice


def probe(kernels: str | None) -> dict[str, Any]:
    device = default_device()
    runtime = " ".join(device.client.platform_version.split())
    on_cuda = default_platform() == "cuda"
    return {
        "on_cuda": on_cuda,
        "jax": f"{device.device_kind} ({runtime}), the first of {jax.local_device_count()}",
        "advice": idle_gpu_advice(),
        "no_warp": _warp_obstacle(on_cuda),
        "no_kernels": _kernels_obstacle(Path(kernels), device if on_cuda else None) if kernels else None,
    }


def _warp_obstacle(on_cuda: bool) -> str | None:
    if importlib.util.find_spec("warp") is None:
        return "Warp is not installed"
    try:
        import warp

        if on_cuda and not warp.is_cuda_available():
            return f"Warp cannot use this GPU; {UPDATE_DRIVER}"
    except Exception as error:  # it raises no narrower class for a library that does not load
        return f"Warp does not start: {error}"
    return None


def _kernels_obstacle(folder: Path, gpu: Any) -> str | None:
    try:
        kernels = Kernels(folder)
        if gpu is not None:
            kernels.architecture_for(int(gpu.compute_capability.replace(".", "")))
    except LookupError as error:
        return str(error)
    if gpu is not None and importlib.util.find_spec("cupy") is None:
        return "CuPy is not installed, and it launches the kit's kernels"
    return None


if __name__ == "__main__":
    request = json.loads(sys.argv[1])
    Path(request["answer"]).write_text(json.dumps(probe(request["kernels"])))
