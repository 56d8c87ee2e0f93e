"""How much more memory the operating system will give this process."""

import contextlib
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import psutil

_UNTOUCHED_ADDRESSES = 640 * 2**20  # which threads and libraries have yet to map, and will never fill


class Available(NamedTuple):
    size: int
    """Bytes."""
    reason: str
    """It follows the size in a sentence."""


class _CgroupFiles(NamedTuple):
    limit: str
    usage: str
    stat_prefix: str
    """Of the entries of `memory.stat` that count the files cached for the whole group."""


_CGROUP_V1 = _CgroupFiles("memory.limit_in_bytes", "memory.usage_in_bytes", "total_")
_CGROUP_V2 = _CgroupFiles("memory.max", "memory.current", "")


def host_available(root: Path = Path("/")) -> Available:
    """The tightest limit. Control groups are looked up under `root`."""
    tightest = min([_machine(), *_control_groups(root), *_address_space()])
    return Available(max(tightest.size, 0), tightest.reason)


def _machine() -> Available:
    # In a sandbox, psutil warns of counters that are missing and that are not used here.
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        memory = psutil.virtual_memory()
        swap = psutil.swap_memory()
    if sys.platform == "darwin":  # it compresses memory and grows its swap, so what is free says little
        return Available(memory.total, "installed in this machine")
    return Available(memory.available + swap.free, "free on this machine")


def _control_groups(root: Path) -> Iterator[Available]:
    """psutil sees the whole machine, even from inside a container."""
    for line in _read_if_present(root / "proc/self/cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        files = _CGROUP_V1 if controllers else _CGROUP_V2
        own_group = Path(group.lstrip("/"))
        # A job scheduler limits an ancestor, and a container sees its own group as the top one.
        for ancestor in (own_group, *own_group.parents):
            folder = root / "sys/fs/cgroup" / controllers / ancestor
            limit = _read_if_present(folder / files.limit).strip()
            if limit.isdecimal():
                size = int(limit) - _cgroup_usage(folder, files)
                yield Available(size, "left under this container's or job's limit (cgroup)")


def _cgroup_usage(folder: Path, files: _CgroupFiles) -> int:
    """Bytes, without the cached files, which the kernel would drop."""
    stat = dict(line.split() for line in _read_if_present(folder / "memory.stat").splitlines())
    cached = sum(int(stat.get(files.stat_prefix + name, 0)) for name in ("active_file", "inactive_file"))
    return int(_read_if_present(folder / files.usage) or 0) - cached


def _address_space() -> Iterator[Available]:
    if sys.platform != "linux":  # no other system enforces the limit
        return
    process = psutil.Process()
    limit, _ = process.rlimit(psutil.RLIMIT_AS)
    if limit != psutil.RLIM_INFINITY:
        size = limit - process.memory_info().vms - _UNTOUCHED_ADDRESSES
        yield Available(size, "left under `ulimit -v` (RLIMIT_AS)")


def _read_if_present(path: Path) -> str:
    with contextlib.suppress(OSError):
        return path.read_text(errors="replace")
    return ""
