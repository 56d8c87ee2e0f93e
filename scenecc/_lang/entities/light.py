import dataclasses
import math
from typing import Annotated, Literal

from scenecc import _rotations as rot
from scenecc._diagnostics import KeyPath, PlacedFaultError
from scenecc._ir import world
from scenecc._lang.fields import Flag, number
from scenecc._lang.model import key
from scenecc._lang.pose import Aimed
from scenecc._lang.randomness import Color


class Light(Aimed):
    """A spotlight or a sun. Unrotated, it shines straight down. Declared lights replace the default ones."""

    kind: Literal["light"]
    color: Color = key("RGB, from 0 to 1.", [0.7, 0.7, 0.7])
    directional: Flag = key("Whether its rays are parallel, like the sun's.", False)
    cone_deg: Annotated[float, number(1, 180)] = key("The full angle of a spotlight's cone.", 180)

    def lower(self, name: str, at: KeyPath) -> world.EntitySpec:
        if self.directional and self.written("cone_deg"):
            raise PlacedFaultError((*at, "cone_deg"), "unused-key", "a directional light has no cone", "remove it")
        if self.color.nominal[3] != 1:
            raise PlacedFaultError((*at, "color"), "wrong-length", "a light has no alpha", "give three numbers")
        mount = self.mount(at)
        if mount.look_at is not None:  # aiming points +x, and a light shines along -z
            mount = dataclasses.replace(mount, quat=tuple(rot.about(rot.Y, -math.pi / 2).tolist()))
        light = world.Light(self.value(at, "color"), directional=self.directional, cone_deg=self.cone_deg)
        return world.EntitySpec(name, at, light, mount)
