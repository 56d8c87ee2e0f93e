"""Snapshots: a state without its observations, as a flat mapping of arrays.

Recordings store them, so the names are a file format. Add to them; never rename one.
"""

from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from scenecc._link.compiled import Compiled
from scenecc._runtime.data import Data, as_floats, batch_shape, from_fields
from scenecc._runtime.engine import Engine
from scenecc._runtime.sensors.history import History, Recent
from scenecc._runtime.state import Episode, State, scene_id

Snapshot = Mapping[str, Any]
_OUTCOME = ("reward", "cost", "terminated", "truncated")


class DifferentTaskError(ValueError):
    pass


def under(prefix: str, snapshot: Snapshot) -> dict[str, Any]:
    return {name.removeprefix(f"{prefix}/"): value for name, value in snapshot.items() if name.startswith(f"{prefix}/")}


def _is_key(array: Any) -> bool:
    return jnp.issubdtype(array.dtype, jax.dtypes.prng_key)


def _plain(leaf: jax.Array) -> jax.Array:
    """A task may keep a key in its memory, and NumPy cannot store one."""
    return jax.random.key_data(leaf) if _is_key(leaf) else leaf


def _typed_like(stored: jax.Array, like: Any) -> jax.Array:
    """A snapshot may have been taken with the other setting of `jax_enable_x64`."""
    if _is_key(like):
        return stored if _is_key(stored) else jax.random.wrap_key_data(stored, dtype=like.dtype)
    return jnp.asarray(stored, like.dtype)


def take(compiled: Compiled, state: State) -> dict[str, jax.Array]:
    """Works on one world and on a batch alike."""
    episode = state._episode
    groups = {
        "data": vars(state.data),
        "past": vars(episode.recent.states) if episode.recent.states else {},
        "starts": episode.starts,
        "memory": {str(index): _plain(leaf) for index, leaf in enumerate(jax.tree.leaves(episode.memory))},
        "metrics": state.metrics,
    }
    return {
        "scene": jnp.broadcast_to(scene_id(compiled.fingerprint), episode.key.shape),
        "key": episode.key,
        "steps": episode.steps,
        "layout_failed": episode.layout_failed,
        "physics": episode.physics,
        "action": state._action,
        **{name: getattr(state, name) for name in _OUTCOME},
        **{f"{prefix}/{name}": value for prefix, group in groups.items() for name, value in group.items()},
    }


def check(compiled: Compiled, snapshot: Snapshot) -> tuple[int, ...]:
    """Returns the batch's shape."""
    if not isinstance(snapshot, Mapping) or "scene" not in snapshot:
        raise TypeError("expected a snapshot, as env.snapshot(state) gives it; a simulator's own data is not one")
    found = snapshot["scene"]
    if not isinstance(found, jax.core.Tracer) and (np.asarray(found) != scene_id(compiled.fingerprint)).any():
        raise ValueError("the snapshot was taken in a different scene; restore it in one with the same fingerprint")
    return batch_shape(compiled.model, data_of(snapshot))


def data_of(snapshot: Snapshot) -> Data:
    return from_fields(under("data", snapshot))


def observe(history: History, snapshot: Snapshot) -> tuple[dict[str, jax.Array], Recent]:
    """The observations of one world's snapshot. They need neither its task nor its physics' future."""
    past = under("past", snapshot)
    states = as_floats(from_fields(past)) if past else None
    return history.recall(as_floats(data_of(snapshot)), snapshot["key"], snapshot["steps"], states)


def restore(engine: Engine, snapshot: Snapshot) -> State:
    like = jax.eval_shape(engine.reset, snapshot["key"], {})
    memory = under("memory", snapshot)
    metrics = under("metrics", snapshot)
    if engine.python_task:
        for name in sorted(like._episode.memory.held_metrics.keys() - metrics.keys()):  # release 0.1.0 left them out
            metrics[name] = memory[str(len(memory))] = jnp.zeros(like.metrics[name].shape, like.metrics[name].dtype)
    data = data_of(snapshot)
    same_memory = len(jax.tree.leaves(like._episode.memory)) == len(memory)
    action = snapshot.get("action", jnp.zeros(like._action.shape))  # release 0.1.0 kept none
    same_shapes = type(like.data) is type(data) and like._action.shape == action.shape
    if not same_memory or like.metrics.keys() != metrics.keys() or not same_shapes:
        raise DifferentTaskError(
            "the snapshot was taken with a different task; restore it in an environment with the same one"
        )
    obs, recent = observe(engine.history, snapshot)
    leaves = [memory[str(number)] for number in range(len(memory))]
    episode = Episode(
        key=snapshot["key"],
        steps=snapshot["steps"],
        starts=under("starts", snapshot),
        memory=jax.tree.unflatten(jax.tree.structure(like._episode.memory), leaves),
        recent=recent,
        layout_failed=snapshot["layout_failed"],
        physics=snapshot.get("physics", engine.physics_id()),
        scene=engine.scene_id(),
    )
    outcome = {name: snapshot[name] for name in _OUTCOME}
    state = State(data=data, obs=obs, metrics=metrics, _episode=episode, _action=action, **outcome)
    like = like.replace(obs={name: like.obs[name] for name in obs})
    return engine.with_task_observations(jax.tree.map(_typed_like, state, like))
