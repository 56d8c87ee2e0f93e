"""What a run used, and what it could have used."""

import os
import shutil
import subprocess
import sys

import jax

from scenecc._memory.available import process_bytes


def peak_host_bytes() -> int | None:
    if sys.platform == "linux":  # there, `getrusage` includes the parent's peak
        return process_bytes("VmHWM") or None
    if sys.platform == "win32":
        return None
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def peak_device_bytes() -> int | None:
    """None on the CPU."""
    return (jax.local_devices()[0].memory_stats() or {}).get("peak_bytes_in_use")


def idle_gpu_advice() -> str | None:
    """The fault and its remedy, if the machine has an NVIDIA GPU and JAX runs on the CPU."""
    if jax.default_backend() != "cpu" or (gpu := _nvidia_gpu()) is None:
        return None
    platforms, visible = os.environ.get("JAX_PLATFORMS"), os.environ.get("CUDA_VISIBLE_DEVICES")
    if platforms:
        remedy = f"unset JAX_PLATFORMS, which is `{platforms}`"
    elif visible in ("", "-1"):
        remedy = "unset CUDA_VISIBLE_DEVICES, which hides it"
    else:
        remedy = 'install JAX for CUDA with `pip install -U "jax[cuda12]"`, and scenecc with its `cuda` extra'
    return f"this machine has a GPU ({gpu}) that JAX is not using; {remedy}"


def _nvidia_gpu() -> str | None:
    if (program := shutil.which("nvidia-smi")) is None:
        return None
    try:
        command = [program, "--query-gpu=name", "--format=csv,noheader"]
        names = subprocess.run(command, capture_output=True, text=True, check=True, timeout=10).stdout
    except (OSError, subprocess.SubprocessError):  # the tool is installed, and no driver answers
        return None
    return names.strip().partition("\n")[0] or None
