"""Which instances a tile of rays may hit, for 16 instances at a time.

A camera's own rays are tested against each instance's rectangle in the image. Any other rays are bounded by a cone,
which is tested against each instance's sphere.
"""

from .compiler import inline
from .frames import (
    calibration_of,
    focal_lengths,
    instance_of,
    instance_row,
    normalized,
    sensor_row,
    transform,
    unrotate,
)
from .kinematics import exists
from .lanes import Floats, Mask, Vec
from .layout import TILE, Frame, Instance, Job, Ray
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
    sqrt,
    to_bits,
    vec,
    where,
)
from .structs import struct

# `job.bounds` has these rows for each group of instances, after three for the spheres' centers.
_RADIUS, _LEFT, _RIGHT, _TOP, _BOTTOM, BOUNDS_WORDS = (row * TILE for row in range(3, 9))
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
    calibration = calibration_of(job, world)
    fx, fy = focal_lengths(job, world)
    left, right = _extent(-fx * corners.y, corners.x, corners.x > 0.0)
    top, bottom = _extent(-fy * corners.z, corners.x, corners.x > 0.0)
    margin = 0.51 if sensor.supersample > 1 else 0.01
    if instance.radius > _LARGEST_PROJECTED:
        margin = 2 * _HUGE
    # Each rectangle is grown to hold the first pixel of every tile that meets it.
    job.bounds[at + _LEFT] = first(left) + calibration.cx - margin - ((1 << sensor.tile_shift) - 1)
    job.bounds[at + _RIGHT] = first(right) + calibration.cx + margin
    job.bounds[at + _TOP] = first(top) + calibration.cy - margin - ((TILE >> sensor.tile_shift) - 1)
    job.bounds[at + _BOTTOM] = first(bottom) + calibration.cy + margin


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
def rectangles_at(job: Job, group: int, row: int, column: int) -> int:
    """A bit for each instance of a group that the tile with this first pixel may see."""
    at = group * BOUNDS_WORDS
    across = (load(job.bounds, at + _LEFT) <= column) & (load(job.bounds, at + _RIGHT) >= column)
    return to_bits(across & (load(job.bounds, at + _TOP) <= row) & (load(job.bounds, at + _BOTTOM) >= row))


@inline
def cone_around(ray: Ray, one_origin: bool) -> Cone:
    rays = to_bits(ray.live)
    central = 5 if rays >> 5 & 1 else lowest_bit(rays)
    unit = normalized(ray.direction)
    apex = one_lane(ray.origin, central)
    axis = one_lane(unit, central)
    chord = greatest(where(ray.live, dot(unit - axis, unit - axis), 0.0))  # squared: 2 - 2 cos
    spread = chord * 0.0
    if not one_origin:
        spread = sqrt(greatest(where(ray.live, dot(ray.origin - apex, ray.origin - apex), 0.0)))
    wide = chord > 1.9  # the test for spheres holds only for less than a hemisphere
    sine = sqrt(maximum(chord - 0.25 * chord * chord, 0.0)) + 1e-5
    return Cone(apex, axis, sine, 1.0 - 0.5 * chord, where(wide, 1e20, spread))


@inline
def spheres_in_cone(job: Job, group: int, cone: Cone) -> int:
    offset = load_vec(job.bounds, group * BOUNDS_WORDS) - cone.apex
    radius = load(job.bounds, group * BOUNDS_WORDS + _RADIUS) + cone.spread
    along = dot(offset, cone.axis)
    aside = cross(offset, cone.axis)
    return to_bits((sqrt(dot(aside, aside)) * cone.cosine - along * cone.sine <= radius) & (along >= -radius))
