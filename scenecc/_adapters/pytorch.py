"""A batch as learners in PyTorch want it: stateful, with vectors and channels-first images that they may write into."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import jax
import numpy as np

from scenecc._adapters.episode_metrics import EpisodeMetrics
from scenecc._adapters.resetting import begin
from scenecc._runtime.env import VectorEnv
from scenecc._runtime.state import State

Observations = dict[str, jax.Array]


class ObservationLayout:
    """A camera's channel becomes (frames x channels, height, width), oldest frame first. All else becomes a vector."""

    def __init__(self, envs: VectorEnv) -> None:
        specs = envs.observation_spec
        if not specs:
            raise ValueError("a learner needs an observation; add a sensor to the scene")
        index = envs._compiled.index
        self._images: dict[str, tuple[int, ...]] = {}
        """The shape of each, as (frames, height, width, channels)."""
        for observation in index.program.observations:
            sensor = index.sensors[observation.channels[0][0]]
            if sensor.camera and not observation.joined:
                shape = specs[observation.name].shape
                frames, height, width, *channels = shape if sensor.stack else (1, *shape)
                self._images[observation.name] = frames, height, width, math.prod(channels)
        for name, spec in envs._engine.own_observations.items():
            if spec.dtype == np.uint8 and len(spec.shape) == 3:
                self._images[name] = 1, *spec.shape

    def arrange(self, name: str, batch: Any) -> Any:
        """For an array or a tensor with a row for each world. Only stacked colors, normals and points are copied."""
        worlds = len(batch)
        if name not in self._images:
            return batch.reshape(worlds, math.prod(batch.shape[1:]))
        frames, height, width, channels = self._images[name]
        planes = batch.reshape(worlds, frames, height, width, channels).swapaxes(3, 4).swapaxes(2, 3)
        return planes.reshape(worlds, frames * channels, height, width)


class BatchStep(NamedTuple):
    """The observations are on JAX's device, and the rest is on the host."""

    obs: Observations
    final_obs: Observations
    reward: np.ndarray
    ended: np.ndarray
    truncated: np.ndarray
    metrics: dict[str, np.ndarray]
    """With `cost`."""
    episode_metrics: dict[str, np.ndarray]


class LearnerBatch:
    """It keeps no observation that it hands out, so those can go to PyTorch without a copy, and be written into."""

    def __init__(self, envs: VectorEnv) -> None:
        self.envs = envs
        self._random = np.random.default_rng()
        self._state: State | None = None

    @property
    def state(self) -> State:
        if self._state is None:
            raise RuntimeError("call reset first")
        return self._state

    def _keep(self, state: State) -> Observations:
        self._state = state.replace(obs={}, final_obs=None)
        return state.obs

    def reset(self, seed: int | None, options: Mapping[str, Any] | None) -> Observations:
        """Without a seed, the random stream and any curriculum go on."""
        if seed is not None:
            self._random = np.random.default_rng(seed)
        state = begin(self.envs, self._random, options, self._state if seed is None else None)
        self._episode_metrics = EpisodeMetrics(self.envs._compiled.program)
        # JAX would compile the step once more for a state that has met an array from DLPack, which is committed.
        return self._keep(jax.device_put(state, state.reward.sharding))

    def step(self, actions: Any, time_outs: np.ndarray) -> BatchStep:
        """`time_outs` truncates episodes that the scene would let go on."""
        state = self.envs._step_with_time_outs(self.state, actions, time_outs)
        assert state.final_obs is not None
        metrics = {name: np.array(value) for name, value in (state.metrics | {"cost": state.cost}).items()}
        truncated = np.array(state.truncated)
        ended = np.asarray(state.terminated) | truncated
        return BatchStep(
            obs=self._keep(state),
            final_obs=state.final_obs,
            reward=np.array(state.reward, np.float32),
            ended=ended,
            truncated=truncated,
            metrics=metrics,
            episode_metrics=self._episode_metrics.add(metrics, ended),
        )

    def set_command(self, name: str, value: Any) -> Observations:
        return self._keep(self.envs.set_command(self.state, name, value))
