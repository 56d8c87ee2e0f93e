"""The words that shared kernels are written in, for Numba. `scenecc._trace.gpu.dialect` has the same for Warp.

Plain `int` and `float` values are the same for all rays and may steer `if` and loops. `Floats`, `Ints`, `Mask` and
`Vec` differ between rays, so they choose with `where`, and `any_lane` skips work that no ray needs.
"""

from math import cos, pi, sin

from .compiler import inline, routine
from .lanes import Floats, Ints, Mask, Vec, lanewise, operation
from .simd import (
    absolute,
    any_lane,
    bits_float,
    cross,
    dot,
    float_bits,
    floor,
    gather,
    gather_vec,
    lane,
    lane_numbers,
    load,
    lowest_bit,
    maximum,
    minimum,
    multiply_add,
    put,
    spread,
    sqrt,
    store,
    to_bits,
    to_floats,
    to_ints,
    vec,
    where,
)
from .structs import Table, struct

__all__ = [
    "Floats",
    "Ints",
    "Mask",
    "Table",
    "Vec",
    "absolute",
    "any_lane",
    "atan2",
    "cos",
    "cross",
    "divided",
    "dot",
    "float_bits",
    "floor",
    "gather",
    "gather_vec",
    "inline",
    "lanes_from",
    "load",
    "log2",
    "maximum",
    "minimum",
    "mutable",
    "pick",
    "power",
    "put",
    "put_color",
    "put_vec",
    "routine",
    "scale_add",
    "sin",
    "spread",
    "sqrt",
    "store",
    "struct",
    "times",
    "to_floats",
    "to_ints",
    "vec",
    "where",
    "without",
    "wrapping_multiply_add",
]

mutable = int  # Warp takes a variable that starts as a literal for a constant
scale_add = multiply_add  # a Vec times a number, plus a Vec
put_color = put_vec = put
without = operation(lambda builder, mask, other: builder.and_(mask, builder.not_(other)))
times = operation(lanewise(lambda builder, a, b: builder.fmul(a, b)))
divided = operation(lanewise(lambda builder, a, b: builder.fdiv(a, b)))


@inline
def lanes_from(ray: int) -> Ints:
    """The place in its tile of each ray, counting from `ray`, which starts a tile."""
    return lane_numbers()


@inline
def pick(values: Ints, among: Mask) -> int:
    """The value of some ray in a mask that is not empty."""
    return lane(values, lowest_bit(to_bits(among))) + 0


@inline
def wrapping_multiply_add(a: Ints, b: Ints, c: Ints) -> Ints:
    """The result may fill all 32 bits."""
    return a * b + c


@inline
def log2(x: Floats) -> Floats:
    """For positive `x`, from the series of atanh about the nearest power of two."""
    exponent = (float_bits(x) - 0x3F3504F3) >> 23  # the bits of sqrt(1/2)
    mantissa = bits_float(float_bits(x) - (exponent << 23))
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    square = ratio * ratio
    series = multiply_add(multiply_add(square, 0.5770780, 0.9617967), square, 2.8853901)
    return multiply_add(series, ratio, to_floats(exponent))


@inline
def power(base: Floats, exponent: Floats) -> Floats:
    """For bases up to 1, within 1e-4. A base below zero counts as zero."""
    scaled = maximum(log2(maximum(base, 1e-30)) * exponent, -40.0)
    whole = floor(scaled + 0.5)
    rest = scaled - whole
    series = multiply_add(multiply_add(rest, 0.0096181, 0.0555041), rest, 0.2402265)
    series = multiply_add(multiply_add(series, rest, 0.6931472), rest, 1.0)
    return bits_float(float_bits(series) + (to_ints(whole) << 23))


@inline
def atan2(y: Floats, x: Floats) -> Floats:
    """From the series of atan, after reducing the angle to within 22.5 degrees of zero."""
    small, large = minimum(absolute(x), absolute(y)), maximum(maximum(absolute(x), absolute(y)), 1e-30)
    turned = small > 0.41421356 * large
    tangent = where(turned, small - large, small) / where(turned, small + large, large)
    square = tangent * tangent
    series = multiply_add(multiply_add(multiply_add(square, 1 / 9, -1 / 7), square, 1 / 5), square, -1 / 3)
    angle = multiply_add(series, square, 1.0) * tangent + where(turned, pi / 4, 0.0)
    angle = where(absolute(y) > absolute(x), pi / 2 - angle, angle)
    angle = where(x < 0.0, pi - angle, angle)
    return where(y < 0.0, -angle, angle)
