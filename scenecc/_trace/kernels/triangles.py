"""Rays against triangles, by Cramer's rule. What depends only on the ray's origin is worked out once."""

from .dialect import Floats, Mask, Vec, absolute, cross, dot, inline, minimum, struct, vec, where

# Edges are moved outwards by a bound on the rounding error, so no ray slips between triangles that share one.
_ROUNDING = 1.5e-7


@struct
class TriangleSetup:
    """A triangle as seen from one origin. Dotted with a direction, the vectors give 1, `u` and `v`, times one scale."""

    normal: Vec
    u: Vec
    v: Vec
    height: Floats
    slack: Floats
    from_behind: Mask


@inline
def set_up_triangle(vertex: Vec, edge_u: Vec, edge_v: Vec) -> TriangleSetup:
    """`vertex` is relative to the origin."""
    normal = cross(edge_u, edge_v)
    height = dot(normal, vertex)
    sign = where(height > 0.0, 1.0, -1.0)
    signed = vertex * sign
    ones = vec(1.0, 1.0, 1.0)
    size = dot(absolute(edge_u) + absolute(edge_v), ones)
    slack = _ROUNDING * size * (dot(absolute(vertex), ones) + size)
    return TriangleSetup(
        normal * sign, cross(edge_v, signed), cross(signed, edge_u), absolute(height), slack, height > 0.0
    )


@inline
def intersect_triangle(setup: TriangleSetup, direction: Vec) -> tuple[Mask, Floats, Floats, Floats]:
    """Whether a ray crosses the triangle, then the scale, and `u` and `v` times it."""
    scale = dot(setup.normal, direction)
    u = dot(setup.u, direction)
    v = dot(setup.v, direction)
    inside = (minimum(minimum(u, v), scale - u - v) >= -setup.slack) & (scale > setup.slack)
    return inside, scale, u, v
