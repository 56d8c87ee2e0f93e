"""Devices for scenecc's `DeviceTracer` that launch a kit's kernels without Warp. Both pass the same `Arguments`."""

import ctypes
import math
from dataclasses import dataclass
from typing import Any

import llvmlite.binding as llvm
import numpy as np
from kernels import Kernels

from scenecc._ffi.call_frame import CudaPlace
from scenecc._trace.gpu.dispatch import BLOCK, Kernel
from scenecc._trace.tables import aligned_zeros

BOUNDS = np.dtype([("shape", "u4"), ("size", "u8"), ("coord_mult", "u8")], align=True)
"""Warp's `launch_bounds_t<1>`, which it puts before a kernel's own parameters."""

_FROM_WARP = {"_wp_isfinite": "finite", "_wp_isinf": "isinf", "_wp_isnan": "isnan"}
"""All that a kernel for the CPU takes from Warp's runtime, and the same functions in the C library."""

_CpuKernel = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)


class Arguments:
    """As `cuLaunchKernel` takes them: `pointers` has the address of each parameter."""

    def __init__(self, job: np.ndarray, threads: int) -> None:
        self.parameters = np.array((threads, threads, 1), BOUNDS), job.copy()
        self.pointers = np.array([parameter.ctypes.data for parameter in self.parameters], np.uint64)


@dataclass(frozen=True)
class Memory:
    ptr: int
    owners: tuple[Any, ...]


class CupyDevice:
    """Its own stream is the default one. CuPy's bindings of the driver take XLA's stream as the address that it is."""

    def __init__(self, kernels: Kernels, ordinal: int) -> None:
        import cupy

        self._cupy = cupy
        self._device = cupy.cuda.Device(ordinal)
        self._kernels = kernels
        self._architecture = kernels.architecture_for(int(self._device.compute_capability))
        self._functions: dict[Kernel, int] = {}

    def upload(self, array: np.ndarray) -> Memory:
        with self._device:
            memory = self._cupy.cuda.Memory(array.nbytes)
            runtime = self._cupy.cuda.runtime
            runtime.memcpy(memory.ptr, array.ctypes.data, array.nbytes, runtime.memcpyHostToDevice)
        return Memory(memory.ptr, (memory, array))

    def allocate(self, size: int) -> Memory:
        with self._device:
            memory = self._cupy.cuda.Memory(size)
        return Memory(memory.ptr, (memory,))

    def launch(self, kernel: Kernel, job: np.ndarray, threads: int, place: CudaPlace | None) -> None:
        """XLA has made the device's primary context current, which is the one that CuPy allocates in."""
        driver = self._cupy.cuda.driver
        if kernel not in self._functions:
            cubin, symbol = self._kernels.read(kernel, self._architecture)
            self._functions[kernel] = driver.moduleGetFunction(driver.moduleLoadData(cubin), symbol)
        arguments = Arguments(job, threads)
        stream = place.stream if place and place.stream else 0
        grid, block = (math.ceil(threads / BLOCK), 1, 1), (BLOCK, 1, 1)
        driver.launchKernel(self._functions[kernel], *grid, *block, 0, stream, arguments.pointers.ctypes.data, 0)

    def synchronize(self) -> None:
        self._device.synchronize()


class HostDevice:
    """For a rehearsal. Numba's LLVM links the object files, so no compiler is needed."""

    def __init__(self, kernels: Kernels) -> None:
        self._kernels = kernels
        self._functions: dict[Kernel, Any] = {}
        self._engines: list[Any] = []  # they own the functions' code
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        libm = ctypes.CDLL("libm.so.6")
        for name, equivalent in _FROM_WARP.items():
            llvm.add_symbol(name, ctypes.cast(libm[equivalent], ctypes.c_void_p).value)

    def upload(self, array: np.ndarray) -> Memory:
        return Memory(array.ctypes.data, (array,))

    def allocate(self, size: int) -> Memory:
        memory = aligned_zeros((size,), np.uint8)
        memory.fill(0xFF)  # a GPU's is not cleared either
        return self.upload(memory)

    def launch(self, kernel: Kernel, job: np.ndarray, threads: int, place: CudaPlace | None) -> None:
        if kernel not in self._functions:
            self._functions[kernel] = self._load(kernel)
        arguments = Arguments(job, threads)
        self._functions[kernel](*arguments.pointers.tolist())

    def synchronize(self) -> None:
        """A launch has ended when it returns."""

    def _load(self, kernel: Kernel) -> Any:
        code, symbol = self._kernels.read(kernel, None)
        machine = llvm.Target.from_default_triple().create_target_machine()
        engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
        engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        engine.finalize_object()
        self._engines.append(engine)
        return _CpuKernel(engine.get_function_address(symbol))
