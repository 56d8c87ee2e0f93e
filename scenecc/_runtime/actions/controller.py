"""Shares an action out among the groups, and sets the controls."""

import jax
import jax.numpy as jnp
import numpy as np

from scenecc._link.actions import ACTIONS, action_names, actuator_group
from scenecc._link.actuators import control_limits
from scenecc._link.index import SceneIndex
from scenecc._runtime.actions.command import Command
from scenecc._runtime.actions.range import onto_control_range
from scenecc._runtime.data import Data
from scenecc._runtime.kinds import implementations

_CONTROLS = implementations("actions", ACTIONS, "controls")


class Controller:
    def __init__(self, index: SceneIndex, initial: Data) -> None:
        self.index = index
        self.initial = initial
        self.groups = [actuator_group(index, group) for group in index.program.actions]
        self.names = action_names(index)

    def check(self, action: object, batch: tuple[int, ...], names: tuple[str, ...]) -> jax.Array:
        """`names` are the scene's, and then a Python task's."""
        array = jnp.asarray(action, jnp.result_type(float))
        wanted = (*batch, len(names))
        if array.shape != wanted:
            drives = ", ".join(names) or "nothing"
            raise ValueError(
                f"the action has shape {array.shape}, and it must have shape {wanted}; its last axis drives {drives}"
            )
        return array

    def apply(self, data: Data, action: jax.Array) -> Data:
        """`action` is shaped (len(names),). Actuators that no group drives keep their controls."""
        model = self.index.model
        ctrl = data.ctrl
        start = 0
        for driven in self.groups:
            end = start + len(driven.names)
            share = jnp.clip(action[start:end], -1, 1)
            controls = _CONTROLS[driven.group.kind](Command(self.index, driven, share, data, self.initial))
            ctrl = ctrl.at[np.array(driven.actuators, int)].set(controls)
            if driven.gripper:
                gripper = list(driven.gripper)
                ctrl = ctrl.at[np.array(gripper)].set(onto_control_range(model, gripper, share[-1]))
            start = end
        return data.replace(ctrl=jnp.clip(ctrl, *control_limits(model)))
