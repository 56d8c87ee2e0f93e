import itertools
from dataclasses import replace
from typing import Literal

from scenecc._diagnostics import KeyPath
from scenecc._ir.world import Body, EntitySpec, Geom
from scenecc._lang.fields import Flag, Size
from scenecc._lang.model import key
from scenecc._lang.place import Placeable
from scenecc._lang.randomness import Color, Friction
from scenecc._lang.textures import Textured

_SLAB_THICKNESS = 0.04
_LEG_WIDTH = 0.05
_X_UP = (0.5, -0.5, -0.5, -0.5)


class Table(Textured, Placeable):
    """A slab on four legs, standing on its origin. `NAME/top` is the center of its upper surface."""

    kind: Literal["table"]
    size: Size = key("Length along x, width along y, and the height of the upper surface.")
    color: Color = key("RGB or RGBA, from 0 to 1. Under a `texture`, the default is white.", [0.72, 0.56, 0.38])
    friction: Friction | None = key("Sliding friction, which holds in its contacts as an object's does.", None)
    legs_collide: Flag = key("Whether the legs collide, as the slab does.", False)

    def lower(self, name: str, at: KeyPath) -> EntitySpec:
        length, width, height = self.size
        color = self.tint(at)
        thickness = min(_SLAB_THICKNESS, height / 2)
        slab_size = (length / 2, width / 2, thickness / 2)
        geoms = [Geom("slab", "box", size=slab_size, pos=(0.0, 0.0, height - thickness / 2), color=color)]

        leg_width = min(_LEG_WIDTH, length / 8, width / 8)
        leg_height = height - thickness
        leg_size = (leg_width / 2, leg_width / 2, leg_height / 2)
        for index, (sign_x, sign_y) in enumerate(itertools.product((-1, 1), repeat=2)):
            pos = (sign_x * (length / 2 - leg_width), sign_y * (width / 2 - leg_width), leg_height / 2)
            leg = Geom(f"leg{index}", "box", size=leg_size, pos=pos, color=color, collides=self.legs_collide)
            if self.texture:  # a wood's grain runs along x
                leg = replace(leg, size=leg_size[::-1], quat=_X_UP)
            geoms.append(leg)
        geoms = [replace(geom, friction=self.maybe_value(at, "friction")) if geom.collides else geom for geom in geoms]
        body = Body(tuple(geoms), sites={"top": (0.0, 0.0, height)})
        texture = self.lower_texture(at, usual_width=1.0)
        return EntitySpec(name, at, body, self.mount(at), region=self.region(at), texture=texture)
