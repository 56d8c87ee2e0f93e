"""Runs the Numba kernels over a batch."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from scenecc._ffi.threads import run_in_threads, thread_count
from scenecc._trace.kernels import layout
from scenecc._trace.kernels.batch import render_batch
from scenecc._trace.kernels.culling import BOUNDS_WORDS
from scenecc._trace.kernels.packets import BLOCK, PACKET_WORDS
from scenecc._trace.kernels.streams import QUEUE_WORDS
from scenecc._trace.kernels.structs import dtype_of
from scenecc._trace.plan import Plan
from scenecc._trace.tables import aligned_zeros, table

_PIECES_PER_THREAD = 8  # enough that threads finish together
_MIN_TILES_PER_THREAD = 100  # fewer take less time than waking a thread


class _Worker:
    """One thread's copy of the jobs, with its scratch. Views are rendered one after another, so they share that."""

    def __init__(self, records: np.ndarray) -> None:
        jobs = records.copy()
        instance_groups = jobs["instance_count"].max() // layout.TILE + 1
        frames = (jobs["body_count"] + jobs["instance_count"]).max() + 1
        self._scratch = {
            "packets": aligned_zeros((BLOCK + 1, PACKET_WORDS), np.float32),  # one is spare
            "queues": np.empty(QUEUE_WORDS, np.int32),  # mostly never touched
            "bounds": aligned_zeros((instance_groups, BOUNDS_WORDS), np.float32),
            "frames": np.zeros(frames, dtype_of(layout.Frame)),
            "light_states": np.zeros(jobs["light_count"].max(), dtype_of(layout.LightState)),
        }
        for name, array in self._scratch.items():
            jobs[name] = array.ctypes.data
        self.address = jobs.ctypes.data
        self.words = jobs.view(np.int64)
        """Writing addresses here is much quicker than field by field."""


class _Jobs:
    """The jobs of some views, lacking only a batch."""

    def __init__(self, views: Sequence[Mapping[str, Any]], own: Sequence[tuple[int, str]]) -> None:
        """`own` has the number of a view, and the name of a channel or table of it, for each array that `run` takes."""
        self._views = views  # the records hold their arrays by address alone
        self._records = table(layout.Job, [_with_addresses(fields) for fields in views])
        self._tiles = int(self._records["sensor"]["tiles"].sum())
        self._idle: list[_Worker] = []
        job: Any = self._records.dtype
        fields = [*itertools.product(range(len(views)), layout.INPUTS), *own]
        self._places = np.array([(view * job.itemsize + job.fields[name][1]) // 8 for view, name in fields])

    def run(self, inputs: Sequence[np.ndarray], own: Sequence[np.ndarray]) -> None:
        """Arrays are (worlds, ...)."""
        worlds, views = len(inputs[0]), len(self._views)
        addresses = [array.ctypes.data for array in inputs] * views + [array.ctypes.data for array in own]
        threads = max(min(thread_count(), worlds * self._tiles // _MIN_TILES_PER_THREAD), 1)
        pieces = 1
        if threads > 1:
            wanted = math.ceil(threads * _PIECES_PER_THREAD / worlds)
            pieces = max(min(wanted, self._tiles // BLOCK), 1)
        tickets = np.zeros(views, np.int32)

        def work() -> None:
            try:
                worker = self._idle.pop()
            except IndexError:
                worker = _Worker(self._records)
            worker.words[self._places] = addresses
            render_batch(worker.address, views, tickets.ctypes.data, worlds, pieces)
            self._idle.append(worker)

        run_in_threads(work, threads)


def _with_addresses(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value.ctypes.data if isinstance(value, np.ndarray) else value for name, value in fields.items()}


class CpuTracer:
    """Fills the channels of some views for a batch of worlds. Their static layers are traced when it is made."""

    def __init__(self, plans: Sequence[Plan]) -> None:
        self._plans = plans
        own = [(view, table) for view, plan in enumerate(plans) for table in plan.world_tables]
        own += [(view, channel) for view, plan in enumerate(plans) for channel in plan.channels]
        self._jobs = _Jobs([{**plan.fields, **_bake_layers(plan)} for plan in plans], own)

    def __call__(self, inputs: Sequence[np.ndarray], outputs: Sequence[np.ndarray]) -> None:
        shared = len(layout.INPUTS)
        self._jobs.run(inputs[:shared], [*inputs[shared:], *outputs])


def _bake_layers(plan: Plan) -> dict[str, np.ndarray]:
    if not plan.layer_words:
        return {}
    layers = {
        "layer_floats": aligned_zeros((plan.layer_words,), np.float32),
        "layer_ints": aligned_zeros((plan.layer_words,), np.int32),
    }
    _Jobs([{**plan.baking_fields(keeps_shadows=True), **layers}], []).run(plan.layer_inputs, [])
    return layers
