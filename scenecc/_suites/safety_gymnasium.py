"""What Safety-Gymnasium's navigation tasks need beyond their scenes."""

import jax.numpy as jnp
import mujoco

from scenecc import Context, TaskResult
from scenecc import _rotations as rot


class Circle:
    """The robot's counterclockwise speed about the origin, which counts for less away from the circle's rim."""

    def __init__(self, model: mujoco.MjModel, *, radius: float, weight: float) -> None:
        self.radius = radius
        self.weight = weight

    def reset(self, context: Context) -> TaskResult:
        return TaskResult()

    def step(self, context: Context, memory: None) -> TaskResult:
        position, velocity = context.pose("robot")[0], context.velocity("robot")[0]
        out = rot.norm(position[:2])
        speed = jnp.cross(position, velocity)[2] / jnp.where(out > 0, out, 1)
        return TaskResult(reward=self.weight * speed / (1 + jnp.abs(out - self.radius)))
