"""Shares an action out among the groups, and sets the controls."""

import functools

import jax
import jax.numpy as jnp
import numpy as np

from scenecc import _rotations as rot
from scenecc._link.actions import ACTIONS, ActuatorGroup, action_names, actuator_group
from scenecc._link.actuators import control_limits
from scenecc._link.index import SceneIndex
from scenecc._runtime.actions.command import Command
from scenecc._runtime.actions.delay import delayed
from scenecc._runtime.actions.operational_space import with_goal
from scenecc._runtime.actions.range import onto_control_range
from scenecc._runtime.actions.thrust import with_thrust
from scenecc._runtime.data import Data
from scenecc._runtime.kinds import implementations
from scenecc._runtime.physics.backend import Backend

_CONTROLS = implementations("actions", ACTIONS, "controls")


class Controller:
    def __init__(self, index: SceneIndex, initial: Data, backend: Backend) -> None:
        self.index = index
        self.initial = initial
        self.backend = backend
        self.groups = [actuator_group(index, group) for group in index.program.actions]
        self.names = action_names(index)
        self.is_closed_loop = any(driven.closed_loop for driven in self.groups)

    def check(self, action: object, batch: tuple[int, ...], names: tuple[str, ...]) -> jax.Array | np.ndarray:
        """`names` are the scene's, and then a Python task's."""
        convert = np.array if isinstance(action, np.ndarray) else jnp.asarray  # `jit` takes NumPy's arrays faster
        array = convert(action, jax.dtypes.canonicalize_dtype(float))
        wanted = (*batch, len(names))
        if array.shape != wanted:
            drives = ", ".join(names) or "nothing"
            raise ValueError(
                f"the action has shape {array.shape}, and it must have shape {wanted}; its last axis drives {drives}"
            )
        return array

    def apply(self, data: Data, action: jax.Array) -> Data:
        """`action` is shaped (len(names),). Actuators that no group drives keep their controls."""
        start = 0
        for driven in self.groups:
            end = start + len(driven.names)
            data, share, arrived = delayed(driven.group, data, jnp.clip(action[start:end], -1, 1))
            command = self._command(driven, share, data)
            ctrl = data.ctrl
            if driven.closed_loop:
                data = with_goal(command, arrived)
            elif driven.bodies:
                data = with_thrust(command)
            else:
                ctrl = _with_controls(ctrl, command)
            if driven.gripper:
                gripper = list(driven.gripper)
                ctrl = ctrl.at[np.array(gripper)].set(onto_control_range(self.index.model, gripper, share[-1]))
            data = data.replace(ctrl=jnp.where(arrived, ctrl, data.ctrl))
            start = end
        return self._within_limits(data, data.ctrl)

    def feedback(self, data: Data) -> Data:
        """Sets the controls of the closed-loop groups, before a substep."""
        ctrl = data.ctrl
        for driven in self.groups:
            if driven.closed_loop:
                ctrl = _with_controls(ctrl, self._command(driven, jnp.zeros(0), data))
        return self._within_limits(data, ctrl)

    def _command(self, driven: ActuatorGroup, share: jax.Array, data: Data) -> Command:
        overrides = functools.cache(lambda: self.backend.overrides(data))

        def model_array(name: str) -> rot.Array:
            return overrides().get(name, getattr(self.index.model, name))

        return Command(self.index, driven, share, data, self.initial, model_array)

    def _within_limits(self, data: Data, ctrl: jax.Array) -> Data:
        return data.replace(ctrl=jnp.clip(ctrl, *control_limits(self.index.model)))


def _with_controls(ctrl: jax.Array, command: Command) -> jax.Array:
    driven = command.driven
    return ctrl.at[np.array(driven.actuators, int)].set(_CONTROLS[driven.group.kind](command))
