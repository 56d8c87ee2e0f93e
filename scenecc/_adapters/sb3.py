"""Stable-Baselines3's interface."""

import collections
import time
from typing import Any

import jax
import numpy as np
import torch
from gymnasium.spaces import Box
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.preprocessing import is_image_space
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices

from scenecc._adapters import spaces
from scenecc._adapters.pytorch import BatchStep, LearnerBatch, ObservationLayout, Observations
from scenecc._runtime.env import VectorEnv


def _arranged_box(layout: ObservationLayout, name: str, box: Box) -> Box:
    low, high = layout.arrange(name, np.stack([box.low, box.high]))
    arranged = Box(low, high, dtype=low.dtype.type)
    if is_image_space(arranged) and low.shape[0] > min(low.shape[1:]):
        raise ValueError(
            f"`{name}` has {low.shape[0]} channels of {low.shape[2]} x {low.shape[1]} pixels, and Stable-Baselines3 "
            "takes an image's shortest axis for its channels; use a larger image or a smaller `stack`"
        )
    return arranged


def _writable(array: jax.Array) -> np.ndarray:
    """The same memory, if it is the host's. NumPy's own view of it would be read-only."""
    on_host = jax.device_put(array, jax.local_devices(backend="cpu")[0])
    return torch.from_dlpack(on_host).numpy()


def _rows(columns: dict[str, np.ndarray]) -> list[dict[str, Any]]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


class Sb3Env(VecEnv):
    """One batch in place of many environments. It keeps its own episode statistics, as a `Monitor` would."""

    def __init__(self, envs: VectorEnv, render_mode: str | None) -> None:
        metadata = spaces.render_metadata(envs, render_mode)
        layout = ObservationLayout(envs)
        boxes = {name: _arranged_box(layout, name, box) for name, box in spaces.observation_boxes(envs).items()}
        self.render_mode = render_mode
        super().__init__(envs.num_envs, spaces.observation_space(boxes), spaces.action_space(envs))
        self.metadata = metadata
        self.physics = envs.physics
        self._batch = LearnerBatch(envs)
        self._layout = layout
        self._started_at = time.time()

    def _arrays(self, obs: Observations) -> dict[str, np.ndarray]:
        return {name: self._layout.arrange(name, _writable(array)) for name, array in obs.items()}

    def reset(self) -> Any:
        obs = self._batch.reset(self._seeds[0], self._options[0])
        self._reset_seeds()
        self._reset_options()
        self._returns = np.zeros(self.num_envs)
        self._lengths = np.zeros(self.num_envs, int)
        return spaces.as_observation(self._arrays(obs))

    def set_options(self, options: Any = None) -> None:
        if isinstance(options, list | tuple):
            raise TypeError("one dict of options serves the whole batch; its `layout` may have a row for each world")
        super().set_options(options)

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Any, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        step = self._batch.step(self._actions, time_outs=np.zeros(self.num_envs, bool))
        self._returns += step.reward
        self._lengths += 1
        infos = _rows(step.metrics | {"TimeLimit.truncated": step.truncated})
        if step.ended.any():
            self._end_episodes(step, infos)
        return spaces.as_observation(self._arrays(step.obs)), step.reward, step.ended, infos

    def _end_episodes(self, step: BatchStep, infos: list[dict[str, Any]]) -> None:
        worlds = np.flatnonzero(step.ended)
        final_obs = {
            name: self._layout.arrange(name, np.asarray(array)[worlds]) for name, array in step.final_obs.items()
        }
        totals = {name: values[worlds] for name, values in step.episode_metrics.items()}
        seconds = round(time.time() - self._started_at, 6)
        for world, obs, metrics in zip(worlds, _rows(final_obs), _rows(totals), strict=True):
            info = infos[world]
            info["terminal_observation"] = spaces.as_observation(obs)
            info["episode"] = {"r": float(self._returns[world]), "l": int(self._lengths[world]), "t": seconds}
            info["episode_metrics"] = metrics
            if "success" in metrics:
                info["is_success"] = bool(metrics["success"].all())
        self._returns[worlds] = 0
        self._lengths[worlds] = 0

    def set_command(self, name: str, value: Any) -> Any:
        """Gives a `command` sensor this value until each episode ends, and returns the observations that show it."""
        return spaces.as_observation(self._arrays(self._batch.set_command(name, value)))

    def snapshot(self) -> dict[str, jax.Array]:
        """The present state, for a recorder's `add`."""
        return self._batch.envs.snapshot(self._batch.state)

    def logging_callback(self) -> BaseCallback:
        """For `learn`. It logs the recent episodes' mean cost and metrics, as `episode/NAME`."""
        return _LoggingCallback()

    def get_images(self) -> list[np.ndarray]:
        return list(np.array(self._batch.envs.render(self._batch.state)))

    def close(self) -> None:
        """There is nothing to release."""

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        """`evaluate_policy` trusts `info["episode"]`, whose rewards no wrapper has scaled, only under a `Monitor`."""
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise NotImplementedError(f"the worlds are one batch, with no attributes; set `env.unwrapped.{attr_name}`")

    def env_method(self, method_name: str, *arguments: Any, indices: VecEnvIndices = None, **options: Any) -> list[Any]:
        raise NotImplementedError(f"the worlds are one batch, with no methods; call `env.{method_name}` for all")


class _LoggingCallback(BaseCallback):
    def _init_callback(self) -> None:
        window = self.model.ep_info_buffer.maxlen
        self._episodes: collections.deque[dict[str, Any]] = collections.deque(maxlen=window)

    def _on_step(self) -> bool:
        self._episodes.extend(info["episode_metrics"] for info in self.locals["infos"] if "episode_metrics" in info)
        return True

    def _on_rollout_end(self) -> None:
        for name in self._episodes[0] if self._episodes else ():
            self.logger.record(f"episode/{name}", float(np.mean([episode[name] for episode in self._episodes])))
