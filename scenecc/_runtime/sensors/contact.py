"""Contact between the sensor's parent and its targets."""

import jax

from scenecc._ir.program import Sensor
from scenecc._link.contact_queries import ContactQuery
from scenecc._runtime.air_time import air_time
from scenecc._runtime.derived import DerivedState


def measure(state: DerivedState, sensor: Sensor, channel: str) -> jax.Array:
    """`touching` and `air_time` are shaped (1,). `force` is in the sensor's axes, shaped (3,)."""
    query = ContactQuery.of_sensor(sensor)
    frame = state.index.sensor_frame(sensor)
    channels = {
        "touching": lambda: state.touching(query)[None],
        "force": lambda: state.in_axes_of(frame, state.contact_force(query)),
        "air_time": lambda: air_time(state, sensor),
    }
    return channels[channel]()
