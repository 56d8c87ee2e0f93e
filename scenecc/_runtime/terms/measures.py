"""What several terms measure. The first axis of each result runs over the term's parts."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np

from scenecc import _rotations as rot
from scenecc._ir.signals import CommandGenerator
from scenecc._ir.terms import Part, Term
from scenecc._link.contact_queries import ContactQuery
from scenecc._link.parts import find_parts, frame_of, sole_depth
from scenecc._link.solid_surface import surface_of_parts
from scenecc._link.terrain import ground_height
from scenecc._runtime.commands import command_of
from scenecc._runtime.derived import DerivedState
from scenecc._runtime.draws import presence
from scenecc._runtime.kinematics import Twist, separation
from scenecc._runtime.surface_distance import surface_distances


def poses(state: DerivedState, parts: Sequence[Part]) -> rot.Pose:
    return state.kinematics.poses([frame_of(state.index, part) for part in parts])


def twists(state: DerivedState, parts: Sequence[Part]) -> Twist:
    """In the world's axes, each shaped (parts, 3)."""
    frames = [frame_of(state.index, part) for part in parts]
    return state.kinematics.twist(lambda kinematics: kinematics.poses(frames))


def present(state: DerivedState, parts: Sequence[Part]) -> jax.Array:
    """False for an instance that this episode lacks."""
    found = presence(state.index, state.data, [state.index.frame(part.frame).body for part in parts])
    return jnp.ones(len(parts), bool) if found is None else found


def along_axes(term: Term, vectors: jax.Array) -> jax.Array:
    """(..., 3), with zeros for the components that do not count."""
    return jnp.where(np.broadcast_to([axis in term.axes for axis in "xyz"], vectors.shape), vectors, 0)


def up_vectors(state: DerivedState, term: Term) -> jax.Array:
    """Each part's z in the world, shaped (parts, 3)."""
    return rot.rotate(poses(state, term.parts).quat, rot.Z)


def heights(state: DerivedState, term: Term) -> jax.Array:
    """Above the frame that the term names, or else above the ground."""
    if term.others:
        return poses(state, term.parts).pos[:, 2] - state.pose(term.others[0]).pos[2]
    return _above_ground(state, term.parts)


def foot_heights(state: DerivedState, term: Term) -> jax.Array:
    return _above_ground(state, term.parts) - np.array([sole_depth(state.index, part) for part in term.parts])


def _above_ground(state: DerivedState, parts: Sequence[Part]) -> jax.Array:
    points = poses(state, parts).pos
    return points[:, 2] - ground_height(state.index, points)


def least_distance(state: DerivedState, term: Term) -> tuple[jax.Array, jax.Array]:
    """Between the parts and the others, in a disc's plane for a disc; and whether this episode has any such pair."""
    distances = _from_surface(state, term) if term.measure_from == "surface" else _from_origins(state, term)
    least = distances.min(initial=jnp.inf)
    exists = least != jnp.inf
    return jnp.where(exists, least, 0), exists


def _from_surface(state: DerivedState, term: Term) -> jax.Array:
    """Shaped (others,), and infinite for the absent."""
    others = find_parts(state.index, term.others)
    geoms = surface_of_parts(state.index, term.parts, term.at)
    return jnp.where(present(state, others), surface_distances(state, geoms, poses(state, others).pos), jnp.inf)


def _from_origins(state: DerivedState, term: Term) -> jax.Array:
    """Shaped (parts, others), and infinite for the absent."""
    points = poses(state, term.parts).pos
    distances = [jnp.zeros((len(points), 0))]
    for ref in term.others:
        others = find_parts(state.index, [ref])
        goals = poses(state, others)
        goals = rot.Pose(jnp.broadcast_to(goals.pos, (len(points), *goals.pos.shape)), goals.quat[None])
        offsets = separation(points[:, None], goals, flat=state.index.is_disc(ref))
        is_pair = present(state, term.parts)[:, None] & present(state, others)[None]
        distances.append(jnp.where(is_pair, rot.norm(along_axes(term, offsets)), jnp.inf))
    return jnp.concatenate(distances, axis=1)


def touching(state: DerivedState, term: Term) -> jax.Array:
    return jnp.array([state.touching(ContactQuery.of_part(part, term)) for part in term.parts], bool)


def contact_forces(state: DerivedState, term: Term) -> jax.Array:
    """Shaped (parts, 3)."""
    return jnp.array([state.contact_force(ContactQuery.of_part(part, term)) for part in term.parts]).reshape(-1, 3)


def commanded(state: DerivedState, term: Term) -> jax.Array:
    """The term's command, as the policy saw it, shaped (size,)."""
    assert term.sensor is not None
    command = state.index.sensors[term.sensor.name].probe
    assert isinstance(command, CommandGenerator)
    return command_of(command, state.data)
