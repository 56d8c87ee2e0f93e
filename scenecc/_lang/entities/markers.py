"""Hazards and goals: discs and balls that sensors see and that nothing collides with."""

import dataclasses
from typing import Annotated, Literal

from scenecc._diagnostics import KeyPath, PlacedFaultError
from scenecc._ir.values import Value
from scenecc._ir.world import Body, EntitySpec, Geom, Primitive, ShapeOption
from scenecc._lang.cost import Cost
from scenecc._lang.counts import InstanceCount, most, random_count
from scenecc._lang.fields import Flag, Length, words
from scenecc._lang.model import key
from scenecc._lang.motion import Motion
from scenecc._lang.place import Placeable
from scenecc._lang.randomness import Color, RandomLength

_Shape = Literal["disc", "sphere"]
_PRIMITIVES: dict[_Shape, Primitive] = {"disc": "cylinder", "sphere": "sphere"}


class _Marker(Placeable):
    radius: RandomLength = key("In meters.")
    shape: Annotated[_Shape, words(_Shape)] = key("A disc on its parent's plane, or a ball about its origin.", "disc")
    height: Length = key("How tall a disc looks. Distances to it are measured in its plane all the same.", 0.02)
    visible: Flag = key("Whether cameras and rays see it.", True)
    count: InstanceCount | None = key(
        "Makes this many instances, named `NAME/0`, `NAME/1` and so on; 0 makes none.", None
    )
    motion: Motion | None = key("How it moves by itself.", None)

    def marker(self, name: str, at: KeyPath) -> EntitySpec:
        disc = self.shape == "disc"
        if not disc and self.written("height"):
            raise PlacedFaultError((*at, "height"), "unused-key", "a sphere has no `height`", "remove it")
        half_height = self.height / 2 if disc else 0.0
        radius = self.radius.nominal.item()
        geom = Geom(
            name="shape",
            shape=_PRIMITIVES[self.shape],
            size=(radius, half_height, 0.0),
            pos=(0.0, 0.0, half_height),
            color=self.value(at, "color"),
            visible=self.visible,
            collides=False,
        )
        dimensions = (self.value(at, "radius"), *([Value.fixed([self.height])] if disc else []))
        options = (ShapeOption((geom,), dimensions=dimensions),) if self.radius.random else ()
        return EntitySpec(
            name,
            at,
            Body((geom,), density=0.0, options=options),
            self.mount(at),
            count=most(self.count),
            random_count=random_count(self.count, at),
            region=self.region(at, most(self.count)),
            motion=self.motion.lower((*at, "motion")) if self.motion else None,
            disc=disc,
            radius=radius,
        )


class Hazard(_Marker):
    """A zone to keep out of. With a `motion` it is what GUARD calls a ghost."""

    kind: Literal["hazard"]
    color: Color = key("RGB or RGBA, from 0 to 1.", [0.2, 0.3, 0.9])
    cost: Cost | None = key("What it costs to enter it.", None)

    def lower(self, name: str, at: KeyPath) -> EntitySpec:
        cost = None
        if self.cost:
            size = (self.radius.nominal.item(), 0.0, 0.0)
            cost = self.cost.lower((*at, "cost"), shape="sphere", size=size, collides=False)
            cost = dataclasses.replace(cost, follows_shape=self.radius.random and self.cost.is_in_shape)
        return dataclasses.replace(self.marker(name, at), cost=cost)


class Goal(_Marker):
    """A zone to get to."""

    kind: Literal["goal"]
    color: Color = key("RGB or RGBA, from 0 to 1.", [0.2, 0.8, 0.3])

    def lower(self, name: str, at: KeyPath) -> EntitySpec:
        return dataclasses.replace(self.marker(name, at), goal=True)
