"""Keeping the nearest hit, and finding it on a primitive."""

from .dialect import Floats, Ints, Mask, any_lane, gather, inline, routine, scale_add, spread, where, without
from .layout import COINCIDENT, PLANE, Hit, Instance, Job, Ray
from .shapes import span
from .surfaces import alpha_test

REACH = 1.0 + COINCIDENT  # times the nearest `t` so far: how far away a surface can be and still take its place
CLEARLY_NEARER = 1.0 - COINCIDENT


@inline
def miss(far: Floats) -> Hit:
    return Hit(far, spread(-1), spread(0), spread(0.0), spread(0.0))


@inline
def choose(mask: Mask, a: Hit, b: Hit) -> Hit:
    return Hit(
        where(mask, a.t, b.t),
        where(mask, a.surface, b.surface),
        where(mask, a.triangle, b.triangle),
        where(mask, a.u, b.u),
        where(mask, a.v, b.v),
    )


@inline
def fronts_only(instance: Instance, purpose: int) -> bool:
    """OpenGL culls back faces, so a translucent solid tints what is behind it once."""
    return purpose >= 0 and instance.translucent != 0


@inline
def _draw_order(job: Job, world: int, surface: Ints, live: Mask) -> Ints:
    return gather(job.draw_order, where(live, surface, 0) + world * job.strides.draw_order)


@routine
def _wins_tie(job: Job, world: int, surface: Ints, t: Floats, other: Ints, other_t: Floats, tied: Mask) -> Mask:
    two = tied & (other >= 0) & (surface != other)
    drawn_later = _draw_order(job, world, surface, two) > _draw_order(job, world, other, two)
    return (two & drawn_later) | (without(tied, two) & (t < other_t))


@inline
def covers(job: Job, world: int, surface: Ints, t: Floats, other: Ints, other_t: Floats, live: Mask) -> Mask:
    """Whether a hit on `surface` is seen in place of one on `other`, which may be a miss."""
    nearer = live & (t < other_t * CLEARLY_NEARER)
    tied = without(live & (t < other_t * REACH), nearer)
    if any_lane(tied):
        nearer = nearer | _wins_tie(job, world, surface, t, other, other_t, tied)
    return nearer


@inline
def not_passed(job: Job, world: int, surface: int, t: Floats, near: Floats, purpose: int, live: Mask) -> Mask:
    """A ray that looks behind a surface starts just before it, and sees the coincident ones that are drawn earlier."""
    ahead = live & (t > near)
    if purpose >= 0:
        first = world * job.strides.draw_order
        if job.draw_order[first + surface] >= job.draw_order[first + purpose]:
            ahead = live & (t > near * (REACH * REACH))
    return ahead


@inline
def hit_primitive(job: Job, world: int, instance: Instance, ray: Ray, hit: Hit, purpose: int) -> Hit:
    """`ray` is in the primitive's frame."""
    surface = instance.first_surface
    enter, leave = span(instance.shape, instance.size, ray.origin, ray.direction)
    crosses = ray.live & (enter <= leave) & (enter < hit.t * REACH)
    front = not_passed(job, world, surface, enter, ray.near, purpose, crosses)
    back = not_passed(job, world, surface, leave, ray.near, purpose, crosses)
    if instance.shape == PLANE or fronts_only(instance, purpose):
        back = spread(False)
    if instance.has_holes != 0 and any_lane(front | back):
        front = alpha_test(job, world, surface, hit, scale_add(ray.direction, enter, ray.origin), front)
        back = alpha_test(job, world, surface, hit, scale_add(ray.direction, leave, ray.origin), back)
    t = where(front, enter, leave)
    seen = covers(job, world, spread(surface), t, hit.surface, hit.t, front | back)
    return Hit(where(seen, t, hit.t), where(seen, surface, hit.surface), hit.triangle, hit.u, hit.v)
