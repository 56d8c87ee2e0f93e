"""`motion`: how an entity moves by itself."""

from typing import Annotated, Literal

from scenecc._diagnostics import KeyPath, PlacedFaultError
from scenecc._ir import program
from scenecc._ir.values import Value
from scenecc._lang.fields import NON_NEGATIVE, Flag, FlatPoint, Name, NonNegative, Positive
from scenecc._lang.model import Model, by_kind, key
from scenecc._lang.place import to_3d
from scenecc._lang.randomness import RandomNumber, random_number

_Speed = Annotated[Value, random_number(NON_NEGATIVE)]


class _Steered(Model):
    target: Name = key("The frame to react to.")
    speed: _Speed = key("Meters per second, for each steering term that acts.")
    separation: NonNegative = key("Instances nearer to each other than this also move apart.", 0)
    leash: Positive | None = key("Farther than this from the center of `place`, head back there instead.", None)

    def steered(self, kind: Literal["chase", "flee"], at: KeyPath, threshold: float | None) -> program.Motion:
        return program.Motion(
            kind=kind,
            speed=self.value(at, "speed"),
            at=at,
            target=self.ref(at, "target"),
            threshold=threshold,
            separation=self.separation,
            leash=self.leash,
        )


class Chase(_Steered):
    """Moves toward a frame."""

    kind: Literal["chase"]
    stop_within: NonNegative = key("Stops when nearer to the target than this.", 0)

    def lower(self, at: KeyPath) -> program.Motion:
        return self.steered("chase", at, self.stop_within)


class Flee(_Steered):
    """Moves away from a frame."""

    kind: Literal["flee"]
    within: Positive | None = key("Flees only when nearer to the target than this.", None)

    def lower(self, at: KeyPath) -> program.Motion:
        return self.steered("flee", at, self.within)


class Orbit(Model):
    """Circles about the parent's +z, from where it starts."""

    kind: Literal["orbit"]
    speed: RandomNumber = key("Meters per second, counterclockwise; negative for clockwise.")
    center: FlatPoint | None = key("The point to circle. Unset, the center of `place` or the parent's origin.", None)
    radius: Positive | None = key("Instead of `center`: each instance has its own circle of this radius.", None)

    def lower(self, at: KeyPath) -> program.Motion:
        self.at_most_one(at, "center", "radius")
        center = None if self.center is None else to_3d(self.center)
        return program.Motion("orbit", self.value(at, "speed"), at, center=center, radius=self.radius)


class Patrol(Model):
    """Goes to the first waypoint, then loops through all of them."""

    kind: Literal["patrol"]
    speed: _Speed = key("Meters per second.")
    waypoints: list[FlatPoint] = key("Points in the parent's frame. Two numbers keep the starting height.")
    relative: Flag = key("Whether waypoints are offsets from where each instance starts.", False)

    def lower(self, at: KeyPath) -> program.Motion:
        if not self.waypoints:
            raise PlacedFaultError((*at, "waypoints"), "wrong-length", "there are no waypoints", "list at least one")
        speed = self.value(at, "speed")
        return program.Motion("patrol", speed, at, waypoints=tuple(self.waypoints), relative=self.relative)


MotionKinds = Chase | Flee | Orbit | Patrol
Motion = Annotated[MotionKinds, *by_kind(MotionKinds)]
