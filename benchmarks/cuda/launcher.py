"""Makes `tracer="warp"` work without Warp, in this process: all of scenecc's own code runs but for its device."""

import functools
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any
from unittest import mock

from devices import CupyDevice, HostDevice
from kernels import Kernels

from scenecc._ffi.call_frame import Call, CudaPlace
from scenecc._ffi.xla import device_function
from scenecc._trace import tracer
from scenecc._trace.gpu.dispatch import Device, DeviceTracer
from scenecc._trace.plan import Plan

_lock = threading.Lock()


def install(folder: Path) -> None:
    """Traces with a kit's kernels from now on."""
    kernels = Kernels(folder)

    @functools.cache
    def device(ordinal: int | None) -> Device:
        return HostDevice(kernels) if ordinal is None else CupyDevice(kernels, ordinal)

    trace_on(lambda place: device(place.ordinal if place else None))


def trace_on(device_at: Callable[[CudaPlace | None], Device]) -> None:
    def make_function(key: str, plans: Sequence[Plan], outputs: Sequence[Any]) -> Callable[..., Any]:
        launcher = DeviceTracer(plans, device_at)

        def run(call: Call) -> None:
            with _lock:
                launcher(call)

        return device_function(key, run, [*outputs, *launcher.scratch])

    # Unlike an assignment, this fails if scenecc no longer has these names.
    mock.patch.multiple(tracer, wants_warp=lambda name: name == "warp", _warp_function=make_function).start()
