import itertools
from typing import Literal

from scenecc._diagnostics import KeyPath
from scenecc._ir.world import Body, EntitySpec, Geom
from scenecc._lang.fields import Flag, Size
from scenecc._lang.model import key
from scenecc._lang.place import Placeable
from scenecc._lang.randomness import Color

_SLAB, _LEG = 0.04, 0.05


class Table(Placeable):
    """A slab on four legs, standing on its origin. `NAME/top` is the centre of its upper surface."""

    kind: Literal["table"]
    size: Size = key("Length along x, width along y, and the height of the upper surface.")
    color: Color = key("RGB or RGBA, from 0 to 1.", [0.72, 0.56, 0.38])
    legs_collide: Flag = key("Whether the legs collide, as the slab does.", False)

    def lower(self, name: str, at: KeyPath) -> EntitySpec:
        x, y, height = self.size
        slab, leg = min(_SLAB, height / 2), min(_LEG, x / 8, y / 8)
        color, reach = self.value(at, "color"), (height - slab) / 2
        geoms = [Geom("slab", "box", (x / 2, y / 2, slab / 2), (0.0, 0.0, height - slab / 2), color=color)]
        for index, (side_x, side_y) in enumerate(itertools.product((-1, 1), repeat=2)):
            pos = (side_x * (x / 2 - leg), side_y * (y / 2 - leg), reach)
            size = (leg / 2, leg / 2, reach)
            geoms.append(Geom(f"leg{index}", "box", size, pos, color=color, collides=self.legs_collide))
        body = Body(tuple(geoms), sites={"top": (0.0, 0.0, height)})
        return EntitySpec(name, at, body, self.mount(at), region=self.region(at))
