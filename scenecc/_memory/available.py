"""How much more memory the operating system will give this process."""

import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

# The limit, the usage, and the prefix of the entries of `memory.stat` that count files cached for the whole group.
_CGROUP_2 = "memory.max", "memory.current", ""
_CGROUP_1 = "memory.limit_in_bytes", "memory.usage_in_bytes", "total_"
_UNTOUCHED_ADDRESSES = 640 * 2**20  # which threads and libraries have yet to map, and will never fill


class Room(NamedTuple):
    size: int
    reason: str
    """It follows the size in a sentence."""


def host_room(root: Path = Path("/")) -> Room | None:
    """The tightest limit, or None if the system tells of none."""
    rooms = [*_machine(root), *_control_groups(root), *_address_space(root)]
    return min((Room(max(room.size, 0), room.reason) for room in rooms), default=None)


def process_bytes(name: str, root: Path = Path("/")) -> int:
    """An entry of Linux's account of this process, such as `VmRSS`. Elsewhere it is 0."""
    return 1024 * _numbers(root / "proc/self/status").get(name, 0)


def _text(path: Path) -> str:
    with contextlib.suppress(OSError):
        return path.read_text(errors="replace")
    return ""


def _numbers(path: Path) -> dict[str, int]:
    rows = (line.split() for line in _text(path).splitlines())
    return {row[0].removesuffix(":"): int(row[1]) for row in rows if len(row) > 1 and row[1].isdecimal()}


def _machine(root: Path) -> Iterator[Room]:
    numbers = _numbers(root / "proc/meminfo")
    if "MemAvailable" in numbers:
        yield Room(1024 * (numbers["MemAvailable"] + numbers.get("SwapFree", 0)), "free on this machine")
    elif sys.platform != "win32":
        yield Room(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), "installed in this machine")


def _control_groups(root: Path) -> Iterator[Room]:
    for line in _text(root / "proc/self/cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        limit_file, usage_file, prefix = _CGROUP_1 if controllers else _CGROUP_2
        own = Path(group.lstrip("/"))
        # A job scheduler limits an ancestor, and a container sees its own group as the top one.
        for folder in (root / "sys/fs/cgroup" / controllers / each for each in (own, *own.parents)):
            if (limit := _text(folder / limit_file).strip()).isdecimal():
                stat = _numbers(folder / "memory.stat")
                cached = stat.get(f"{prefix}active_file", 0) + stat.get(f"{prefix}inactive_file", 0)
                used = int(_text(folder / usage_file) or 0) - cached
                yield Room(int(limit) - used, "left under this container's or job's limit (cgroup)")


def _address_space(root: Path) -> Iterator[Room]:
    if sys.platform == "win32":
        return
    import resource

    if (limit := resource.getrlimit(resource.RLIMIT_AS)[0]) != resource.RLIM_INFINITY:
        yield Room(limit - process_bytes("VmSize", root) - _UNTOUCHED_ADDRESSES, "left under `ulimit -v` (RLIMIT_AS)")
