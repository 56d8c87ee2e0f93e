"""`place`: a position sampled at each reset."""

from typing import Annotated

from scenecc._diagnostics import KeyPath, PlacedFaultError
from scenecc._ir.program import DistanceLimit, Region
from scenecc._ir.values import Vec3
from scenecc._lang.fields import NON_NEGATIVE, Flag, FlatPoint, Name, NonNegative, Positive, number, vector
from scenecc._lang.model import Model, key
from scenecc._lang.pose import Posed
from scenecc._lang.randomness import RandomNumber


def to_3d(point: tuple[float, ...]) -> Vec3:
    """A point written as [x, y] has z = 0."""
    x, y, z = (*point, 0.0)[:3]
    return x, y, z


class Limit(Model):
    """Bounds the distance from a frame to the entity's origin, at resets and respawns."""

    target: Name = key("A frame that is fixed, or whose entity is placed earlier.", "world")
    min: NonNegative | None = key("The least distance.", None)
    max: Positive | None = key("The greatest distance.", None)
    planar: Flag = key("Measures in the parent's xy plane, and not in 3D.", False)

    def lower(self, at: KeyPath) -> DistanceLimit:
        if not self.min and self.max is None:
            raise PlacedFaultError(at, "missing-key", "this limit bounds nothing", "add `max`, or a `min` above 0")
        if self.max is not None and (self.min or 0) >= self.max:
            message = f"no distance is between a `min` of {self.min:g} and a `max` of {self.max:g}"
            raise PlacedFaultError((*at, "min"), "conflicting-keys", message, "make `min` less than `max`")
        return DistanceLimit(self.ref(at, "target"), self.min or 0.0, self.max, self.planar)


class Place(Model):
    """Samples a position in the parent's frame at each reset."""

    extent: Annotated[tuple[float, ...], vector(NON_NEGATIVE, 2, 3)] | None = key(
        "Full size of the rectangle on which the entity rests; three numbers make it a volume. "
        "It is required unless there is a `surface`.",
        None,
    )
    surface: Name | None = key(
        "A terrain, on which the entity rests; or a background that collides, on whose connected free floor it rests, "
        "clear of solids by `keepout`.",
        None,
    )
    center: FlatPoint = key("The middle of the rectangle or volume.", [0, 0, 0])
    keepout: NonNegative | None = key(
        "Centers stay this far inside the extent, and the sum of their keepouts from other placed entities. "
        "Unset, centers use the whole extent, and solid objects still keep clear of one another.",
        None,
    )
    yaw_deg: RandomNumber = key("Rotation about the parent's +z.", 0)
    height: RandomNumber | None = key(
        "The origin floats this far above the rectangle. Keepouts still hold in the plane, and a respawn keeps "
        "the height.",
        None,
    )
    limits: list[Limit] = key("Distances from frames, which a sample must keep too.", [])
    order: Annotated[int, number(whole=True)] = key(
        "Lower numbers are placed first. Among equals: robots, goals, then the rest by name.", 0
    )
    resample: Flag = key(
        "Once all are placed, it is sampled again in the room that they leave, as at a respawn.", False
    )
    safe_start: Flag = key("The whole layout is sampled again if this entity's `cost` would start above 0.", False)
    crowded: Flag = key(
        "The whole layout gets 64,000 attempts, many at a time, in place of 1,000: for when few of them fit.", False
    )

    def check(self, at: KeyPath) -> None:
        if self.extent is None and self.surface is None:
            remedy = "add `extent: [x, y]`, or name a room or a terrain as the `surface`"
            raise PlacedFaultError(at, "missing-key", "`extent` is missing", remedy)
        if self.extent is None and any(self.center[:2]):
            message = "without an `extent`, the x and y of `center` have no effect"
            raise PlacedFaultError((*at, "center"), "unused-key", message, "add `extent: [x, y]`, or make them 0")
        if self.surface and self.extent and len(self.extent) == 3:
            message = "what rests on a `surface` is not sampled from a volume"
            remedy = "give two numbers; the z of `center` raises it above the surface"
            raise PlacedFaultError((*at, "extent"), "conflicting-keys", message, remedy)
        if self.height is not None and self.surface:
            message = "what rests on a `surface` has no `height`"
            remedy = "remove it; the z of `center` raises the entity above the surface"
            raise PlacedFaultError((*at, "height"), "conflicting-keys", message, remedy)
        if self.height is not None and self.extent and len(self.extent) == 3:
            message = "an `extent` of three numbers already gives the height"
            raise PlacedFaultError((*at, "height"), "conflicting-keys", message, "give `extent` two numbers")


class Placeable(Posed):
    place: Place | None = key("Samples the position at each reset, instead of `pos`.", None)

    def region(self, at: KeyPath, count: int | None = None) -> Region | None:
        self.at_most_one(at, "pos", "place")
        if self.place is None:
            if (count or 1) > 1 and not self.pos.random:
                message = f"all {count} instances of `{at[-1]}` would be in one spot"
                raise PlacedFaultError((*at, "count"), "missing-key", message, "add `place: {extent: [x, y]}`")
            return None
        place = self.place
        place_at = (*at, "place")
        place.check(place_at)
        if place.extent and 2 * (place.keepout or 0) > min(place.extent):
            message = f"`{at[-1]}` cannot fit: its keepout of {place.keepout:g} leaves nothing of the extent"
            raise PlacedFaultError(place_at, "crowded", message, "make each side of `extent` at least twice `keepout`")
        if place.resample and (count or 1) > 1:
            message = f"only a single instance can be sampled again, and `{at[-1]}` has {count}"
            remedy = "remove it, and give them a higher `order` to place them last"
            raise PlacedFaultError((*place_at, "resample"), "conflicting-keys", message, remedy)
        if place.safe_start and getattr(self, "cost", None) is None:
            message = f"`{at[-1]}` has no `cost`, so `safe_start` has no effect"
            raise PlacedFaultError((*place_at, "safe_start"), "unused-key", message, "move it to what has the `cost`")
        return Region(
            center=to_3d(place.center),
            extent=place.extent or (),
            keepout=place.keepout,
            yaw_deg=place.value(place_at, "yaw_deg"),
            at=place_at,
            surface=place.ref(place_at, "surface") if place.surface else None,
            order=place.order,
            height=place.maybe_value(place_at, "height"),
            limits=tuple(limit.lower((*place_at, "limits", row)) for row, limit in enumerate(place.limits)),
            resample=place.resample,
            safe_start=place.safe_start,
            crowded=place.crowded,
        )
