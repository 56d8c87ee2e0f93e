"""Launches the kernels with Warp, on XLA's own buffers and stream."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
import warp as wp
from warp._src.jax.ffi import _FFI_CALLBACK_LOCK

from scenecc._ffi.call_frame import Call, CudaPlace
from scenecc._trace.plan import Plan

from .batch import warp_kernel
from .dispatch import BLOCK, DeviceTracer, Kernel
from .features import FEATURES
from .loading import load_module
from .record import JobRecord


class _WarpDevice:
    def __init__(self, name: str) -> None:
        self._device: Any = wp.get_device(name)
        self._launches: dict[Kernel, Any] = {}
        # XLA keeps a few streams for good, so their wrappers are kept too, and none is destroyed outside the lock.
        self._streams: dict[CudaPlace | None, Any] = {None: None}

    def upload(self, array: np.ndarray) -> Any:
        device = self._device
        words: Any = wp.array(array.reshape(-1).view(np.int32), dtype=wp.int32, device=device, copy=device.is_cuda)
        words.source = array
        return words

    def allocate(self, size: int) -> Any:
        return wp.empty(size // 4, dtype=wp.int32, device=self._device)

    def launch(self, kernel: Kernel, job: np.ndarray, threads: int, place: CudaPlace | None) -> None:
        if kernel not in self._launches:
            self._launches[kernel] = self._load(kernel)
        if place is not None and place not in self._streams:
            self._streams[place] = wp.Stream(self._device, cuda_stream=place.stream)
        launch = self._launches[kernel]
        launch.set_dim(threads)
        launch.set_param_at_index_from_ctype(0, JobRecord.ctype.from_buffer_copy(job.tobytes()))
        launch.launch(self._streams[place])

    def synchronize(self) -> None:
        if self._device.is_cuda:
            wp.synchronize_stream(self._device.stream)

    def _load(self, kernel: Kernel) -> Any:
        compiled = warp_kernel(kernel if self._device.is_cuda else _on_cpu(kernel))
        block = BLOCK if self._device.is_cuda else 1
        load_module(compiled.module, self._device, block)
        return wp.Launch(compiled, self._device, block_dim=block)


def _on_cpu(kernel: Kernel) -> Kernel:
    """A CPU has no occupancy to gain, so one compilation serves every view."""
    return kernel._replace(features=frozenset(FEATURES))


_device = functools.cache(_WarpDevice)


def _device_at(place: CudaPlace | None) -> _WarpDevice:
    return _device("cpu" if place is None else f"cuda:{place.ordinal}")


class WarpTracer(DeviceTracer):
    def __init__(self, plans: Sequence[Plan]) -> None:
        super().__init__(plans, _device_at)

    def __call__(self, call: Call) -> None:
        # Warp's runtime is not thread-safe, and MJX-Warp's calls into it hold this lock too.
        with _FFI_CALLBACK_LOCK:
            super().__call__(call)
