"""Several entities as one table, with a row for each instance.

A program that reads tables is as short for forty entities as for one, and so it compiles as fast.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from scenecc._ir.program import Placement, Region


class Instances:
    def __init__(self, placements: Iterable[Placement]) -> None:
        self.placements = list(placements)
        self.owners = np.repeat(np.arange(len(self.placements)), [len(each.handles) for each in self.placements])
        """For each row, which of the placements it belongs to."""
        self.numbers = np.arange(len(self.owners)) - np.searchsorted(self.owners, self.owners)
        """For each row, which of its entity's instances it is."""

    def __len__(self) -> int:
        return len(self.owners)

    def column(self, of_entity: Callable[[Placement], Any]) -> np.ndarray:
        """(rows, ...), from what an entity's instances share."""
        return np.array([of_entity(placement) for placement in self.placements])[self.owners]

    def rows(self, placements: Sequence[Placement]) -> np.ndarray:
        names = self.column(lambda placement: placement.entity)
        return np.concatenate([np.flatnonzero(names == placement.entity) for placement in placements])

    def joined(self, of_entity: Callable[[Placement], Any]) -> Any:
        """(rows, ...), from each entity's (instances, ...), and NumPy's if they all are."""
        parts = [of_entity(placement) for placement in self.placements]
        if all(isinstance(part, np.ndarray) for part in parts):
            return np.concatenate(parts)
        return jnp.concatenate(parts)


def grouped(placements: Iterable[Placement], by: Callable[[Placement], Hashable]) -> list[list[Placement]]:
    groups = defaultdict(list)
    for placement in placements:
        groups[by(placement)].append(placement)
    return list(groups.values())


def row_of(column: np.ndarray | jax.Array, row: Any) -> Any:
    """`column[row]` for a traced row, and a constant if the rows are all the same."""
    if isinstance(column, np.ndarray) and (column == column[0]).all():
        return column[0]
    return jax.lax.dynamic_index_in_dim(column, row, keepdims=False, allow_negative_indices=False)


def region_of(placement: Placement) -> Region:
    assert placement.region is not None
    return placement.region
