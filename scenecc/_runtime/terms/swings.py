"""Follows each foot from one touch to the next, in `userdata`."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from scenecc._ir import userdata
from scenecc._ir.terms import Reward
from scenecc._runtime.derived import DerivedState
from scenecc._runtime.events.event import with_offsets
from scenecc._runtime.terms.measures import foot_heights, touching


class Swing(NamedTuple):
    """Each is shaped (feet,), and is 0 for a foot that touches."""

    air_time: jax.Array
    peak: jax.Array


def _addresses(term: Reward) -> np.ndarray:
    assert term.address is not None
    return term.address + userdata.SWING_SIZE * np.arange(len(term.parts))


def swing_of(state: DerivedState, term: Reward) -> Swing:
    values, addresses = state.data.userdata, _addresses(term)
    return Swing(values[addresses + userdata.SWING_AIR_TIME], values[addresses + userdata.SWING_PEAK])


def follow_swings(after: DerivedState) -> DerivedState:
    """Moves them on by a step, given the state that its physics has left."""
    index = after.index
    duration = index.program.substeps * index.model.opt.timestep
    for term in index.program.rewards:
        if term.address is not None:
            air_time, peak = swing_of(after, term)
            blocks = jnp.stack([air_time + duration, jnp.maximum(peak, foot_heights(after, term))], axis=1)
            blocks = jnp.where(touching(after, term)[:, None], 0, blocks)
            after = after.with_data(with_offsets(after.data, _addresses(term), blocks), affects_physics=False)
    return after
