"""What a run used, and what it could have used."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import jax
import psutil

from scenecc._devices import MIN_NVIDIA_DRIVER, UPDATE_DRIVER, default_device

_INSTALL = 'install JAX for CUDA with `pip install -U "jax[cuda13]"`, and scenecc with its `cuda` extra'


def peak_host_bytes() -> int | None:
    """This process's peak resident memory, which psutil gives only on Windows. None if the system does not say."""
    if sys.platform == "win32":
        return psutil.Process().memory_info().peak_wset
    if sys.platform == "linux":  # there, `getrusage` includes the parent's peak
        found = re.search(rb"^VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_bytes(), re.MULTILINE)
        return 1024 * int(found[1]) if found else None
    import resource

    unit = 1 if sys.platform == "darwin" else 1024
    return unit * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def peak_device_bytes() -> int | None:
    """None on the CPU."""
    return (default_device().memory_stats() or {}).get("peak_bytes_in_use")


def idle_gpu_advice() -> str | None:
    """The fault and its remedy, if the machine has an NVIDIA GPU and JAX runs on the CPU."""
    if jax.default_backend() != "cpu" or (gpu := _nvidia_gpu()) is None:
        return None
    name, driver = gpu
    if platforms := os.environ.get("JAX_PLATFORMS"):
        remedy = f"unset JAX_PLATFORMS, which is `{platforms}`"
    elif os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        remedy = "unset CUDA_VISIBLE_DEVICES, which hides it"
    elif driver < MIN_NVIDIA_DRIVER:
        remedy = (
            f"{UPDATE_DRIVER}, and then {_INSTALL}. With this driver, R{driver}, "
            '`pip install -U "jax[cuda12]"` can run MJX on the GPU, but not Warp, so rays stay on the CPU'
        )
    else:
        remedy = _INSTALL
    return f"this machine has a GPU ({name}) that JAX is not using; {remedy}"


def _nvidia_gpu() -> tuple[str, int] | None:
    """The first one's name, and the release of its driver."""
    if (program := shutil.which("nvidia-smi")) is None:
        return None
    try:
        command = [program, "--query-gpu=name,driver_version", "--format=csv,noheader"]
        listed = subprocess.run(command, capture_output=True, text=True, check=True, timeout=10).stdout
    except (OSError, subprocess.SubprocessError):  # the tool is installed, and no driver answers
        return None
    found = re.search(r"^(.+), (\d+)\.", listed, re.MULTILINE)
    return (found[1], int(found[2])) if found else None
