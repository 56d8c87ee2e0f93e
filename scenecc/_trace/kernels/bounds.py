"""Which boxes and triangles some rays from one origin may hit, from the box that holds their directions.

Either the things tested or the bounds may differ between lanes.
"""

from .compiler import inline
from .lanes import Floats, Mask, Vec
from .packets import LENIENT
from .shapes import reciprocal
from .simd import absolute, dot, greatest, least, maximum, minimum, multiply_add, vec, where
from .structs import struct
from .triangles import TriangleSetup

_HUGE = 1e30


@struct
class Slopes:
    """What a box's corners are multiplied by, for the least `t` at which a ray enters and the greatest it leaves at."""

    lower_enter: Vec
    upper_enter: Vec
    lower_leave: Vec
    upper_leave: Vec
    high_is_positive: Vec
    low_is_negative: Vec
    """These two are huge where they hold, and zero elsewhere."""


@inline
def box_around(low: Vec, high: Vec, live: Mask) -> tuple[Vec, Vec]:
    """The corners of the box that holds the live lanes' boxes."""
    above, below = where(live, low, _HUGE), where(live, high, -_HUGE)
    return (
        vec(least(above.x), least(above.y), least(above.z)),
        vec(greatest(below.x), greatest(below.y), greatest(below.z)),
    )


@inline
def _huge_where_positive(v: Vec) -> Vec:
    return vec(where(v.x > 0.0, _HUGE, 0.0), where(v.y > 0.0, _HUGE, 0.0), where(v.z > 0.0, _HUGE, 0.0))


@inline
def slopes_of(low: Vec, high: Vec) -> Slopes:
    # Some direction reaches a box at t only if t * high >= lower and t * low <= upper, on every axis.
    by_low, by_high = reciprocal(low), reciprocal(high)
    return Slopes(
        maximum(by_high, 0.0),
        minimum(by_low, 0.0),
        minimum(by_high, 0.0),
        maximum(by_low, 0.0),
        _huge_where_positive(by_high),
        _huge_where_positive(-by_low),
    )


@inline
def boxes_in_bounds(lower: Vec, upper: Vec, slopes: Slopes) -> tuple[Floats, Mask]:
    """The least `t` at which a ray could enter each box, and whether one could."""
    enter = maximum(lower * slopes.lower_enter, upper * slopes.upper_enter)
    leave = minimum(
        multiply_add(lower, slopes.lower_leave, slopes.high_is_positive),
        multiply_add(upper, slopes.upper_leave, slopes.low_is_negative),
    )
    first = maximum(maximum(enter.x, enter.y), maximum(enter.z, 0.0))
    return first, first <= minimum(minimum(leave.x, leave.y), leave.z) * LENIENT


@inline
def triangles_in_bounds(setup: TriangleSetup, middle: Vec, half: Vec) -> Mask:
    w = setup.normal - setup.u - setup.v
    most_u = dot(setup.u, middle) + dot(absolute(setup.u), half)
    most_v = dot(setup.v, middle) + dot(absolute(setup.v), half)
    most_w = dot(w, middle) + dot(absolute(w), half)
    return (minimum(minimum(most_u, most_v), most_w) >= -2.0 * setup.slack) & (setup.height > 0.0)
