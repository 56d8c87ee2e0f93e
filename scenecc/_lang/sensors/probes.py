"""Sensors with no keys of their own but the names of what they measure."""

from typing import Annotated, Literal

from scenecc._diagnostics import KeyPath
from scenecc._ir.program import Probe
from scenecc._lang.fields import Flag, Name, Names, words
from scenecc._lang.model import key
from scenecc._lang.sensors.base import BaseSensor, PosedSensor

_Components = Literal["xy", "xyz"]


class Joints(BaseSensor):
    """Proprioception: joint positions, velocities and actuator forces in the model's order, without free joints."""

    kind: Literal["joints"]
    target: Names = key("Robots, single joints such as `panda/joint1`, or patterns such as `go1/*_hip_joint`.")

    def probe(self, at: KeyPath) -> Probe:
        return Probe("joints", self.refs(at, "target"))


class Mjcf(BaseSensor):
    """The readings of sensors that the `model` or a robot's file declares, as MuJoCo computes them, joined."""

    kind: Literal["mjcf"]
    source: Names = key(
        "MJCF sensors: their own names in a `model`, ones such as `go1/gyro` in a robot, or patterns such as "
        "`go1/touch_*`, whose matches come in the file's order."
    )
    sort: Flag = key("Joins them in the order of their names instead, character by character.", False)

    def probe(self, at: KeyPath) -> Probe:
        return Probe("mjcf", self.refs(at, "source"), sort=self.sort)


class Compass(PosedSensor):
    """The direction to a target, in the sensor's axes: 2 numbers to a disc, and otherwise 3."""

    kind: Literal["compass"]
    target: Name = key("The frame to point at.")
    components: Annotated[_Components, words(_Components)] | None = key(
        "Points at the target's origin, even a disc's, and keeps these axes of the offset before scaling it.", None
    )

    def probe(self, at: KeyPath) -> Probe:
        return Probe("compass", (self.ref(at, "target"),), components=self.components)


class Pose(PosedSensor):
    """A target's pose and velocity relative to the sensor, in the sensor's axes."""

    kind: Literal["pose"]
    target: Name = key("The frame to measure.")

    def probe(self, at: KeyPath) -> Probe:
        return Probe("pose", (self.ref(at, "target"),))


class Imu(PosedSensor):
    """An accelerometer, a gyroscope, a velocimeter, a magnetometer and gravity's direction, in the sensor's axes."""

    kind: Literal["imu"]

    def probe(self, at: KeyPath) -> Probe:
        return Probe("imu")


class Contact(PosedSensor):
    """Whether the parent touches a target, the net force from there in the sensor's axes, and how long since it did."""

    kind: Literal["contact"]
    parent: Name = key("The body that feels, or an entity for all of its parts.")
    target: Names | None = key("What it feels. Unset, everything else.", None)
    geoms: Names | None = key("Names or patterns of the parent's geoms to feel with. Unset, all of them.", None)

    def probe(self, at: KeyPath) -> Probe:
        return Probe("contact", self.refs(at, "target"), geoms=self.refs(at, "geoms"))


class ForceTorque(PosedSensor):
    """The force and torque between the parent's body and the one before it, in the sensor's axes."""

    kind: Literal["force_torque"]
    parent: Name = key("The body that is held, or a site on it.")

    def probe(self, at: KeyPath) -> Probe:
        return Probe("force_torque")
