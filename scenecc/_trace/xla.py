"""Calls host code from inside a jitted function, without copies and without leaving JAX's compilation cache.

One handler serves every function. A program names its function by a content key, so the program's text is the same in
every process, and whatever can still run the program (a jaxpr or an executable) keeps the function alive.
"""

import ctypes
import functools
import hashlib
import math
import threading
import traceback
import weakref
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Primitive
from jax.interpreters import batching, mlir

from scenecc._trace import call_frame

Fill = Callable[[Sequence[np.ndarray], Sequence[np.ndarray]], None]

_TARGET = "scenecc_native"


@dataclass(frozen=True, eq=False)
class _Function:
    token: int
    fill: Fill
    outputs: tuple[jax.ShapeDtypeStruct, ...]

    def __call__(self, inputs: Sequence[np.ndarray], outputs: Sequence[np.ndarray]) -> None:
        batch = outputs[0].shape[: outputs[0].ndim - len(self.outputs[0].shape)]

        def flat(arrays: Sequence[np.ndarray]) -> list[np.ndarray]:
            return [array.reshape(math.prod(batch), *array.shape[len(batch) :]) for array in arrays]

        if math.prod(batch):
            self.fill(flat(inputs), flat(outputs))

    def __repr__(self) -> str:
        return f"{self.token:x}"


_functions: weakref.WeakValueDictionary[int, _Function] = weakref.WeakValueDictionary()
# Dispatch is asynchronous, so a program may still be queued when its last Python owner goes.
_recent: deque[_Function] = deque(maxlen=4)
_lock = threading.Lock()


def native_function(key: str, fill: Fill, outputs: Sequence[jax.ShapeDtypeStruct]) -> Callable[..., list[jax.Array]]:
    """Wraps `fill(inputs, outputs)` as a JAX function of one world's arrays, which returns a list like `outputs`.

    Under any nesting of `vmap`, `fill` is called once, with C-contiguous views that have one leading batch axis. It
    must write all of each output, keep no view, and allow calls from several threads at once. Functions with equal keys
    and outputs must be interchangeable, since either may serve the other's calls. Inputs get no gradient.
    """
    shapes = tuple(jax.ShapeDtypeStruct(output.shape, output.dtype) for output in outputs)
    identity = repr((key, [(shape.shape, str(shape.dtype)) for shape in shapes]))
    token = int.from_bytes(hashlib.sha256(identity.encode()).digest()[:8]) >> 1
    with _lock:
        _register_handler()
        function = _functions.setdefault(token, _Function(token, fill, shapes))

    @jax.jit
    def call(*inputs: jax.Array) -> list[jax.Array]:
        inputs = tuple(jax.lax.stop_gradient(jnp.asarray(array)) for array in inputs)
        # A scalar that depends on every input: JAX works out its batch shape and the mesh axes that it varies over.
        witness = functools.reduce(jnp.logical_or, (jnp.any(array) for array in inputs), jnp.zeros((), bool))
        return _native.bind(witness, *inputs, function=function) if shapes else []

    return call


def _remember(function: _Function) -> None:
    with _lock:
        if function in _recent:
            _recent.remove(function)
        _recent.append(function)


def _execute(token: int, inputs: Sequence[np.ndarray], outputs: Sequence[np.ndarray]) -> None:
    function = _functions.get(token)
    if function is None:
        raise LookupError("this program calls a scenecc function that does not exist in this process")
    _remember(function)
    function(inputs, outputs)


@ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.POINTER(call_frame.CallFrame))
def _handler(pointer: Any) -> int | None:
    frame = pointer.contents
    try:
        if not frame.answer_metadata_query():
            _execute(frame.integer_attribute(), frame.inputs.views(), frame.outputs.views())
    except BaseException:  # nothing may unwind into XLA
        return frame.error(traceback.format_exc())
    return None


@functools.cache
def _register_handler() -> None:
    jax.ffi.register_ffi_target(_TARGET, jax.ffi.pycapsule(_handler), platform="cpu")


def _result_types(witness: Any, *inputs: Any, function: _Function) -> list[Any]:
    return [witness.update(shape=witness.shape + output.shape, dtype=output.dtype) for output in function.outputs]


def _batch(arrays: Sequence[Any], axes: Sequence[int | None], *, function: _Function) -> tuple[Any, list[int]]:
    size = next(array.shape[axis] for array, axis in zip(arrays, axes, strict=True) if axis is not None)
    leading = [
        jax.lax.broadcast(array, (size,)) if axis is None else jnp.moveaxis(array, axis, 0)
        for array, axis in zip(arrays, axes, strict=True)
    ]
    return _native.bind(*leading, function=function), [0] * len(function.outputs)


def _lower_to_handler(context: Any, witness: Any, *inputs: Any, function: _Function) -> Any:
    context.module_context.add_keepalive(function)
    _remember(function)
    without_witness = context.replace(avals_in=context.avals_in[1:])
    return jax.ffi.ffi_lowering(_TARGET)(without_witness, *inputs, token=np.int64(function.token))


def _call_through_host(witness: Any, *inputs: Any, function: _Function) -> Any:
    shapes = [jax.ShapeDtypeStruct(witness.shape + output.shape, output.dtype) for output in function.outputs]

    def run(*arrays: Any) -> list[np.ndarray]:
        results = [np.empty(shape.shape, shape.dtype) for shape in shapes]
        function([np.asarray(array, order="C") for array in arrays], results)
        return results

    return jax.pure_callback(run, shapes, *inputs)


def _call_eagerly(*arrays: Any, function: _Function) -> Any:
    with jax.disable_jit(False):
        return jax.jit(functools.partial(_native.bind, function=function))(*arrays)


_native = Primitive(_TARGET)
_native.multiple_results = True
_native.def_impl(_call_eagerly)
_native.def_abstract_eval(_result_types)
batching.primitive_batchers[_native] = _batch
mlir.register_lowering(_native, _lower_to_handler, platform="cpu")
mlir.register_lowering(_native, mlir.lower_fun(_call_through_host, multiple_results=True))
