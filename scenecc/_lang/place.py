"""`place`: a position drawn at each reset."""

from typing import Annotated

from scenecc._diagnostics import KeyPath, PlacedFaultError
from scenecc._ir.program import Region
from scenecc._ir.values import Vec3
from scenecc._lang.fields import NON_NEGATIVE, FlatPoint, NonNegative, vector
from scenecc._lang.model import Model, key
from scenecc._lang.pose import Posed
from scenecc._lang.randomness import RandomNumber


def spatial(point: tuple[float, ...]) -> Vec3:
    return point[0], point[1], point[2] if len(point) > 2 else 0.0


class Place(Model):
    """Draws a position in the parent's frame at each reset."""

    extent: Annotated[tuple[float, ...], vector(NON_NEGATIVE, 2, 3)] = key(
        "Full size of the rectangle on which the entity rests; three numbers make it a volume."
    )
    center: FlatPoint = key("The middle of the rectangle or volume.", [0, 0, 0])
    keepout: NonNegative | None = key(
        "Centres stay this far inside the extent, and the sum of their keepouts from other placed entities. "
        "Unset, centres use the whole extent, and solid objects still keep clear of one another.",
        None,
    )
    yaw_deg: RandomNumber = key("Turn about the parent's +z.", 0)


class Placeable(Posed):
    place: Place | None = key("Draws the position at each reset, instead of `pos`.", None)

    def region(self, at: KeyPath, count: int | None = None) -> Region | None:
        self.at_most_one(at, "pos", "place")
        if self.place is None:
            if (count or 1) > 1 and not self.pos.random:
                message = f"all {count} instances of `{at[-1]}` would be in one spot"
                raise PlacedFaultError((*at, "count"), "missing-key", message, "add `place: {extent: [x, y]}`")
            return None
        place, here = self.place, (*at, "place")
        if 2 * (place.keepout or 0) > min(place.extent):
            message = f"`{at[-1]}` cannot fit: its keepout of {place.keepout:g} leaves nothing of the extent"
            raise PlacedFaultError(here, "crowded", message, "make each side of `extent` at least twice `keepout`")
        return Region(spatial(place.center), place.extent, place.keepout, place.value(here, "yaw_deg"), here)
