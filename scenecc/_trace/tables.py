"""Making the flat arrays that kernels read."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from scenecc._trace.kernels.structs import dtype_of

_CACHE_LINE = 64

Row = Mapping[str, Any]


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
    """An array that starts on a cache line, so that no vector load straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + _CACHE_LINE, np.uint8)
    return memory[-memory.ctypes.data % _CACHE_LINE :][:size].view(dtype).reshape(shape)


def as_record(dtype: np.dtype, value: Any) -> Any:
    """Nested tuples for a structured `dtype`, from mappings by name or sequences in order. Missing fields are zero."""
    if dtype.names is None:
        return value
    fields = value if isinstance(value, Mapping) else dict(zip(dtype.names, value, strict=True))
    if unknown := fields.keys() - set(dtype.names):
        raise KeyError(f"no such fields: {sorted(unknown)}")
    return tuple(as_record(dtype[name], fields[name]) if name in fields else 0 for name in dtype.names)


def table(struct: type, rows: Sequence[Row]) -> np.ndarray:
    dtype = dtype_of(struct)
    return np.array([as_record(dtype, row) for row in rows], dtype)
