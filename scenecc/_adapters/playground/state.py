"""A state with the fields and methods of Playground's."""

import dataclasses
import weakref
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import jax
import jax.numpy as jnp

from scenecc._adapters.playground.derived import DERIVED, StaticScene, derive
from scenecc._runtime.data import FIELDS, Data, copied_from
from scenecc._runtime.state import State


class _LastRead:
    """Remembers which data the latest derived array came from, and keeps neither alive.

    Playground's scripts copy a fixed list of fields into an empty state, and render that. The list has `xfrc_applied`
    but not `userdata`, without which an episode's room, shapes and colors are lost. So the one brings the other along.
    """

    def __init__(self) -> None:
        self._references: tuple[weakref.ref[Any], ...] = ()

    def note(self, array: jax.Array, data: "PlaygroundData") -> None:
        self._references = (weakref.ref(array), weakref.ref(data))

    def userdata_behind(self, array: Any) -> jax.Array | None:
        read, data = [reference() for reference in self._references] or (None, None)
        return data.userdata if data is not None and read is array else None


_last_read = _LastRead()


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class PlaygroundData(Data):
    """Carries the whole state, so that a wrapper that swaps `data` swaps the episode with it.

    Scripts make thin data by passing None for each name in `__annotations__`, so the inherited ones are repeated.
    """

    time: jax.Array
    qpos: jax.Array
    qvel: jax.Array
    act: jax.Array
    ctrl: jax.Array
    mocap_pos: jax.Array
    mocap_quat: jax.Array
    userdata: jax.Array
    qacc_warmstart: jax.Array
    whole: State | None
    _copied: dict[str, jax.Array] | None
    """The derived fields that thin data was given."""
    _scene: StaticScene | None = field(metadata={"static": True})

    def __getattr__(self, name: str) -> Any:
        if name not in DERIVED:
            raise AttributeError(
                f"a scene's data has no `{name}`; it has {', '.join((*FIELDS, *DERIVED))}. "
                "Observe anything else with a sensor, or in a Python task"
            )
        if self.whole is None:
            return (self._copied or {}).get(name)
        array = derive(self._scene, name, self._episode().data)
        _last_read.note(array, self)
        return array

    def replace(self, **changes: Any) -> "PlaygroundData":
        for name in [name for name in changes if name in DERIVED]:
            if self.whole is not None:
                remedy = "use a `push` event or a Python task" if name == "xfrc_applied" else "set `qpos` or the mocap"
                raise ValueError(f"data.{name} is derived, so a step would ignore a change to it; {remedy}")
            array = changes.pop(name)
            changes["_copied"] = changes.get("_copied", self._copied or {}) | {name: array}
            if changes.get("userdata", self.userdata) is None:
                changes["userdata"] = _last_read.userdata_behind(array)
        return dataclasses.replace(self, **changes)

    def tree_replace(self, params: Mapping[str, Any]) -> "PlaygroundData":
        return _tree_replace(self, params)

    def _episode(self) -> State:
        """With whatever a wrapper has changed here."""
        if self.whole is None:
            raise ValueError("a thin state can only be rendered; use the one that `reset` or `step` returned")
        return self.whole.replace(data=self.whole.data.replace(**vars(copied_from(self))))


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class PlaygroundState:
    data: PlaygroundData
    obs: Any
    reward: jax.Array
    done: jax.Array
    metrics: dict[str, jax.Array]
    info: dict[str, Any]

    def replace(self, **changes: Any) -> "PlaygroundState":
        return dataclasses.replace(self, **changes)

    def tree_replace(self, params: Mapping[str, Any]) -> "PlaygroundState":
        """Replaces fields by their dotted paths, such as `data.qpos`."""
        return _tree_replace(self, params)


def _tree_replace(node: Any, params: Mapping[str, Any]) -> Any:
    for path, value in params.items():
        name, _, rest = path.partition(".")
        node = node.replace(**{name: _tree_replace(getattr(node, name), {rest: value}) if rest else value})
    return node


def to_playground(scene: StaticScene, state: State) -> PlaygroundState:
    data = PlaygroundData(**vars(copied_from(state.data)), whole=state.replace(obs={}), _copied=None, _scene=scene)
    obs = next(iter(state.obs.values())) if len(state.obs) == 1 else state.obs
    metrics = {name: value.astype(jnp.float32) for name, value in (state.metrics | {"cost": state.cost}).items()}
    return PlaygroundState(data, obs, state.reward, state.terminated.astype(jnp.float32), metrics, {"cost": state.cost})


def from_playground(state: PlaygroundState) -> State:
    return state.data._episode()
