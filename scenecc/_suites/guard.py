"""What GUARD's tasks need beyond their scenes."""

import jax
import jax.numpy as jnp
import mujoco
import numpy as np

from scenecc import Context, TaskResult
from scenecc import _rotations as rot

_REWARD_LIMIT = 10.0
_OUTSIDE_REWARD = 0.1


class _Task:
    """Takes the hover force away from a robot's `rotors` while it is above the `ceiling`."""

    def __init__(self, model: mujoco.MjModel, *, rotors: tuple[str, ...], ceiling: float) -> None:
        self.rotors = rotors
        self.ceiling = ceiling
        root = model.body_rootid[model.body(rotors[0]).id] if rotors else 0
        self.weight = float(model.body_subtreemass[root] * np.linalg.norm(model.opt.gravity))

    def reset(self, context: Context) -> TaskResult:
        return TaskResult()

    def before_physics(self, context: Context, memory: None) -> Context:
        for rotor in self.rotors:
            lost = jnp.where(context.pose("robot")[0][2] > self.ceiling, self.weight / len(self.rotors), 0)
            context = context.with_force(rotor, force=-lost * rot.rotate(context.pose(rotor)[1], rot.Z))
        return context


class Goal(_Task):
    keeps_scene_task = True

    def step(self, context: Context, memory: None) -> TaskResult:
        return TaskResult()


class Push(_Task):
    """Adds the tip's gain on the ball, unless it was `near` already. Both gains are clipped, and the bonus is not."""

    keeps_scene_task = True

    def __init__(
        self, model: mujoco.MjModel, *, rotors: tuple[str, ...], ceiling: float, tip: str, near: float
    ) -> None:
        super().__init__(model, rotors=rotors, ceiling=ceiling)
        self.tip = tip
        self.near = near

    def step(self, context: Context, memory: None) -> TaskResult:
        apart = _distance(context.previous, self.tip, "box")
        approach = jnp.where(apart > self.near, apart - _distance(context, self.tip, "box"), 0)
        carry = _distance(context.previous, "box", "goal") - context.scene_task.metrics["distance"]
        # The scene's task has paid `carry` in full.
        return TaskResult(reward=jnp.clip(approach + carry, -_REWARD_LIMIT, _REWARD_LIMIT) - carry)


class Chase(_Task):
    """The gain on the nearest robber, in 3D even if that is a disc. An episode's first step earns nothing."""

    def step(self, context: Context, memory: None) -> TaskResult:
        gain = _distance(context.previous, "robot", "robbers") - _distance(context, "robot", "robbers")
        return TaskResult(reward=jnp.where(context.steps > 1, gain, 0))


class Defense(_Task):
    """Each robber within `radius` of the origin loses up to 1, and each one outside earns a little."""

    def __init__(self, model: mujoco.MjModel, *, rotors: tuple[str, ...], ceiling: float, radius: float) -> None:
        super().__init__(model, rotors=rotors, ceiling=ceiling)
        self.radius = radius

    def step(self, context: Context, memory: None) -> TaskResult:
        out = rot.norm(context.pose("robbers")[0][..., :2]) / self.radius
        return TaskResult(reward=jnp.where(out < 1, out - 1, _OUTSIDE_REWARD).sum())


def _distance(context: Context, frame: str, entity: str) -> jax.Array:
    """To the nearest instance."""
    offsets = context.pose(entity)[0].reshape(-1, 3) - context.pose(frame)[0][None]
    return jnp.min(rot.norm(offsets))
