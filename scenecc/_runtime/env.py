"""The environments that `scene.env()` and `scene.vector_env(n)` return."""

import functools
import math
import operator
from collections.abc import Callable, Mapping
from typing import Any, Self

import jax
import jax.numpy as jnp
from jax.sharding import NamedSharding, PartitionSpec

from scenecc._forks import refuse_if_forked
from scenecc._link.compiled import Compiled
from scenecc._link.specs import FLOAT, ArraySpec, observation_specs
from scenecc._runtime import snapshots, streams
from scenecc._runtime.batching import over_batch
from scenecc._runtime.commands import checked_value, find_command
from scenecc._runtime.data import batch_shape
from scenecc._runtime.driving import hold_command
from scenecc._runtime.ending import Ending
from scenecc._runtime.engine import Engine
from scenecc._runtime.placement.given import GivenLayout, Layout, checked_layout
from scenecc._runtime.rendering import make_renderer
from scenecc._runtime.snapshots import Snapshot
from scenecc._runtime.state import State
from scenecc._runtime.tasks.context import pose_of


class _BaseEnv:
    _batch: tuple[int, ...] = ()

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._index = engine.index
        self._renderers: dict[Any, Callable[..., jax.Array]] = {}

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """An environment holds no state, and a copy would be compiled again."""
        return self

    @property
    def dt(self) -> float:
        """Seconds in one step."""
        return float(self._index.program.substeps * self._index.model.opt.timestep)

    @property
    def physics(self) -> str:
        """The backend in use: `mjx`, `mujoco` or `warp`."""
        return self._engine.physics

    @property
    def observation_spec(self) -> Mapping[str, ArraySpec]:
        """The scene's, with a Python task's own observations."""
        return observation_specs(self._index) | self._engine.own_observations

    @property
    def action_spec(self) -> ArraySpec:
        """The scene's, followed by a Python task's own actions."""
        return ArraySpec((len(self._engine.action_names),), FLOAT, self._engine.action_names)

    def pose(self, state: State, frame: str) -> tuple[jax.Array, jax.Array]:
        """The position and quaternion of a body or site in the world; of every instance, for a counted entity."""
        refuse_if_forked()
        return tuple(self._pose(state.data, frame))

    @functools.cached_property
    def _pose(self) -> Callable[..., Any]:
        def pose(data: Any, frame: str) -> Any:
            return over_batch(lambda one: pose_of(self._index, one, frame), batch_shape(self._index.model, data))(data)

        return jax.jit(pose, static_argnums=1)

    def render(
        self, state: State, *, camera: str | None = None, width: int | None = None, height: int | None = None
    ) -> jax.Array:
        """An image for people: uint8 RGB shaped (height, width, 3), without noise or delay, at any size.

        Unset, `camera` is the first by name that does not ride on a robot, or else a view of the whole scene.
        """
        refuse_if_forked()
        if (camera, width, height) not in self._renderers:
            self._renderers[camera, width, height] = make_renderer(self._compiled, camera, width, height)
        return self._renderers[camera, width, height](state.data)

    def set_command(self, state: State, name: str, value: Any) -> State:
        """Gives a `command` sensor this value until the episode ends. The returned state's observations show it.

        In a batch, `value` is for every world, or has one row for each.
        """
        batch = self._batch
        self._check_batch(batch_shape(self._index.model, state.data), batch)
        value = checked_value(name, value, find_command(self._index, name).size, batch)
        return self._set_command(state, name, value)

    @functools.cached_property
    def _set_command(self) -> Callable[..., State]:
        def set_command(state: State, name: str, value: jax.Array) -> State:
            def hold(state: State, value: jax.Array) -> State:
                held = hold_command(self._engine.history, find_command(self._index, name), state, value)
                return self._engine.with_task_observations(held)

            return self._over_worlds(hold)(state, value)

        return jax.jit(set_command, static_argnums=1)

    def _over_worlds(self, function: Callable[..., State]) -> Callable[..., State]:
        return function

    def snapshot(self, state: State) -> dict[str, jax.Array]:
        """A small, complete and opaque pytree of arrays, with the same leading axes as the state."""
        return snapshots.take(self._compiled, state)

    @property
    def _compiled(self) -> Compiled:
        return self._engine.compiled

    def _ending(self, previous: State | None) -> Ending | None:
        if previous is None:
            return None
        if not isinstance(previous, State):
            raise TypeError(f"`previous` must be a state of this environment, not {type(previous).__name__}")
        self._check_batch(batch_shape(self._index.model, previous.data), self._batch)
        return self._engine.ending(previous)

    def _check_batch(self, found: tuple[int, ...], wanted: tuple[int, ...]) -> None:
        refuse_if_forked()
        if found != wanted:
            what = f"{wanted[0]} worlds" if wanted else "one world (jax.vmap it, or use scene.vector_env)"
            raise ValueError(f"this environment is for {what}, and was given a batch of shape {found}")


class Env(_BaseEnv):
    """One world. Every method is pure and jitted, and works under `vmap` and `scan`. Nothing resets by itself."""

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine)
        jit = engine.programs.jit
        self._reset = jit(lambda key, given, last: engine.reset(streams.own_key(key), given, last), "reset")
        self._step = jit(engine.step, "step")
        self._plain_step = jit(functools.partial(engine.step, may_respawn=False), "step_without_respawn")
        task = engine.index.program.task
        self._may_skip_respawns = task is not None and task.on_success == "respawn" and engine.python_task is None
        self._restore = jit(functools.partial(snapshots.restore, engine), "restore")

    def __reduce__(self) -> tuple[Any, ...]:
        return Env, (self._engine,)

    def reset(self, key: jax.Array, *, layout: Layout | None = None, previous: State | None = None) -> State:
        """Samples an episode. `layout` gives `pos` and `yaw` for any placed or free entities; the rest avoid them.

        `previous` is the last state of the episode before, from which a curriculum goes on.
        """
        refuse_if_forked()
        return self._reset(key, checked_layout(self._index, layout), self._ending(previous))

    def step(self, state: State, action: Any) -> State:
        self._check_batch(batch_shape(self._index.model, state.data), ())
        return self._step(state, self._engine.check_action(action))

    def _step_without_respawn(self, state: State, action: Any) -> State:
        """The same as `step`, unless it sets `layout_failed`."""
        refuse_if_forked()
        return self._plain_step(state, self._engine.check_action(action))

    def _reset_if(self, ended: jax.Array, state: State) -> State:
        """For wrappers that decide when an episode ends."""
        return self._engine.reset_if(ended, state)

    def restore(self, snapshot: Snapshot) -> State:
        """The state that a snapshot was taken of, with its observations computed again."""
        self._check_batch(snapshots.check(self._compiled, snapshot), ())
        return self._restore(dict(snapshot))


class VectorEnv(_BaseEnv):
    """A batch of worlds. One whose episode ends is reset, with a new layout, in the same step."""

    def __init__(self, engine: Engine, worlds: int, sharding: NamedSharding | None) -> None:
        super().__init__(engine)
        if isinstance(worlds, bool) or operator.index(worlds) < 1:
            raise ValueError(f"the number of worlds must be at least 1, not {worlds}")
        self._worlds = operator.index(worlds)
        self._batch = (self._worlds,)
        self._sharding = _checked_sharding(sharding, worlds)

        def begin(key: jax.Array, index: jax.Array, given: GivenLayout, last: Ending | None) -> State:
            return _with_final_obs(engine.reset(streams.fold(key, index), given, last))

        def reset(key: jax.Array, given: GivenLayout, last: Ending | None) -> State:
            keys = jnp.broadcast_to(streams.own_key(key), (worlds, 2))
            return self._over_worlds(begin)(keys, jnp.arange(worlds), given, last)

        def restore(snapshot: Snapshot) -> State:
            return _with_final_obs(snapshots.restore(engine, snapshot))

        jit = functools.partial(engine.programs.jit, settings=(self._worlds,) if sharding is None else None)
        self._reset = jit(reset, "reset")
        self._step = jit(self._over_worlds(engine.step_and_reset), "step_and_reset")
        self._deferred_step = jit(self._over_worlds(engine.step_or_reset), "step_or_reset")
        self._restore = jit(self._over_worlds(restore), "restore")

    def __reduce__(self) -> tuple[Any, ...]:
        return VectorEnv, (self._engine, self._worlds, self._sharding)

    def _over_worlds(self, function: Callable[..., State]) -> Callable[..., State]:
        sharding = self._sharding
        if sharding is None:
            return jax.vmap(function)
        # Without shard_map, XLA would gather every world onto each device before calling the tracer.
        spec = sharding.spec
        mapped = jax.shard_map(jax.vmap(function), mesh=sharding.mesh, in_specs=spec, out_specs=spec, check_vma=False)
        place = jax.sharding.reshard if sharding.mesh.explicit_axes else jax.lax.with_sharding_constraint
        return lambda *arguments: mapped(*place(arguments, sharding))

    @property
    def num_envs(self) -> int:
        return self._worlds

    def reset(self, key: jax.Array, *, layout: Layout | None = None, previous: State | None = None) -> State:
        """World i's samples depend only on the key and on i. A layout is for every world, or has one row for each."""
        refuse_if_forked()
        return self._reset(key, checked_layout(self._index, layout, (self._worlds,)), self._ending(previous))

    def step(self, state: State, actions: Any) -> State:
        self._check_batch(batch_shape(self._index.model, state.data), (self._worlds,))
        return self._step(state, self._engine.check_action(actions, (self._worlds,)))

    def _step_with_time_outs(self, state: State, actions: Any, time_outs: Any) -> State:
        """For learners that count an episode's steps themselves."""
        refuse_if_forked()
        return self._step(state, self._engine.check_action(actions, (self._worlds,)), time_outs)

    def _step_or_reset(self, state: State, actions: Any) -> State:
        """For Gymnasium: a world whose episode has ended is reset in place of its next step."""
        refuse_if_forked()
        return self._deferred_step(state, self._engine.check_action(actions, (self._worlds,)))

    def restore(self, snapshot: Snapshot) -> State:
        """The batch that a snapshot was taken of. Its `final_obs` is its `obs`."""
        self._check_batch(snapshots.check(self._compiled, snapshot), (self._worlds,))
        return self._restore(dict(snapshot))


def _with_final_obs(state: State) -> State:
    return state.replace(final_obs=state.obs)


def _checked_sharding(sharding: NamedSharding | None, worlds: int) -> NamedSharding | None:
    if sharding is None:
        return None
    spec = sharding.spec if isinstance(sharding, NamedSharding) else ()
    if not len(spec) or spec[0] is None or any(spec[1:]):
        raise ValueError(
            "`sharding` must split the first axis only, as NamedSharding(mesh, PartitionSpec('worlds')) does"
        )
    axes = sharding.spec[0] if isinstance(sharding.spec[0], tuple) else (sharding.spec[0],)
    shards = math.prod(sharding.mesh.shape[axis] for axis in axes)
    if worlds % shards:
        raise ValueError(
            f"{worlds} worlds cannot be split evenly over {shards} devices; use {math.ceil(worlds / shards) * shards}"
        )
    return NamedSharding(sharding.mesh, PartitionSpec(sharding.spec[0]))
