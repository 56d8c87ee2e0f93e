"""The nearest hit among a view's instances, for one tile of rays."""

from .compiler import inline, routine
from .culling import cone_around, reaching_behind, rectangles_at, spheres_in_cone, tile_rectangle
from .frames import instance_of, instance_row, unrotate
from .hits import REACH, hit_primitive
from .layout import MESH, SEEING, SHADOW, TILE, Hit, Job, Ray
from .packets import hit_mesh
from .shapes import box_span, reciprocal
from .simd import any_lane, lowest_bit, maximum, minimum, one_lane, to_bits, to_mask


@inline
def _hit_instance(job: Job, world: int, number: int, ray: Ray, hit: Hit, purpose: int, one_origin: bool) -> Hit:
    instance = instance_of(job, world, number)
    if purpose == SHADOW and not instance.casts_shadow:
        return hit
    frame = job.frames[instance_row(job, world, number)]
    origin = unrotate(frame, ray.origin - frame.origin)
    direction = unrotate(frame, ray.direction)
    if instance.shape != MESH:
        return hit_primitive(job, world, instance, Ray(origin, direction, ray.near, ray.live), hit, purpose)
    middle = instance.center - origin
    enter, leave = box_span(middle - instance.size, middle + instance.size, reciprocal(direction))
    rays = to_bits(ray.live & (maximum(enter, ray.near) <= minimum(leave * 1.000002, hit.t * REACH)))
    while rays:
        together = rays
        start = origin
        if not one_origin:  # a packet needs a common origin, so these go one at a time
            together = rays & -rays
            start = one_lane(origin, lowest_bit(rays))
        hit = hit_mesh(job, world, number, Ray(start, direction, ray.near, to_mask(together)), hit, purpose)
        rays &= ~together
    return hit


@inline
def _groups(job: Job, start: int) -> range:
    return range(start // TILE, (job.instance_count + TILE - 1) // TILE)


@inline
def _members(job: Job, group: int, start: int) -> int:
    """A bit for each instance of a group, from `start` on."""
    base = group * TILE
    return (1 << min(job.instance_count - base, TILE)) - (1 << max(start - base, 0))


@inline
def _hit_group(
    job: Job, world: int, group: int, candidates: int, ray: Ray, hit: Hit, start: int, purpose: int, one_origin: bool
) -> Hit:
    candidates &= _members(job, group, start)
    while candidates:
        hit = _hit_instance(job, world, group * TILE + lowest_bit(candidates), ray, hit, purpose, one_origin)
        candidates &= candidates - 1
    return hit


@routine
def trace(job: Job, world: int, ray: Ray, hit: Hit, start: int, purpose: int, one_origin: bool) -> Hit:
    """The nearest of `hit` and the instances from `start` on."""
    if start < job.instance_count and any_lane(ray.live):
        cone = cone_around(ray, one_origin)
        for group in _groups(job, start):
            hit = _hit_group(job, world, group, spheres_in_cone(job, group, cone), ray, hit, start, purpose, one_origin)
    return hit


@inline
def trace_tile(job: Job, world: int, ray: Ray, hit: Hit, row: int, column: int, sample_tile: int) -> Hit:
    """Like `trace`, for a sensor's own rays and the instances that no static layer holds."""
    if not job.sensor.pinhole:
        return trace(job, world, ray, hit, job.static_count, SEEING, job.sensor.one_origin != 0)
    rectangle, looks_back = tile_rectangle(job, world, ray, row, column, sample_tile)
    for group in _groups(job, job.static_count):
        candidates = rectangles_at(job, group, rectangle)
        if looks_back:
            behind = reaching_behind(job, group) & _members(job, group, job.static_count)
            if behind:
                candidates |= behind & spheres_in_cone(job, group, cone_around(ray, True))
        hit = _hit_group(job, world, group, candidates, ray, hit, job.static_count, SEEING, True)
    return hit
