"""Settles what depends on the channels' shapes: room in `userdata` for noise, delays, commands and the last action."""

import dataclasses

from scenecc._build.actions import settle_group
from scenecc._build.randomization import RandomizationPlan
from scenecc._diagnostics import KeyPath, PlacedFaultError, Report
from scenecc._ir import userdata
from scenecc._ir.program import Channel, Program, RayCaster, Sensor
from scenecc._ir.signals import ChannelNoise, CommandGenerator, Transform
from scenecc._ir.values import Distribution, Value
from scenecc._link.actions import action_names
from scenecc._link.index import SceneIndex
from scenecc._link.specs import is_spoiled, part_spec, reading_shape
from scenecc._link.terms import kind_of


def needs_userdata(sensor: Sensor) -> bool:
    has_random_noise = any(noise.random for noise in sensor.noise_terms)
    return sensor.kind in ("action", "command") or has_random_noise or sensor.random_delay is not None


def settle_signals(index: SceneIndex, plan: RandomizationPlan, report: Report) -> Program:
    """Returns the program with its addresses. Shapes are known only once every name is right."""
    program = index.program
    if report.failed:
        return program
    for observation in program.observations:
        for channel, transform in observation.parts:
            with report.catching(transform.at):
                _check_transform(index, channel, transform, report)
    sensors = []
    for sensor in program.sensors:
        with report.catching(sensor.at):
            sensors.append(_settled(index, sensor, plan))
    actions = []
    for group in program.actions:
        with report.catching(group.at):
            actions.append(settle_group(index, group, plan))
    program = dataclasses.replace(program, actions=tuple(actions))
    action_address = None
    if readers := [sensor for sensor in program.sensors if sensor.kind == "action"]:
        size = len(action_names(index))
        action_address = plan.reserve(size)
        if not size:
            remedy = "add a robot with actuators, or remove the sensor"
            report.error(readers[0].at, "no-actions", "the scene has no actions to read", remedy, on_key=True)
    elif any(kind_of(reward).last_action for reward in program.rewards):
        action_address = plan.reserve(len(action_names(index)))
    return dataclasses.replace(program, sensors=tuple(sensors), action_address=action_address)


def _settled(index: SceneIndex, sensor: Sensor, plan: RandomizationPlan) -> Sensor:
    probe = sensor.probe
    if isinstance(probe, CommandGenerator):
        if probe.every and not probe.random:
            message = "`every` does nothing, since the command is always the same"
            raise PlacedFaultError(probe.every.at, "unused-key", message, "make `value` random, or remove `every`")
        probe = dataclasses.replace(probe, address=plan.reserve(userdata.COMMAND_VALUE + probe.size))
    delay = sensor.random_delay
    if delay:
        delay = dataclasses.replace(delay, address=plan.reserve(1))
    terms = tuple(_settled_noise(index, sensor, noise, plan) for noise in sensor.noise_terms)
    return dataclasses.replace(sensor, probe=probe, random_delay=delay, noise_terms=terms)


def _settled_noise(index: SceneIndex, sensor: Sensor, noise: ChannelNoise, plan: RandomizationPlan) -> ChannelNoise:
    components = 0
    if noise.bias:
        channel = sensor.name, noise.channel
        shape = reading_shape(index, channel)
        if isinstance(sensor.probe, RayCaster):  # all rays share a bias
            shape = shape[len(sensor.probe.pattern.shape) :]
        components = shape[-1] if shape else 1
        _check_length(len(noise.bias.nominal), components, channel, noise.bias.at)
        noise = dataclasses.replace(noise, bias=_widened(noise.bias, components))
    if not noise.random:
        return noise
    return dataclasses.replace(noise, address=plan.reserve(userdata.NOISE_BIAS + components))


def _widened(value: Value, width: int) -> Value:
    """One number's distribution, for each of `width` components by itself."""
    if len(value.nominal) == width:
        return value
    (part,) = value.parts
    if part.kind == "choice":
        return Value((part,) * width, value.at)
    return Value((Distribution(part.kind, tuple(row * width for row in part.rows)),), value.at)


def _check_transform(index: SceneIndex, channel: Channel, transform: Transform, report: Report) -> None:
    width = reading_shape(index, channel)[-1]
    if transform.components:
        if max(transform.components) >= width:
            message = f"`{'.'.join(channel)}` has {width} components, so none is number {max(transform.components)}"
            remedy = f"write numbers from 0 to {width - 1}"
            raise PlacedFaultError((*transform.at, "components"), "out-of-range", message, remedy)
        width = len(transform.components)
    if transform.encoding == "rotation_matrix" and width % 4:
        message = f"{width} numbers of `{'.'.join(channel)}` are not quaternions, which have 4 each"
        remedy = "name a channel of quaternions, or pick them with `components`"
        raise PlacedFaultError((*transform.at, "encoding"), "wrong-length", message, remedy)
    width = part_spec(index, channel, transform).shape[-1]
    for name, numbers in (("scale", transform.scale), ("offset", transform.offset)):
        if numbers:
            _check_length(len(numbers), width, channel, (*transform.at, name))
    if transform.clean and not is_spoiled(index, channel):
        message = f"`clean` does nothing, since `{'.'.join(channel)}` has no noise and no delay"
        report.warn((*transform.at, "clean"), "unused-key", message, "remove `clean`", on_key=True)


def _check_length(found: int, components: int, channel: Channel, at: KeyPath) -> None:
    if found not in (1, components):
        message = f"`{at[-1]}` has {found} numbers, and `{'.'.join(channel)}` takes {components}"
        remedy = "write one number" if components == 1 else f"write one number for all, or a list of {components}"
        raise PlacedFaultError(at, "wrong-length", message, remedy)
