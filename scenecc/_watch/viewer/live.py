"""Follows one world of a running batch."""

import collections
import functools
import operator
import threading
from typing import Any, Self

import jax
import numpy as np

from scenecc._link.compiled import Compiled
from scenecc._runtime import snapshots
from scenecc._runtime.data import batch_shape
from scenecc._runtime.state import State
from scenecc._watch.viewer.episodes import Outcome, Tally, first_tally, outcome_of, tally
from scenecc._watch.viewer.frames import TASK_PREFIX, Frame
from scenecc._watch.viewer.page import Page

_KEPT_STEPS = 1000


class LiveViewer:
    """From `scene.viewer`. It only reads states; a thread draws the newest, and only while a browser is open."""

    def __init__(self, compiled: Compiled, world: int, host: str, port: int | None) -> None:
        if isinstance(world, bool) or operator.index(world) < 0:
            raise ValueError(f"`world` must be an index into the batch, not {world}")
        self._compiled = compiled
        self._scene_observations = {observation.name for observation in compiled.program.observations}
        self._lock = threading.Lock()
        self._kept = collections.deque[Frame](maxlen=_KEPT_STEPS)
        """All of one world."""
        self._newest: tuple[State, Tally] | None = None
        """Of every world, so that another can be shown at once, with its whole episode's sums."""
        self._sent: Frame | None = None
        self._signature: object = None
        self._take = jax.jit(self._tally_and_copy)
        self._batch_size = 0
        self._closed = False
        self._page = Page(host, port, before_drawing=self._send_frames)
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
        """Takes a copy of one world, without waiting for the device. The slider spans the last 1,000."""
        if self._closed:
            raise ValueError("the viewer is closed")
        if not isinstance(state, State) or isinstance(state.reward, jax.core.Tracer):
            raise TypeError("`show` takes a State, outside jit and scan")
        batch_size = state.reward.size
        is_first_state = not self._batch_size
        if is_first_state and self._world.value >= batch_size:
            raise ValueError(f"there is no world {self._world.value} in a batch of {batch_size}")
        if batch_size != self._batch_size:
            self._batch_size = batch_size
            self._world.max = batch_size - 1
        state = self._without_bulk(state)
        signature = state.reward.shape, {name: np.shape(value) for name, value in state.metrics.items()}
        before = self._newest[1] if self._newest and signature == self._signature else None
        world = self._chosen_world()
        tallies, (snapshot, own_tally) = self._take(state, before, np.int32(world))
        with self._lock:
            self._signature = signature
            self._newest = state, tallies
            self._keep(Frame(snapshot, own_tally, world))

    def close(self) -> None:
        self._closed = True
        self._page.close()
        self._newest = None

    def _chosen_world(self) -> int:
        return min(max(int(self._world.value), 0), self._batch_size - 1)

    def _keep(self, frame: Frame) -> None:
        if self._kept and self._kept[-1].world != frame.world:
            self._kept.clear()
        self._kept.append(frame)

    def _without_bulk(self, state: State) -> State:
        """Without what the viewer computes again or does not show, so that holding on to it costs little."""
        obs = {name: value for name, value in state.obs.items() if name not in self._scene_observations}
        recent = state._episode.recent._replace(readings={}, clean={})
        episode = state._episode._replace(memory=None, recent=recent, starts={})
        return state.replace(obs=obs, final_obs=None, _episode=episode)

    def _snapshot(self, state: State) -> dict[str, jax.Array]:
        snapshot = snapshots.take(self._compiled, state)
        del snapshot["scene"]  # it can no longer be restored
        return snapshot | {TASK_PREFIX + name: value for name, value in state.obs.items()}

    def _tally_and_copy(self, state: State, before: Tally | None, world: jax.Array) -> tuple[Tally, Any]:
        """Every world's tally, and one world's snapshot and tally."""
        batch = batch_shape(self._compiled.model, state.data)
        if len(batch) > 1:
            raise ValueError(f"`show` takes one world or one batch, and this state has the axes {batch}")
        snapshot = self._snapshot(state)

        def add(before: Tally | None, outcome: Outcome) -> Tally:
            return tally(before or first_tally(outcome), outcome, self._compiled.program.episode_steps)

        if not batch:
            after = add(before, outcome_of(snapshot))
            return after, jax.tree.map(lambda array: array.copy(), (snapshot, after))
        after = jax.vmap(add)(before, jax.tree.map(_gathered, outcome_of(snapshot)))
        return after, jax.tree.map(functools.partial(_row, world=world), (snapshot, after))

    def _send_frames(self) -> None:
        """Runs in the drawing thread."""
        if not self._kept:
            return
        self._catch_up_with_choice()
        with self._lock:
            newest = self._kept[-1]
            is_other_world = self._sent is None or self._sent.world != newest.world
            is_due = is_other_world or (self._page.playback.is_playing and newest is not self._sent)
            frames = tuple(self._kept) if is_due else ()
        if frames:
            self._sent = newest
            self._page.set_frames(frames, play=True if is_other_world else None)
        world = self._chosen_world()
        self._page.problems.note("" if world == newest.world else f"World {world} appears with the batch's next state.")

    def _catch_up_with_choice(self) -> None:
        """Takes a newly chosen world from the newest state, since the batch may have stopped."""
        with self._lock:
            assert self._newest is not None
            newest, world = self._newest, self._chosen_world()
            state, tallies = newest
            if world == self._kept[-1].world or world >= state.reward.size:
                return
        try:
            # On the host, since a gather across devices could cross the batch's own.
            of_all = self._snapshot(state), tallies
            snapshot, own_tally = jax.tree.map(lambda array: np.asarray(array)[world].copy(), of_all)
        except RuntimeError:  # the state was donated to a later step
            return
        with self._lock:
            if self._newest is newest:
                self._keep(Frame(snapshot, own_tally, world))


def _replicated(array: jax.Array) -> jax.sharding.NamedSharding | None:
    """None unless its mesh has explicit axes, over which JAX does not choose a sharding by itself."""
    mesh = jax.typeof(array).sharding.mesh
    return jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec()) if mesh.explicit_axes else None


def _gathered(array: jax.Array) -> jax.Array:
    sharding = _replicated(array)
    return array if sharding is None else jax.sharding.reshard(array, sharding)


def _row(array: jax.Array, world: jax.Array) -> jax.Array:
    """`array[world]` as a gather, since a sharded axis cannot be sliced."""
    return array.at[world[None]].get(out_sharding=_replicated(array))[0]
