"""`place`: a position sampled at each reset."""

from typing import Annotated

from scenecc._diagnostics import KeyPath, PlacedFaultError
from scenecc._ir.program import Region
from scenecc._ir.values import Vec3
from scenecc._lang.fields import NON_NEGATIVE, FlatPoint, Name, NonNegative, vector
from scenecc._lang.model import Model, key
from scenecc._lang.pose import Posed
from scenecc._lang.randomness import RandomNumber


def to_3d(point: tuple[float, ...]) -> Vec3:
    """A point written as [x, y] has z = 0."""
    x, y, z = (*point, 0.0)[:3]
    return x, y, z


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
        return Region(
            center=to_3d(place.center),
            extent=place.extent or (),
            keepout=place.keepout,
            yaw_deg=place.value(place_at, "yaw_deg"),
            at=place_at,
            surface=place.ref(place_at, "surface") if place.surface else None,
        )
