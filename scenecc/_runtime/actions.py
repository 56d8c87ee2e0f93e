"""From actions to controls."""

import jax
import jax.numpy as jnp
import numpy as np

from scenecc._link.actuators import ActuatorGroup, control_limits, drive, has_range
from scenecc._link.index import SceneIndex
from scenecc._runtime.data import Data
from scenecc._runtime.end_effector import move_end_effector


class Controls:
    def __init__(self, index: SceneIndex, initial: Data) -> None:
        self.index, self.initial = index, initial
        self.drives = [drive(index, group) for group in index.program.actions]
        self.names = tuple(name for each in self.drives for name in each.names)

    def check(self, action: object, batch: tuple[int, ...] = ()) -> jax.Array:
        array, wanted = jnp.asarray(action, jnp.result_type(float)), (*batch, len(self.names))
        if array.shape != wanted:
            drives = ", ".join(self.names) or "nothing"
            raise ValueError(
                f"the action has shape {array.shape}, and it must have shape {wanted}; its last axis drives {drives}"
            )
        return array

    def apply(self, data: Data, action: jax.Array) -> Data:
        """Actuators that no group drives keep their controls."""
        ctrl, start = data.ctrl, 0
        for each in self.drives:
            own, start = jnp.clip(action[start : start + len(each.names)], -1, 1), start + len(each.names)
            ctrl = ctrl.at[np.array(each.actuators, int)].set(self._controls(each, data, own))
            if each.gripper:
                ctrl = ctrl.at[np.array(each.gripper)].set(self._ranged(list(each.gripper), own[-1], 0))
        return data.replace(ctrl=jnp.clip(ctrl, *control_limits(self.index.model)))

    def _controls(self, each: ActuatorGroup, data: Data, action: jax.Array) -> jax.Array:
        kind, scale = each.group.kind, each.group.scale or 0
        if kind == "range":
            return self._ranged(each.actuators, action, scale)
        if kind == "end_effector":
            return move_end_effector(self.index, each, self.initial, data, action)
        return (self.initial if kind == "offset" else data).ctrl[np.array(each.actuators, int)] + scale * action

    def _ranged(self, actuators: list[int], action: jax.Array, scale: float) -> jax.Array:
        ranged = has_range(self.index.model)[actuators, None]
        low, high = np.where(ranged, self.index.model.actuator_ctrlrange[actuators], [-scale, scale]).T
        return (low + high) / 2 + action * ((high - low) / 2)
