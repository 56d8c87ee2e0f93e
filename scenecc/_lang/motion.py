"""`motion`: how an entity moves by itself."""

from typing import Annotated, Literal

from scenecc._diagnostics import KeyPath, PlacedFaultError
from scenecc._ir import program
from scenecc._ir.values import Value
from scenecc._lang.fields import (
    NON_NEGATIVE,
    NUMBER,
    Flag,
    FlatPoint,
    Name,
    NonNegative,
    Number,
    Point,
    Positive,
    vector,
)
from scenecc._lang.model import Model, by_kind, key
from scenecc._lang.place import to_3d
from scenecc._lang.randomness import RandomNumber, random_number

_Speed = Annotated[Value, random_number(NON_NEGATIVE)]


class _Steered(Model):
    speed: _Speed = key("Meters per second, for each steering term that acts.")
    separation: NonNegative = key("Instances nearer to each other than this also move apart.", 0)
    height_band: Annotated[tuple[float, float], vector(NUMBER, 2)] | None = key(
        "The least and the greatest height above where each instance started. One outside jumps into the band.", None
    )

    def band(self, at: KeyPath) -> tuple[float, float] | None:
        if self.height_band and self.height_band[0] > self.height_band[1]:
            raise PlacedFaultError(
                (*at, "height_band"), "out-of-range", "the low end is above the high end", "swap them"
            )
        return self.height_band


class _Targeted(_Steered):
    target: Name = key("The frame to react to.")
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
            height_band=self.band(at),
        )


class Chase(_Targeted):
    """Moves toward a frame."""

    kind: Literal["chase"]
    stop_within: NonNegative = key("Stops when nearer to the target than this.", 0)

    def lower(self, at: KeyPath) -> program.Motion:
        return self.steered("chase", at, self.stop_within)


class Flee(_Targeted):
    """Moves away from a frame."""

    kind: Literal["flee"]
    within: Positive | None = key("Flees only when nearer to the target than this.", None)

    def lower(self, at: KeyPath) -> program.Motion:
        return self.steered("flee", at, self.within)


class Rule(Model):
    """Heads `toward` a frame or `away_from` it, while the distance to it is in a range."""

    toward: Name | None = key("The frame to head for. `world` is the origin.", None)
    away_from: Name | None = key("The frame to flee.", None)
    within: Positive | None = key("The rule holds only up to this distance.", None)
    beyond: Positive | None = key("The rule holds only past this distance.", None)
    speed_scale: NonNegative = key("Multiplies the motion's `speed` while the rule acts. At 0, the entity waits.", 1)
    planar: Flag = key("Whether the distance and the heading leave out height.", False)

    def lower(self, at: KeyPath) -> program.SteeringRule:
        self.at_most_one(at, "toward", "away_from")
        if not self.written("toward", "away_from"):
            raise PlacedFaultError(at, "missing-key", "the rule has no frame", "add `toward` or `away_from`")
        if self.within and self.beyond and self.beyond >= self.within:
            message = f"nothing is both beyond {self.beyond:g} and within {self.within:g}"
            raise PlacedFaultError((*at, "beyond"), "out-of-range", message, "swap them, or write two rules")
        name, sign = ("toward", 1) if self.toward else ("away_from", -1)
        return program.SteeringRule(self.ref(at, name), sign * self.speed_scale, self.within, self.beyond, self.planar)


class Steer(_Steered):
    """Follows the first of its rules that holds."""

    kind: Literal["steer"]
    rules: list[Rule] = key("In order of priority. While none holds, only `separation` acts.")

    def lower(self, at: KeyPath) -> program.Motion:
        if not self.rules:
            raise PlacedFaultError((*at, "rules"), "wrong-length", "there are no rules", "list at least one")
        for number, rule in enumerate(self.rules[:-1]):
            if not rule.written("within", "beyond"):
                message = "this rule always holds, so those after it never act"
                remedy = "give it `within` or `beyond`, or put it last"
                raise PlacedFaultError((*at, "rules", number), "unused-key", message, remedy)
        rules = tuple(rule.lower((*at, "rules", number)) for number, rule in enumerate(self.rules))
        speed = self.value(at, "speed")
        return program.Motion("steer", speed, at, separation=self.separation, rules=rules, height_band=self.band(at))


class Orbit(Model):
    """Circles about the parent's +z, from where it starts."""

    kind: Literal["orbit"]
    speed: RandomNumber = key("Meters per second, counterclockwise; negative for clockwise.")
    center: FlatPoint | None = key("The point to circle. Unset, the center of `place` or the parent's origin.", None)
    radius: Positive | None = key("Instead of `center`: each instance has its own circle of this radius.", None)
    phase_deg: Number = key("With `radius`: where on its circle each instance starts, counterclockwise from +x.", 0)

    def lower(self, at: KeyPath) -> program.Motion:
        self.at_most_one(at, "center", "radius")
        if self.written("phase_deg") and self.radius is None:
            message = "round a common center, an instance's phase follows from where it starts"
            raise PlacedFaultError((*at, "phase_deg"), "unused-key", message, "remove it, or add `radius`")
        center = None if self.center is None else to_3d(self.center)
        speed = self.value(at, "speed")
        return program.Motion("orbit", speed, at, center=center, radius=self.radius, phase_deg=self.phase_deg)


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


class Tether(Model):
    """A soft weld that draws a free object along the path of its `motion`, and holds its starting orientation."""

    offset: Point = key("Shifts the whole path, in the parent's frame, such as up from the floor.", [0, 0, 0])
    time_constant: Positive = key("In seconds, as in MuJoCo's `solref`. The longer, the softer.", 0.02)
    damping_ratio: Positive = key("As in `solref`. At 1, the object closes in without overshooting.", 1)

    def lower(self) -> program.Tether:
        return program.Tether(self.offset, self.time_constant, self.damping_ratio)


MotionKinds = Chase | Flee | Steer | Orbit | Patrol
Motion = Annotated[MotionKinds, *by_kind(MotionKinds)]
