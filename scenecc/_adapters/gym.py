"""Gymnasium's interfaces."""

import dataclasses
import functools
from typing import Any

import gymnasium
import jax
import jax.numpy as jnp
import numpy as np
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from scenecc._adapters import spaces
from scenecc._adapters.resetting import begin
from scenecc._adapters.synchronous import number, step_now
from scenecc._runtime.env import Env, VectorEnv
from scenecc._runtime.state import State

_AUTORESET_MODES = (AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP)


def _observation(obs: dict[str, Any]) -> Any:
    """Copies, since wrappers write into what they are given."""
    return spaces.as_observation({name: np.array(value) for name, value in obs.items()})


def _started(state: State | None) -> State:
    if state is None:
        raise gymnasium.error.ResetNeeded("call reset first")
    return state


def _autoreset_mode(given: AutoresetMode | str) -> AutoresetMode:
    for mode in _AUTORESET_MODES:
        if given in (mode, mode.value):
            return mode
    known = " or ".join(f"{mode} ({mode.value!r})" for mode in _AUTORESET_MODES)
    raise ValueError(f"autoreset_mode must be {known}, not {given!r}")


@jax.jit
@jax.vmap
def _select(flag: jax.Array, if_true: State, if_false: State) -> State:
    """World by world."""
    return jax.tree.map(functools.partial(jnp.where, flag), if_true, if_false)


class _WithSpec:
    """Whichever spec Gymnasium assigns, it states the length at which the scene truncates its own episodes."""

    def __init__(self, env: Env | VectorEnv, **spec: Any) -> None:
        self._episode_steps = env._compiled.program.episode_steps
        self.spec = EnvSpec(f"scenecc/{env._compiled.fingerprint[:12]}", **spec)

    @property
    def spec(self) -> EnvSpec | None:
        return self._spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        self._spec = spec and dataclasses.replace(spec, max_episode_steps=self._episode_steps)


class GymEnv(_WithSpec, gymnasium.Env[Any, Any]):
    def __init__(self, env: Env, render_mode: str | None) -> None:
        super().__init__(env, entry_point=functools.partial(GymEnv, env), kwargs={"render_mode": render_mode})
        self.metadata = spaces.render_metadata(env, render_mode)
        self.render_mode = render_mode
        self.observation_space = spaces.observation_space(spaces.observation_boxes(env))
        self.action_space = spaces.action_space(env)
        self.physics = env.physics
        self._env = env
        self._state: State | None = None

    def _info(self, state: State) -> dict[str, Any]:
        return {name: np.array(value)[()] for name, value in state.metrics.items()} | {"cost": number(state.cost)}

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        previous = self._state if seed is None else None
        self._state = state = begin(self._env, self.np_random, options, previous, synchronous=True)
        return _observation(state.obs), self._info(state)

    def _advance(self, action: Any) -> State:
        self._state = step_now(self._env, _started(self._state), np.asarray(action))
        return self._state

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        state = self._advance(action)
        obs, info = _observation(state.obs), self._info(state)
        return obs, number(state.reward), number(state.terminated), number(state.truncated), info

    def set_command(self, name: str, value: Any) -> Any:
        """Gives a `command` sensor this value until the episode ends, and returns the observation that shows it."""
        self._state = self._env.set_command(_started(self._state), name, value)
        return _observation(self._state.obs)

    def snapshot(self) -> dict[str, jax.Array]:
        """The present state, for a recorder's `add`."""
        return jax.device_put(jax.device_get(self._env.snapshot(_started(self._state))))  # to JAX's own device

    def render(self) -> Any:
        return np.array(self._env.render(_started(self._state))) if self.render_mode else None


class GymVectorEnv(_WithSpec, gymnasium.vector.VectorEnv[Any, Any, Any]):
    """A world is reset in the step in which its episode ends, or in the next one, whose action it then ignores."""

    def __init__(self, envs: VectorEnv, render_mode: str | None, autoreset_mode: AutoresetMode | str) -> None:
        super().__init__(envs)
        mode = _autoreset_mode(autoreset_mode)
        self.metadata = spaces.render_metadata(envs, render_mode) | {"autoreset_mode": mode}
        self.render_mode = render_mode
        self.num_envs = envs.num_envs
        self._set_spaces(spaces.observation_space(spaces.observation_boxes(envs)), spaces.action_space(envs))
        self.physics = envs.physics
        self._envs = envs
        self._resets_in_same_step = mode is AutoresetMode.SAME_STEP
        self._state: State | None = None
        self._new_commands: dict[str, np.ndarray] = {}
        """Those set since the last step."""

    def _set_spaces(self, observation_space: gymnasium.Space[Any], action_space: gymnasium.Space[Any]) -> None:
        self.single_observation_space = observation_space
        self.single_action_space = action_space
        self.observation_space = batch_space(observation_space, self.num_envs)
        self.action_space = batch_space(action_space, self.num_envs)

    def _observation(self, obs: dict[str, Any]) -> Any:
        return _observation(obs)

    def _info(self, state: State) -> dict[str, np.ndarray]:
        return {name: np.array(value) for name, value in (state.metrics | {"cost": state.cost}).items()}

    def _final_info(self, final_obs: np.ndarray, state: State, ended: np.ndarray) -> dict[str, Any]:
        return {"final_obs": final_obs, "final_info": _with_masks(self._info(state), ended)}

    def _keep(self, state: State) -> tuple[Any, dict[str, Any]]:
        """Returns its observation and info."""
        self._state = state.replace(final_obs=None)  # one structure, so that the step is compiled once
        self._new_commands = {}
        return self._observation(state.obs), _with_masks(self._info(state), np.ones(self.num_envs, bool))

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        if isinstance(seed, list | tuple):
            raise TypeError("one seed serves the whole batch; each world samples from its own stream of it")
        super().reset(seed=seed)
        previous = self._state if seed is None else None
        return self._keep(begin(self._envs, self.np_random, options, previous))

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        step = self._envs.step if self._resets_in_same_step else self._step_or_reset
        state = step(_started(self._state), actions)
        obs, info = self._keep(state)
        terminated = np.array(state.terminated)
        truncated = np.array(state.truncated)
        ended = terminated | truncated
        if self._resets_in_same_step and ended.any():
            info |= _with_masks(self._final_info(self._final_obs(state, ended), state, ended), ended)
        return obs, np.array(state.reward, float), terminated, truncated, info

    def _step_or_reset(self, before: State, actions: Any) -> State:
        """A command that was set between two episodes is for the one that begins."""
        state = self._envs._step_or_reset(before, actions)
        if self._new_commands and (began := before.terminated | before.truncated).any():
            for name, value in self._new_commands.items():
                state = _select(began, self._envs.set_command(state, name, value), state)
        return state

    def _final_obs(self, state: State, ended: np.ndarray) -> np.ndarray:
        """An array of objects, which are None for the worlds that go on."""
        arrays = jax.device_get(state.final_obs)
        final_obs = np.full(self.num_envs, None)
        for world in np.flatnonzero(ended):
            final_obs[world] = self._observation({name: array[world] for name, array in arrays.items()})
        return final_obs

    def set_command(self, name: str, value: Any) -> Any:
        """As for one world. `value` is for every world, or has one row for each.

        A world that awaits its reset keeps the command for its next episode.
        """
        self._state = self._envs.set_command(_started(self._state), name, value)
        self._new_commands[name] = np.array(value)
        return self._observation(self._state.obs)

    def snapshot(self) -> dict[str, jax.Array]:
        """The present state, for a recorder's `add`."""
        return self._envs.snapshot(_started(self._state))

    def render(self) -> Any:
        return tuple(np.array(self._envs.render(_started(self._state)))) if self.render_mode else None


def _with_masks(values: dict[str, Any], mask: np.ndarray) -> dict[str, Any]:
    """Gymnasium pairs each key of a batch's info with `_key`, which says which worlds have it."""
    return values | {f"_{name}": mask.copy() for name in values}
