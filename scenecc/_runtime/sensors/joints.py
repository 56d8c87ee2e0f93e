"""Proprioception: joint positions and velocities."""

import jax

from scenecc._ir.program import Sensor
from scenecc._runtime.derived import DerivedState


def measure(state: DerivedState, sensor: Sensor, channel: str) -> jax.Array:
    """`position` has a number for each hinge or slide and 4 for a ball; `velocity` has 3 for a ball."""
    index = state.index
    joints = index.joints(sensor.probe.targets)
    channels = {
        "position": lambda: state.data.qpos[index.qpos_addresses(joints)],
        "velocity": lambda: state.data.qvel[index.dof_addresses(joints)],
    }
    return channels[channel]()
