"""What the report says of the machine. Nothing here imports a library that could be broken."""

import importlib.metadata
import os
import platform
import re
import subprocess
from pathlib import Path

_PACKAGES = re.compile(r"scenecc|jax(lib|-cuda.*)?|mujoco-(core|mjx)|numba|llvmlite|numpy|warp-lang|cupy.*")
_SETTINGS = ("XLA_FLAGS", "JAX_PLATFORMS", "JAX_ENABLE_X64", "JAX_DEFAULT_MATMUL_PRECISION", "NVIDIA_TF32_OVERRIDE")


def describe() -> dict[str, str]:
    facts = {
        "GPU": _gpus(),
        "CPU": f"{_processor()}, {os.cpu_count()} threads",
        "System": f"{platform.system()} {platform.machine()}, Python {platform.python_version()}",
        "Packages": _packages(),
    }
    if settings := [f"{name}={os.environ[name]}" for name in _SETTINGS if name in os.environ]:
        facts["Settings"] = " ".join(settings)
    return facts


def _gpus() -> str:
    command = ["nvidia-smi", "--query-gpu=name,compute_cap,memory.total,memory.used,driver_version", "--format=csv"]
    try:
        table = subprocess.run(command, capture_output=True, text=True, check=True, timeout=20).stdout
    except FileNotFoundError:
        return "nvidia-smi is not installed"
    except (OSError, subprocess.SubprocessError):
        return "nvidia-smi gets no answer from a driver"
    words = "{}, compute capability {}, {} of which {} in use, driver {}"
    return "; ".join(words.format(*row.rsplit(", ", 4)) for row in table.strip().splitlines()[1:])


def _processor() -> str:
    information = Path("/proc/cpuinfo")
    found = information.exists() and re.search(r"^model name\s*: (.*)", information.read_text(), re.MULTILINE)
    return found[1] if found else platform.processor() or "unknown"


def _packages() -> str:
    names = {(each.name or "").lower().replace("_", "-") for each in importlib.metadata.distributions()}
    return ", ".join(
        f"{name} {importlib.metadata.version(name)}" for name in sorted(filter(_PACKAGES.fullmatch, names))
    )
