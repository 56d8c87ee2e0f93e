"""Turns a call into launches of the Warp kernels. It does not import Warp, and works through any `Device`."""

import math
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import jax
import numpy as np

from scenecc._ffi.call_frame import Buffer, Call, CudaPlace
from scenecc._trace.kernels import layout
from scenecc._trace.kernels.structs import dtype_of
from scenecc._trace.plan import Plan
from scenecc._trace.tables import table

from .features import features_of

BLOCK = 128  # threads
_MAX_THREADS = (2**31 - 1) // 3  # in one launch, since kernels index their outputs with 32 bits


class Kernel(NamedTuple):
    """Each takes one argument, a record of `layout.Job` whose tables are addresses on the device."""

    name: str
    features: frozenset[str] = frozenset()


PLACE_WORLDS = Kernel("place_worlds")
PLACE_INSTANCES = Kernel("place_instances")
SORT_LEAVES = Kernel("sort_leaves")
LINK_NODES = Kernel("link_nodes")
PREPARING = (PLACE_WORLDS, PLACE_INSTANCES, SORT_LEAVES, LINK_NODES)


class Memory(Protocol):
    """It is freed with this object."""

    @property
    def ptr(self) -> int: ...


class Device(Protocol):
    """All but `launch` use the device's own stream."""

    def upload(self, array: np.ndarray) -> Memory:
        """`array` is contiguous and not empty. The result holds on to it."""

    def allocate(self, size: int) -> Memory: ...

    def launch(self, kernel: Kernel, job: np.ndarray, threads: int, place: CudaPlace | None) -> None:
        """Queues at least one thread on the stream of `place`, or else on the device's own. It copies `job`."""

    def synchronize(self) -> None: ...


# Tracers of one scene hold the same host arrays, and so share their copies on a device.
_uploads: weakref.WeakValueDictionary[tuple[int, Device], Memory] = weakref.WeakValueDictionary()


def _upload(arrays: Mapping[str, np.ndarray], device: Device) -> dict[str, Memory]:
    uploaded = {}
    for name, array in arrays.items():
        if array.size:
            memory = _uploads.get((id(array), device))
            if memory is None:
                memory = _uploads[id(array), device] = device.upload(array)
            uploaded[name] = memory
    return uploaded


def _scratch_words(job: np.ndarray) -> dict[str, int]:
    """For one world."""
    leaves = int(job["own_leaves"])
    sizes = {
        "frames": (job["body_count"] + job["instance_count"] + 1) * dtype_of(layout.Frame).itemsize,
        "light_states": job["light_count"] * dtype_of(layout.LightState).itemsize,
        "own_tree": 2 * leaves * dtype_of(layout.TreeNode).itemsize,
        "leaf_keys": 2 * leaves * np.dtype(np.uint64).itemsize,
    }
    return {name: int(size) // 4 for name, size in sizes.items()}


class _Job:
    """One job on the host: its tables, and a record that lacks their addresses."""

    def __init__(self, fields: Mapping[str, Any], shared: np.ndarray) -> None:
        """`shared` has a flag for each instance: whether the shared tree holds it, and not each world's own."""
        self.tables = {name: value for name, value in fields.items() if isinstance(value, np.ndarray)}
        self.tables["tree_members"] = np.argsort(shared, kind="stable").astype(np.int32)
        values = {name: value for name, value in fields.items() if name not in self.tables}
        values |= {"scratch_per_world": 1, "shared_leaves": shared.sum(), "own_leaves": (~shared).sum()}
        self.record = table(layout.Job, [values]).reshape(())

    def steps(self, render: Kernel | None) -> list[tuple[Kernel, int]]:
        """The kernels in order, with their threads for each world."""
        job: Any = self.record
        threads = (1, job["instance_count"], job["own_leaves"], job["own_leaves"])
        steps = list(zip(PREPARING, threads, strict=True))
        if render:
            steps.append((render, job["sensor"]["tiles"] * layout.TILE))
        return [(kernel, int(threads)) for kernel, threads in steps if threads]


class _DeviceJob:
    """One job on one device, lacking only a batch."""

    def __init__(self, job: _Job, render: Kernel | None, device: Device, baked: Mapping[str, Memory]) -> None:
        self._device = device
        self._steps = job.steps(render)
        self._record = job.record.copy()
        self._tables = {**_upload(job.tables, device), **baked}
        for name, memory in self._tables.items():
            self._record[name] = memory.ptr

    def run(self, buffers: Mapping[str, Buffer], place: CudaPlace | None) -> None:
        """Each buffer has a leading axis of worlds."""
        worlds = buffers["qpos"].shape[0]
        at_once = max(_MAX_THREADS // max(threads for _, threads in self._steps), 1)
        for first in range(0, worlds, at_once):
            for name, buffer in buffers.items():
                self._record[name] = buffer.address + first * math.prod(buffer.shape[1:]) * buffer.dtype.itemsize
            for kernel, threads in self._steps:
                self._device.launch(kernel, self._record, min(at_once, worlds - first) * threads, place)

    def bake(self, inputs: Sequence[np.ndarray]) -> None:
        """Runs on inputs from the host, with scratch of its own, and waits."""
        worlds = len(inputs[0])
        memory = _upload(dict(zip(layout.INPUTS, inputs, strict=True)), self._device)
        shapes = {name: array.shape for name, array in zip(layout.INPUTS, inputs, strict=True)}
        for name, words in _scratch_words(self._record).items():
            if words and name not in self._tables:
                memory[name] = self._device.allocate(4 * worlds * words)
                shapes[name] = worlds, words
        addresses = {name: each.ptr for name, each in memory.items()}
        self.run({name: Buffer(addresses.get(name, 0), shape, np.dtype("f4")) for name, shape in shapes.items()}, None)
        self._device.synchronize()


class _View:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        # Where there are layers, the shared tree holds their instances alone, so that rays can pass over it.
        static_count = plan.fields["static_count"]
        self._shared = np.arange(len(plan.fixed)) < static_count if static_count else plan.fixed
        self.job = _Job(plan.fields, self._shared)
        self.render = Kernel("render_rays", features_of(self.job.record))

    def on(self, device: Device) -> _DeviceJob:
        baked = self._bake_tree(device)
        baked |= self._bake_layers(device, baked)
        return _DeviceJob(self.job, self.render, device, baked)

    def _bake_tree(self, device: Device) -> dict[str, Memory]:
        """The shared tree is built as one world's own."""
        if not self._shared.any():
            return {}
        job = _Job({**self.plan.fields, "strides": {}, "baking": True}, ~self._shared)
        tree = device.allocate(4 * _scratch_words(job.record)["own_tree"])
        inputs = [np.zeros((1, *array.shape[1:]), np.float32) for array in self.plan.layer_inputs]
        _DeviceJob(job, None, device, {"own_tree": tree}).bake(inputs)
        return {"shared_tree": tree}

    def _bake_layers(self, device: Device, tree: Mapping[str, Memory]) -> dict[str, Memory]:
        plan = self.plan
        if not plan.layer_words:
            return {}
        layers = {name: device.allocate(4 * plan.layer_words) for name in ("layer_floats", "layer_ints")}
        job = _Job(plan.baking_fields(), self._shared[self._shared])
        _DeviceJob(job, self.render, device, {**tree, **layers}).bake(plan.layer_inputs)
        return layers


class DeviceTracer:
    """Fills the channels of some views. A device gets its tables and static layers when it is first used.

    `device_at` gives the same object each time for one device. Calls must not overlap.
    """

    def __init__(self, plans: Sequence[Plan], device_at: Callable[[CudaPlace | None], Device]) -> None:
        self._views = [_View(plan) for plan in plans]
        self._device_at = device_at
        self._jobs: dict[Device, list[_DeviceJob]] = {}
        words = [_scratch_words(view.job.record) for view in self._views]
        self._scratch_names = list(words[0])
        self.scratch = [jax.ShapeDtypeStruct((max(row[name] for row in words),), np.float32) for name in words[0]]
        """Outputs that follow the channels. XLA then owns all the memory that grows with the batch."""
        self.kernels = {*PREPARING, *(view.render for view in self._views)}
        """All that it may launch."""

    def _jobs_on(self, device: Device) -> list[_DeviceJob]:
        if device not in self._jobs:
            jobs = [view.on(device) for view in self._views]
            device.synchronize()  # XLA's stream does not wait for the device's own
            self._jobs[device] = jobs
        return self._jobs[device]

    def __call__(self, call: Call) -> None:
        outputs = iter(call.outputs)
        inputs = iter(call.inputs)
        shared = {name: next(inputs) for name in layout.INPUTS}
        shared.update(zip(self._scratch_names, call.outputs[-len(self.scratch) :], strict=True))
        for view, job in zip(self._views, self._jobs_on(self._device_at(call.cuda)), strict=True):
            tables = {name: next(inputs) for name in view.plan.world_tables}
            job.run(shared | tables | {channel: next(outputs) for channel in view.plan.channels}, call.cuda)
