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
_OURS = "SCENECC_ADDED_XLA_FLAG"  # tells a child process, which may have another JAX, that no user chose the flag


def needs_flag(jaxlib_version: str) -> bool:
    return jaxlib_version.split(".")[:2] == ["0", "10"]


def apply() -> None:
    flags = os.environ.get("XLA_FLAGS", "")
    if not needs_flag(importlib.metadata.version("jaxlib")):
        if os.environ.pop(_OURS, None):
            os.environ["XLA_FLAGS"] = flags.replace(FLAG, "").strip()
    elif _NAME not in flags:
        os.environ.update({"XLA_FLAGS": f"{flags} {FLAG}".strip(), _OURS: "1"})
        bridge = sys.modules.get("jax._src.xla_bridge")
        if bridge and bridge.backends_are_initialized() and bridge.default_backend() == "cpu":
            warnings.warn(
                "JAX 0.10 started without a flag that MJX needs to be fast on the CPU. Import scenecc after setting "
                f"XLA_FLAGS and before using JAX, or set XLA_FLAGS={FLAG}, or upgrade JAX.",
                RuntimeWarning,
                stacklevel=3,
            )
