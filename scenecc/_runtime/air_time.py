"""The seconds since each `contact` sensor last touched anything, counted in whole steps.

An observed air time is in `userdata`. One that only a Python task reads is in that task's memory, since room in
`userdata` would change the model of every scene that has such a sensor.
"""

import jax
import jax.numpy as jnp
import numpy as np

from scenecc._faults import FaultError
from scenecc._ir.program import Probe, Sensor
from scenecc._link.contact_queries import ContactQuery
from scenecc._runtime.data import ExternalData
from scenecc._runtime.derived import DerivedState
from scenecc._runtime.events.event import with_offsets


def air_time(state: DerivedState, sensor: Sensor) -> jax.Array:
    """Shaped (1,). For that before a step, give the state before it."""
    if isinstance(state.data, ExternalData) and state.data.applied:
        raise ValueError(
            f"{sensor.name}.air_time is counted by an environment's steps, and a simulator's own data has no such "
            "count; use scene.env() or scene.vector_env(), or observe `touching`"
        )
    if (address := _address(sensor)) is not None:
        return state.data.userdata[address : address + 1]
    if state.task_air_times is None:
        message = f"nothing has counted `{sensor.name}.air_time`"
        raise FaultError("not-counted", message, "add it to the scene's `observations`")
    return jnp.asarray(state.task_air_times.setdefault(sensor.name, np.zeros(1)))


def next_air_time(after: DerivedState, sensor: Sensor, before: jax.Array) -> jax.Array:
    """From that `before` a step (1,), and the state that its physics has left."""
    duration = after.index.program.substeps * after.index.model.opt.timestep
    return jnp.where(after.touching(ContactQuery.of_sensor(sensor)), 0, before + duration)


def count_air_times(after: DerivedState) -> DerivedState:
    """Moves those in `userdata` on by a step. The contacts that it finds are kept for whatever reads them next."""
    for sensor in after.index.program.sensors:
        if (address := _address(sensor)) is not None:
            counted = next_air_time(after, sensor, air_time(after, sensor))
            after = after.with_data(with_offsets(after.data, address, counted), affects_physics=False)
    return after


def _address(sensor: Sensor) -> int | None:
    return sensor.probe.air_time_address if isinstance(sensor.probe, Probe) else None
