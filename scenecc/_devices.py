"""The device that JAX computes on, and what Warp needs of it. Asking for the device starts JAX."""

import importlib.util
from typing import Any

import jax

MIN_NVIDIA_DRIVER = 580
"""The first for CUDA 13, which Warp's wheel is built with."""
UPDATE_DRIVER = f"update the NVIDIA driver to R{MIN_NVIDIA_DRIVER} or later"


def default_device() -> Any:
    """It follows `jax.default_device` and belongs to this process, neither of which holds for `jax.devices()[0]`."""
    chosen = jax.config.jax_default_device  # type: ignore[attr-defined]
    if chosen is None or isinstance(chosen, str):
        return jax.local_devices(backend=chosen)[0]
    return chosen


def default_platform() -> str:
    """JAX's name for it, but `cuda` or `rocm` for a GPU."""
    return _platform_of(default_device())


def _platform_of(device: Any) -> str:
    if device.platform != "gpu":
        return device.platform
    return "cuda" if "cuda" in device.client.platform_version.lower() else "rocm"


def warp_is_installed() -> bool:
    return importlib.util.find_spec("warp") is not None


def warp_sees_cuda() -> bool:
    import warp

    return warp.is_cuda_available()
