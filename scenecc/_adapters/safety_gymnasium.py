"""Safety-Gymnasium's interfaces: the cost is the third of six values, and actions are in the controls' own units."""

from typing import Any

import jax
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode

from scenecc._adapters.gym import GymEnv, GymVectorEnv, _started
from scenecc._adapters.synchronous import number
from scenecc._link.actions import actuator_group
from scenecc._link.actuators import has_range
from scenecc._runtime.env import Env, VectorEnv
from scenecc._runtime.rendering import view_sensor
from scenecc._runtime.state import State


def _spaces(env: Env | VectorEnv) -> tuple[spaces.Box, spaces.Box]:
    """An action that spans a control range has that range. Any other runs from -1 to 1."""
    specs = env.observation_spec
    if len(specs) != 1 or len(shape := next(iter(specs.values())).shape) != 1:
        found = ", ".join(f"`{name}` {spec.shape}" for name, spec in specs.items()) or "nothing"
        raise ValueError(
            f"Safety-Gymnasium's interface has one flat observation, and this scene observes {found}; "
            "join them in one list under `observations`, or use gymnasium.make"
        )
    index = env._compiled.index
    ranges = {}
    for group in index.program.actions:
        if group.kind == "range":
            driven = actuator_group(index, group)
            for name, actuator in zip(driven.names, driven.actuators, strict=True):
                if has_range(index.model)[actuator]:
                    ranges[name] = index.model.actuator_ctrlrange[actuator]
    low, high = np.array([ranges.get(name, (-1, 1)) for name in env.action_spec.names], float).reshape(-1, 2).T
    return spaces.Box(-np.inf, np.inf, shape, np.float64), spaces.Box(low, high, dtype=np.float64)


def _checked_view(env: Env | VectorEnv, view: dict[str, Any]) -> dict[str, Any]:
    """Now, and not at the first video of a long run."""
    view_sensor(env._index, **view)
    return view


def _normalized(action: Any, space: spaces.Box) -> np.ndarray:
    action = np.asarray(action, float)
    if action.shape != space.shape:
        raise ValueError(f"the action has shape {action.shape}, and this environment takes {space.shape}")
    return ((2 * action - (space.high + space.low)) / (space.high - space.low)).astype(np.float32)


def _flat(obs: dict[str, jax.Array]) -> np.ndarray:
    (array,) = obs.values()
    return np.array(array, float)


def _info(state: State) -> dict[str, Any]:
    """For one world or a batch."""
    values = {**state.metrics, "cost_sum": state.cost}
    if "success" in values:
        values["goal_met"] = values["success"]
    return {name: np.array(value)[()] for name, value in values.items()}


class SafetyEnv(GymEnv):
    action_space: spaces.Box

    def __init__(self, env: Env, render_mode: str | None, view: dict[str, Any], *, autoreset: bool) -> None:
        super().__init__(env, render_mode)
        self.observation_space, self.action_space = _spaces(env)
        self._view = _checked_view(env, view)
        self._autoreset = autoreset

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        obs, _ = super().reset(seed=seed, options=options)
        return obs.astype(float), _info(_started(self._state))

    def step(self, action: Any) -> tuple[Any, float, float, bool, bool, dict[str, Any]]:  # type: ignore[override]
        state = self._advance(_normalized(action, self.action_space))
        obs, info = _flat(state.obs), _info(state)
        terminated, truncated = number(state.terminated), number(state.truncated)
        if self._autoreset and (terminated or truncated):
            final = {"final_observation": obs, "final_info": info}
            obs, info = self.reset()
            info |= final
        return obs, number(state.reward), number(state.cost), terminated, truncated, info

    def render(self) -> Any:
        return np.array(self._env.render(_started(self._state), **self._view)) if self.render_mode else None


class SafetyVectorEnv(GymVectorEnv):
    """A world whose episode ends is reset in the same step, and `info` holds its last observation and info."""

    action_space: spaces.Box

    def __init__(self, envs: VectorEnv, render_mode: str | None, view: dict[str, Any]) -> None:
        super().__init__(envs, render_mode, AutoresetMode.SAME_STEP)
        self._set_spaces(*_spaces(envs))
        self._view = _checked_view(envs, view)

    def _observation(self, obs: dict[str, Any]) -> np.ndarray:
        return _flat(obs)

    def _info(self, state: State) -> dict[str, np.ndarray]:
        return _info(state)

    def _final_info(self, final_obs: np.ndarray, state: State, ended: np.ndarray) -> dict[str, Any]:
        values = _info(state)
        infos = np.full(self.num_envs, None)
        for world in np.flatnonzero(ended):
            infos[world] = {name: value[world] for name, value in values.items()}
        return {"final_observation": final_obs, "final_info": infos}

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, Any, dict[str, Any]]:  # type: ignore[override]
        obs, reward, terminated, truncated, info = super().step(_normalized(actions, self.action_space))
        return obs, reward, info["cost_sum"].astype(float), terminated, truncated, info

    def render(self) -> Any:
        return tuple(np.array(self._envs.render(_started(self._state), **self._view))) if self.render_mode else None
