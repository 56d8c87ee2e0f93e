"""Vectors, rigid frames, and one world's rows of the tables."""

from scenecc._ir.userdata import SENSOR_CX, SENSOR_CY, SENSOR_FX, SENSOR_FY

from .dialect import Floats, Vec, dot, inline, maximum, minimum, scale_add, spread, sqrt, vec, where
from .layout import Body, Calibration, Frame, Instance, Job, Light, Surface


@inline
def normalized(v: Vec) -> Vec:
    return v * (1.0 / sqrt(maximum(dot(v, v), 1e-30)))


@inline
def saturated(v: Vec) -> Vec:
    """Clamped to [0, 1]. NaN becomes 0."""
    return minimum(maximum(v, vec(0.0, 0.0, 0.0)), vec(1.0, 1.0, 1.0))


@inline
def rotate(frame: Frame, v: Vec) -> Vec:
    return scale_add(frame.z, v.z, scale_add(frame.y, v.y, frame.x * v.x))


@inline
def unrotate(frame: Frame, v: Vec) -> Vec:
    return vec(dot(frame.x, v), dot(frame.y, v), dot(frame.z, v))


@inline
def transform(frame: Frame, point: Vec) -> Vec:
    return rotate(frame, point) + frame.origin


@inline
def compose(outer: Frame, inner: Frame) -> Frame:
    return Frame(rotate(outer, inner.x), rotate(outer, inner.y), rotate(outer, inner.z), transform(outer, inner.origin))


@inline
def from_quaternion(w: Floats, v: Vec, origin: Vec) -> Frame:
    """The quaternion need not be a unit one. As in MuJoCo, zero means no rotation."""
    norm = w * w + dot(v, v)
    s = v * where(norm < 1e-30, 0.0, 2.0 / norm)
    return Frame(
        vec(1.0 - s.y * v.y - s.z * v.z, s.x * v.y + s.z * w, s.x * v.z - s.y * w),
        vec(s.x * v.y - s.z * w, 1.0 - s.x * v.x - s.z * v.z, s.y * v.z + s.x * w),
        vec(s.x * v.z + s.y * w, s.y * v.z - s.x * w, 1.0 - s.x * v.x - s.y * v.y),
        origin,
    )


@inline
def body_row(job: Job, world: int, body: int) -> int:
    """Where in `job.frames` a body's frame is."""
    return world * job.scratch_per_world * (job.body_count + job.instance_count + 1) + body


@inline
def instance_row(job: Job, world: int, instance: int) -> int:
    return body_row(job, world, job.body_count + instance)


@inline
def sensor_row(job: Job, world: int) -> int:
    return body_row(job, world, job.body_count + job.instance_count)


@inline
def light_state_row(job: Job, world: int, light: int) -> int:
    return world * job.scratch_per_world * job.light_count + light


@inline
def calibration_of(job: Job, world: int) -> Calibration:
    return job.calibration[world * job.strides.calibration]


@inline
def body_of(job: Job, world: int, number: int) -> Body:
    return job.bodies[world * job.strides.bodies + number]


@inline
def instance_of(job: Job, world: int, number: int) -> Instance:
    return job.instances[world * job.strides.instances + number]


@inline
def surface_of(job: Job, world: int, number: int) -> Surface:
    return job.surfaces[world * job.strides.surfaces + number]


@inline
def light_of(job: Job, world: int, number: int) -> Light:
    return job.lights[world * job.strides.lights + number]


@inline
def userdata_value(job: Job, world: int, address: int) -> float:
    return job.userdata[world * job.userdata_size + address]


@inline
def userdata_vec(job: Job, world: int, address: int) -> Vec:
    at = world * job.userdata_size + address
    return vec(job.userdata[at], job.userdata[at + 1], job.userdata[at + 2])


@inline
def intrinsics(job: Job, world: int) -> tuple[Floats, Floats, Floats, Floats]:
    sensor = job.sensor
    calibration = calibration_of(job, world)
    fx = spread(calibration.fx)
    fy = spread(calibration.fy)
    cx = spread(calibration.cx)
    cy = spread(calibration.cy)
    if sensor.address >= 0:
        fx = fx + userdata_value(job, world, sensor.address + SENSOR_FX)
        fy = fy + userdata_value(job, world, sensor.address + SENSOR_FY)
        if sensor.random_center != 0:
            cx = cx + userdata_value(job, world, sensor.address + SENSOR_CX)
            cy = cy + userdata_value(job, world, sensor.address + SENSOR_CY)
    return fx, fy, cx, cy
