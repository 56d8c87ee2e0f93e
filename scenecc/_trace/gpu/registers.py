"""Hints that keep the CUDA compiler from holding values in registers, where they are cheap to work out again."""

import warp as wp

from .dialect import Vec, routine

_OPAQUE = """
#ifdef __CUDA_ARCH__
asm volatile("" : "+r"(value));
#endif
return value;
"""


@wp.func_native(_OPAQUE)
def afresh(value: int) -> int:  # type: ignore[empty-body]
    """The same value. What follows from it is computed here, and not before the loops around."""


@routine
def afresh_vec(v: Vec) -> Vec:
    x = wp.cast(afresh(wp.cast(v.x, wp.int32)), wp.float32)
    y = wp.cast(afresh(wp.cast(v.y, wp.int32)), wp.float32)
    return Vec(x, y, wp.cast(afresh(wp.cast(v.z, wp.int32)), wp.float32))
