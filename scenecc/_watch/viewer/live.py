"""Follows one world of a running batch."""

import collections
import operator
from typing import Self

import jax
import numpy as np

from scenecc._link.compiled import Compiled
from scenecc._runtime import snapshots
from scenecc._runtime.data import batch_shape
from scenecc._runtime.state import State
from scenecc._watch.recording import Arrays, initial_snapshot
from scenecc._watch.viewer.page import Page

_KEPT_STEPS = 1000


class LiveViewer:
    """From `scene.viewer`. It only reads states; a thread draws the newest, and only while a browser is open."""

    def __init__(self, compiled: Compiled, world: int, host: str, port: int | None) -> None:
        if isinstance(world, bool) or operator.index(world) < 0:
            raise ValueError(f"`world` must be an index into the batch, not {world}")
        self._compiled = compiled
        self._names = tuple(initial_snapshot(compiled))
        self._kept = collections.deque[Arrays](maxlen=_KEPT_STEPS)
        self._copy_world = jax.jit(self._world_snapshot)
        self._batch_size = 0
        self._closed = False
        self._page = Page(host, port, live_steps=self._kept.copy)
        try:
            self._world = self._page.server.gui.add_number("World", int(world), min=0, step=1)
            self._page.set_scene(compiled)
        except BaseException:
            self._page.close()
            raise

    @property
    def url(self) -> str:
        return self._page.url

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def show(self, state: State) -> None:
        """Takes a copy of one world, without waiting for the device. The time slider spans the last 1,000."""
        if self._closed:
            raise ValueError("the viewer is closed")
        if not isinstance(state, State) or isinstance(state.reward, jax.core.Tracer):
            raise TypeError("`show` takes a State, outside jit and scan")
        batch_size = state.reward.size
        world = int(self._world.value)
        is_first_state = not self._batch_size
        if is_first_state and world >= batch_size:
            raise ValueError(f"there is no world {world} in a batch of {batch_size}")
        if batch_size != self._batch_size:
            self._batch_size = batch_size
            self._world.max = batch_size - 1
        world = min(max(world, 0), batch_size - 1)
        self._kept.append(self._copy_world(state, np.int32(world)))

    def close(self) -> None:
        self._closed = True
        self._page.close()

    def _world_snapshot(self, state: State, world: jax.Array) -> dict[str, jax.Array]:
        batch = batch_shape(self._compiled.model, state.data)
        if len(batch) > 1:
            raise ValueError(f"`show` takes one world or one batch, and this state has the axes {batch}")
        snapshot = snapshots.take(self._compiled, state)
        if not batch:
            return {name: snapshot[name].copy() for name in self._names}
        return {name: _row(snapshot[name], world) for name in self._names}


def _row(array: jax.Array, world: jax.Array) -> jax.Array:
    """`array[world]` as a gather, since a sharded axis cannot be sliced."""
    mesh = jax.typeof(array).sharding.mesh
    replicated = None
    if mesh.explicit_axes:
        replicated = jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec())
    return array.at[world[None]].get(out_sharding=replicated)[0]
