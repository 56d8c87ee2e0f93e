"""A lowered program as a file.

It holds the very module that tracing gave, so XLA's result is the same, and is found in JAX's own cache, which answers
for the processor and XLA's flags. The executable cannot be kept instead: one from that cache is saved without its code.
"""

import io
import pickle
import re
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
from jax._src.interpreters.mlir import make_ir_context
from jax._src.lib import xla_client
from jax.experimental.layout import Layout
from jax.extend.mlir import ir

from scenecc._cache import mark_used, read_entry, trim, write_entry
from scenecc._runtime.programs.host_calls import HostCalls

_MOST_BYTES = 256 * 2**20
_CUSTOM_CALL = re.compile(r'custom_call @"?([^"(]+)')
# These mean the same in every process. Warp's physics and Python callbacks are numbered as they are made.
_LASTING_TARGETS = ("scenecc_", "lapack_", "cusolver_", "cublas_", "cu_", "cuda_", "hip", "mhlo.", "Sharding")


def save(path: Path, devices: Sequence[Any], host_calls: HostCalls, lowered: jax.stages.Lowered) -> None:
    """Does nothing for a program that would not work in another process."""
    module: Any = lowered.compiler_ir()
    targets = set(_CUSTOM_CALL.findall(module.operation.get_asm(large_elements_limit=0)))
    if not all(target.startswith(_LASTING_TARGETS) for target in targets):
        return
    uses_lapack = any(target.startswith("lapack_") for target in targets)
    file = io.BytesIO()
    try:
        pickle.dump((list(host_calls.noted), uses_lapack), file)
        _Pickler(file, devices).dump(lowered)
    except (pickle.PicklingError, TypeError, AttributeError, ValueError):  # a local class, or another device
        return
    write_entry(path, zlib.compress(file.getvalue(), 1))
    trim(path.parent, _MOST_BYTES)


def load(path: Path, devices: Sequence[Any], host_calls: HostCalls) -> jax.stages.Lowered | None:
    """None if it is absent or damaged, or calls a host function that this process would make differently."""
    entry = read_entry(path)
    if entry is None:
        return None
    file = io.BytesIO(zlib.decompress(entry))
    calls, uses_lapack = pickle.load(file)
    host_calls.repeat(calls)
    if uses_lapack:  # JAX finds LAPACK's routines while it lowers a call, and crashes without them
        jax.jit(jnp.linalg.cholesky).trace(jax.ShapeDtypeStruct((2, 2), "float32")).lower(lowering_platforms=("cpu",))
    try:
        lowered = _Unpickler(file, devices).load()
    except Exception:  # a missing host function, or a release of JAX whose objects do not survive pickling
        return None
    mark_used(path)
    return lowered


class _Pickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO, devices: Sequence[Any]) -> None:
        super().__init__(file)
        self._places = _singletons(devices)

    def persistent_id(self, value: Any) -> bytes | int | None:
        if isinstance(value, ir.Module):
            bytecode = io.BytesIO()
            value.operation.write_bytecode(bytecode)
            return bytecode.getvalue()
        if isinstance(value, (jax.Device, xla_client.Client)) or value is Layout.AUTO:
            return self._places.index(value)
        return None


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: io.BytesIO, devices: Sequence[Any]) -> None:
        super().__init__(file)
        self._places = _singletons(devices)

    def persistent_load(self, saved: bytes | int) -> Any:
        return ir.Module.parse(saved, make_ir_context()) if isinstance(saved, bytes) else self._places[saved]


def _singletons(devices: Sequence[Any]) -> list[Any]:
    """What JAX compares by identity, so that a copy would not do."""
    return [*devices, *(device.client for device in devices), Layout.AUTO]
