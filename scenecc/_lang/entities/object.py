from dataclasses import replace
from typing import Annotated, Literal

from scenecc._diagnostics import KeyPath, PlacedFaultError
from scenecc._ir import program
from scenecc._ir.values import Value
from scenecc._ir.world import Body, EntitySpec, Geom
from scenecc._lang.cost import Cost
from scenecc._lang.fields import Count, Flag, Positive, number
from scenecc._lang.model import key
from scenecc._lang.motion import Motion
from scenecc._lang.place import Placeable
from scenecc._lang.randomness import Color, Friction, random_number
from scenecc._lang.shapes import Shape, shape_geoms


class Object(Placeable):
    """A rigid body: free, fixed to its parent, or carried along by a `motion`."""

    kind: Literal["object"]
    shape: Shape = key("Its geometry: one shape, or a list of posed ones that make one body.")
    mass: Annotated[Value, random_number(number(1e-7))] | None = key(
        "In kilograms, shared among its shapes by volume. Unset, from `density`.", None
    )
    density: Positive = key("In kilograms per cubic meter.", 1000)
    friction: Friction | None = key(
        "Sliding friction. When set, it holds in all of the object's contacts, whatever it touches; of two that are "
        "set, the larger holds. Unset, a contact has the larger of 1 and the other side's friction, unless a robot's "
        "file gives its geom a `priority`.",
        None,
    )
    rolling_friction: Flag = key("Whether its contacts also resist spinning and rolling.", False)
    fixed: Flag = key("Whether it is rigidly attached to its parent.", False)
    collides: Flag = key("Whether it has contacts.", True)
    visible: Flag = key("Whether sensors see it.", True)
    color: Color | None = key("RGB or RGBA, from 0 to 1. It replaces a mesh's own materials. Unset, gray.", None)
    count: Count | None = key("Makes this many instances, named `NAME/0`, `NAME/1` and so on.", None)
    motion: Motion | None = key("Moves it without physics: it pushes, and cannot be pushed.", None)
    cost: Cost | None = key("What it costs to enter or touch it.", None)

    def lower(self, name: str, at: KeyPath) -> EntitySpec:
        self.at_most_one(at, "mass", "density")
        if self.motion and self.written("fixed") and not self.fixed:
            message = "an object with `motion` follows its path, so it cannot be free"
            raise PlacedFaultError((*at, "fixed"), "conflicting-keys", message, "remove `fixed` or `motion`")
        geoms = self._geoms(at)
        free = not (self.fixed or self.motion)
        return EntitySpec(
            name,
            at,
            Body(geoms, free=free, mass=self.maybe_value(at, "mass"), density=self.density),
            self.mount(at),
            count=self.count,
            region=self.region(at, self.count),
            motion=self.motion.lower((*at, "motion")) if self.motion else None,
            cost=self._cost(at, geoms),
        )

    def _geoms(self, at: KeyPath) -> tuple[Geom, ...]:
        geoms = shape_geoms(self.shape, (*at, "shape"))
        if self.color and all(geom.color for geom in geoms):
            message = "`color` has no effect, since every shape has its own"
            raise PlacedFaultError((*at, "color"), "unused-key", message, "remove it")
        return tuple(
            replace(
                geom,
                color=geom.color or self.maybe_value(at, "color"),
                visible=self.visible,
                collides=self.collides,
                friction=self.maybe_value(at, "friction"),
                condim=6 if self.rolling_friction else 3,
            )
            for geom in geoms
        )

    def _cost(self, at: KeyPath, geoms: tuple[Geom, ...]) -> program.Cost | None:
        if self.cost is None:
            return None
        geom = geoms[0]
        is_zone = len(geoms) == 1 and not any(geom.pos) and not any(geom.quat[1:])
        shape = geom.shape if is_zone else None
        return self.cost.lower((*at, "cost"), shape=shape, size=geom.size, collides=self.collides)
