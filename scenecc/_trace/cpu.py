"""Runs the Numba kernels over a batch."""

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
_MIN_TILES_PER_PIECE = 16


class _Jobs:
    """The jobs of some views, lacking only a batch and a thread's scratch."""

    def __init__(self, views: Sequence[Mapping[str, Any]]) -> None:
        self._views = views  # the records hold their arrays by address alone
        self._records = table(layout.Job, [_with_addresses(fields) for fields in views])
        records = self._records
        self._tiles = int(records["sensor"]["tiles"].sum())
        # Views are rendered one after another, so they share scratch.
        instance_groups = records["instance_count"].max() // layout.TILE + 1
        frames = (records["body_count"] + records["instance_count"]).max() + 1
        sizes = {
            "packets": (BLOCK + 1) * PACKET_WORDS * 4,  # one is spare
            "bounds": instance_groups * BOUNDS_WORDS * 4,
            "frames": frames * dtype_of(layout.Frame).itemsize,
            "light_states": records["light_count"].max() * dtype_of(layout.LightState).itemsize,
        }
        self._scratch_sizes = {name: int(size) for name, size in sizes.items()}

    def run(self, inputs: Sequence[np.ndarray], own: Sequence[tuple[int, str, np.ndarray]]) -> None:
        """`own` holds the number of a view, a channel or table of it, and its array. Arrays are (worlds, ...)."""
        worlds = len(inputs[0])
        records = _copied(self._records)
        for name, array in zip(layout.INPUTS, inputs, strict=True):
            records[name] = array.ctypes.data
        for view, name, array in own:
            records[name][view] = array.ctypes.data
        threads = max(min(thread_count(), worlds * self._tiles // _MIN_TILES_PER_THREAD), 1)
        pieces = 1
        if threads > 1:
            wanted = math.ceil(threads * _PIECES_PER_THREAD / worlds)
            pieces = max(min(wanted, self._tiles // _MIN_TILES_PER_PIECE), 1)
        tickets = np.zeros(len(records), np.int32)

        def work() -> None:
            jobs = _copied(records)
            queues = np.empty(QUEUE_WORDS, np.int32)  # mostly never touched
            jobs["queues"] = queues.ctypes.data
            scratch = aligned_zeros((sum(self._scratch_sizes.values()),), np.uint8)
            address = scratch.ctypes.data
            for name, size in self._scratch_sizes.items():
                jobs[name] = address
                address += size
            render_batch(jobs.ctypes.data, len(jobs), tickets.ctypes.data, worlds, pieces)

        run_in_threads(work, threads)


def _copied(records: np.ndarray) -> np.ndarray:
    """As bytes, which is much quicker than field by field."""
    return records.view(np.uint8).copy().view(records.dtype)


def _with_addresses(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value.ctypes.data if isinstance(value, np.ndarray) else value for name, value in fields.items()}


class CpuTracer:
    """Fills the channels of some views for a batch of worlds. Their static layers are traced when it is made."""

    def __init__(self, plans: Sequence[Plan]) -> None:
        self._plans = plans
        self._own = [(view, table) for view, plan in enumerate(plans) for table in plan.world_tables]
        self._own += [(view, channel) for view, plan in enumerate(plans) for channel in plan.channels]
        self._jobs = _Jobs([{**plan.fields, **_bake_layers(plan)} for plan in plans])

    def __call__(self, inputs: Sequence[np.ndarray], outputs: Sequence[np.ndarray]) -> None:
        shared = len(layout.INPUTS)
        arrays = [*inputs[shared:], *outputs]
        self._jobs.run(inputs[:shared], [(*field, array) for field, array in zip(self._own, arrays, strict=True)])


def _bake_layers(plan: Plan) -> dict[str, np.ndarray]:
    if not plan.layer_words:
        return {}
    layers = {
        "layer_floats": aligned_zeros((plan.layer_words,), np.float32),
        "layer_ints": aligned_zeros((plan.layer_words,), np.int32),
    }
    _Jobs([{**plan.baking_fields(), **layers}]).run(plan.layer_inputs, [])
    return layers
