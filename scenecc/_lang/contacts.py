"""`contacts`, of a scene's `physics` and of an object."""

from typing import Annotated

from scenecc._diagnostics import KeyPath, PlacedFaultError
from scenecc._ir import contacts
from scenecc._ir.terrain import TerrainSource
from scenecc._ir.world import Body, EntitySpec
from scenecc._lang.fields import NON_NEGATIVE, POSITIVE, NonNegative, number, vector
from scenecc._lang.model import Model, key

_SOLIMP_TAIL = (0.5, 2.0)  # MuJoCo's midpoint and power


def takes_contacts(entity: EntitySpec) -> bool:
    content = entity.content
    if isinstance(content, Body):
        return not entity.is_room and any(geom.collides for geom in content.geoms)
    return isinstance(content, TerrainSource)


class Contacts(Model):
    """MuJoCo's contact parameters. Those of two geoms that touch are mixed by MuJoCo's rules."""

    condim: Annotated[int, number(1, 6, whole=True)] | None = key(
        "1 is frictionless, 3 resists sliding, 4 also spinning, and 6 also rolling. Unset, 3.", None
    )
    friction: Annotated[tuple[float, ...], vector(NON_NEGATIVE, 3)] | None = key(
        "Sliding, spinning and rolling friction. Unset, [1, 0.005, 0.0001].", None
    )
    margin: NonNegative | None = key("Contacts act within the sum of two geoms' margins. Unset, 0.", None)
    solref: Annotated[tuple[float, ...], vector(POSITIVE, 2)] | None = key(
        "The time constant and the damping ratio. Unset, [0.02, 1].", None
    )
    solimp: Annotated[tuple[float, ...], vector(NON_NEGATIVE, 3, 5)] | None = key(
        "The impedance at the surface and at a depth, and that depth; then, if wanted, the midpoint and the power. "
        "Unset, [0.9, 0.95, 0.001].",
        None,
    )

    def lower(self, at: KeyPath) -> contacts.Contacts:
        keys = list(type(self).model_fields)
        if not self.written(*keys):
            raise PlacedFaultError(at, "missing-key", "`contacts` changes nothing", f"add one of {', '.join(keys)}")
        if self.condim in (2, 5):
            message = f"MuJoCo has no contacts with {self.condim} dimensions"
            raise PlacedFaultError((*at, "condim"), "out-of-range", message, "use 1, 3, 4 or 6")
        if self.solimp and not all(0 < impedance < 1 for impedance in self.solimp[:2]):
            remedy = "keep the first two numbers above 0 and below 1"
            raise PlacedFaultError((*at, "solimp"), "out-of-range", "an impedance lies between 0 and 1", remedy)
        solimp = (*self.solimp, *_SOLIMP_TAIL)[:5] if self.solimp else None
        return contacts.Contacts(self.condim, self.friction, self.margin, self.solref, solimp)
