"""What each kind of condition bounds. A function returns the values, and which of them this episode has."""

import jax
import jax.numpy as jnp

from scenecc import _rotations as rot
from scenecc._ir.terms import Condition
from scenecc._runtime.derived import DerivedState
from scenecc._runtime.terms import measures

Values = tuple[jax.Array, jax.Array]


def height(term: Condition, state: DerivedState) -> Values:
    return measures.heights(state, term), measures.present(state, term.parts)


def tilt(term: Condition, state: DerivedState) -> Values:
    up = measures.up_vectors(state, term)
    return jnp.arctan2(rot.norm(up[:, :2]), up[:, 2]), measures.present(state, term.parts)


def distance(term: Condition, state: DerivedState) -> Values:
    return measures.least_distance(state, term)


def speed(term: Condition, state: DerivedState) -> Values:
    velocities = measures.along_axes(term, measures.twists(state, term.parts).linear)
    return rot.norm(velocities), measures.present(state, term.parts)


def contact(term: Condition, state: DerivedState) -> Values:
    present = measures.present(state, term.parts)
    if term.above is None and term.below is None:
        return measures.touching(state, term), present
    return rot.norm(measures.contact_forces(state, term)), present


def steps(term: Condition, state: DerivedState) -> Values:
    duration = state.index.program.substeps * state.index.model.opt.timestep
    return jnp.round(state.data.time / duration), jnp.array(True)


def command(term: Condition, state: DerivedState) -> Values:
    return rot.norm(measures.commanded(state, term)), jnp.array(True)
