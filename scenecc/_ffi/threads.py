"""Python threads for kernels that release the GIL. Unlike Numba's pool, this one is re-entrant and survives a fork."""

import functools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

_MAX_THREADS = 1024


def thread_count() -> int:
    """`SCENECC_NUM_THREADS`, else `NUMBA_NUM_THREADS`, else the number of CPUs that this process may run on."""
    for name in ("SCENECC_NUM_THREADS", "NUMBA_NUM_THREADS"):
        if text := os.environ.get(name, "").strip():
            if not text.isdecimal() or int(text) < 1:
                raise ValueError(f"{name} must be a positive whole number, not {text!r}")
            return min(int(text), _MAX_THREADS)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@functools.cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(_MAX_THREADS, thread_name_prefix="scenecc")  # threads start on demand


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def run_in_threads(work: Callable[[], None], threads: int) -> None:
    """Runs `work` here and on up to `threads - 1` other threads. It must take tasks until none is left."""
    others = []
    try:
        for _ in range(threads - 1):
            others.append(_pool().submit(work))
    except RuntimeError:  # the interpreter is closing, or the system has no thread to give
        pass
    try:
        work()
    finally:
        for other in others:
            if not other.cancel():
                other.result()
