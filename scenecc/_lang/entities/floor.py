from typing import Literal

from scenecc._diagnostics import KeyPath
from scenecc._ir.values import Mount, Ref, Value
from scenecc._ir.world import Body, EntitySpec, Geom
from scenecc._lang.fields import Flag
from scenecc._lang.model import key
from scenecc._lang.randomness import Color, Friction
from scenecc._lang.textures import Textured


class Floor(Textured):
    """The endless plane z = 0."""

    kind: Literal["floor"]
    visible: Flag = key("Whether sensors see it. Hide it when a background has a floor of its own.", True)
    color: Color | None = key("RGB or RGBA, from 0 to 1. Unset, a floor without a `texture` is checkered.", None)
    friction: Friction | None = key("Sliding friction, which holds in its contacts as an object's does.", None)

    def lower(self, name: str, at: KeyPath) -> EntitySpec:
        plane = Geom(
            "plane",
            "plane",
            (0.0, 0.0, 0.25),
            color=self.tint(at),
            visible=self.visible,
            friction=self.maybe_value(at, "friction"),
        )
        texture = self.lower_texture(at, usual_width=1.0, visible=self.visible)
        return EntitySpec(name, at, Body((plane,)), Mount(Ref("world"), Value.fixed([0, 0, 0])), texture=texture)
