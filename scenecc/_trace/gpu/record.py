"""The kernels' argument, which is the host's own record of a `Job`, and how a kernel unpacks it."""

from collections.abc import Mapping
from typing import Any

import warp as wp

from .layout import Job

_fields = {name: variable.type for name, variable in Job.vars.items()}  # type: ignore[attr-defined]
_tables = [name for name, kind in _fields.items() if isinstance(kind, wp.array)]

JobRecord: Any = wp.struct(type("JobRecord", (), {"__annotations__": _fields | dict.fromkeys(_tables, wp.uint64)}))

# With a constant stride, and no length to add to a negative index, indexing a table is one load.
_TABLE = """\
job.{0}.data = reinterpret_cast<decltype(job.{0}.data)>(record.{0});
job.{0}.strides[0] = sizeof(*job.{0}.data);
#ifdef __CUDA_ARCH__
__builtin_assume(__isGlobal(job.{0}.data));
#endif"""


def unpacker(constants: Mapping[str, int]) -> Any:
    """A Warp function from a record to a `Job`, in which the compiler knows these fields."""
    lines = [
        *(_TABLE.format(name) if name in _tables else f"job.{name} = record.{name};" for name in _fields),
        *(f"job.{path} = {value};" for path, value in constants.items()),
    ]

    @wp.func_native("\n".join(lines) + "\n")
    def fill(job: wp.ref[Job], record: JobRecord) -> None: ...  # type: ignore[type-arg]

    @wp.func(inline=True)
    def unpack(record: JobRecord) -> Job:
        job = Job()  # type: ignore[call-arg]
        fill(job, record)
        return job

    return unpack
