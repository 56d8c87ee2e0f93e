"""Computes sensors' readings again from snapshots."""

import dataclasses
from collections.abc import Iterable, Mapping

import jax
import numpy as np

from scenecc._images import to_image
from scenecc._ir.depth import PointCloud
from scenecc._ir.program import Observation, RayCaster, Sensor
from scenecc._link.compiled import Compiled
from scenecc._link.index import SceneIndex
from scenecc._runtime import snapshots
from scenecc._runtime.rendering import ideal
from scenecc._runtime.sensors.history import replay_history
from scenecc._watch.recording import Arrays

SensorChannel = tuple[Sensor, str]


def without_noise(sensor: Sensor) -> Sensor:
    """Without noise, holes, delay or stacking."""
    probe = sensor.probe
    if isinstance(probe, RayCaster):
        probe = dataclasses.replace(probe, dropout=0.0, depth_model=None, min_range=0.0)
    if isinstance(probe, PointCloud):
        probe = dataclasses.replace(probe, clean=True)
    return dataclasses.replace(ideal(sensor), probe=probe, noise=(), noise_terms=())


def has_depth_model(sensor: Sensor) -> bool:
    return isinstance(sensor.probe, RayCaster) and sensor.probe.depth_model is not None


def is_observed(index: SceneIndex, sensor: Sensor) -> bool:
    """Whether a policy reads this very sensor. It does not read a resized copy, nor a `clean` channel."""
    names = {name for name, _ in index.program.channels_observed(clean=False)}
    return sensor.name in names and sensor == index.sensors[sensor.name]


def observing_only(compiled: Compiled, channels: Mapping[str, SensorChannel]) -> Compiled:
    """The same scene with one observation for each of these channels, under its key, and no other."""
    sensors = {sensor.name: sensor for sensor, _ in channels.values()}
    for sensor in list(sensors.values()):
        _add_cloud_sources(compiled.index, sensor, sensors)
    observations = [
        Observation(key, channels=((sensor.name, channel),), joined=False)
        for key, (sensor, channel) in channels.items()
    ]
    return compiled.observing(tuple(sensors.values()), tuple(observations))


def _add_cloud_sources(index: SceneIndex, sensor: Sensor, sensors: dict[str, Sensor]) -> None:
    """A cloud reads the scene's own sensors, even where `sensors` has a resized or noiseless one of that name."""
    if not isinstance(sensor.probe, PointCloud):
        return
    refs = []
    for ref in sensor.probe.sources:
        source = index.sensors[ref.name]
        if sensors.get(source.name, source) != source:
            source = dataclasses.replace(source, name=f"{source.name}.source")  # no scene's sensor has a dot
        sensors[source.name] = source
        refs.append(dataclasses.replace(ref, name=source.name))
    sensors[sensor.name] = dataclasses.replace(sensor, probe=dataclasses.replace(sensor.probe, sources=tuple(refs)))


class Replayer:
    """Reads an observed sensor as the policy did, giving the newest frame of a stack, and any other without noise."""

    def __init__(self, compiled: Compiled, channels: Iterable[SensorChannel]) -> None:
        self.channels: dict[str, SensorChannel] = {}
        """By `sensor.channel`."""
        for sensor, channel in channels:
            if not is_observed(compiled.index, sensor):
                sensor = without_noise(sensor)
            self.channels[f"{sensor.name}.{channel}"] = sensor, channel
        # The C engine gives contacts and accelerations at once, where MJX would first compile.
        self._history = replay_history(observing_only(compiled, self.channels), "mujoco", "auto")
        self._read_batch = jax.jit(jax.vmap(self._read_world))

    def __call__(self, batch: Arrays) -> Arrays:
        """From snapshots (worlds, ...) to readings (worlds, ...), by `sensor.channel`."""
        needed = {
            name: batch[name] for name in batch if name in ("key", "steps") or name.startswith(("data/", "past/"))
        }
        readings = self._read_batch(needed)
        return {key: np.asarray(readings[key]) for key in self.channels}

    def read_one(self, snapshot: Arrays) -> Arrays:
        """The same for one world, without the leading axis."""
        readings = self({name: value[None] for name, value in snapshot.items()})
        return {key: value[0] for key, value in readings.items()}

    def images(self, readings: Arrays) -> Arrays:
        """Some of one world's readings, each as uint8 (height, width, 3)."""
        return {key: to_image(*self.channels[key], reading) for key, reading in readings.items()}

    def _read_world(self, snapshot: Arrays) -> dict[str, jax.Array]:
        recent = dict(snapshot)
        for name, value in snapshot.items():
            if name.startswith("past/"):  # a sensor that is not replayed may have needed more
                recent[name] = value[len(value) - self._history.longest :]
        readings, _ = snapshots.observe(self._history, recent)
        return {key: readings[key][-1] if sensor.stack else readings[key] for key, (sensor, _) in self.channels.items()}
