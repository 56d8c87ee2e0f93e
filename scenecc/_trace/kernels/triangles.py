"""Rays against triangles, by Cramer's rule. What depends only on the ray's origin is worked out once."""

from .dialect import Floats, Mask, Vec, absolute, cross, dot, inline, minimum, struct, vec, where

# Edges are moved outwards by a bound on the rounding error, so no ray slips between triangles that share one.
_ROUNDING = 1.5e-7


@struct
class Wedge:
    """A triangle as seen from one origin. Dotted with a direction, the vectors give 1, `u` and `v`, times one scale."""

    normal: Vec
    u: Vec
    v: Vec
    height: Floats
    slack: Floats
    from_behind: Mask


@inline
def wedge(corner: Vec, edge_u: Vec, edge_v: Vec) -> Wedge:
    """`corner` is relative to the origin."""
    normal = cross(edge_u, edge_v)
    height = dot(normal, corner)
    sign = where(height > 0.0, 1.0, -1.0)
    signed = corner * sign
    ones = vec(1.0, 1.0, 1.0)
    size = dot(absolute(edge_u) + absolute(edge_v), ones)
    slack = _ROUNDING * size * (dot(absolute(corner), ones) + size)
    return Wedge(normal * sign, cross(edge_v, signed), cross(signed, edge_u), absolute(height), slack, height > 0.0)


@inline
def crossing(seen: Wedge, direction: Vec) -> tuple[Mask, Floats, Floats, Floats]:
    """Whether a ray crosses the triangle, then the scale, and `u` and `v` times it."""
    scale = dot(seen.normal, direction)
    u = dot(seen.u, direction)
    v = dot(seen.v, direction)
    inside = (minimum(minimum(u, v), scale - u - v) >= -seen.slack) & (scale > seen.slack)
    return inside, scale, u, v
