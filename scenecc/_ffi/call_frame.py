"""The parts of XLA's foreign function interface (`xla/ffi/api/c_api.h`) that a handler reads."""

import ctypes
from collections.abc import Sequence
from ctypes import POINTER, c_char_p, c_int, c_int64, c_size_t, c_uint32, c_void_p
from typing import Any, ClassVar, NamedTuple

import numpy as np

_API_VERSION = (0, 1)  # the oldest that XLA accepts; nothing newer is used
_METADATA_EXTENSION = 1
_INTERNAL_ERROR = 13
_Memory: Any = ctypes.c_char * (1 << 46)  # ctypes keeps a type for each length, so one serves every buffer
_DTYPES = {
    code: np.dtype(name)
    for code, name in enumerate(("?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"), start=1)
}


class Buffer(NamedTuple):
    """A C-contiguous array, in the memory of whichever device the call runs on."""

    address: int
    shape: tuple[int, ...]
    dtype: np.dtype

    def view(self) -> np.ndarray:
        """For a buffer on the host."""
        if 0 in self.shape:
            return np.empty(self.shape, self.dtype)
        return np.ndarray(self.shape, self.dtype, _Memory.from_address(self.address))


class CudaPlace(NamedTuple):
    ordinal: int
    stream: int | None


class Call(NamedTuple):
    inputs: Sequence[Buffer]
    outputs: Sequence[Buffer]
    cuda: CudaPlace | None = None


class _Header(ctypes.Structure):
    _fields_: ClassVar[Any] = (("struct_size", c_size_t), ("extension", c_void_p))


class _Version(_Header):
    _fields_ = (("major", c_int), ("minor", c_int))


class _Metadata(ctypes.Structure):
    _fields_ = (("struct_size", c_size_t), ("version", _Version), ("traits", c_uint32))


class _Extension(ctypes.Structure):
    _fields_ = (("struct_size", c_size_t), ("kind", c_int), ("next", c_void_p), ("metadata", POINTER(_Metadata)))


class _ErrorArguments(_Header):
    _fields_ = (("message", c_char_p), ("code", c_int))


class _StreamQuery(_Header):
    _fields_ = (("context", c_void_p), ("answer", c_void_p))


class _OrdinalQuery(_Header):
    _fields_ = (("context", c_void_p), ("answer", c_int))


class _Api(_Header):
    _fields_ = (
        ("version", _Version),
        ("internal", c_void_p),
        ("create_error", ctypes.CFUNCTYPE(c_void_p, POINTER(_ErrorArguments))),
        ("unused", c_void_p * 3),
        ("get_stream", ctypes.CFUNCTYPE(c_void_p, POINTER(_StreamQuery))),
        ("also_unused", c_void_p * 12),
        ("get_ordinal", ctypes.CFUNCTYPE(c_void_p, POINTER(_OrdinalQuery))),
    )


class _Buffer(_Header):
    _fields_ = (("dtype", c_int), ("data", c_void_p), ("rank", c_int64), ("dims", POINTER(c_int64)))


class _Buffers(_Header):
    _fields_ = (("count", c_int64), ("kinds", c_void_p), ("buffers", POINTER(POINTER(_Buffer))))

    def read(self) -> list[Buffer]:
        buffers = [pointer[0] for pointer in self.buffers[: self.count]]
        return [Buffer(each.data or 0, tuple(each.dims[: each.rank]), _DTYPES[each.dtype]) for each in buffers]


class _Scalar(ctypes.Structure):
    _fields_ = (("dtype", c_int), ("value", POINTER(c_int64)))


class _Attributes(_Header):
    _fields_ = (("count", c_int64), ("kinds", c_void_p), ("names", c_void_p), ("values", POINTER(POINTER(_Scalar))))


class CallFrame(_Header):
    """What XLA passes to a handler."""

    _fields_ = (
        ("api", POINTER(_Api)),
        ("context", c_void_p),
        ("stage", c_int),
        ("inputs", _Buffers),
        ("outputs", _Buffers),
        ("attributes", _Attributes),
    )

    def answer_metadata_query(self) -> bool:
        """XLA calls a handler once, on registration, only to ask for its version. Returns whether this is that call."""
        if not self.extension:
            return False
        extension = _Extension.from_address(self.extension)
        if extension.kind != _METADATA_EXTENSION:
            return False
        metadata = extension.metadata.contents
        metadata.version.major, metadata.version.minor = _API_VERSION
        metadata.traits = 0
        return True

    def integer_attribute(self) -> int:
        """The call's only attribute."""
        return self.attributes.values[0].contents.value[0]

    def cuda_place(self) -> CudaPlace:
        api = self.api.contents
        return CudaPlace(self._ask(api.get_ordinal, _OrdinalQuery), self._ask(api.get_stream, _StreamQuery))

    def _ask(self, function: Any, kind: type[_Header]) -> Any:
        query = kind(ctypes.sizeof(kind), None, self.context)
        if function(query):
            raise RuntimeError("XLA did not say which CUDA device and stream this call runs on")
        return query.answer

    def error(self, message: str) -> int:
        """An error for the handler to return, which JAX raises in the caller."""
        arguments = _ErrorArguments(ctypes.sizeof(_ErrorArguments), None, message.encode(), _INTERNAL_ERROR)
        return self.api.contents.create_error(arguments)
