"""Lets MJX, which tests every pair of geoms in every substep, collide with only the nearest boxes of a terrain."""

from collections.abc import Container
from typing import Any

import jax
import jax.numpy as jnp
import mujoco
import numpy as np

from scenecc._link.terrain import box_window


class TerrainWindow:
    """Only the first few boxes collide. Before each substep they take the places and sizes of the nearest."""

    def __init__(self, model: mujoco.MjModel, entity: str, told_apart: Container[str]) -> None:
        self._slots, self.idle, self._movers = box_window(model, entity, told_apart)
        self._boxes = np.concatenate([self._slots, self.idle])

    def around(self, model: Any, data: Any) -> tuple[Any, jax.Array]:
        """The `mjx.Model` for this state, and whether a box that was left out may be touched."""
        from mujoco import mjx

        if not len(self.idle) or not len(self._movers):
            return model, jnp.array(False)
        posed = mjx.kinematics(model, data)
        axes, bounds = posed.geom_xmat[self._movers], model.geom_aabb[self._movers].reshape(-1, 2, 3)
        centers = posed.geom_xpos[self._movers] + (axes * bounds[:, None, 0]).sum(axis=-1)
        halves = (jnp.abs(axes) * bounds[:, None, 1]).sum(axis=-1)
        offsets = jnp.abs(centers[:, None] - posed.geom_xpos[self._boxes][None])  # (movers, boxes, 3)
        gaps = (offsets - halves[:, None] - model.geom_size[self._boxes][None]).max(axis=2).min(axis=0)
        overlaps, nearest = jax.lax.top_k(-jax.lax.stop_gradient(gaps), len(self._slots) + 1)
        chosen = jnp.asarray(self._boxes)[nearest[:-1]]
        fields = {name: getattr(model, name) for name in ("geom_pos", "geom_size", "geom_rbound")}
        moved = {name: field.at[self._slots].set(field[chosen]) for name, field in fields.items()}
        return model.replace(**moved), overlaps[-1] > 0
