"""Kicks bodies, and starts and stops the forces on them, whenever their time is up."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from scenecc import _rotations as rot
from scenecc._ir import userdata
from scenecc._ir.terms import Push
from scenecc._ir.values import Value
from scenecc._link.index import Frame
from scenecc._runtime import streams
from scenecc._runtime.data import Data
from scenecc._runtime.events.event import Event
from scenecc._runtime.kinematics import Kinematics
from scenecc._runtime.pushes import block_places


class _Drawn(NamedTuple):
    """One push, for each body along the first axis."""

    wait: jax.Array
    """The steps until the one after it; 0 if there is none."""
    steps: jax.Array
    velocity: jax.Array
    angular_velocity: jax.Array
    wrench: jax.Array


class ApplyPushes(Event):
    def reset(self, data: Data, key: jax.Array) -> Data:
        for push in self.index.program.pushes:
            waits = block_places(push)[:, userdata.PUSH_WAIT]
            data = data.replace(userdata=data.userdata.at[waits].set(self._draw(push, key, 0).wait))
        return data

    def step(self, data: Data, key: jax.Array, steps: jax.Array) -> Data:
        for push in self.index.program.pushes:
            places = block_places(push)
            blocks = data.userdata[places]
            drawn = self._draw(push, key, steps + 1)
            is_due = blocks[:, userdata.PUSH_WAIT] == 0
            wait = jnp.where(is_due, drawn.wait, blocks[:, userdata.PUSH_WAIT]) - 1
            steps_left = jnp.where(is_due, drawn.steps, jnp.maximum(blocks[:, userdata.PUSH_STEPS_LEFT] - 1, 0))
            wrench = jnp.where(is_due[:, None], drawn.wrench, blocks[:, userdata.PUSH_WRENCH :])
            blocks = jnp.column_stack([wait, steps_left, jnp.where(steps_left[:, None] > 0, wrench, 0)])
            data = data.replace(userdata=data.userdata.at[places].set(blocks))
            if push.velocity or push.angular_velocity:
                data = self._kicked(push, data, drawn, is_due)
        return data

    def _kicked(self, push: Push, data: Data, drawn: _Drawn, is_due: jax.Array) -> Data:
        model = self.index.model
        bodies = [self.index.body_ids[body] for body in push.bodies]
        quats = Kinematics(model, data).poses([Frame(body) for body in bodies]).quat
        # A free joint's angular velocity is in its body's axes.
        kicks = jnp.concatenate([drawn.velocity, rot.unrotate(quats, drawn.angular_velocity)], axis=1)
        dofs = model.body_dofadr[bodies][:, None] + np.arange(6)[None]
        return data.replace(qvel=data.qvel.at[dofs].add(jnp.where(is_due[:, None], kicks, 0)))

    def _draw(self, push: Push, key: jax.Array, number: jax.Array | int) -> _Drawn:
        """`number` is 0 at a reset, and then counts the steps."""
        dt = self.index.program.substeps * self.index.model.opt.timestep

        def draw(body: jax.Array) -> _Drawn:
            sample = streams.sampler(streams.fold(key, body), number)

            def steps(seconds: Value | None) -> jax.Array:
                return jnp.maximum(jnp.round(sample(seconds)[0] / dt), 1) if seconds else jnp.zeros(())

            def vector(value: Value | None) -> jax.Array:
                return jnp.asarray(sample(value)) if value else jnp.zeros(3)

            wrench = jnp.concatenate([vector(push.force), vector(push.torque)])
            kick = vector(push.velocity), vector(push.angular_velocity)
            return _Drawn(steps(push.every), steps(push.duration), *kick, wrench)

        return jax.vmap(draw)(jnp.arange(len(push.bodies)))
