"""Settles what a program says of each sensor's channels, once the observations are known."""

import dataclasses
from collections.abc import Sequence

from scenecc._build.randomization import RandomizationPlan
from scenecc._ir import userdata
from scenecc._ir.program import Observation, Probe, Sensor
from scenecc._link.sensors import SENSORS


def settle_channels(sensor: Sensor, observations: Sequence[Observation], plan: RandomizationPlan) -> Sensor:
    """A channel that nothing observes leaves no trace in the model or the fingerprint."""
    rows = SENSORS[sensor.kind].channels
    observed = _observed(sensor, observations)
    channels = tuple(name for name in sensor.channels if rows[name].always_listed or name in observed)
    probe = sensor.probe
    if isinstance(probe, Probe) and counts_air_time(sensor, observations):
        probe = dataclasses.replace(probe, air_time_address=plan.reserve(userdata.AIR_TIME_SIZE))
    return dataclasses.replace(sensor, channels=channels, probe=probe)


def counts_air_time(sensor: Sensor, observations: Sequence[Observation]) -> bool:
    """Whether it needs room in `userdata` for that."""
    return "air_time" in _observed(sensor, observations)


def _observed(sensor: Sensor, observations: Sequence[Observation]) -> set[str]:
    return {channel for each in observations for name, channel in each.channels if name == sensor.name}
