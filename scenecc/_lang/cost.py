"""`cost`: what it costs to be in or against an entity."""

from typing import Annotated, Any, Literal

from scenecc._diagnostics import KeyPath, PlacedFaultError
from scenecc._ir import program
from scenecc._ir.values import Vec3
from scenecc._lang.fields import Name, Number, Positive, words
from scenecc._lang.model import Model, key

_Kind = Literal["depth", "inside", "contact"]
_Measure = Literal["origin", "surface"]
MeasureFrom = Annotated[_Measure, words(_Measure)]


class Cost(Model):
    """Adds to the step's cost, as constrained reinforcement learning uses it."""

    kind: Annotated[_Kind, words(_Kind)] = key(
        "`depth`: how far the target's origin is inside, summed over instances. `inside`: 1 if it is inside any. "
        "`contact`: 1 if any part of the target touches any."
    )
    target: Name = key("What pays the cost, usually the robot.")
    weight: Number = key("Multiplies the cost.", 1)
    radius: Positive | None = key("Measures `depth` and `inside` in a zone of this radius, not in the shape.", None)
    measure_from: MeasureFrom = key(
        "The target's `origin`; or, in a ball, the `surface` of its colliding geoms, so that an arm's every link pays. "
        "The target may then be a pattern.",
        "origin",
    )

    @property
    def is_in_shape(self) -> bool:
        return self.kind != "contact" and self.radius is None

    def lower(self, at: KeyPath, *, shape: Any, size: Vec3, collides: bool) -> program.Cost:
        """The arguments describe the geom of the entity that has the cost."""
        target = self.ref(at, "target")
        if self.kind == "contact":
            if not collides:
                message = f"`{at[-2]}` collides with nothing, so it has no contacts"
                raise PlacedFaultError((*at, "kind"), "no-contact", message, "use `inside`, or a colliding `object`")
            if self.radius is not None:
                raise PlacedFaultError((*at, "radius"), "unused-key", "a contact has no `radius`", "remove it")
            if self.written("measure_from"):
                raise PlacedFaultError((*at, "measure_from"), "unused-key", "a contact is not measured", "remove it")
            return program.Cost("contact", target, self.weight, at)
        if self.radius is not None or shape == "sphere":
            radius = self.radius or size[0]
            size = (radius, 0.0, 0.0)
            return program.Cost(self.kind, target, self.weight, at, size=size, measure_from=self.measure_from)
        if self.measure_from == "surface":
            message = "a surface's depth is measured only in a ball"
            raise PlacedFaultError((*at, "measure_from"), "missing-key", message, "give the cost a `radius`")
        if shape not in ("box", "cylinder", "capsule"):
            message = f"`{self.kind}` is not defined for an ellipsoid, a mesh, a file, a compound or a posed shape"
            raise PlacedFaultError(at, "missing-key", message, "give the cost a `radius`, or use `contact`")
        return program.Cost(self.kind, target, self.weight, at, shape=shape, size=size)
