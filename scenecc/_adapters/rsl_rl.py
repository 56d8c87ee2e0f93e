"""rsl_rl's interface."""

from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import torch
from rsl_rl.env import VecEnv
from tensordict import TensorDict

from scenecc._adapters.pytorch import BatchStep, LearnerBatch, ObservationLayout, Observations
from scenecc._runtime.env import VectorEnv


class RslRlEnv(VecEnv):
    """Each observation is a group of float32, on JAX's device. A later step changes no tensor that it has returned."""

    def __init__(self, envs: VectorEnv, seed: int | None) -> None:
        self.num_envs = envs.num_envs
        self.num_actions = envs.action_spec.shape[0]
        self.step_dt = envs.dt
        self.physics = envs.physics
        self.cfg = {"scene": envs._compiled.fingerprint, "physics": envs.physics, "num_envs": envs.num_envs}
        self._batch = LearnerBatch(envs)
        self._layout = ObservationLayout(envs)
        self.reset(seed=int(torch.randint(2**31, ())) if seed is None else seed)

    @property
    def max_episode_length(self) -> int:
        """The scene's `episode.steps`."""
        return self._batch.envs._compiled.program.episode_steps

    @property
    def unwrapped(self) -> "RslRlEnv":
        """Where rsl_rl's curiosity reward looks for `step_dt`."""
        return self

    def _tensors(self, obs: Observations) -> TensorDict:
        tensors = {}
        for name, array in obs.items():
            tensor = torch.from_dlpack(array)
            tensor = tensor / 255 if tensor.dtype == torch.uint8 else tensor.float()
            tensors[name] = self._layout.arrange(name, tensor)
        return TensorDict(tensors, batch_size=[self.num_envs])

    def get_observations(self) -> TensorDict:
        return self._obs

    # The runner calls these in inference mode, whose tensors could afterwards be neither changed nor differentiated.
    @torch.inference_mode(False)
    def reset(self, *, seed: int | None = None, layout: Mapping[str, Any] | None = None) -> tuple[TensorDict, dict]:
        """Begins new episodes in every world. Without a seed, the random stream and any curriculum go on."""
        self._obs = self._tensors(self._batch.reset(seed, {"layout": layout}))
        self.device = next(iter(self._obs.values())).device
        self.episode_length_buf = torch.zeros(self.num_envs, dtype=torch.long, device=self.device)
        return self._obs, {}

    @torch.inference_mode(False)
    def step(self, actions: torch.Tensor) -> tuple[TensorDict, torch.Tensor, torch.Tensor, dict[str, Any]]:
        lengths = self.episode_length_buf.to(self.device) + 1
        if lengths.shape != (self.num_envs,):
            raise ValueError(f"episode_length_buf has shape {tuple(lengths.shape)}, and must have ({self.num_envs},)")
        time_outs = (lengths >= self.max_episode_length).cpu().numpy()
        step = self._batch.step(self._for_jax(actions), time_outs)

        dones = self._tensor(step.ended)
        self.episode_length_buf = lengths.masked_fill(dones, 0)
        self._obs = self._tensors(step.obs)
        return self._obs, self._tensor(step.reward), dones.long(), self._extras(step)

    def _for_jax(self, actions: torch.Tensor) -> jax.Array:
        return jnp.from_dlpack(torch.as_tensor(actions).detach().to(self.device, torch.float32).contiguous())

    def _tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.as_tensor(array, device=self.device)

    def _extras(self, step: BatchStep) -> dict[str, Any]:
        metrics = {name: self._tensor(value) for name, value in step.metrics.items()}
        extras = {"time_outs": self._tensor(step.truncated), "cost": metrics.pop("cost"), "metrics": metrics}
        if step.ended.any():
            extras["final_obs"] = self._tensors(step.final_obs)
            totals = step.episode_metrics | {"time_out": step.truncated}
            extras["log"] = {
                f"Episode/{name}": self._tensor(values[step.ended].astype(np.float32).ravel())
                for name, values in totals.items()
            }
        return extras

    @torch.inference_mode(False)
    def set_command(self, name: str, value: Any) -> TensorDict:
        """Gives a `command` sensor this value until each episode ends, and returns the observations that show it."""
        self._obs = self._tensors(self._batch.set_command(name, self._for_jax(value)))
        return self._obs

    def snapshot(self) -> dict[str, jax.Array]:
        """The present state, for a recorder's `add`."""
        return self._batch.envs.snapshot(self._batch.state)

    def render(self, *, camera: str | None = None, width: int | None = None, height: int | None = None) -> np.ndarray:
        """Images for people: uint8 RGB shaped (worlds, height, width, 3)."""
        return np.array(self._batch.envs.render(self._batch.state, camera=camera, width=width, height=height))
