"""Computes sensors' readings again from snapshots."""

import dataclasses
from collections.abc import Iterable

import jax
import numpy as np

from scenecc._ir.program import Observation, RayCaster, Sensor
from scenecc._link.compiled import Compiled
from scenecc._link.index import SceneIndex
from scenecc._runtime import snapshots
from scenecc._runtime.rendering import ideal
from scenecc._runtime.sensors.history import History
from scenecc._runtime.sensors.pipeline import SensorPipeline
from scenecc._watch.recording import Arrays


def without_noise(sensor: Sensor) -> Sensor:
    """Without noise, dropout, delay or stacking."""
    probe = dataclasses.replace(sensor.probe, dropout=0.0) if isinstance(sensor.probe, RayCaster) else sensor.probe
    return dataclasses.replace(ideal(sensor), probe=probe, noise=())


def is_observed(index: SceneIndex, sensor: Sensor) -> bool:
    """Whether a policy reads this very sensor. It does not read a resized copy."""
    names = {name for observation in index.program.observations for name, _ in observation.channels}
    return sensor.name in names and sensor == index.sensors[sensor.name]


class Replayer:
    """Reads an observed sensor as the policy did, giving the newest frame of a stack, and any other flawlessly."""

    def __init__(self, compiled: Compiled, shown: Iterable[tuple[Sensor, str]]) -> None:
        self.shown = {
            f"{sensor.name}.{channel}": (
                sensor if is_observed(compiled.index, sensor) else without_noise(sensor),
                channel,
            )
            for sensor, channel in shown
        }
        sensors = tuple({sensor.name: sensor for sensor, _ in self.shown.values()}.values())
        wanted = tuple(Observation(name, ((s.name, channel),), False) for name, (s, channel) in self.shown.items())
        # The C engine gives contacts and accelerations at once, where MJX would first compile.
        self._history = History(SensorPipeline(compiled.observing(sensors, wanted), "mujoco", "auto"))
        self._read = jax.jit(jax.vmap(self._read_one))

    def __call__(self, batch: Arrays) -> Arrays:
        """From snapshots with one leading axis to readings, by `sensor.channel`."""
        needed = {
            name: batch[name] for name in batch if name in ("key", "steps") or name.startswith(("data/", "past/"))
        }
        readings = self._read(needed)
        return {name: np.asarray(readings[name]) for name in self.shown}

    def _read_one(self, snapshot: Arrays) -> dict[str, jax.Array]:
        kept = self._history.longest  # a sensor that is not shown may need more
        recent = {
            name: value[len(value) - kept :] if name.startswith("past/") else value for name, value in snapshot.items()
        }
        readings, _ = snapshots.observe(self._history, recent)
        return {
            name: readings[name][-1] if sensor.stack else readings[name] for name, (sensor, _) in self.shown.items()
        }
