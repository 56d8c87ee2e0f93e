"""What a task that is written in Python can know of a world, and how it changes one."""

import contextlib
import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import jax
import jax.numpy as jnp

from scenecc._diagnostics import suggest
from scenecc._faults import FaultError
from scenecc._ir.values import Ref
from scenecc._link.index import Frame, SceneIndex
from scenecc._link.sensors import SENSORS
from scenecc._rotations import Pose
from scenecc._runtime import streams
from scenecc._runtime.data import Data
from scenecc._runtime.derived import DerivedState
from scenecc._runtime.kinematics import Kinematics
from scenecc._runtime.placement.placer import Placer
from scenecc._runtime.sensors.pipeline import SensorPipeline
from scenecc._runtime.stepping import Starts
from scenecc._runtime.tasks import changes
from scenecc._runtime.tasks.touching import touching

if TYPE_CHECKING:
    from scenecc._runtime.tasks.protocol import TaskResult


@contextlib.contextmanager
def _explained() -> Iterator[None]:
    """A wrong name is a mistake in Python here, and not in the scene's file."""
    try:
        yield
    except FaultError as fault:
        raise ValueError(f"{fault.problem.message}; {fault.problem.help}") from None


def _is_counted(index: SceneIndex, name: str) -> bool:
    return name in index.names.entities and index.names.entities[name].counted


def _pose(index: SceneIndex, kinematics: Kinematics, name: str) -> Pose:
    if _is_counted(index, name):
        return kinematics.poses(index.roots(name))
    with _explained():
        return kinematics.pose(index.frame(Ref(name)))


def pose_of(index: SceneIndex, data: Data, name: str) -> tuple[jax.Array, jax.Array]:
    """A frame's position and quaternion in the world; stacked, for a counted entity."""
    return _pose(index, Kinematics(index.model, data), name)


@dataclass(frozen=True, kw_only=True)
class Call:
    """What a context holds besides the world."""

    method: str
    """The task's method that is called."""
    placer: Placer
    starts: Starts
    lasting_memory: Any
    scene_task: "TaskResult | None" = None
    respawns: int = 0
    layout_failed: Any = False


class Context:
    """One world, as a task sees it. It never changes: each `with_` method returns a changed one."""

    key: jax.Array
    """A random key, new for each call."""
    steps: jax.Array
    """How many steps this episode has had."""

    def __init__(
        self,
        sensors: SensorPipeline,
        state: DerivedState,
        action: jax.Array | None,
        key: jax.Array,
        steps: jax.Array,
        before: DerivedState | None,
        _call: Call | None = None,
    ) -> None:
        self._sensors = sensors
        self._index = sensors.index
        self._state = state
        self._given_call = _call
        self.key = key
        self.steps = steps
        if action is not None:
            self.action: jax.Array = action
            """The action that led here, clipped; zeros at a reset."""
            self.previous: Context = self
            """The world before that action; at a reset, this same context."""
            if before is not None:
                self.previous = Context(sensors, before, action, key, steps - 1, None, _call)

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if name in ("action", "previous"):
                raise AttributeError(f"`observe` has no `{name}`, since a snapshot has none; keep it in `memory`")
            return object.__getattribute__(self, name)

    @property
    def _call(self) -> Call:
        assert self._given_call is not None
        return self._given_call

    @property
    def data(self) -> Data:
        """`qpos`, `qvel`, `ctrl`, `time` and the mocap poses."""
        return self._state.data

    @property
    def qacc(self) -> jax.Array:
        """The joints' accelerations in this state, shaped like `data.qvel`."""
        return self._state.dynamics.qacc

    @property
    def actuator_force(self) -> jax.Array:
        """Each actuator's force in this state, before its transmission, as in MjData."""
        return self._state.actuation.actuator_force

    @property
    def lasting_memory(self) -> Any:
        """What the task has kept in this world, through every episode so far."""
        if self._call.lasting_memory is None:
            raise ValueError(
                "the task has no lasting memory; give it the attribute `lasting_memory`, with a first value"
            )
        return self._call.lasting_memory

    @property
    def scene_task(self) -> "TaskResult":
        """The `reward`, `terminated` and `metrics` that the scene's own task has just given."""
        if self._call.scene_task is None:
            raise ValueError("`scene_task` is for the `reset` and `step` of a task with `keeps_scene_task = True`")
        return self._call.scene_task

    def pose(self, frame: str) -> tuple[jax.Array, jax.Array]:
        """As `env.pose` gives it."""
        return _pose(self._index, self._state.kinematics, frame)

    def velocity(self, frame: str) -> tuple[jax.Array, jax.Array]:
        """Linear and angular, in the world's axes, each shaped like the position that `pose` gives."""
        frames = self._frames(frame)
        linear, angular = self._state.kinematics.twist(lambda moved: moved.poses(frames))
        return (linear, angular) if _is_counted(self._index, frame) else (linear[0], angular[0])

    def sensor(self, channel: str) -> jax.Array:
        """The true, present value of any declared sensor's channel, such as `imu.velocity`, observed or not."""
        sensors = self._index.program.sensors
        channels = [(sensor.name, name) for sensor in sensors for name in SENSORS[sensor.kind].channels]
        known = {".".join(each): each for each in channels}
        if channel not in known:
            raise ValueError(f"there is no channel `{channel}`; {suggest(channel, known)}")
        return self._sensors.read(self._state, [known[channel]])[known[channel]]

    def touching(self, first: str, second: str) -> jax.Array:
        """Whether two entities or bodies are in contact; with each instance, if `second` is counted.

        A `contact` sensor or cost of the scene must cover them, since a backend reports no other contacts.
        """
        with _explained():
            if not _is_counted(self._index, second):
                return touching(self._state, first, second)
            roots = self._index.names.entities[second].roots
            return jnp.array([touching(self._state, first, root) for root in roots], bool)

    def with_data(self, **fields: Any) -> "Context":
        """With other values for any of `qpos`, `qvel`, `act`, `ctrl`, `mocap_pos` and `mocap_quat`."""
        return self._changed(changes.with_fields(self.data, fields))

    def with_joints(self, target: str, *, position: Any = None, velocity: Any = None) -> "Context":
        """`target` and the order of the values are as for a `joints` sensor."""
        with _explained():
            return self._changed(changes.with_joints(self._index, self.data, target, position, velocity))

    def with_pose(self, entity: str, *, pos: Any = None, quat: Any = None) -> "Context":
        """Moves a placed or free entity. Values are in the world, and shaped as `pose` gives them."""
        data = changes.with_pose(self._index, self.data, entity, pos, quat)
        return self._changed(data, affects_physics=self._index.affects_physics(entity))

    def with_velocity(self, entity: str, *, linear: Any = None, angular: Any = None) -> "Context":
        """Of an entity with a free joint. Values are as `velocity` gives them."""
        return self._changed(
            changes.with_velocity(self._index, self.data, entity, self._frames(entity), linear, angular)
        )

    def with_respawn(self, entity: str, *, when: Any = True) -> "Context":
        """Samples the entity's `place` again, clear of the others. Only the worlds where `when` holds pay for it."""
        call = self._call
        if call.method not in ("reset", "step"):
            raise ValueError(
                f"a respawn may fail and end the episode, so it is for `reset` or `step`, not `{call.method}`"
            )
        key = streams.stream(jax.random.key_data(self.key), "respawn", call.respawns)
        data, failed = changes.respawned(call.placer, self.data, entity, key, call.starts, when)
        call = dataclasses.replace(call, respawns=call.respawns + 1, layout_failed=call.layout_failed | failed)
        return self._changed(data, affects_physics=self._index.affects_physics(entity), call=call)

    def with_force(self, body: str, *, force: Any = None, torque: Any = None) -> "Context":
        """Adds a force at the body's center of mass, and a torque, which stay fixed in the world's axes for a step."""
        if self._call.method != "before_physics":
            raise ValueError(
                f"a force lasts for one step, so apply it in `before_physics`, not in `{self._call.method}`"
            )
        return self._changed(changes.with_force(self._index, self.data, body, self._frames(body), force, torque))

    def _frames(self, name: str) -> list[Frame]:
        with _explained():
            return self._index.roots(name) if _is_counted(self._index, name) else [self._index.frame(Ref(name))]

    def _changed(self, data: Data, *, affects_physics: bool = True, call: Call | None = None) -> "Context":
        state = self._state.with_data(data, affects_physics=affects_physics)
        state.task_air_times = self._state.task_air_times
        action = vars(self).get("action")
        changed = Context(self._sensors, state, action, self.key, self.steps, None, call or self._call)
        if action is not None:
            changed.previous = self.previous
        return changed
