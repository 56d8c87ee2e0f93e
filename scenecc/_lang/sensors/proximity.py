from typing import Annotated, Literal

from scenecc._diagnostics import KeyPath, PlacedFaultError
from scenecc._ir import program
from scenecc._lang.fields import Flag, Names, Positive, number, words
from scenecc._lang.model import key
from scenecc._lang.sensors.base import PosedSensor

_Falloff = Literal["exp", "linear"]
_Axis = Literal["elevation", "azimuth"]
_Bins = Annotated[int, number(1, 360, whole=True)]
_LINEAR_RANGE = 3.0


class Proximity(PosedSensor):
    """The pseudo-lidar of safe-RL suites: how close the nearest target is in each direction. Nothing hides a target."""

    kind: Literal["proximity"]
    target: Names = key("The entities or bodies to sense.")
    bins: _Bins = key("Directions about +z, anticlockwise from +x.", 16)
    elevation_bins: _Bins | None = key("Bands from straight down to straight up, on a new axis.", None)
    first_axis: Annotated[_Axis, words(_Axis)] = key("With `elevation_bins`: which axis comes first.", "elevation")
    diagonals: Flag = key("With `elevation_bins`: whether a target also shows in its cell's diagonal neighbors.", True)
    falloff: Annotated[_Falloff, words(_Falloff)] = key("At distance d: exp(-d), or 1 - d / far.", "exp")
    far: Positive | None = key("Beyond this a target reads 0. Unset, 3 for `linear` and endless for `exp`.", None)
    flat: Flag = key("Takes every target at height 0, and measures only in the sensor's own xy plane.", False)

    def probe(self, at: KeyPath) -> program.Proximity:
        if self.flat and self.elevation_bins:
            message = "a `flat` sensor has no elevations"
            raise PlacedFaultError((*at, "flat"), "conflicting-keys", message, "remove `flat` or `elevation_bins`")
        if not self.elevation_bins and (unused := self.written("first_axis", "diagonals")):
            message = f"`{unused[0]}` acts only with `elevation_bins`"
            raise PlacedFaultError((*at, unused[0]), "unused-key", message, f"add that, or remove `{unused[0]}`")
        far = self.far or (_LINEAR_RANGE if self.falloff == "linear" else None)
        return program.Proximity(
            self.refs(at, "target"),
            self.bins,
            self.elevation_bins,
            self.falloff,
            far,
            self.flat,
            first_axis=self.first_axis,
            diagonals=self.diagonals,
        )
