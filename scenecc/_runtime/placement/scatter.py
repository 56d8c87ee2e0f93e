"""Places instances in turn, each at the first of its samples that is clear of those before it."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from scenecc import _rotations as rot
from scenecc._ir.program import Placement
from scenecc._link import layout
from scenecc._link.index import SceneIndex
from scenecc._runtime import batching, streams
from scenecc._runtime.data import Data
from scenecc._runtime.placement import footprints
from scenecc._runtime.placement.candidates import Candidates, chosen
from scenecc._runtime.placement.footprints import Footprints
from scenecc._runtime.placement.instances import Instances, region_of, row_of
from scenecc._runtime.threefry import uniform_at

# One of the first few samples nearly always fits, so a CPU tests them a few at a time: fewer among many obstacles.
_MANY_OBSTACLES = 32
_SAMPLES_AMONG_FEW = 32
_SAMPLES_AMONG_MANY = 8
_ALL_SAMPLES = np.arange(layout.SAMPLES)


class _Progress(NamedTuple):
    table: jax.Array
    row: Any
    """The instance that is being placed. It ends at the number of rows, or above that if one found no room."""
    tried: Any
    """How many of its samples came before `points`."""
    points: jax.Array


class Scatter:
    """What every attempt at some instances shares in one episode.

    An attempt fills a table with a column for each obstacle, and then one for each of these instances. Its first three
    rows are the center in the world, and its last three, which may be the same, that in the parent's frame.
    """

    def __init__(
        self,
        index: SceneIndex,
        data: Data,
        key: jax.Array,
        obstacles: list[Placement],
        own: list[Placement],
        order: list[str],
    ) -> None:
        """`order` has the names of all that the reset places."""
        self.instances = Instances(own)
        self._key = key
        self._streams = streams.stream_each(key, [region_of(placement).at for placement in own])
        columns = Instances(obstacles + own)
        self._first_column = len(columns) - len(self.instances)
        self._footprints = Footprints.of(index, data, columns)
        self._rises = self.instances.joined(lambda placement: footprints.rises(index, data, placement))

        def avoided_by(placement: Placement) -> np.ndarray:
            later = set(order[order.index(placement.entity) + 1 :])
            names = {placement.entity, *placement.avoids} - later
            not_yet_placed = np.arange(len(columns)) >= columns.rows([placement])[0]
            return columns.column(lambda other: other.entity in names) | not_yet_placed

        self._avoided = np.array([avoided_by(placement) for placement in own])
        """(placements, columns). Where it does not matter it is true, so that the rows are often all the same."""

    def place(
        self, candidates: Candidates, obstacles: jax.Array, attempt: Any, crowd_round: Any
    ) -> tuple[jax.Array, jax.Array, jax.Array]:
        """Returns the points (rows, 3), the `obstacles` (3, n) with them added, and whether all found room."""
        table = jnp.pad(obstacles, ((0, 0), (0, len(self.instances))))
        if not (candidates.in_world and isinstance(self._rises, np.ndarray)):
            table = jnp.concatenate([table, table])
        keys = streams.fold_each(self._streams, attempt)[self.instances.owners]
        if crowd_round is not None:
            table, found = self._all_at_once(candidates, table, self._shared_samples(candidates, keys, crowd_round))
        else:
            keys = streams.fold_each(keys, self.instances.numbers)

            def samples(row: Any, numbers: Any = _ALL_SAMPLES) -> jax.Array:
                return uniform_at(row_of(keys, row), candidates.positions(numbers), 3 * layout.SAMPLES)

            fill = self._few_at_a_time if batching.on_cpu() else self._all_at_once
            table, found = fill(candidates, table, samples)
        points = table[-3:, self._first_column :].T
        return footprints.raised(points, self._rises), table[:3], found

    def _shared_samples(self, candidates: Candidates, keys: jax.Array, crowd_round: Any) -> Callable[[Any], jax.Array]:
        """For an attempt that runs beside many others, under `vmap`.

        Random numbers would take most of the time, so the attempts of a round share their samples, and each shifts
        them at random, modulo 1. Within an attempt the samples are still independent and uniform.
        """
        instances = self.instances
        counts = instances.column(lambda placement: len(placement.handles))[:, None, None]
        numbers = instances.numbers[:, None]
        shared = streams.stream_each(self._key, [(*region_of(each).at, "crowded") for each in instances.placements])
        shared = streams.fold_each(shared, crowd_round)[instances.owners, None, None]
        positions = candidates.positions(numbers * layout.SAMPLES + _ALL_SAMPLES[None])
        unshifted = uniform_at(shared, positions, 3 * layout.SAMPLES * counts)
        shifts = uniform_at(keys[:, None, None], candidates.positions(numbers), 3 * counts)

        def samples(row: Any) -> jax.Array:
            moved = row_of(unshifted, row) + row_of(shifts, row)
            return moved - jnp.floor(moved)

        return samples

    def _all_at_once(
        self, candidates: Candidates, table: jax.Array, samples: Callable[[Any], jax.Array]
    ) -> tuple[jax.Array, jax.Array]:
        """One turn for each instance, even after a failure: an accelerator waits for the host in any other loop."""

        def turn(row: Any, state: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
            table, found = state
            points = batching.isolated(lambda: candidates.points(row, samples(row)))()
            table, fits = self._put(candidates, table, row, points)
            return table, found & (fits | self._is_absent(row))

        return jax.lax.fori_loop(0, len(self.instances), turn, (table, jnp.array(True)))

    def _few_at_a_time(
        self, candidates: Candidates, table: jax.Array, samples: Callable[[Any, Any], jax.Array]
    ) -> tuple[jax.Array, jax.Array]:
        """Each turn samples for the next, since XLA would otherwise sample again for every obstacle."""
        rows = len(self.instances)
        count = _SAMPLES_AMONG_MANY if table.shape[1] > _MANY_OBSTACLES else _SAMPLES_AMONG_FEW

        def turn(now: _Progress) -> _Progress:
            table, fits = self._put(candidates, now.table, now.row, now.points)
            fits &= now.tried >= 0
            is_done = fits | (now.tried + count >= layout.SAMPLES)
            row = jnp.where(is_done, jnp.where(fits | self._is_absent(now.row), now.row + 1, rows + 1), now.row)
            tried = jnp.where(is_done, 0, now.tried + count)
            numbers = jnp.minimum(tried + jnp.arange(count), layout.SAMPLES - 1)
            return _Progress(table, row, tried, candidates.points(row, samples(row, numbers)))

        start = _Progress(table, 0, -count, jnp.zeros((3, count)))
        end = jax.lax.while_loop(lambda now: now.row < rows, turn, start)
        return end.table, end.row == rows

    def _is_absent(self, row: Any) -> Any:
        return ~row_of(self._footprints.present[self._first_column :], row)

    def _put(
        self, candidates: Candidates, table: jax.Array, row: Any, points: jax.Array
    ) -> tuple[jax.Array, jax.Array]:
        """Writes the first of the points (3, n) that is free, and says whether there is one."""

        @batching.isolated  # XLA runs a loop's body much faster if that has at most eight parts
        def first_free() -> jax.Array:
            column = self._first_column + row
            avoided = row_of(self._avoided, row_of(self.instances.owners, row)) & (jnp.arange(table.shape[1]) < column)
            needed = self._footprints.distances(column) * avoided
            return candidates.first_free(row, points, table[:3], needed, self._footprints.flat)

        point, fits = chosen(points, first_free())
        if len(table) > 3:
            point = jnp.concatenate([candidates.to_world(row, point + rot.Z * row_of(self._rises, row)), point])
        column = self._first_column + row
        return jax.lax.dynamic_update_index_in_dim(table, point, column, 1, allow_negative_indices=False), fits
