"""Works round XLA's CPU fusion emitters in JAX 0.10, under which MJX runs hundreds of times slower.

The flag that turns them off is read once, when JAX's backend starts, and later releases abort if it is set. So it is
set on import, for that release alone.
"""

import importlib.metadata
import os
import sys
import warnings

_NAME = "--xla_cpu_use_fusion_emitters"
FLAG = f"{_NAME}=false"
_too_late = False


def needs_flag(jaxlib_version: str) -> bool:
    return jaxlib_version.split(".")[:2] == ["0", "10"]


def apply() -> None:
    global _too_late
    flags = os.environ.get("XLA_FLAGS", "")
    if _NAME in flags or not needs_flag(importlib.metadata.version("jaxlib")):
        return
    bridge = sys.modules.get("jax._src.xla_bridge")
    _too_late = bridge is not None and bridge.backends_are_initialized()
    os.environ["XLA_FLAGS"] = f"{flags} {FLAG}".strip()


def warn_if_too_late() -> None:
    global _too_late
    if _too_late:
        _too_late = False
        warnings.warn(
            "JAX 0.10 started before scenecc was imported, so MJX will be very slow on the CPU. Import scenecc before "
            f"using JAX, or set XLA_FLAGS={FLAG}, or upgrade JAX.",
            RuntimeWarning,
            stacklevel=4,
        )
