"""Places one world's bodies, instances, sensor and lights. It follows `mj_kinematics` and `mj_camlight`."""

from scenecc._ir.userdata import LIGHT_COLOR, LIGHT_DIRECTION, LIGHT_POS, SENSOR_POS, SENSOR_QUAT

from .dialect import Table, Vec, cos, cross, dot, inline, maximum, mutable, routine, scale_add, sin, spread, vec, where
from .frames import (
    body_of,
    body_row,
    calibration_of,
    compose,
    from_quaternion,
    instance_of,
    instance_row,
    light_of,
    light_state_row,
    normalized,
    rotate,
    sensor_row,
    transform,
    userdata_value,
    userdata_vec,
)
from .layout import ALIGN_PARENT, ALIGN_YAW, BALL, FREE, SLIDE, Anchor, Frame, Job, Joint, LightState


@inline
def _vec_at(table: Table[float], at: int) -> Vec:
    return vec(table[at], table[at + 1], table[at + 2])


@inline
def _quaternion_at(table: Table[float], at: int, origin: Vec) -> Frame:
    return from_quaternion(spread(table[at]), _vec_at(table, at + 1), origin)


@inline
def _after_joint(job: Job, world: int, joint: Joint, frame: Frame) -> Frame:
    at = world * job.qpos_size + joint.address
    if joint.kind == FREE:
        return _quaternion_at(job.qpos, at + 3, _vec_at(job.qpos, at))
    amount = job.qpos[at] - joint.zero
    if joint.kind == SLIDE:
        return Frame(frame.x, frame.y, frame.z, scale_add(rotate(frame, joint.axis), amount, frame.origin))
    if joint.kind == BALL:
        turn = _quaternion_at(job.qpos, at, joint.anchor)
    else:
        turn = from_quaternion(spread(cos(0.5 * amount)), joint.axis * sin(0.5 * amount), joint.anchor)
    return compose(frame, Frame(turn.x, turn.y, turn.z, joint.anchor - rotate(turn, joint.anchor)))


@inline
def _place_body(job: Job, world: int, number: int) -> None:
    body = body_of(job, world, number)
    frame = body.rest
    if body.mocap >= 0:
        at = world * job.mocap_count + body.mocap
        frame = _quaternion_at(job.mocap_quat, 4 * at, _vec_at(job.mocap_pos, 3 * at))
    if body.parent > 0:
        frame = compose(job.frames[body_row(job, world, body.parent)], frame)
    for joint in range(body.first_joint, body.end_joint):
        frame = _after_joint(job, world, job.joints[world * job.strides.joints + joint], frame)
    job.frames[body_row(job, world, number)] = frame


@inline
def _anchor_point(job: Job, world: int, anchor: Anchor) -> Vec:
    moment = vec(0.0, 0.0, 0.0)
    mass = spread(0.0)
    for number in range(anchor.first, anchor.end):
        body = body_of(job, world, number)
        moment = scale_add(transform(job.frames[body_row(job, world, number)], body.center_of_mass), body.mass, moment)
        mass = mass + body.mass
    frame = job.frames[body_row(job, world, anchor.first)]
    alone = frame.origin
    if anchor.end > anchor.first:  # a subtree without mass
        alone = transform(frame, body_of(job, world, anchor.first).center_of_mass)
    return where(mass > 0.0, moment / mass, alone)


@inline
def _aimed(origin: Vec, target: Vec) -> Frame:
    """It stays upright. Looking straight up or down, it has the world's +x on its right."""
    offset = target - origin
    ahead = normalized(where(dot(offset, offset) > 0.0, offset, vec(-1.0, 0.0, 0.0)))
    left = cross(vec(0.0, 0.0, 1.0), ahead)
    left = normalized(where(dot(left, left) > 1e-13, left, vec(-1.0, 0.0, 0.0)))
    return Frame(ahead, left, cross(ahead, left), origin)


@inline
def _place_sensor(job: Job, world: int) -> None:
    sensor = job.sensor
    calibration = calibration_of(job, world)
    mount = calibration.mount
    if calibration.follows.first >= 0:
        mount = Frame(mount.x, mount.y, mount.z, mount.origin + _anchor_point(job, world, calibration.follows))
    else:
        mount = compose(job.frames[body_row(job, world, sensor.body)], mount)
    if sensor.align != ALIGN_PARENT:
        ahead = vec(1.0, 0.0, 0.0)
        up = vec(0.0, 0.0, 1.0)
        if sensor.align == ALIGN_YAW:
            level = vec(mount.x.x, mount.x.y, 0.0)
            # Pointing straight up or down, the x axis has no heading, but then the y axis does.
            ahead = normalized(where(dot(level, level) > 1e-10, level, cross(mount.y, up)))
        mount = Frame(ahead, cross(up, ahead), up, mount.origin)
    position = calibration.position
    w = spread(calibration.quat_w)
    xyz = calibration.quat_xyz
    if sensor.address >= 0:
        position = position + userdata_vec(job, world, sensor.address + SENSOR_POS)
        w = w + userdata_value(job, world, sensor.address + SENSOR_QUAT)
        xyz = xyz + userdata_vec(job, world, sensor.address + SENSOR_QUAT + 1)
    frame = compose(mount, from_quaternion(w, xyz, position))
    if calibration.aims_at.first >= 0:
        frame = _aimed(frame.origin, _anchor_point(job, world, calibration.aims_at))
    job.frames[sensor_row(job, world)] = frame


@inline
def _place_light(job: Job, world: int, number: int) -> None:
    light = light_of(job, world, number)
    position = light.position
    direction = light.direction
    diffuse = light.diffuse
    if light.address >= 0:
        position = position + userdata_vec(job, world, light.address + LIGHT_POS)
        direction = direction + userdata_vec(job, world, light.address + LIGHT_DIRECTION)
        diffuse = maximum(diffuse + userdata_vec(job, world, light.address + LIGHT_COLOR), vec(0.0, 0.0, 0.0))
    if light.follows.first >= 0:
        position = position + _anchor_point(job, world, light.follows)
    else:
        row = sensor_row(job, world)  # the headlight has no body
        if light.body >= 0:
            row = body_row(job, world, light.body)
        position = transform(job.frames[row], position)
        direction = rotate(job.frames[row], direction)
    if light.aims_at.first >= 0:
        direction = _anchor_point(job, world, light.aims_at) - position
    job.light_states[light_state_row(job, world, number)] = LightState(position, normalized(direction), diffuse)


@inline
def place_bodies(job: Job, world: int) -> None:
    """With the sensor and the lights."""
    for body in range(job.body_count):
        _place_body(job, world, body)
    _place_sensor(job, world)
    for light in range(job.light_count):
        _place_light(job, world, light)


@inline
def place_instance(job: Job, world: int, number: int) -> None:
    instance = instance_of(job, world, number)
    frame = compose(job.frames[body_row(job, world, instance.body)], instance.pose)
    job.frames[instance_row(job, world, number)] = frame


@routine
def forward_kinematics(job: Job, world: int) -> None:
    """Fills `job.frames` and `job.light_states`."""
    place_bodies(job, world)
    for number in range(job.instance_count):
        place_instance(job, world, number)


@inline
def exists(job: Job, world: int, number: int) -> bool:
    """Whether this world has chosen an instance."""
    instance = instance_of(job, world, number)
    if instance.choice_address < 0:
        return True
    return userdata_value(job, world, instance.choice_address) == instance.option


@inline
def static_layer(job: Job, world: int) -> int:
    """The number of the layer that holds this world's choices."""
    layer = mutable(0)
    for number in range(job.choice_count):
        choice = job.choices[number]
        digit = choice.options
        for option in range(choice.options):
            if job.options[choice.first_option + option] == userdata_value(job, world, choice.address):
                digit = option
        layer = layer * (choice.options + 1) + digit
    return layer
