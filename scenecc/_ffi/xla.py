"""Calls host code from inside a jitted function, without copies and without leaving JAX's compilation cache.

One handler serves every function. A program names its function by a content key, so the program's text is the same in
every process, and whatever can still run the program (a jaxpr or an executable) keeps the function alive.
"""

import atexit
import ctypes
import functools
import hashlib
import math
import os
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

from scenecc._ffi.call_frame import Buffer, Call, CallFrame

Fill = Callable[[Sequence[np.ndarray], Sequence[np.ndarray]], None]

_TARGET = "scenecc_native"
_Handler = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.POINTER(CallFrame))


@dataclass(frozen=True, eq=False)
class _Function:
    token: int
    run: Callable[[Call], None]
    outputs: tuple[jax.ShapeDtypeStruct, ...]
    runs_on_cuda: bool

    def __call__(self, call: Call) -> None:
        shape = call.outputs[0].shape
        batch = shape[: len(shape) - len(self.outputs[0].shape)]

        def flat(buffers: Sequence[Buffer]) -> list[Buffer]:
            return [Buffer(each.address, (math.prod(batch), *each.shape[len(batch) :]), each.dtype) for each in buffers]

        if math.prod(batch):
            self.run(Call(flat(call.inputs), flat(call.outputs), call.cuda))

    def __repr__(self) -> str:
        return f"{self.token:x}"

    def __reduce__(self) -> tuple[Any, ...]:
        return _existing, (self.token,)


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

    def run(call: Call) -> None:
        fill([buffer.view() for buffer in call.inputs], [buffer.view() for buffer in call.outputs])

    return _wrap(key, run, outputs, runs_on_cuda=False)


def device_function(
    key: str, run: Callable[[Call], None], outputs: Sequence[jax.ShapeDtypeStruct]
) -> Callable[..., list[jax.Array]]:
    """Like `native_function`, but on CUDA `run` gets the device's own buffers, and queues its work on XLA's stream."""
    return _wrap(key, run, outputs, runs_on_cuda=True)


def _wrap(
    key: str, run: Callable[[Call], None], outputs: Sequence[jax.ShapeDtypeStruct], runs_on_cuda: bool
) -> Callable[..., list[jax.Array]]:
    shapes = tuple(jax.ShapeDtypeStruct(output.shape, output.dtype) for output in outputs)
    identity = repr((key, runs_on_cuda, [(shape.shape, str(shape.dtype)) for shape in shapes]))
    token = int.from_bytes(hashlib.sha256(identity.encode()).digest()[:8]) >> 1
    with _lock:
        _register_handlers()
        function = _functions.setdefault(token, _Function(token, run, shapes, runs_on_cuda))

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


def _existing(token: int) -> _Function:
    """For a program that is read from disk. Raises KeyError unless this process has made the function."""
    function = _functions[token]
    _remember(function)
    return function


def _execute(frame: CallFrame, on_cuda: bool) -> None:
    function = _functions.get(frame.integer_attribute())
    if function is None:
        raise LookupError("this program calls a scenecc function that does not exist in this process")
    _remember(function)
    function(Call(frame.inputs.read(), frame.outputs.read(), frame.cuda_place() if on_cuda else None))


def _handle(pointer: Any, *, on_cuda: bool) -> int | None:
    frame = pointer.contents
    try:
        if not frame.answer_metadata_query():
            _execute(frame, on_cuda)
    except BaseException:  # nothing may unwind into XLA
        return frame.error(traceback.format_exc())
    return None


@functools.cache
def _register_handlers() -> list[Any]:
    """The cache keeps the handlers alive."""
    handlers = []
    for platform in ("cpu", "CUDA"):
        handlers.append(_Handler(functools.partial(_handle, on_cuda=platform == "CUDA")))
        jax.ffi.register_ffi_target(_TARGET, jax.ffi.pycapsule(handlers[-1]), platform=platform)
    atexit.register(_finish_queued_programs, os.getpid())
    return handlers


def _finish_queued_programs(process: int) -> None:
    """JAX's own exit handler, which runs next, waits for them while holding the GIL that the handler needs."""
    if os.getpid() == process and _recent:
        # A device runs its programs in order, so when this one is done they all are.
        for device in jax.local_devices():
            jax.jit(jnp.negative)(jax.device_put(np.float32(0), device)).block_until_ready()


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


def _buffers(arrays: Sequence[np.ndarray]) -> list[Buffer]:
    return [Buffer(array.ctypes.data, array.shape, array.dtype) for array in arrays]


def _call_through_host(witness: Any, *inputs: Any, function: _Function) -> Any:
    shapes = [jax.ShapeDtypeStruct(witness.shape + output.shape, output.dtype) for output in function.outputs]

    def run(*arrays: Any) -> list[np.ndarray]:
        results = [np.empty(shape.shape, shape.dtype) for shape in shapes]
        contiguous = [np.asarray(array, order="C") for array in arrays]
        function(Call(_buffers(contiguous), _buffers(results)))
        return results

    return jax.pure_callback(run, shapes, *inputs)


_lower_to_callback = mlir.lower_fun(_call_through_host, multiple_results=True)


def _lower_for_cuda(context: Any, *operands: Any, function: _Function) -> Any:
    lower = _lower_to_handler if function.runs_on_cuda else _lower_to_callback
    return lower(context, *operands, function=function)


def _call_eagerly(*arrays: Any, function: _Function) -> Any:
    with jax.disable_jit(False):
        return jax.jit(functools.partial(_native.bind, function=function))(*arrays)


_native = Primitive(_TARGET)
_native.multiple_results = True
_native.def_impl(_call_eagerly)
_native.def_abstract_eval(_result_types)
batching.primitive_batchers[_native] = _batch
mlir.register_lowering(_native, _lower_to_handler, platform="cpu")
mlir.register_lowering(_native, _lower_for_cuda, platform="cuda")
mlir.register_lowering(_native, _lower_to_callback)
