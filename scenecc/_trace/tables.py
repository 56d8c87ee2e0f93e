"""Making the flat arrays that kernels read."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from scenecc._rotations import Array
from scenecc._trace.kernels.structs import dtype_of

_CACHE_LINE = 64

Row = Mapping[str, Any]
Columns = Mapping[str, Array]
"""Each is shaped (rows, ...), as its field is. Missing fields are zero."""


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


def packed(struct: type, rows: int, columns: Columns | Array, xp: Any) -> Array:
    """A table as int32 (rows, words), in the array namespace `xp`. A table of plain numbers takes one array."""
    dtype = dtype_of(struct)
    if dtype.names is None:
        return _words(dtype, rows, columns, xp)
    if unknown := columns.keys() - set(dtype.names):
        raise KeyError(f"no such fields: {sorted(unknown)}")
    return xp.concatenate([_words(dtype[name], rows, columns.get(name), xp) for name in dtype.names], axis=1)


def _words(field: np.dtype, rows: int, column: Array | None, xp: Any) -> Array:
    """A field that is itself a struct must hold numbers of one type."""
    shape = rows, field.itemsize // 4
    if column is None:
        return xp.zeros(shape, np.int32)
    number = (field[0] if field.names else field).base
    return xp.asarray(column).astype(number).reshape(shape).view(np.int32)
