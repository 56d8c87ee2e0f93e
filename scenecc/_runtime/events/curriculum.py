"""Moves a world between a terrain's levels, by how far it walked in its last episode."""

import jax
import jax.numpy as jnp

from scenecc import _rotations as rot
from scenecc._ir import userdata
from scenecc._link.index import SceneIndex
from scenecc._runtime import streams
from scenecc._runtime.commands import command_of, find_command
from scenecc._runtime.data import Data
from scenecc._runtime.ending import Ending
from scenecc._runtime.events.event import Event, with_offsets
from scenecc._runtime.kinematics import Kinematics


class TerrainCurriculum(Event):
    def __init__(self, index: SceneIndex) -> None:
        super().__init__(index)
        for terrain in index.program.terrains:
            if terrain.curriculum and terrain.address is not None:
                self.carries = True
                self._terrain = terrain
                self._curriculum = terrain.curriculum
                self._tile = terrain.address + userdata.CURRICULUM_TILE
                self._start = terrain.address + userdata.CURRICULUM_START

    def reset(self, data: Data, key: jax.Array) -> Data:
        if not self.carries:
            return data
        return self._on_level(data, key, self._draw(key, "start_level", self._curriculum.start_level + 1))

    def carry_over(self, data: Data, key: jax.Array, last: Ending) -> Data:
        """A world that passes the hardest level goes to any, so that the easier ones are not forgotten."""
        if not self.carries:
            return data
        walked = rot.norm(self._position(last.data) - last.data.userdata[self._start : self._start + 2])
        change = jnp.where(walked > self._curriculum.promote, 1, jnp.where(walked < self._least(last.data), -1, 0))
        counts = (last.steps > 0) & ~last.metrics["diverged"].astype(bool)
        level = jnp.maximum(self._level(last.data) + change * counts, 0)
        levels = self._terrain.levels
        return self._on_level(data, key, jnp.where(level < levels, level, self._draw(key, "level", levels)))

    def after_placement(self, data: Data, key: jax.Array) -> Data:
        return with_offsets(data, self._start, self._position(data)) if self.carries else data

    def metrics(self, data: Data) -> dict[str, jax.Array]:
        return {"terrain_level": self._level(data).astype(data.userdata.dtype)} if self.carries else {}

    def _least(self, data: Data) -> jax.Array | float:
        """The distance that keeps a world on its level."""
        if self._curriculum.command is None:
            return self._curriculum.demote
        program = self.index.program
        seconds = program.episode_steps * program.substeps * self.index.model.opt.timestep
        velocity = command_of(find_command(self.index, self._curriculum.command.name), data)[:2]
        return jnp.asarray(rot.norm(velocity) * seconds / 2)

    def _level(self, data: Data) -> jax.Array:
        return jnp.round(data.userdata[self._tile]).astype(jnp.int32) // self._terrain.columns

    def _on_level(self, data: Data, key: jax.Array, level: jax.Array) -> Data:
        columns = self._terrain.columns
        return with_offsets(data, self._tile, (level * columns + self._draw(key, "tile", columns))[None])

    def _draw(self, key: jax.Array, name: str, count: int) -> jax.Array:
        return streams.randint(streams.stream(key, "entities", self._terrain.entity, "curriculum", name), (), 0, count)

    def _position(self, data: Data) -> jax.Array:
        """(2,)."""
        root = self.index.roots(self._curriculum.target.name)[0]
        return jnp.asarray(Kinematics(self.index.model, data).pose(root).pos[:2])
