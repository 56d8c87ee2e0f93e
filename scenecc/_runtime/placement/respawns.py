"""Places one entity anew, clear of the others."""

from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from scenecc._ir.program import Placement
from scenecc._link import layout
from scenecc._link.index import SceneIndex
from scenecc._rotations import Pose
from scenecc._runtime import streams
from scenecc._runtime.batching import isolated
from scenecc._runtime.data import Data
from scenecc._runtime.kinematics import Kinematics
from scenecc._runtime.placement import footprints
from scenecc._runtime.placement.attempts import random_height
from scenecc._runtime.placement.candidates import Candidates, chosen
from scenecc._runtime.placement.footprints import Footprints
from scenecc._runtime.placement.handles import form_of, merged, read_poses, write_poses
from scenecc._runtime.placement.instances import Instances, grouped
from scenecc._runtime.placement.mounts import sample_mounts
from scenecc._runtime.placement.regions import Regions
from scenecc._runtime.placement.retries import attempts_in_a_turn, first_success
from scenecc._runtime.threefry import uniform_at

Centers = Mapping[str, jax.Array]
"""For some entities, where the instances are in the world, shaped (instances, 3)."""


def respawn(
    index: SceneIndex, regions: Regions, data: Data, key: jax.Array, placement: Placement, starts: Centers
) -> tuple[Data, jax.Array]:
    """Also returns whether no room was found. Entities with a motion count where they started."""
    avoided = [index.placements[name] for name in placement.avoids]
    groups = grouped(avoided, lambda other: other.entity if other.entity in starts else form_of(other))
    groups.append([placement])  # no obstacle, but its own clearance is read with theirs
    centers = jnp.concatenate([_centers(index, data, group, starts) for group in groups])
    asked = Footprints.of(index, data, Instances(each for group in groups for each in group))
    needed = asked.distances(len(centers) - 1)

    parent = Kinematics(index.model, data).pose(index.frame(placement.mount.parent))
    height = parent.inverse().apply(centers[-1:])[:, 2] if random_height(placement) else None
    candidates = Candidates(index, regions, data, Instances([placement]), height)
    positions = candidates.positions(np.arange(layout.SAMPLES))

    @isolated  # or XLA would sample again for every obstacle
    def sample(number: Any) -> jax.Array:
        return candidates.points(0, uniform_at(streams.fold(key, number), positions, 3 * layout.SAMPLES))

    def attempt(number: Any) -> tuple[jax.Array, jax.Array]:
        points = sample(number)
        return chosen(points, candidates.first_free(0, points, centers[:-1].T, needed[:-1], asked.flat[:-1]))

    limit = layout.RESPAWN_SAMPLES // layout.SAMPLES
    point, failed = first_success(attempt, jnp.zeros(3), limit, attempts_in_a_turn([placement]))
    ((_, local, yaw),) = sample_mounts([placement], key, {})
    points = footprints.rested(index, data, placement, point[None])
    moved = write_poses(index, data, placement, parent @ Pose(points, local.quat), yaw)
    return jax.tree.map(lambda new, old: jnp.where(failed, old, new), moved, data), failed


def _centers(index: SceneIndex, data: Data, group: list[Placement], starts: Centers) -> jax.Array:
    return starts[group[0].entity] if group[0].entity in starts else read_poses(index, data, merged(group)).pos
