"""The nearest hit among a view's instances, for one tile of rays."""

from .compiler import inline, routine
from .frames import instance_row, normalized, transform, unrotate
from .hits import hit_primitive
from .kinematics import exists
from .lanes import Floats, Vec
from .layout import MESH, SHADOW, TILE, Hit, Job, Ray
from .packets import hit_mesh
from .shapes import box_span, reciprocal
from .simd import (
    any_lane,
    cross,
    dot,
    first,
    greatest,
    lane,
    load,
    load_vec,
    lowest_bit,
    maximum,
    minimum,
    sqrt,
    to_bits,
    to_mask,
    vec,
    where,
)
from .structs import struct

SPHERE_WORDS = 4 * TILE  # rows of x, y, z and radius


@struct
class _Cone:
    """Holds every ray of a tile, once it is thickened by `spread`."""

    apex: Vec
    axis: Vec
    sine: Floats
    cosine: Floats
    spread: Floats


@inline
def bound_instances(job: Job, world: int) -> None:
    """Fills `job.spheres`. An instance that this world has not chosen gets a radius that nothing reaches."""
    for number in range(job.instance_count):
        instance = job.instances[number]
        center = transform(job.frames[instance_row(job, world, number)], instance.center)
        at = number // TILE * SPHERE_WORDS + number % TILE
        job.spheres[at] = first(center.x)
        job.spheres[at + TILE] = first(center.y)
        job.spheres[at + 2 * TILE] = first(center.z)
        job.spheres[at + 3 * TILE] = instance.radius if exists(job, world, number) else -1e30


@inline
def _one_lane(v: Vec, index: int) -> Vec:
    return vec(lane(v.x, index), lane(v.y, index), lane(v.z, index))


@inline
def _cone(ray: Ray, one_origin: bool) -> _Cone:
    rays = to_bits(ray.live)
    central = 5 if rays >> 5 & 1 else lowest_bit(rays)
    unit = normalized(ray.direction)
    apex, axis = _one_lane(ray.origin, central), _one_lane(unit, central)
    chord = greatest(where(ray.live, dot(unit - axis, unit - axis), 0.0))  # squared: 2 - 2 cos
    spread = chord * 0.0
    if not one_origin:
        spread = sqrt(greatest(where(ray.live, dot(ray.origin - apex, ray.origin - apex), 0.0)))
    wide = chord > 1.9  # the test below holds only for less than a hemisphere
    sine = sqrt(maximum(chord - 0.25 * chord * chord, 0.0)) + 1e-5
    return _Cone(apex, axis, sine, 1.0 - 0.5 * chord, where(wide, 1e20, spread))


@inline
def _spheres_in_cone(job: Job, group: int, cone: _Cone) -> int:
    offset = load_vec(job.spheres, group * SPHERE_WORDS) - cone.apex
    radius = load(job.spheres, group * SPHERE_WORDS + 3 * TILE) + cone.spread
    along, aside = dot(offset, cone.axis), cross(offset, cone.axis)
    return to_bits((sqrt(dot(aside, aside)) * cone.cosine - along * cone.sine <= radius) & (along >= -radius))


@inline
def _hit_instance(job: Job, world: int, number: int, ray: Ray, hit: Hit, purpose: int, one_origin: bool) -> Hit:
    instance = job.instances[number]
    if purpose == SHADOW and not instance.casts_shadow:
        return hit
    frame = job.frames[instance_row(job, world, number)]
    origin, direction = unrotate(frame, ray.origin - frame.origin), unrotate(frame, ray.direction)
    if instance.shape != MESH:
        return hit_primitive(job, instance, Ray(origin, direction, ray.near, ray.live), hit, purpose)
    middle = instance.center - origin
    enter, leave = box_span(middle - instance.size, middle + instance.size, reciprocal(direction))
    rays = to_bits(ray.live & (maximum(enter, ray.near) <= minimum(leave * 1.000002, hit.t)))
    while rays:
        together = rays if one_origin else rays & -rays
        start = origin if one_origin else _one_lane(origin, lowest_bit(rays))
        hit = hit_mesh(job, number, Ray(start, direction, ray.near, to_mask(together)), hit, purpose)
        rays &= ~together
    return hit


@routine
def trace(job: Job, world: int, ray: Ray, hit: Hit, start: int, purpose: int, one_origin: bool) -> Hit:
    """The nearest of `hit` and the instances from `start` on."""
    if start >= job.instance_count or not any_lane(ray.live):
        return hit
    cone = _cone(ray, one_origin)
    for group in range(start // TILE, (job.instance_count + TILE - 1) // TILE):
        base = group * TILE
        in_range = (1 << min(job.instance_count - base, TILE)) - (1 << max(start - base, 0))
        candidates = _spheres_in_cone(job, group, cone) & in_range
        while candidates:
            hit = _hit_instance(job, world, base + lowest_bit(candidates), ray, hit, purpose, one_origin)
            candidates &= candidates - 1
    return hit
