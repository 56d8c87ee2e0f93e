"""Compiles, with Warp and without a GPU, the kernels that some checks launch."""

import hashlib
import json
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any
from unittest import mock

import jax
import mujoco
import numpy as np
import warp as wp
from cases import Case
from devices import Memory
from kernels import INDEX, key_of, source_digest, target_of
from launcher import trace_on

from scenecc._ffi.call_frame import CudaPlace
from scenecc._trace.gpu.batch import warp_kernel
from scenecc._trace.gpu.dispatch import Kernel


class _Listener:
    """A device that only notes what it is asked to launch."""

    def __init__(self) -> None:
        self.launched: set[Kernel] = set()

    def upload(self, array: np.ndarray) -> Memory:
        return Memory(0, (array,))

    def allocate(self, size: int) -> Memory:
        return Memory(0, ())

    def launch(self, kernel: Kernel, job: np.ndarray, threads: int, place: CudaPlace | None) -> None:
        self.launched.add(kernel)

    def synchronize(self) -> None:
        """Nothing runs."""


def compile_kernels(cases: Iterable[Case], architectures: Sequence[int], folder: Path) -> None:
    wp.config.cpu_compiler_flags = ""  # for any processor, and not only this one
    folder.mkdir()
    modules = defaultdict(list)
    for kernel in sorted(_launched_by(cases), key=key_of):
        modules[warp_kernel(kernel).module].append(kernel)
    entries: dict[str, dict[str, Any]] = defaultdict(dict)
    for module, kernels in modules.items():
        print(f"Compiling {', '.join(map(key_of, kernels))}", file=sys.stderr)
        for architecture in (*architectures, None):
            target = target_of(architecture)
            file = folder / f"{key_of(kernels[0])}.{target}.{'cubin' if architecture else 'o'}"
            file.write_bytes(_compiled(module, architecture))
            digest = hashlib.sha256(file.read_bytes()).hexdigest()
            for kernel in kernels:  # Warp's name for a kernel is that of its latest compilation
                symbol = f"{warp_kernel(kernel).get_mangled_name()}_{'cuda_kernel' if architecture else 'cpu'}_forward"
                entries[key_of(kernel)][target] = {"file": file.name, "sha256": digest, "symbol": symbol}
    index = {"sources": source_digest(), "architectures": list(architectures), "kernels": entries}
    (folder / INDEX).write_text(json.dumps(index, indent=2))


def _launched_by(cases: Iterable[Case]) -> set[Kernel]:
    listener = _Listener()
    trace_on(lambda place: listener)
    for case in cases:
        if case.casts_rays:
            scene = case.build()
            jax.block_until_ready(scene.observer(physics="mujoco", tracer="warp")(mujoco.MjData(scene.mj_model())))
    return listener.launched


def _compiled(module: Any, architecture: int | None) -> bytes:
    """A cubin, since a driver refuses the PTX of a newer toolkit. For None, an object file for the CPU."""
    with tempfile.TemporaryDirectory() as folder:
        if architecture:
            (path,) = wp.compile_aot_module(module, arch=architecture, module_dir=folder, use_ptx=False)
        else:
            with mock.patch.dict(module.options, block_dim=1):  # larger blocks need Warp's runtime
                (path,) = wp.compile_aot_module(module, device="cpu", module_dir=folder)
        return path.read_bytes()
