"""The words that shared kernels are written in, for Warp, where each thread has one ray."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

import numpy as np
import warp as wp

from scenecc._trace.kernels.layout import TILE

from .assignments import AssignInPlace

Element = TypeVar("Element")

Floats = float
Ints = int
Mask = bool
Vec: Any = wp.vec3

absolute, atan2, cos, cross, dot, floor, log2, sin, sqrt = (
    getattr(wp, name) for name in ("abs", "atan2", "cos", "cross", "dot", "floor", "log2", "sin", "sqrt")
)
divided, times, where = wp.cw_div, wp.cw_mul, wp.where
maximum, minimum = wp.max, wp.min
mutable, to_floats, vec, struct = int, float, wp.vec3, wp.struct


class Table(Any, Generic[Element]):
    def __class_getitem__(cls, element: Any) -> Any:
        return wp.array(dtype={bytes: wp.uint8, np.uint64: wp.uint64}.get(element, element))


@wp.func
def bit_and(a: bool, b: bool) -> bool:
    return a and b


@wp.func
def bit_or(a: bool, b: bool) -> bool:
    return a or b


def routine(function: Callable[..., Any]) -> Any:
    # Warp has no `&` or `|` for truth values, but looks for overloads among a function's globals.
    function.__globals__.update(bit_and=bit_and, bit_or=bit_or, wp=wp)
    if "job" in function.__annotations__:  # it is too large to copy
        function.__annotations__["job"] = wp.ref[function.__annotations__["job"]]  # type: ignore[misc]
    return wp.Function(
        function,
        key=function.__name__,
        namespace="",
        module=wp.get_module(function.__module__),
        code_transformers=[AssignInPlace()],
        inline_hint="forceinline",  # a call would hide which of the job's fields are constants
    )


inline = routine


@wp.func
def without(mask: bool, other: bool) -> bool:
    return mask and not other


@wp.func
def spread(value: Any):  # type: ignore[no-untyped-def]  # Warp infers a generic function's result
    return value


@wp.func
def any_lane(mask: bool) -> bool:
    return mask


@wp.func
def pick(value: int, among: bool) -> int:
    return value


@wp.func
def lanes_from(ray: int) -> int:
    return ray % TILE


@wp.func
def to_ints(x: float) -> int:
    return int(wp.where(x > -1e9, wp.min(x, 1e9), -1e9))


@wp.func
def float_bits(x: float) -> int:
    return wp.cast(x, wp.int32)


@wp.func
def scale_add(v: Vec, scale: float, offset: Vec) -> Vec:
    return v * scale + offset


@wp.func
def wrapping_multiply_add(a: int, b: int, c: int) -> int:
    return int(wp.uint32(a) * wp.uint32(b) + wp.uint32(c))  # C++ takes signed numbers never to overflow


@wp.func
def power(base: float, exponent: float) -> float:
    return wp.pow(wp.max(base, 1e-30), exponent)


@wp.func
def load(table: Table[Any], at: int):  # type: ignore[no-untyped-def]
    return table[at]


gather = load


@wp.func
def gather_vec(table: Table[float], at: int) -> Vec:
    return Vec(table[at], table[at + 1], table[at + 2])


@wp.func
def store(table: Table[Any], at: int, value: Any) -> None:
    table[at] = value


@wp.func
def _pixel(first: int, stride: int, lane: int) -> int:
    return first + (lane >> 2) * stride + (lane & 3)


@wp.func
def put(table: Table[Any], first: int, stride: int, lane: int, value: Any, live: bool) -> None:
    if live:
        table[_pixel(first, stride, lane)] = value


@wp.func
def put_vec(table: Table[float], first: int, stride: int, lane: int, value: Vec, live: bool) -> None:
    if live:
        for axis in range(3):
            table[3 * _pixel(first, stride, lane) + axis] = value[axis]


@wp.func
def put_color(table: Table[bytes], first: int, stride: int, lane: int, color: int, live: bool) -> None:
    if live:
        for channel in range(3):
            table[3 * _pixel(first, stride, lane) + channel] = wp.uint8((color >> (8 * channel)) & 255)
