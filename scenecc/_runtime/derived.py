"""One world at one instant, and everything that can be measured of it."""

from collections.abc import Callable, Sequence
from functools import cached_property

import jax
import jax.numpy as jnp

from scenecc import _rotations as rot
from scenecc._ir.program import Probe, Proximity, Sensor
from scenecc._ir.values import Ref, Vec3
from scenecc._link.index import Frame, SceneIndex, addresses
from scenecc._runtime.data import Data
from scenecc._runtime.kinematics import Kinematics, separation, spin
from scenecc._runtime.physics.backend import Backend, Dynamics
from scenecc._runtime.sensors.proximity import closeness

_COMPASS_SOFTENING = 0.001  # metres added to the length, as in Safety-Gymnasium and GUARD


class DerivedState:
    """It remembers what it has computed, so it must not outlive the trace that made it."""

    def __init__(self, index: SceneIndex, backend: Callable[[], Backend], data: Data) -> None:
        self.index, self.backend, self.data = index, backend, data
        self.kinematics = Kinematics(index.model, data)

    @cached_property
    def dynamics(self) -> Dynamics:
        if not self.index.model.nv:
            pairs = len(self.backend().touches.pairs)
            return Dynamics(jnp.zeros(0), jnp.zeros(pairs, bool), jnp.zeros((pairs, 3)))
        return self.backend().dynamics(self.data)

    def with_markers_moved(self, data: Data) -> "DerivedState":
        """For a change that physics cannot feel, so that its work is not repeated."""
        moved = DerivedState(self.index, self.backend, data)
        moved.__dict__.update({name: value for name, value in self.__dict__.items() if name == "dynamics"})
        return moved

    def pose(self, ref: Ref) -> rot.Pose:
        return self.kinematics.pose(self.index.frame(ref))

    def point(self, ref: Ref, offset: Vec3) -> jax.Array:
        return self.pose(ref).apply(jnp.array(offset)) if any(offset) else self.pose(ref).pos

    def distance(self, point: jax.Array, target: Ref) -> jax.Array:
        return rot.norm(separation(point, self.pose(target), self.index.is_disc(target)))

    def contact(self, own: Ref, others: Sequence[Ref]) -> tuple[jax.Array, jax.Array]:
        """Whether they touch, and the force on `own` in the world's axes."""
        signs = self.backend().touches.signs(own, others)
        return (self.dynamics.touching & (signs != 0)).any(), (signs[:, None] * self.dynamics.force).sum(axis=0)

    def measure(self, sensor: Sensor, channel: str) -> jax.Array:
        """The true value of a channel of any sensor that casts no rays."""
        probe, parent = sensor.probe, self.index.frame(sensor.mount.parent)
        frame = Frame(parent.body, parent.offset @ sensor.mount.pose())
        if isinstance(probe, Proximity):
            return closeness(self.index, self.kinematics, self.kinematics.pose(frame), probe)
        assert isinstance(probe, Probe)
        if probe.kind == "joints":
            where = addresses(self.index.model, self.index.joints(probe.targets), velocity=channel == "velocity")
            return (self.data.qvel if channel == "velocity" else self.data.qpos)[where]
        if probe.kind == "pose":
            return self._relative(frame, self.index.frame(probe.targets[0]), channel)
        if probe.kind == "imu":
            return self._inertial(frame, channel)
        pose = self.kinematics.pose(frame)
        if probe.kind == "contact":
            touching, force = self.contact(sensor.mount.parent, probe.targets)
            return touching[None] if channel == "touching" else rot.unrotate(pose.quat, force)
        flat = self.index.is_disc(probe.targets[0])
        offset = rot.unrotate(pose.quat, separation(pose.pos, self.pose(probe.targets[0]), flat))[: 2 if flat else 3]
        return offset / (rot.norm(offset) + _COMPASS_SOFTENING)

    def _relative(self, sensor: Frame, target: Frame, channel: str) -> jax.Array:
        def relative(kinematics: Kinematics) -> rot.Pose:
            own, theirs = kinematics.pose(sensor), kinematics.pose(target)
            return rot.Pose(
                rot.unrotate(own.quat, theirs.pos - own.pos), rot.multiply(rot.conjugate(own.quat), theirs.quat)
            )

        if channel in ("position", "quat"):
            return relative(self.kinematics)[channel == "quat"]
        pose, rate = self.kinematics.rate(relative)
        return rate.pos if channel == "velocity" else spin(pose.quat, rate.quat)

    def _inertial(self, frame: Frame, channel: str) -> jax.Array:
        option = self.index.model.opt
        if channel == "magnetic_field":
            in_world = jnp.asarray(option.magnetic)
        elif channel == "acceleration":
            in_world = self.kinematics.acceleration(frame, self.dynamics.qacc) - option.gravity
        else:
            pose, rate = self.kinematics.rate(lambda kinematics: kinematics.pose(frame))
            in_world = rate.pos if channel == "velocity" else spin(pose.quat, rate.quat)
        return rot.unrotate(self.kinematics.pose(frame).quat, in_world)
