"""Samples the starting position of each random joint, and sets the servos to hold it."""

import jax
import jax.numpy as jnp
import mujoco
import numpy as np

from scenecc._link.actuators import control_limits, holding
from scenecc._link.elements import initial_mj_data
from scenecc._runtime.data import Data
from scenecc._runtime.events.event import Event
from scenecc._runtime.streams import sampler

_DIFFERENCE_STEP = 1e-4


class RandomizeJoints(Event):
    def reset(self, data: Data, key: jax.Array) -> Data:
        model = self.index.model
        randomized = self.index.program.joints
        if not randomized:
            return data
        joints = np.array([self.index.joint_ids[each.joint] for each in randomized])
        addresses = model.jnt_qposadr[joints]
        samples = [sampler(key, each.instance)(each.value) for each in randomized]
        positions = jnp.concatenate([each.offset + each.scale * x for each, x in zip(randomized, samples, strict=True)])
        positions = jnp.where(model.jnt_limited[joints], jnp.clip(positions, *model.jnt_range[joints].T), positions)
        moves = positions - data.qpos[addresses]
        ctrl = data.ctrl + jnp.matmul(_holding_slopes(model, addresses), moves, precision="highest")
        return data.replace(qpos=data.qpos.at[addresses].set(positions), ctrl=jnp.clip(ctrl, *control_limits(model)))


def _holding_slopes(model: mujoco.MjModel, addresses: np.ndarray) -> np.ndarray:
    """How each holding control changes with each joint, shaped (nu, joints). Joints and fixed tendons are linear."""
    data = initial_mj_data(model)
    start = data.qpos.copy()
    held = holding(model, data)
    columns = []
    for address in addresses:
        data.qpos = start + _DIFFERENCE_STEP * (np.arange(model.nq) == address)
        columns.append((holding(model, data) - held) / _DIFFERENCE_STEP)
    return np.stack(columns, axis=-1)
