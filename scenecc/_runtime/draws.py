"""Reads what one world's episode has drawn from the scene's libraries, and keeps absent instances out of the way."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from scenecc import _rotations as rot
from scenecc._ir import userdata
from scenecc._ir.library import Library, LonePrimitive
from scenecc._link.index import SceneIndex
from scenecc._link.libraries import block_addresses, largest_radii, presence_addresses
from scenecc._link.primitives import SMALLEST
from scenecc._runtime.data import Data

_PARKING = 1000.0  # meters along each axis: above any floor, and far off in its plane too
_PARKED_IN_A_ROW = 64
_PARKING_GAP = 10.0


class Draw:
    """The candidates that a library's instances have. An absent instance counts as the first."""

    def __init__(self, index: SceneIndex, library: Library, data: Data) -> None:
        self.library = library
        blocks = data.userdata[block_addresses(index, library)[:, None] + np.arange(userdata.INSTANCE_SIZE)[None]]
        self.options = jnp.clip(blocks[:, userdata.INSTANCE_OPTION].astype(jnp.int32), 0, len(library.candidates) - 1)
        """(instances,)."""
        self.size_offsets = blocks[:, userdata.INSTANCE_GEOM_SIZE :]
        """(instances, 3)."""

    def pick(self, table: Any) -> jax.Array:
        """(candidates, ...) -> (instances, ...)."""
        return jnp.asarray(np.asarray(table))[self.options]

    def size(self, primitive: LonePrimitive) -> jax.Array:
        """(instances, 3), for those that have drawn this primitive."""
        return jnp.maximum(np.array([primitive.size]) + self.size_offsets, SMALLEST)

    def resized(self, nominal: jax.Array, compute: Callable[[int, LonePrimitive, jax.Array], jax.Array]) -> jax.Array:
        """`nominal` (instances, ...), but `compute(option, primitive, size)` where a size is random."""
        for option, candidate in enumerate(self.library.candidates):
            if candidate.primitive and candidate.primitive.dimensions:
                is_drawn = (self.options == option).reshape(-1, *[1] * (nominal.ndim - 1))
                nominal = jnp.where(
                    is_drawn, compute(option, candidate.primitive, self.size(candidate.primitive)), nominal
                )
        return nominal


def draw_of(index: SceneIndex, data: Data, entity: str) -> Draw | None:
    """None for an entity whose shape is fixed."""
    library = index.libraries.get(entity)
    return Draw(index, library, data) if library and library.candidates else None


def presence(index: SceneIndex, data: Data, bodies: Sequence[int] | np.ndarray) -> jax.Array | None:
    """Whether each body is in this episode, shaped (bodies,); or None if all of them always are."""
    if not index.libraries:
        return None
    addresses = presence_addresses(index)[np.asarray(bodies, int)]
    if (addresses < 0).all():
        return None
    return (addresses < 0) | (data.userdata[addresses] != userdata.ABSENT)


def unless_absent(index: SceneIndex, data: Data, bodies: Sequence[int], values: jax.Array) -> jax.Array:
    """`values` (bodies, ...), with zeros for the absent."""
    present = presence(index, data, bodies)
    if present is None:
        return values
    return jnp.where(present.reshape(-1, *[1] * (values.ndim - 1)), values, jnp.zeros_like(values))


def park_absent(index: SceneIndex, data: Data) -> Data:
    """Puts each absent instance at rest in a spot of its own, far from everything."""
    if not index.libraries:
        return data
    model = index.model
    (roots,) = np.nonzero((presence_addresses(index) >= 0) & (model.body_parentid == 0))
    present = presence(index, data, roots)
    if present is None:
        return data
    absent = ~present[:, None]
    gap = _PARKING_GAP + 4 * largest_radii(index)[np.isin(model.body_rootid[model.geom_bodyid], roots)].max(initial=0)
    row, column = np.divmod(np.arange(len(roots)), _PARKED_IN_A_ROW)
    spots = _PARKING + gap * np.stack([column, row, 0 * row], axis=1)
    poses = np.concatenate([spots, np.tile(rot.IDENTITY, (len(roots), 1))], axis=1)

    def parked(array: jax.Array, where: np.ndarray, among: np.ndarray, values: np.ndarray | float) -> jax.Array:
        return array.at[where].set(jnp.where(absent[among], values, array[where])) if among.any() else array

    is_mocap = model.body_mocapid[roots] >= 0
    mocap = model.body_mocapid[roots[is_mocap]]
    joints = model.body_jntadr[roots[~is_mocap], None]
    positions = model.jnt_qposadr[joints] + np.arange(7)
    dofs = model.jnt_dofadr[joints] + np.arange(6)
    return data.replace(
        mocap_pos=parked(data.mocap_pos, mocap, is_mocap, poses[is_mocap, :3]),
        mocap_quat=parked(data.mocap_quat, mocap, is_mocap, poses[is_mocap, 3:]),
        qpos=parked(data.qpos, positions, ~is_mocap, poses[~is_mocap]),
        qvel=parked(data.qvel, dofs, ~is_mocap, 0.0),
    )
