import dataclasses
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import model_validator

from scenecc import _limits
from scenecc import _rotations as rot
from scenecc._diagnostics import KeyPath, PlacedFaultError
from scenecc._ir import depth, program
from scenecc._lang.fields import NON_NEGATIVE, Direction, NonNegative, Point, Side, listed, number, vector, words
from scenecc._lang.model import Model, by_kind, key
from scenecc._lang.sensors.base import CastingSensor
from scenecc._lang.sensors.depth_models import check_min_range
from scenecc._lang.sensors.presets import preset_key, preset_name, with_preset

_Align = Literal["parent", "yaw", "world"]
_ELEVATION = number(-90, 90)


def _spread(low: float, high: float, count: int) -> tuple[float, ...]:
    return tuple(np.linspace(low, high, count).tolist()) if count > 1 else ((low + high) / 2,)


def _check_order(limits: tuple[float, float], at: KeyPath) -> None:
    if not 0 <= limits[1] - limits[0] <= 360:
        remedy = "write [low, high], at most 360 apart"
        raise PlacedFaultError((*at, "range_deg"), "out-of-range", f"{list(limits)} is no range of angles", remedy)


class Azimuth(Model):
    """Angles about +z, anticlockwise from +x. Both ends have a ray, except in a full circle."""

    count: Side = key("How many rays.")
    range_deg: Annotated[tuple[float, float], vector(number(-360, 360), 2)] = key("From and to.", [0, 360])


class Elevation(Model):
    """Angles above the xy plane: evenly spaced from the lowest, with a beam at both ends, or else listed."""

    count: Side | None = key("How many beams.", None)
    range_deg: Annotated[tuple[float, float], vector(_ELEVATION, 2)] = key("From and to.", [0, 0])
    angles_deg: Annotated[tuple[float, ...], listed(_ELEVATION)] | None = key(
        "Each beam's angle, in the order of the rows, instead of `count` and `range_deg`.", None
    )

    def lower(self, at: KeyPath) -> tuple[float, ...]:
        if self.angles_deg is not None:
            self.at_most_one(at, "angles_deg", "count", "range_deg")
            return self.angles_deg
        if self.count is None:
            raise PlacedFaultError(at, "missing-key", "`elevation` needs `count`", "add `count`, or list `angles_deg`")
        _check_order(self.range_deg, at)
        if self.count > 1 and not self.written("range_deg"):
            raise PlacedFaultError(at, "missing-key", "several beams need a `range_deg`", "add `range_deg: [-15, 15]`")
        return _spread(*self.range_deg, self.count)


class Lidar(Model):
    """Rays from one point, shaped (elevations, azimuths)."""

    kind: Literal["lidar"]
    azimuth: Azimuth = key("The rays of each beam.")
    elevation: Elevation = key("The beams.", {"count": 1})

    def lower(self, at: KeyPath) -> program.Fan:
        _check_order(self.azimuth.range_deg, (*at, "azimuth"))
        low, high = self.azimuth.range_deg
        count = self.azimuth.count
        azimuths = _spread(low, high, count + 1)[:-1] if high - low == 360 else _spread(low, high, count)
        return program.Fan(self.elevation.lower((*at, "elevation")), azimuths)


class Spiral(Model):
    """Rays from one point that never repeat, shaped (n,): an even spread all around, which turns about +z with time."""

    kind: Literal["spiral"]
    count: Annotated[int, number(1, _limits.RAYS, whole=True)] = key("How many rays.")
    range_deg: Annotated[tuple[float, float], vector(_ELEVATION, 2)] = key("The lowest and the highest elevation.")

    def lower(self, at: KeyPath) -> depth.Spiral:
        _check_order(self.range_deg, at)
        return depth.Spiral(self.count, self.range_deg)


class Grid(Model):
    """A height scan: parallel rays along -z, shaped (ny, nx), with x and y rising along the axes."""

    kind: Literal["grid"]
    size: Annotated[tuple[float, float], vector(NON_NEGATIVE, 2)] = key("Between the outermost rays, along x and y.")
    count: Annotated[tuple[int, int], vector(number(1, _limits.IMAGE_SIDE, whole=True), 2)] = key("[nx, ny].")

    def lower(self, at: KeyPath) -> program.Grid:
        xs, ys = (_spread(-size / 2, size / 2, count) for size, count in zip(self.size, self.count, strict=True))
        return program.Grid(ys, xs)


class RayList(Model):
    """Any rays, shaped (n,)."""

    kind: Literal["list"]
    directions: list[Direction] = key("In the sensor's frame. They are normalized.")
    origins: list[Point] | None = key("One for each direction. Unset, all start at the sensor.", None)

    def lower(self, at: KeyPath) -> program.RayList:
        if not self.directions:
            raise PlacedFaultError((*at, "directions"), "wrong-length", "there are no rays", "list a direction")
        origins = [(0.0, 0.0, 0.0)] * len(self.directions) if self.origins is None else self.origins
        if len(origins) != len(self.directions):
            message = f"there are {len(origins)} origins for {len(self.directions)} directions"
            raise PlacedFaultError((*at, "origins"), "wrong-length", message, "give one origin for each direction")
        return program.RayList(tuple(origins), tuple(map(tuple, rot.unit(np.array(self.directions)).tolist())))


PatternKinds = Lidar | Spiral | Grid | RayList


class Rays(CastingSensor):
    """A lidar, a height scan, or any other set of rays."""

    kind: Literal["rays"]
    preset: Annotated[str, preset_name("rays")] | None = preset_key("rays")
    pattern: Annotated[PatternKinds, *by_kind(PatternKinds)] = key(
        "Where the rays start and point. A `preset` gives one."
    )
    min_range: NonNegative = key("A smaller `distance` reads 0, and still hides what is behind it.", 0)
    near: NonNegative = key("What is nearer than this along the ray is clipped away.", 0)
    align: Annotated[_Align, words(_Align)] = key(
        "How much of the parent's rotation the sensor follows: all of it, its heading, or none.", "parent"
    )

    @model_validator(mode="before")
    @classmethod
    def _add_preset(cls, data: Any) -> Any:
        return with_preset("rays", data)

    def probe(self, at: KeyPath) -> program.RayCaster:
        check_min_range(self.min_range, "far", self.far, at)
        caster = self.caster(at, self.pattern.lower((*at, "pattern")), self.near)
        return dataclasses.replace(caster, align=self.align, min_range=self.min_range)
