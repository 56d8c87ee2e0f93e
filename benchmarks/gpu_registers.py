"""The registers and the stack that a thread of the Warp tracer takes on `sm_90`, for each sort of view.

Run `python benchmarks/gpu_registers.py`. It needs the `cuda` extra and no GPU. The figures are read from the cubin that
Warp would load. A thread that walks meshes declares a stack for that. Whatever its frame holds beyond it is spilled.
"""

import re
from typing import Any

import warp as wp

from scenecc._trace.gpu.batch import warp_kernel
from scenecc._trace.gpu.dispatch import Kernel
from scenecc._trace.gpu.features import FEATURES, SHADING
from scenecc._trace.gpu.traversal import STACK_BYTES

_DEPTH = {"camera", "meshes", "layers"}
_RGB = _DEPTH | {"rgb", "textures"}
_FROM_FILES = set(FEATURES) - {"cutouts without UV"}  # only a given model can put a cut-out on another shape
VIEWS = {
    "lidar": {"meshes"},
    "depth": _DEPTH,
    "depth, with a lens, normals and cut-outs": _FROM_FILES - SHADING - {"rgb"},
    "RGB-D, with textures": _RGB,
    "RGB-D, with textures, shadows and a lens": _RGB | {"shadows", "lens"},
    "RGB-D, with textures, shadows and translucency": _RGB | {"shadows", "translucency"},
    "all of those at once, and supersampling": _FROM_FILES,
}
_REGISTERS, _FRAME = 0x2F, 0x11  # EIATTR_REGCOUNT and EIATTR_FRAME_SIZE


def _attribute(cubin: bytes, code: int) -> int:
    """In `.nv.info`, each is a format, its code and a size of 8, followed by a function's symbol and the value."""
    values = re.findall(re.escape(bytes([4, code, 8, 0])) + rb"..\0\0(..\0\0)", cubin, re.DOTALL)
    return max(int.from_bytes(value, "little") for value in values)


def resources(features: set[str]) -> dict[str, int]:
    module = warp_kernel(Kernel("render_rays", frozenset(features))).module
    (path,) = wp.compile_aot_module(module, arch=90, use_ptx=False)
    cubin = path.read_bytes()
    stack = _attribute(cubin, _FRAME)
    declared = STACK_BYTES if "meshes" in features else 0
    return {"registers": _attribute(cubin, _REGISTERS), "stack, B": stack, "spilled, B": stack - declared}


def measure() -> list[dict[str, Any]]:
    wp.config.log_level = wp.LOG_WARNING
    return [{"view": view, **resources(features)} for view, features in VIEWS.items()]


if __name__ == "__main__":
    for row in measure():
        print(f"{row.pop('view'):48}", *(f"{name}: {value:4} " for name, value in row.items()))
