"""Which channels the page shows, and their values at a snapshot."""

import dataclasses
import functools

import jax
import numpy as np

from scenecc._ir.depth import PointCloud
from scenecc._ir.program import RayCaster, Sensor
from scenecc._link.compiled import Compiled
from scenecc._runtime import snapshots
from scenecc._runtime.engine import Engine
from scenecc._suites.catalog import make_python_task
from scenecc._watch.recording import Arrays
from scenecc._watch.replay import Replayer, SensorChannel, without_noise
from scenecc._watch.viewer.frames import TASK_PREFIX


class Readings:
    """Every observed channel as the policy saw it, and every camera, ray caster and cloud even if unobserved."""

    def __init__(self, compiled: Compiled) -> None:
        self._compiled = compiled
        observed = compiled.program.observed_channels
        self.channels: dict[str, list[str]] = {}
        """By sensor, those that are shown. Cameras come first."""
        self.true_distances: dict[str, str] = {}
        """By ray caster, the key of its distances without noise or delay, which end on the surfaces."""
        replayed: list[SensorChannel] = []
        for sensor in sorted(compiled.program.sensors, key=lambda sensor: sensor.camera is None):
            always = _always_shown(sensor)
            names = [name for name in sensor.channels if name in always or (sensor.name, name) in observed]
            if names:
                self.channels[sensor.name] = names
                replayed += [(sensor, name) for name in names]
            if isinstance(sensor.probe, RayCaster) and not sensor.camera:
                true = without_noise(sensor)
                if true != sensor:
                    true = dataclasses.replace(true, name=f"{sensor.name}.true")  # no scene's sensor has a dot
                    replayed.append((true, "distance"))
                self.true_distances[sensor.name] = f"{true.name}.distance"
        self._replayer = Replayer(compiled, replayed) if replayed else None
        self._task_observes = bool(getattr(make_python_task(compiled), "own_observations", None))

    def read(self, snapshot: Arrays) -> Arrays:
        """By `sensor.channel`, and a Python task's own observations by TASK_PREFIX and their names."""
        of_sensors = self._replayer.read_one(snapshot) if self._replayer else {}
        return of_sensors | self._of_task(snapshot)

    def images(self, readings: Arrays) -> Arrays:
        assert self._replayer is not None
        return self._replayer.images(readings)

    def _of_task(self, snapshot: Arrays) -> Arrays:
        """A live frame holds them. Those of a task that the scene names can be computed from a whole snapshot."""
        held = {name: value for name, value in snapshot.items() if name.startswith(TASK_PREFIX)}
        if held or not self._task_observes or "scene" not in snapshot:
            return held
        try:
            return {name: np.asarray(value) for name, value in self._observe_task(snapshot).items()}
        except ValueError:  # it was recorded with another task, which alone could say
            self._task_observes = False
            return {}

    @functools.cached_property
    def _observe_task(self) -> jax.stages.Wrapped:
        engine = Engine(self._compiled, None, "mujoco", "auto")

        def observe(snapshot: Arrays) -> dict[str, jax.Array]:
            obs = snapshots.restore(engine, snapshot).obs
            return {TASK_PREFIX + name: obs[name] for name in engine.own_observations}

        return jax.jit(observe)


def _always_shown(sensor: Sensor) -> tuple[str, ...]:
    if isinstance(sensor.probe, RayCaster):
        return ("rgb",) if sensor.camera else ("distance",)
    return sensor.channels if isinstance(sensor.probe, PointCloud) else ()
