"""Proprioception: joint positions and velocities."""

import jax
import numpy as np

from scenecc._ir.program import Sensor
from scenecc._link.index import POSITIONS, VELOCITIES
from scenecc._runtime.derived import DerivedState
from scenecc._runtime.draws import unless_absent


def measure(state: DerivedState, sensor: Sensor, channel: str) -> jax.Array:
    """`position` has a number for each hinge or slide and 4 for a ball; `velocity` has 3 for a ball."""
    index = state.index
    joints = index.joints(sensor.probe.targets)
    channels = {
        "position": lambda: state.data.qpos[index.qpos_addresses(joints)],
        "velocity": lambda: state.data.qvel[index.dof_addresses(joints)],
    }
    widths = POSITIONS if channel == "position" else VELOCITIES
    bodies = np.repeat(index.model.jnt_bodyid[joints], [widths[kind] for kind in index.model.jnt_type[joints]])
    return unless_absent(index, state.data, bodies.tolist(), channels[channel]())
