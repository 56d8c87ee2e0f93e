"""The nearest hits among a view's instances: for a block of tiles, or for the one tile that shading has in hand."""

from .compiler import inline, routine
from .culling import cone_around, groups, members, spheres_in_cone
from .frames import instance_of, instance_row, unrotate
from .hits import REACH, hit_primitive
from .lanes import Floats
from .layout import MESH, SEEING, SHADOW, TILE, Frame, Hit, Instance, Job, Ray
from .meshes import Rays, hit_mesh, walk_together
from .packets import (
    BLOCK,
    CONTESTED,
    IN_WORLD,
    INVERSE,
    PACKET_WORDS,
    TOLERANCE,
    T,
    is_contested,
    load_hit,
    load_ray,
    store_hit,
    store_ray,
)
from .shapes import box_span, reciprocal
from .simd import (
    advanced,
    any_lane,
    bit_count,
    load,
    lowest_bit,
    maximum,
    minimum,
    one_lane,
    scratch_ints,
    store,
    to_bits,
    to_mask,
)
from .streams import tolerance_for
from .structs import Table

# So few rays in a node are quicker one by one.
_FEW_OF_BLOCK = 24
_FEW_OF_TILE = 9


@inline
def _in_frame(frame: Frame, ray: Ray) -> Ray:
    return Ray(unrotate(frame, ray.origin - frame.origin), unrotate(frame, ray.direction), ray.near, ray.live)


@inline
def _enter_mesh(instance: Instance, ray: Ray, t: Floats, packets: Table[float], at: int) -> int:
    """Stores the rays that reach the box around a mesh before `t`, and returns a bit for each."""
    middle = instance.center - ray.origin
    inverse = reciprocal(ray.direction)
    enter, leave = box_span(middle - instance.size, middle + instance.size, inverse)
    live = ray.live & (maximum(enter, ray.near) <= minimum(leave * 1.000002, t * REACH))
    store_ray(packets, at, Ray(ray.origin, ray.direction, ray.near, live))
    store(packets, at + INVERSE, inverse)
    store(packets, at + TOLERANCE, tolerance_for(ray.direction, middle, instance.size))
    return to_bits(live)


@routine
def hit_instance(job: Job, world: int, number: int, tiles: int) -> None:
    """Updates the hits of those of the block's tiles that have a bit in `tiles`. Some may be `CONTESTED`."""
    instance = instance_of(job, world, number)
    frame = job.frames[instance_row(job, world, number)]
    packets, lanes = job.packets, scratch_ints()
    entering = count = 0
    while tiles:
        tile = lowest_bit(tiles)
        tiles &= tiles - 1
        at = tile * PACKET_WORDS
        ray = _in_frame(frame, load_ray(packets, at + IN_WORLD))
        if instance.shape == MESH:
            bits = _enter_mesh(instance, ray, load(packets, at + T), packets, at)
            lanes[tile] = bits
            entering |= (bits != 0) << tile
            count += bit_count(bits)
        else:
            store_hit(packets, at, hit_primitive(job, world, instance, ray, load_hit(packets, at), SEEING))
    if entering:
        rays = Rays(packets, entering, lanes, count)
        hit_mesh(job, world, number, rays, _FEW_OF_BLOCK, SEEING, job.sensor.one_origin != 0)


@inline
def _spare_packet(job: Job, bits: int, hit: Hit, lanes: Table[int]) -> Rays:
    """The one after the block's own, which are still needed."""
    packet = advanced(job.packets, BLOCK * PACKET_WORDS)
    store_hit(packet, 0, hit)
    lanes[0] = bits
    return Rays(packet, 1, lanes, bit_count(bits))


@routine
def _hit_in_order(job: Job, world: int, number: int, ray: Ray, hit: Hit, purpose: int, one_origin: bool) -> Hit:
    """Walks a mesh strictly from front to back. Rays without a common origin go one at a time."""
    waiting = to_bits(ray.live)
    while waiting:
        together = waiting if one_origin else waiting & -waiting
        waiting &= ~together
        origin = ray.origin if one_origin else one_lane(ray.origin, lowest_bit(together))
        some = Ray(origin, ray.direction, ray.near, to_mask(together))
        bits = _enter_mesh(instance_of(job, world, number), some, hit.t, job.packets, BLOCK * PACKET_WORDS)
        if bits:
            rays = _spare_packet(job, bits, hit, scratch_ints())
            walk_together(job, world, number, rays, 0, purpose)
            hit = load_hit(rays.packets, 0)
    return Hit(hit.t, hit.surface, hit.triangle & ~CONTESTED, hit.u, hit.v)


@inline
def _hit_alone(job: Job, world: int, number: int, ray: Ray, hit: Hit, purpose: int, one_origin: bool) -> Hit:
    instance = instance_of(job, world, number)
    if purpose == SHADOW and not instance.casts_shadow:
        return hit
    local = _in_frame(job.frames[instance_row(job, world, number)], ray)
    if instance.shape != MESH:
        return hit_primitive(job, world, instance, local, hit, purpose)
    if purpose == SHADOW:
        local = Ray(local.origin, local.direction, local.near, local.live & (hit.surface < 0))
    bits = _enter_mesh(instance, local, hit.t, job.packets, BLOCK * PACKET_WORDS)
    if not bits:
        return hit
    rays = _spare_packet(job, bits, hit, scratch_ints())
    hit_mesh(job, world, number, rays, _FEW_OF_TILE, purpose, one_origin)
    nearest = load_hit(rays.packets, 0)
    if is_contested(nearest):
        return _hit_in_order(job, world, number, local, hit, purpose, one_origin)
    return nearest


@routine
def trace(job: Job, world: int, ray: Ray, hit: Hit, start: int, purpose: int, one_origin: bool) -> Hit:
    """The nearest of `hit` and the instances from `start` on."""
    if start < job.instance_count and any_lane(ray.live):
        cone = cone_around(ray, one_origin)
        for group in groups(job, start):
            candidates = spheres_in_cone(job, group, cone) & members(job, group, start)
            while candidates:
                hit = _hit_alone(job, world, group * TILE + lowest_bit(candidates), ray, hit, purpose, one_origin)
                candidates &= candidates - 1
    return hit
