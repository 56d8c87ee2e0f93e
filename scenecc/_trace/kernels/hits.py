"""Keeping the nearest hit, and finding it on a primitive."""

from .dialect import Floats, Mask, any_lane, inline, scale_add, spread, where
from .layout import BEHIND, PLANE, Hit, Instance, Job, Ray
from .shapes import span
from .surfaces import alpha_test

# A later primitive must be nearer by this factor, so that of two coplanar faces the first geom wins, as in `mj_ray`.
_CLEARLY_NEARER = 0.999998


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
    return purpose == BEHIND and instance.translucent != 0


@inline
def hit_primitive(job: Job, instance: Instance, ray: Ray, hit: Hit, purpose: int) -> Hit:
    """`ray` is in the primitive's frame."""
    enter, leave = span(instance.shape, instance.size, ray.origin, ray.direction)
    crosses = ray.live & (enter <= leave)
    limit = hit.t * _CLEARLY_NEARER
    front = crosses & (enter > ray.near) & (enter < limit)
    back = crosses & (leave > ray.near) & (leave < limit)
    if instance.shape == PLANE or fronts_only(instance, purpose):
        back = spread(False)
    if instance.has_holes != 0 and any_lane(front | back):
        front = alpha_test(job, instance.first_surface, hit, scale_add(ray.direction, enter, ray.origin), front)
        back = alpha_test(job, instance.first_surface, hit, scale_add(ray.direction, leave, ray.origin), back)
    t = where(front, enter, where(back, leave, hit.t))
    return Hit(t, where(front | back, instance.first_surface, hit.surface), hit.triangle, hit.u, hit.v)
