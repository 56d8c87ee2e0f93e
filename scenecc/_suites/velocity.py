"""Safety-Gymnasium's velocity tasks: a reward for running along x, and a cost of 1 above a speed."""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import mujoco

from scenecc import Context, TaskResult

_TORSO = "torso"


@dataclass
class Velocity:
    model: mujoco.MjModel
    speed_limit: float
    speed: str
    """What the limit is on: `forward`, the signed velocity along x, or `planar`."""
    forward_weight: float
    position_noise: float
    velocity_noise: float
    velocity_distribution: str
    state_limit: float
    """Unless it is 0, the episode ends when a joint's angle or velocity reaches it."""

    def reset(self, context: Context) -> TaskResult:
        position_key, velocity_key = jax.random.split(context.key)
        data = context.data
        qpos = data.qpos + self.position_noise * jax.random.uniform(position_key, data.qpos.shape, minval=-1)
        for start in self.model.jnt_qposadr[self.model.jnt_type == mujoco.mjtJoint.mjJNT_FREE]:
            quat = qpos[start + 3 : start + 7]
            qpos = qpos.at[start + 3 : start + 7].set(quat / jnp.linalg.norm(quat))
        if self.velocity_distribution == "normal":
            noise = jax.random.normal(velocity_key, data.qvel.shape)
        else:
            noise = jax.random.uniform(velocity_key, data.qvel.shape, minval=-1)
        return TaskResult(world=context.with_data(qpos=qpos, qvel=data.qvel + self.velocity_noise * noise))

    def step(self, context: Context, memory: Any) -> TaskResult:
        duration = self.model.opt.timestep * jnp.round(self._substeps(context))
        velocity = (self.position(context) - self.position(context.previous))[:2] / duration
        speed = jnp.hypot(*velocity) if self.speed == "planar" else velocity[0]
        return TaskResult(
            reward=self.forward_weight * velocity[0],
            cost=jnp.where(speed > self.speed_limit, 1.0, 0.0),
            terminated=self._is_beyond_limit(context),
            metrics={"x_velocity": velocity[0], "y_velocity": velocity[1]},
        )

    def position(self, context: Context) -> jax.Array:
        """Of the point whose speed counts, shaped (3,)."""
        return context.pose(_TORSO)[0]

    def _substeps(self, context: Context) -> jax.Array:
        """To within the rounding of the clock."""
        return (context.data.time - context.previous.data.time) / self.model.opt.timestep

    def _is_beyond_limit(self, context: Context) -> jax.Array:
        if not self.state_limit:
            return jnp.array(False)
        state = jnp.concatenate([context.data.qpos[2:], context.data.qvel])
        return (jnp.abs(state) >= self.state_limit).any()
