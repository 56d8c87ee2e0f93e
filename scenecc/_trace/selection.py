"""Chooses between the tracers."""

import functools
import importlib.util
import warnings

import jax

_INSTALL = 'install scenecc with its `cuda` extra: `pip install ".[cuda]"` in its folder'


def wants_warp(tracer: str) -> bool:
    """Whether to trace with Warp. Where `auto` must leave an accelerator for the CPU, it warns once."""
    if tracer not in ("auto", "numba", "warp"):
        raise ValueError(f"tracer must be 'auto', 'numba' or 'warp', not {tracer!r}")
    if tracer == "warp" and not _warp_is_installed():
        raise ModuleNotFoundError(f"tracer='warp' needs NVIDIA Warp: {_INSTALL}")
    if tracer != "auto":
        return tracer == "warp"
    platform = _platform()
    if platform == "cpu":
        return False
    if platform != "cuda":
        _warn_once(f"scenecc has no tracer for {platform}; pass tracer='numba' to accept this")
    elif not _warp_is_installed():
        _warn_once(f"NVIDIA Warp is missing; {_INSTALL}")
    elif not _warp_sees_cuda():
        _warn_once("NVIDIA Warp cannot use this GPU; update the CUDA driver, or pass tracer='numba' to accept this")
    else:
        return True
    return False


def _platform() -> str:
    if jax.default_backend() != "gpu":
        return jax.default_backend()
    return "cuda" if "cuda" in jax.local_devices()[0].client.platform_version.lower() else "rocm"


def _warp_is_installed() -> bool:
    return importlib.util.find_spec("warp") is not None


def _warp_sees_cuda() -> bool:
    import warp

    return warp.is_cuda_available()


@functools.cache
def _warn_once(reason: str) -> None:
    warnings.warn(f"rays are traced on the CPU and copied to the device, which is slow: {reason}", stacklevel=2)
