"""A model's numbers, as NumPy has them on the host or as JAX has them in one world."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import jax.numpy as jnp
import mujoco
import numpy as np

from scenecc._rotations import Array, namespace
from scenecc._trace.tables import Columns, packed


class ModelValues:
    """Gives arrays by their names in MjModel, and notes which were asked for."""

    def __init__(
        self, model: mujoco.MjModel, replaced: Mapping[str, Array] | None = None, userdata: Array = None
    ) -> None:
        self.model = model
        self.xp: Any = jnp if replaced else np
        self.read: set[str] = set()
        self._replaced = replaced or {}
        self._userdata = np.zeros(model.nuserdata) if userdata is None else userdata

    @property
    def userdata(self) -> Array:
        self.read.add("userdata")
        return self._userdata

    def __getitem__(self, name: str) -> Array:
        self.read.add(name)
        own = getattr(self.model, name)
        return self.xp.asarray(self._replaced.get(name, own), float if own.dtype.kind == "f" else int)


class ModelTable(NamedTuple):
    """A table of the kernels that follows from a model's numbers.

    `columns` must read the same fields whatever their values, since that is how a plan knows what the table depends on.
    """

    struct: type
    rows: int
    columns: Callable[[ModelValues], Columns | Array]

    def words(self, values: ModelValues) -> Array:
        """int32 (rows, words in a row)."""
        columns = self.columns(values)
        xp = namespace(*columns.values()) if isinstance(columns, Mapping) and values.xp is np else values.xp
        return packed(self.struct, self.rows, columns, xp)
