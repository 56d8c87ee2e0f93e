"""Gymnasium's interfaces. One observation is a Box, and several are a Dict."""

from typing import Any

import gymnasium
import jax
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from scenecc._forks import refuse_if_forked
from scenecc._ir.program import Observation
from scenecc._link.index import SceneIndex
from scenecc._link.specs import ArraySpec, observation_bounds
from scenecc._runtime.env import Env, VectorEnv
from scenecc._runtime.state import State

_RENDER_MODES = ["rgb_array"]


def _box(index: SceneIndex, observation: Observation) -> spaces.Box:
    low, high = observation_bounds(index, observation)
    return spaces.Box(low, high, dtype=low.dtype.type)


def _unbounded_box(spec: ArraySpec) -> spaces.Box:
    if spec.dtype.kind == "f":
        return spaces.Box(-np.inf, np.inf, spec.shape, spec.dtype.type)
    return spaces.Box(np.iinfo(spec.dtype).min, np.iinfo(spec.dtype).max, spec.shape, spec.dtype.type)


def _spaces(env: Env | VectorEnv) -> tuple[spaces.Space[Any], spaces.Box]:
    index = env._compiled.index
    boxes: dict[str, spaces.Space[Any]] = {each.name: _box(index, each) for each in index.program.observations}
    boxes |= {name: _unbounded_box(spec) for name, spec in env._engine.own_observations.items()}
    if not boxes:
        raise ValueError("a Gymnasium environment needs an observation; add a sensor to the scene")
    actions = spaces.Box(-1, 1, env.action_spec.shape, np.float32)
    return next(iter(boxes.values())) if len(boxes) == 1 else spaces.Dict(boxes), actions


def _metadata(env: Env | VectorEnv, render_mode: str | None) -> dict[str, Any]:
    if render_mode not in (None, *_RENDER_MODES):
        raise ValueError(f"render_mode must be 'rgb_array' or None, not {render_mode!r}")
    return {"render_modes": _RENDER_MODES, "render_fps": max(1, round(1 / env.dt))}


def _begin(
    env: Env | VectorEnv, random: np.random.Generator, options: dict[str, Any] | None, previous: State | None
) -> State:
    refuse_if_forked()
    if unknown := set(options or ()) - {"layout"}:
        raise ValueError(f"reset's only option is 'layout', not {min(unknown)!r}")
    return env.reset(jax.random.key(random.integers(2**31)), layout=(options or {}).get("layout"), previous=previous)


def _observation(obs: dict[str, jax.Array]) -> Any:
    """Copies, since wrappers write into what they are given."""
    arrays = {name: np.array(value) for name, value in obs.items()}
    return next(iter(arrays.values())) if len(arrays) == 1 else arrays


def _started(state: State | None) -> State:
    if state is None:
        raise gymnasium.error.ResetNeeded("call reset first")
    return state


class GymEnv(gymnasium.Env[Any, Any]):
    def __init__(self, env: Env, render_mode: str | None) -> None:
        self.metadata = _metadata(env, render_mode)
        self.render_mode = render_mode
        self.observation_space, self.action_space = _spaces(env)
        self.physics = env.physics
        self._env = env
        self._state: State | None = None

    def _info(self, state: State) -> dict[str, Any]:
        return {name: np.array(value)[()] for name, value in state.metrics.items()} | {"cost": float(state.cost)}

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        previous = self._state if seed is None else None
        self._state = state = _begin(self._env, self.np_random, options, previous)
        return _observation(state.obs), self._info(state)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        self._state = state = self._env.step(_started(self._state), action)
        return (
            _observation(state.obs),
            float(state.reward),
            bool(state.terminated),
            bool(state.truncated),
            self._info(state),
        )

    def set_command(self, name: str, value: Any) -> Any:
        """Gives a `command` sensor this value until the episode ends, and returns the observation that shows it."""
        self._state = self._env.set_command(_started(self._state), name, value)
        return _observation(self._state.obs)

    def render(self) -> Any:
        return np.array(self._env.render(_started(self._state))) if self.render_mode else None


class GymVectorEnv(gymnasium.vector.VectorEnv[Any, Any, Any]):
    """In the step after a world's episode ends, its action is ignored and it is reset."""

    def __init__(self, envs: VectorEnv, render_mode: str | None) -> None:
        self.metadata = _metadata(envs, render_mode) | {"autoreset_mode": AutoresetMode.NEXT_STEP}
        self.render_mode = render_mode
        self.num_envs = envs.num_envs
        self.single_observation_space, self.single_action_space = _spaces(envs)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self.physics = envs.physics
        self._envs = envs
        self._state: State | None = None

    def _info(self, state: State) -> dict[str, Any]:
        info = {name: np.array(value) for name, value in (state.metrics | {"cost": state.cost}).items()}
        return info | {f"_{name}": np.ones(self.num_envs, bool) for name in info}

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        if isinstance(seed, list | tuple):
            raise TypeError("one seed serves the whole batch; each world samples from its own stream of it")
        super().reset(seed=seed)
        previous = self._state if seed is None else None
        self._state = state = _begin(self._envs, self.np_random, options, previous).replace(final_obs=None)
        return _observation(state.obs), self._info(state)

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        self._state = state = self._envs._step_or_reset(_started(self._state), actions)
        reward = np.array(state.reward, float)
        terminated = np.array(state.terminated)
        truncated = np.array(state.truncated)
        return _observation(state.obs), reward, terminated, truncated, self._info(state)

    def set_command(self, name: str, value: Any) -> Any:
        """As for one world. `value` is for every world, or has one row for each."""
        self._state = self._envs.set_command(_started(self._state), name, value)
        return _observation(self._state.obs)

    def render(self) -> Any:
        return tuple(np.array(self._envs.render(_started(self._state)))) if self.render_mode else None
