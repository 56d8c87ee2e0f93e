"""Rays against primitives, in their own frames. Each solid is convex, so a ray is inside it for one span of `t`."""

from math import pi

from .dialect import (
    Floats,
    Vec,
    absolute,
    atan2,
    divided,
    dot,
    inline,
    maximum,
    minimum,
    scale_add,
    sqrt,
    times,
    vec,
    where,
)
from .frames import normalized
from .layout import BOX, CAPSULE, CYLINDER, PLANE

_NEVER = 1e30  # an empty span runs from _NEVER to -_NEVER


@inline
def nonzero(direction: Vec) -> Vec:
    """The direction, with components that can be divided by."""
    return vec(
        where(absolute(direction.x) < 1e-18, 1e-18, direction.x),
        where(absolute(direction.y) < 1e-18, 1e-18, direction.y),
        where(absolute(direction.z) < 1e-18, 1e-18, direction.z),
    )


@inline
def reciprocal(direction: Vec) -> Vec:
    return divided(vec(1.0, 1.0, 1.0), nonzero(direction))


@inline
def box_span(lower: Vec, upper: Vec, inverse: Vec) -> tuple[Floats, Floats]:
    """The corners are relative to the ray's origin, and `inverse` is the reciprocal of its direction."""
    a = times(lower, inverse)
    b = times(upper, inverse)
    enter = minimum(a, b)
    leave = maximum(a, b)
    return maximum(maximum(enter.x, enter.y), enter.z), minimum(minimum(leave.x, leave.y), leave.z)


@inline
def _ball_span(origin: Vec, direction: Vec, radius: Floats) -> tuple[Floats, Floats]:
    # Measured from the closest approach: the quadratic's discriminant cancels for a small ball far away.
    scale = 1.0 / maximum(dot(direction, direction), 1e-24)
    middle = -dot(origin, direction) * scale
    closest = scale_add(direction, middle, origin)
    half_chord_squared = radius * radius - dot(closest, closest)
    half = sqrt(maximum(half_chord_squared, 0.0) * scale)
    hits = half_chord_squared >= 0.0
    return where(hits, middle - half, _NEVER), where(hits, middle + half, -_NEVER)


@inline
def _cylinder_span(origin: Vec, direction: Vec, radius: Floats, half_height: Floats) -> tuple[Floats, Floats]:
    enter, leave = _ball_span(vec(origin.x, origin.y, 0.0), vec(direction.x, direction.y, 0.0), radius)
    climb = 1.0 / where(absolute(direction.z) < 1e-18, 1e-18, direction.z)
    bottom = (-half_height - origin.z) * climb
    top = (half_height - origin.z) * climb
    first = maximum(enter, minimum(bottom, top))
    last = minimum(leave, maximum(bottom, top))
    return where(first <= last, first, _NEVER), where(first <= last, last, -_NEVER)


@inline
def span(shape: int, size: Vec, origin: Vec, direction: Vec) -> tuple[Floats, Floats]:
    """Where the ray enters and leaves. It misses unless the first is at most the second."""
    if shape == PLANE:
        t = -origin.z / direction.z
        point = absolute(scale_add(direction, t, origin))
        return t, where((point.x <= size.x) & (point.y <= size.y), t, -_NEVER)
    if shape == BOX:
        enter, leave = box_span(-size - origin, size - origin, reciprocal(direction))
        return enter, leave
    if shape == CYLINDER:
        enter, leave = _cylinder_span(origin, direction, size.x, size.z)
        return enter, leave
    if shape == CAPSULE:
        end = vec(0.0, 0.0, size.z - size.x)
        side_in, side_out = _cylinder_span(origin, direction, size.x, end.z)
        top_in, top_out = _ball_span(origin - end, direction, size.x)
        bottom_in, bottom_out = _ball_span(origin + end, direction, size.x)
        return minimum(side_in, minimum(top_in, bottom_in)), maximum(side_out, maximum(top_out, bottom_out))
    stretch = divided(vec(size.x, size.x, size.x), size)
    enter, leave = _ball_span(times(origin, stretch), times(direction, stretch), size.x)
    return enter, leave


@inline
def shape_normal(shape: int, size: Vec, point: Vec) -> Vec:
    """The unit normal at a point on the surface, pointing either way."""
    up = vec(0.0, 0.0, 1.0)
    if shape == PLANE:
        return up
    beyond = absolute(point) - size
    if shape == BOX:
        side = where(beyond.x > beyond.y, vec(1.0, 0.0, 0.0), vec(0.0, 1.0, 0.0))
        return where(beyond.z >= maximum(beyond.x, beyond.y), up, side)
    outward = vec(point.x, point.y, 0.0)
    if shape == CYLINDER:
        outward = where(beyond.z >= sqrt(dot(outward, outward)) - size.x, up, outward)
    elif shape == CAPSULE:
        end = size.z - size.x
        outward = vec(point.x, point.y, point.z - minimum(maximum(point.z, -end), end))
    else:
        outward = divided(point, times(size, size))
    return normalized(outward)


@inline
def shape_uv(shape: int, size: Vec, point: Vec) -> Vec:
    """The texture coordinates that MuJoCo gives a point on a solid."""
    unit = divided(point, size)
    centered = unit * 0.5 + vec(0.5, 0.5, 0.5)
    if shape == BOX:
        axis = shape_normal(shape, size, point)
        s = where(axis.x > 0.0, centered.y, centered.x)
        return vec(s, 1.0 - where(axis.z > 0.0, centered.y, centered.z), 0.0)
    turns = atan2(unit.y, unit.x) * (0.5 / pi)
    longitude = where(turns < 0.0, turns + 1.0, turns)
    across = sqrt(unit.x * unit.x + unit.y * unit.y)
    if shape == CYLINDER:
        axis = shape_normal(shape, size, point)
        return where(axis.z > 0.5, centered, vec(longitude, 1.0 - centered.z, 0.0))
    if shape == CAPSULE:  # the two caps and the side each get the whole texture
        end = size.z - size.x
        from_pole = atan2(across * size.x, absolute(point.z) - end) * (2.0 / pi)
        t = where(point.z > end, from_pole, where(point.z < -end, 1.0 - from_pole, 0.5 - 0.5 * point.z / end))
        return vec(longitude, t, 0.0)
    return vec(longitude, atan2(across, unit.z) * (1.0 / pi), 0.0)
