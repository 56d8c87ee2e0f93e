"""Chooses between the tracers."""

import functools
import warnings

from scenecc._devices import UPDATE_DRIVER, default_platform, warp_is_installed, warp_sees_cuda

_INSTALL = 'install scenecc with its `cuda` extra: `pip install ".[cuda]"` in its folder'


def wants_warp(tracer: str) -> bool:
    """Whether to trace with Warp. Where `auto` must leave an accelerator for the CPU, it warns once."""
    if tracer not in ("auto", "numba", "warp"):
        raise ValueError(f"tracer must be 'auto', 'numba' or 'warp', not {tracer!r}")
    if tracer == "warp" and not warp_is_installed():
        raise ModuleNotFoundError(f"tracer='warp' needs NVIDIA Warp: {_INSTALL}")
    if tracer == "numba":
        return False
    platform = default_platform()
    if tracer == "warp":
        if platform == "cuda" and not warp_sees_cuda():
            raise RuntimeError(f"NVIDIA Warp cannot use this GPU; {UPDATE_DRIVER}, or pass tracer='numba'")
        return True
    if platform == "cpu":
        return False
    if platform != "cuda":
        _warn_once(f"scenecc has no tracer for {platform}; pass tracer='numba' to accept this")
    elif not warp_is_installed():
        _warn_once(f"NVIDIA Warp is missing; {_INSTALL}")
    elif not warp_sees_cuda():
        _warn_once(f"NVIDIA Warp cannot use this GPU; {UPDATE_DRIVER}, or pass tracer='numba' to accept this")
    else:
        return True
    return False


@functools.cache
def _warn_once(reason: str) -> None:
    warnings.warn(f"rays are traced on the CPU and copied to the device, which is slow: {reason}", stacklevel=2)
