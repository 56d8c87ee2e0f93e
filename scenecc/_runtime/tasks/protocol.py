"""The public interface of tasks that are written in Python."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

import jax

from scenecc._diagnostics import suggest
from scenecc._faults import FaultError
from scenecc._ir.values import Ref
from scenecc._link.index import SceneIndex
from scenecc._link.sensors import SENSORS
from scenecc._runtime.data import Data
from scenecc._runtime.derived import DerivedState
from scenecc._runtime.kinematics import Kinematics
from scenecc._runtime.sensors.pipeline import SensorPipeline


def pose_of(index: SceneIndex, data: Data, name: str) -> tuple[jax.Array, jax.Array]:
    """A frame's position and quaternion in the world; stacked, for a counted entity."""
    kinematics = Kinematics(index.model, data)
    entity = index.names.entities.get(name)
    if entity and entity.counted:
        return kinematics.poses(index.roots(name))
    try:
        return kinematics.pose(index.frame(Ref(name)))
    except FaultError as fault:
        raise ValueError(f"{fault.problem.message}; {fault.problem.help}") from None


class Context:
    """What a task can know of one world."""

    action: jax.Array
    """The action that led here, clipped; zeros at a reset."""
    previous: "Context"
    """The world before that action; at a reset, this same context."""
    key: jax.Array
    """A random key, new for each step."""
    steps: jax.Array
    """How many steps this episode has had."""

    def __init__(
        self,
        sensors: SensorPipeline,
        state: DerivedState,
        action: jax.Array,
        key: jax.Array,
        steps: jax.Array,
        before: DerivedState | None,
    ) -> None:
        self._sensors = sensors
        self._state = state
        self.action = action
        self.key = key
        self.steps = steps
        self.previous = self if before is None else Context(sensors, before, action, key, steps - 1, None)

    @property
    def data(self) -> Data:
        """`qpos`, `qvel`, `ctrl`, `time` and the mocap poses."""
        return self._state.data

    def pose(self, frame: str) -> tuple[jax.Array, jax.Array]:
        """As `env.pose` gives it."""
        return pose_of(self._sensors.index, self.data, frame)

    def sensor(self, channel: str) -> jax.Array:
        """The true, present value of any declared sensor's channel, such as `imu.velocity`, observed or not."""
        sensors = self._sensors.index.program.sensors
        channels = [(sensor.name, name) for sensor in sensors for name in SENSORS[sensor.kind].channels]
        known = {".".join(each): each for each in channels}
        if channel not in known:
            raise ValueError(f"there is no channel `{channel}`; {suggest(channel, known)}")
        return self._sensors.read(self._state, [known[channel]])[known[channel]]


@dataclass(frozen=True, kw_only=True)
class TaskResult:
    """What a task's `reset` and `step` return. Of `reset`'s, only `memory` is used."""

    reward: Any = 0.0
    terminated: Any = False
    cost: Any = 0.0
    """Added to the costs that the scene declares."""
    memory: Any = None
    """Any pytree of arrays, with the same structure at every step. It is handed to the next `step`."""
    metrics: Mapping[str, Any] = field(default_factory=dict)
    """Joins `state.metrics`."""


class Task(Protocol):
    """A reward in pure JAX, for one world."""

    def reset(self, context: Context) -> TaskResult: ...

    def step(self, context: Context, memory: Any) -> TaskResult: ...
