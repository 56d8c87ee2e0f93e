"""Which instances a tile of rays may hit, for 16 instances at a time.

A camera's own rays are tested against each instance's rectangle: in the image or, with a lens, in the plane at depth 1.
Any other rays, and a fisheye's that look back, are bounded by a cone, which is tested against each instance's sphere.
"""

from .compiler import inline
from .frames import (
    instance_of,
    instance_row,
    intrinsics,
    normalized,
    sensor_row,
    transform,
    unrotate,
)
from .kinematics import exists
from .lanes import Floats, Mask, Vec
from .layout import TILE, UNDISTORTED, Frame, Instance, Job, Ray
from .simd import (
    any_lane,
    cross,
    dot,
    first,
    greatest,
    lane_numbers,
    least,
    load,
    load_vec,
    lowest_bit,
    maximum,
    one_lane,
    spread,
    sqrt,
    to_bits,
    to_floats,
    vec,
    where,
)
from .structs import struct

# `job.bounds` has these rows for each group of instances, after three for the spheres' centers.
_RADIUS, _LEFT, _RIGHT, _TOP, _BOTTOM, _LEAST_DEPTH, BOUNDS_WORDS = (row * TILE for row in range(3, 10))
_HUGE = 1e30
_LARGEST_PROJECTED = 1e4  # meters; the corners of anything larger are too coarse


@struct
class Cone:
    """Holds every ray of a tile, once it is thickened by `spread`."""

    apex: Vec
    axis: Vec
    sine: Floats
    cosine: Floats
    spread: Floats


@struct
class Rectangle:
    left: Floats
    right: Floats
    top: Floats
    bottom: Floats


@inline
def _extent(sideways: Floats, ahead: Floats, in_front: Mask) -> tuple[Floats, Floats]:
    """The range of `sideways / ahead` over the part of a box that is in front, from its corners."""
    low = least(where(in_front, sideways / ahead, _HUGE))
    high = greatest(where(in_front, sideways / ahead, -_HUGE))
    if any_lane(in_front) and any_lane(~in_front):
        return where(any_lane(sideways <= 0.0), -_HUGE, low), where(any_lane(sideways >= 0.0), _HUGE, high)
    return low, high


@inline
def _project(job: Job, world: int, instance: Instance, frame: Frame, at: int) -> None:
    sensor = job.sensor
    camera = job.frames[sensor_row(job, world)]
    bits = lane_numbers()  # each lane takes one corner of the instance's box
    signs = vec((bits & 1) * 2 - 1, (bits & 2) - 1, ((bits >> 1) & 2) - 1)
    corners = unrotate(camera, transform(frame, instance.center + signs * (instance.size + 1e-4)) - camera.origin)
    fx, fy, cx, cy = intrinsics(job, world)
    margin = 0.51 if sensor.supersample > 1 else 0.01
    # In the image, each rectangle is grown to hold the first pixel of every tile that meets it.
    tile_width = (1 << sensor.tile_shift) - 1
    tile_height = (TILE >> sensor.tile_shift) - 1
    if job.lens.kind != UNDISTORTED:
        fx = fy = spread(1.0)
        cx = cy = spread(0.0)
        margin = 1e-5
        tile_width = tile_height = 0
        job.bounds[at + _LEAST_DEPTH] = first(least(corners.x))
    left, right = _extent(-fx * corners.y, corners.x, corners.x > 0.0)
    top, bottom = _extent(-fy * corners.z, corners.x, corners.x > 0.0)
    if instance.radius > _LARGEST_PROJECTED:
        margin = 2 * _HUGE
        job.bounds[at + _LEAST_DEPTH] = -_HUGE
    job.bounds[at + _LEFT] = first(left + cx) - margin - tile_width
    job.bounds[at + _RIGHT] = first(right + cx) + margin
    job.bounds[at + _TOP] = first(top + cy) - margin - tile_height
    job.bounds[at + _BOTTOM] = first(bottom + cy) + margin


@inline
def bound_instances(job: Job, world: int) -> None:
    """Fills `job.bounds`. An instance that this world has not chosen gets bounds that nothing reaches."""
    for number in range(job.instance_count):
        at = number // TILE * BOUNDS_WORDS + number % TILE
        if not exists(job, world, number):
            job.bounds[at + _RADIUS] = job.bounds[at + _RIGHT] = -_HUGE
            continue
        instance = instance_of(job, world, number)
        frame = job.frames[instance_row(job, world, number)]
        center = transform(frame, instance.center)
        job.bounds[at] = first(center.x)
        job.bounds[at + TILE] = first(center.y)
        job.bounds[at + 2 * TILE] = first(center.z)
        job.bounds[at + _RADIUS] = instance.radius
        if job.sensor.pinhole:
            _project(job, world, instance, frame, at)


@inline
def _tile_rectangle(job: Job, world: int, ray: Ray, row: int, column: int, sample_tile: int) -> tuple[Rectangle, bool]:
    """Also returns whether the tile has rays that look back. `row` and `column` are its first pixel's."""
    if job.lens.kind == UNDISTORTED:
        return Rectangle(to_floats(column), to_floats(column), to_floats(row), to_floats(row)), False
    if job.lens.tabulated:
        window = job.windows[sample_tile]
        sides = Rectangle(spread(window.left), spread(window.right), spread(window.top), spread(window.bottom))
        return sides, window.looks_back != 0
    direction = unrotate(job.frames[sensor_row(job, world)], ray.direction)
    ahead = ray.live & (direction.x > 0.0)
    scale = -1.0 / maximum(direction.x, 1e-20)
    u = direction.y * scale
    v = direction.z * scale
    left, right = least(where(ahead, u, _HUGE)), greatest(where(ahead, u, -_HUGE))
    top, bottom = least(where(ahead, v, _HUGE)), greatest(where(ahead, v, -_HUGE))
    return Rectangle(left, right, top, bottom), any_lane(ray.live & ~ahead)


@inline
def _rectangles_at(job: Job, group: int, tile: Rectangle) -> int:
    """A bit for each instance of a group that the tile may see in front of the camera."""
    at = group * BOUNDS_WORDS
    across = (load(job.bounds, at + _LEFT) <= tile.right) & (load(job.bounds, at + _RIGHT) >= tile.left)
    down = (load(job.bounds, at + _TOP) <= tile.bottom) & (load(job.bounds, at + _BOTTOM) >= tile.top)
    return to_bits(across & down)


@inline
def _reaching_behind(job: Job, group: int) -> int:
    """A bit for each instance of a group that is not wholly in front of a camera with a lens."""
    return to_bits(load(job.bounds, group * BOUNDS_WORDS + _LEAST_DEPTH) <= 0.0)


@inline
def cone_around(ray: Ray, one_origin: bool) -> Cone:
    rays = to_bits(ray.live)
    central = 5 if rays >> 5 & 1 else lowest_bit(rays)
    unit = normalized(ray.direction)
    apex = one_lane(ray.origin, central)
    axis = one_lane(unit, central)
    chord = greatest(where(ray.live, dot(unit - axis, unit - axis), 0.0))  # squared: 2 - 2 cos
    thickness = chord * 0.0
    if not one_origin:
        thickness = sqrt(greatest(where(ray.live, dot(ray.origin - apex, ray.origin - apex), 0.0)))
    wide = chord > 1.9  # the test for spheres holds only for less than a hemisphere
    sine = sqrt(maximum(chord - 0.25 * chord * chord, 0.0)) + 1e-5
    return Cone(apex, axis, sine, 1.0 - 0.5 * chord, where(wide, 1e20, thickness))


@inline
def spheres_in_cone(job: Job, group: int, cone: Cone) -> int:
    offset = load_vec(job.bounds, group * BOUNDS_WORDS) - cone.apex
    radius = load(job.bounds, group * BOUNDS_WORDS + _RADIUS) + cone.spread
    along = dot(offset, cone.axis)
    aside = cross(offset, cone.axis)
    return to_bits((sqrt(dot(aside, aside)) * cone.cosine - along * cone.sine <= radius) & (along >= -radius))


@inline
def groups(job: Job, start: int) -> range:
    """Those that hold the instances from `start` on."""
    return range(start // TILE, (job.instance_count + TILE - 1) // TILE)


@inline
def members(job: Job, group: int, start: int) -> int:
    """A bit for each instance of a group, from `start` on."""
    base = group * TILE
    return (1 << min(job.instance_count - base, TILE)) - (1 << max(start - base, 0))


@inline
def tile_candidates(job: Job, world: int, group: int, ray: Ray, row: int, column: int, sample_tile: int) -> int:
    """A bit for each instance of a group that a tile of the sensor's own rays may hit."""
    if not any_lane(ray.live):
        return 0
    if not job.sensor.pinhole:
        return spheres_in_cone(job, group, cone_around(ray, job.sensor.one_origin != 0))
    rectangle, looks_back = _tile_rectangle(job, world, ray, row, column, sample_tile)
    candidates = _rectangles_at(job, group, rectangle)
    if looks_back:
        behind = _reaching_behind(job, group) & members(job, group, job.static_count)
        if behind:
            candidates |= behind & spheres_in_cone(job, group, cone_around(ray, True))
    return candidates
