"""MuJoCo Playground's interface, and a wrapper through which Brax trains on fresh layouts."""

import copy
import dataclasses
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import mujoco
import numpy as np

from scenecc._runtime.data import FIELDS, Data, copied_from
from scenecc._runtime.env import Env
from scenecc._runtime.state import State


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class _EpisodeData(Data):
    """Carries the whole state, so that a wrapper that swaps `data` swaps the episode with it."""

    whole: State


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class PlaygroundState:
    data: _EpisodeData
    obs: Any
    reward: jax.Array
    done: jax.Array
    metrics: dict[str, jax.Array]
    info: dict[str, Any]

    def replace(self, **changes: Any) -> "PlaygroundState":
        return dataclasses.replace(self, **changes)


def _to_playground(state: State) -> PlaygroundState:
    data = _EpisodeData(**{name: getattr(state.data, name) for name in FIELDS}, whole=state.replace(obs={}))
    obs = next(iter(state.obs.values())) if len(state.obs) == 1 else state.obs
    metrics = {name: value.astype(jnp.float32) for name, value in (state.metrics | {"cost": state.cost}).items()}
    return PlaygroundState(data, obs, state.reward, state.terminated.astype(jnp.float32), metrics, {"cost": state.cost})


def _from_playground(state: PlaygroundState) -> State:
    whole = state.data.whole
    return whole.replace(data=whole.data.replace(**vars(copied_from(state.data))))


class PlaygroundEnv:
    """One world. As in Playground, `done` is termination alone, and one observation is a bare array."""

    def __init__(self, env: Env) -> None:
        self._env = env
        self._compiled = env._compiled

    def reset(self, rng: jax.Array) -> PlaygroundState:
        return _to_playground(self._env.reset(rng))

    def step(self, state: PlaygroundState, action: jax.Array) -> PlaygroundState:
        stepped = _to_playground(self._env.step(_from_playground(state), action))
        # Wrappers keep their own entries in these.
        return stepped.replace(metrics=state.metrics | stepped.metrics, info=state.info | stepped.info)

    def set_command(self, state: PlaygroundState, name: str, value: Any) -> PlaygroundState:
        """Gives a `command` sensor this value until the episode ends. The returned state's observations show it."""
        commanded = _to_playground(self._env.set_command(_from_playground(state), name, value))
        return state.replace(data=commanded.data, obs=commanded.obs)

    def render(
        self, trajectory: Sequence[PlaygroundState], height: int = 240, width: int = 320, camera: str | None = None
    ) -> list[np.ndarray]:
        return [
            np.array(self._env.render(_from_playground(each), camera=camera, width=width, height=height))
            for each in trajectory
        ]

    @staticmethod
    def wrap_for_brax_training(
        env: "PlaygroundEnv", episode_length: int, action_repeat: int = 1, randomization_fn: object = None
    ) -> "_Training":
        """Pass this as Brax's `wrap_env_fn`. Brax's and Playground's own wrappers replay one layout for ever."""
        if randomization_fn is not None:
            raise ValueError("a scene is randomized in its YAML, not by `randomization_fn`")
        _restore_device_put_replicated()
        return _Training(env, episode_length, action_repeat)

    @property
    def observation_size(self) -> int | tuple[int, ...] | dict[str, tuple[int, ...]]:
        shapes = {name: spec.shape for name, spec in self._env.observation_spec.items()}
        if len(shapes) != 1:
            return shapes
        (shape,) = shapes.values()
        return shape[0] if len(shape) == 1 else shape

    @property
    def action_size(self) -> int:
        return self._env.action_spec.shape[0]

    @property
    def dt(self) -> float:
        return self._env.dt

    @property
    def physics(self) -> str:
        return self._env.physics

    @property
    def sim_dt(self) -> float:
        return float(self._compiled.model.opt.timestep)

    @property
    def n_substeps(self) -> int:
        return self._compiled.program.substeps

    @cached_property
    def mj_model(self) -> mujoco.MjModel:
        """A copy: changing it does not change the environment."""
        return copy.copy(self._compiled.model)

    @cached_property
    def mjx_model(self) -> Any:
        from mujoco import mjx

        return mjx.put_model(self._compiled.model)

    @property
    def model_assets(self) -> dict[str, bytes]:
        return dict(self._compiled.assets)

    @cached_property
    def xml_path(self) -> str:
        """A temporary copy of the MJCF and its assets, which lasts as long as this environment."""
        self._folder = tempfile.TemporaryDirectory(prefix="scenecc-")
        for name, content in {**self._compiled.assets, "scene.xml": self._compiled.xml.encode()}.items():
            path = Path(self._folder.name, name)
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(content)
        return str(Path(self._folder.name, "scene.xml"))

    @property
    def unwrapped(self) -> "PlaygroundEnv":
        return self


class _Training:
    """A batch that resets itself, with the entries of `info` that Brax's trainers read."""

    def __init__(self, env: PlaygroundEnv, episode_length: int, action_repeat: int) -> None:
        self.env = env
        self.episode_length = episode_length
        self.action_repeat = action_repeat

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__dict__.get("env"), name)

    def reset(self, rng: jax.Array) -> PlaygroundState:
        def one(rng: jax.Array) -> PlaygroundState:
            state = self.env.reset(rng)
            zero = jnp.zeros(())
            totals = jax.tree.map(jnp.zeros_like, state.metrics) | {"sum_reward": zero, "length": zero}
            flags = dict.fromkeys(("steps", "truncation", "time_out", "episode_done"), zero)
            return state.replace(info=state.info | flags | {"episode_metrics": totals})

        return jax.vmap(one)(rng)

    def step(self, state: PlaygroundState, action: jax.Array) -> PlaygroundState:
        return jax.vmap(self._step_one)(state, action)

    def _step_one(self, before: PlaygroundState, action: jax.Array) -> PlaygroundState:
        env = self.env._env

        def repeat(_: int, state: State) -> State:
            stepped = env.step(state, action)
            stepped = stepped.replace(reward=state.reward + stepped.reward, cost=state.cost + stepped.cost)
            return jax.tree.map(
                lambda old, new: jnp.where(state.terminated | state.truncated, old, new), state, stepped
            )

        state = jax.lax.fori_loop(1, self.action_repeat, repeat, env.step(_from_playground(before), action))
        steps = state._episode.steps.astype(jnp.float32)
        shown = _to_playground(state)
        truncated = (state.truncated | (steps >= self.episode_length)) & ~state.terminated
        done = state.terminated | truncated
        following = _to_playground(env._reset_if(done, state.replace(truncated=truncated)))
        gained = shown.metrics | {"sum_reward": state.reward, "length": self.action_repeat}
        totals = {
            name: total * (1 - before.done) + gained[name] for name, total in before.info["episode_metrics"].items()
        }
        flags = {"truncation": truncated, "time_out": truncated, "episode_done": done}
        info = before.info | shown.info | {name: flag.astype(jnp.float32) for name, flag in flags.items()}
        return following.replace(
            reward=state.reward,
            done=info["episode_done"],
            metrics=before.metrics | shown.metrics,
            info=info | {"steps": steps, "episode_metrics": totals},
        )


def _restore_device_put_replicated() -> None:
    """Brax 0.14's trainers call this function, which JAX 0.10 removed."""

    def device_put_replicated(tree: Any, devices: Sequence[Any]) -> Any:
        sharding = jax.NamedSharding(jax.sharding.Mesh(np.array(devices), ("devices",)), jax.P("devices"))
        return jax.tree.map(lambda leaf: jax.device_put(jnp.stack([leaf] * len(devices)), sharding), tree)

    if not hasattr(jax, "device_put_replicated"):
        jax.__dict__["device_put_replicated"] = device_put_replicated
