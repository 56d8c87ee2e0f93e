"""The keys that pose an entity or a sensor."""

import dataclasses
from typing import Annotated

import numpy as np

from scenecc import _rotations as rot
from scenecc._diagnostics import KeyPath
from scenecc._ir.values import Mount, Value
from scenecc._lang.fields import NAME, Name, Quaternion
from scenecc._lang.model import Model, key
from scenecc._lang.parsing import either
from scenecc._lang.randomness import RANDOM_POINT, RandomPoint


class Posed(Model):
    parent: Name = key("The frame that the pose is given in: `world`, an entity, or a body or site of one.", "world")
    pos: RandomPoint = key("Position in the parent's frame, in meters.", [0, 0, 0])
    quat: Quaternion | None = key("Rotation as a quaternion, wxyz. It is normalized.", None)
    euler_deg: RandomPoint | None = key("Rotation as roll, pitch and yaw, as in URDF.", None)

    def mount(self, at: KeyPath) -> Mount:
        self.at_most_one(at, "quat", "euler_deg")
        return Mount(
            parent=self.ref(at, "parent"),
            pos=self.value(at, "pos"),
            quat=tuple(rot.unit(np.array(self.quat or rot.IDENTITY)).tolist()),
            euler_deg=self.maybe_value(at, "euler_deg"),
        )


class Aimed(Posed):
    look_at: Annotated[Value | str, either(lambda v: isinstance(v, list | dict), RANDOM_POINT, NAME)] | None = key(
        "Aims at a point in the parent's frame, or at a frame that is fixed relative to the parent.", None
    )

    def mount(self, at: KeyPath) -> Mount:
        self.at_most_one(at, "quat", "euler_deg", "look_at")
        target = self.ref(at, "look_at") if isinstance(self.look_at, str) else self.maybe_value(at, "look_at")
        return dataclasses.replace(super().mount(at), look_at=target)
