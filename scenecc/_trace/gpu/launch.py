"""Runs the Warp kernels over a batch, on XLA's own buffers and stream."""

import math
import threading
import weakref
from collections.abc import Mapping, Sequence
from typing import Any

import jax
import numpy as np
import warp as wp

from scenecc._ffi.call_frame import Buffer, Call
from scenecc._trace.kernels import layout as host_layout
from scenecc._trace.kernels.structs import dtype_of
from scenecc._trace.plan import Plan
from scenecc._trace.tables import table

from .batch import place_worlds, render_rays
from .layout import Job
from .loading import load_module

_MAX_RAYS_PER_LAUNCH = (2**31 - 1) // 3  # kernels index their outputs with 32 bits
_SCRATCH = {"frames": host_layout.Frame, "light_states": host_layout.LightState}

# Tracers of one scene hold the same host arrays, and so share their copies on a device.
_uploads: weakref.WeakValueDictionary[tuple[int, str], Any] = weakref.WeakValueDictionary()
_lock = threading.RLock()  # Warp's runtime is not thread-safe


def _upload(array: np.ndarray, device: Any) -> Any:
    words = _uploads.get((id(array), device.alias))
    if words is None:
        words = wp.array(array.reshape(-1).view(np.int32), dtype=wp.int32, device=device, copy=device.is_cuda)
        words.source = array  # while it lives, no other array has its id
        _uploads[id(array), device.alias] = words
    return words


def _set_table(job: Any, name: str, address: int, size: int, device: Any) -> None:
    """Points a field at `size` bytes of the device's memory."""
    if size:
        element = Job.vars[name].type.dtype
        length = size // wp.types.type_size_in_bytes(element)
        setattr(job, name, wp.array(ptr=address, dtype=element, shape=(length,), device=device))


def _set_values(struct: Any, record: Any, names: Sequence[str]) -> None:
    for name in names:
        value = record[name]
        if value.dtype.names:
            _set_values(getattr(struct, name), value, value.dtype.names)
        else:
            setattr(struct, name, wp.vec3(*value.tolist()) if value.shape else value.item())


def _scratch_words(fields: Mapping[str, Any]) -> dict[str, int]:
    """For one world."""
    rows = {"frames": fields["body_count"] + fields["instance_count"] + 1, "light_states": fields["light_count"]}
    return {name: rows[name] * dtype_of(struct).itemsize // 4 for name, struct in _SCRATCH.items()}


class _DeviceJob:
    """One view's job on one device, lacking only a batch."""

    def __init__(self, fields: Mapping[str, Any], layers: Mapping[str, Any], device: Any) -> None:
        self._device = device
        self._job = Job()
        self._rays = fields["sensor"]["tiles"] * host_layout.TILE
        arrays = {name: _upload(value, device) for name, value in fields.items() if isinstance(value, np.ndarray)}
        values = {name: value for name, value in fields.items() if name not in arrays} | {"scratch_per_world": 1}
        _set_values(self._job, table(host_layout.Job, [values])[0], list(values))
        self._tables = {**arrays, **layers}
        for name, words in self._tables.items():
            _set_table(self._job, name, words.ptr, 4 * words.size, device)

    def run(self, buffers: Mapping[str, Buffer], stream: Any) -> None:
        """Each buffer has a leading axis of worlds."""
        worlds = buffers["qpos"].shape[0]
        at_once = max(_MAX_RAYS_PER_LAUNCH // self._rays, 1)
        for first in range(0, worlds, at_once):
            count = min(at_once, worlds - first)
            for name, buffer in buffers.items():
                each = math.prod(buffer.shape[1:]) * buffer.dtype.itemsize
                _set_table(self._job, name, buffer.address + first * each, count * each, self._device)
            for kernel, threads in ((place_worlds, count), (render_rays, count * self._rays)):
                wp.launch(kernel, dim=threads, inputs=[self._job], device=self._device, stream=stream)


def _bake_layers(plan: Plan, device: Any) -> dict[str, Any]:
    if not plan.layer_words:
        return {}
    layers = {
        name: wp.empty(plan.layer_words, dtype=wp.int32, device=device) for name in ("layer_floats", "layer_ints")
    }
    fields = plan.baking_fields()
    count = len(plan.layer_inputs[0])
    scratch = {name: np.zeros((count, words), np.float32) for name, words in _scratch_words(fields).items()}
    arrays = dict(zip(host_layout.INPUTS, plan.layer_inputs, strict=True)) | scratch
    uploaded = {name: _upload(array, device) for name, array in arrays.items()}
    job = _DeviceJob(fields, layers, device)
    job.run({name: Buffer(uploaded[name].ptr or 0, array.shape, array.dtype) for name, array in arrays.items()}, None)
    _finish(device)
    return layers


def _finish(device: Any) -> None:
    if device.is_cuda:
        wp.synchronize_stream(device.stream)


class WarpTracer:
    """Fills the channels of some views. A device gets its tables and static layers when it is first used."""

    def __init__(self, plans: Sequence[Plan]) -> None:
        self._plans = plans
        self._jobs: dict[str, list[_DeviceJob]] = {}
        words = [_scratch_words(plan.fields) for plan in plans]
        self.scratch = [jax.ShapeDtypeStruct((max(row[name] for row in words),), np.float32) for name in _SCRATCH]
        """Outputs that follow the channels. XLA then owns all the memory that grows with the batch."""

    def _jobs_on(self, device: Any) -> list[_DeviceJob]:
        if device.alias not in self._jobs:
            load_module(render_rays.module, device)
            jobs = [_DeviceJob(plan.fields, _bake_layers(plan, device), device) for plan in self._plans]
            _finish(device)  # XLA's stream does not wait for Warp's
            self._jobs[device.alias] = jobs
        return self._jobs[device.alias]

    def __call__(self, call: Call) -> None:
        outputs = iter(call.outputs)
        inputs = iter(call.inputs)
        shared = {name: next(inputs) for name in host_layout.INPUTS}
        shared.update(zip(_SCRATCH, call.outputs[-len(_SCRATCH) :], strict=True))
        with _lock:
            if call.cuda is None:
                device = wp.get_device("cpu")
                stream = None
            else:
                device = wp.get_device(f"cuda:{call.cuda.ordinal}")
                stream = wp.Stream(device, cuda_stream=call.cuda.stream)
            for plan, job in zip(self._plans, self._jobs_on(device), strict=True):
                tables = {name: next(inputs) for name in plan.world_tables}
                job.run(shared | tables | {channel: next(outputs) for channel in plan.channels}, stream)
