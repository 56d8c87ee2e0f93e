import dataclasses
from typing import Annotated, Literal

import numpy as np

from scenecc import _limits
from scenecc import _rotations as rot
from scenecc._diagnostics import KeyPath, PlacedFaultError
from scenecc._ir import program
from scenecc._lang.fields import NON_NEGATIVE, Direction, NonNegative, Point, Side, number, vector, words
from scenecc._lang.model import Model, by_kind, key
from scenecc._lang.sensors.base import CastingSensor

_Align = Literal["parent", "yaw", "world"]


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
    """Angles above the xy plane, lowest first. Both ends have a beam."""

    count: Side = key("How many beams.")
    range_deg: Annotated[tuple[float, float], vector(number(-90, 90), 2)] = key("From and to.", [0, 0])


class Lidar(Model):
    """Rays from one point, shaped (elevations, azimuths)."""

    kind: Literal["lidar"]
    azimuth: Azimuth = key("The rays of each beam.")
    elevation: Elevation = key("The beams.", {"count": 1})

    def lower(self, at: KeyPath) -> program.Fan:
        _check_order(self.azimuth.range_deg, (*at, "azimuth"))
        _check_order(self.elevation.range_deg, (*at, "elevation"))
        if self.elevation.count > 1 and not self.elevation.written("range_deg"):
            message = "several beams need a `range_deg`"
            raise PlacedFaultError((*at, "elevation"), "missing-key", message, "add `range_deg: [-15, 15]`")
        low, high = self.azimuth.range_deg
        count = self.azimuth.count
        azimuths = _spread(low, high, count + 1)[:-1] if high - low == 360 else _spread(low, high, count)
        return program.Fan(_spread(*self.elevation.range_deg, self.elevation.count), azimuths)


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


PatternKinds = Lidar | Grid | RayList


class Rays(CastingSensor):
    """A lidar, a height scan, or any other set of rays."""

    kind: Literal["rays"]
    pattern: Annotated[PatternKinds, *by_kind(PatternKinds)] = key("Where the rays start and point.")
    near: NonNegative = key("What is nearer than this along the ray is clipped away.", 0)
    align: Annotated[_Align, words(_Align)] = key(
        "How much of the parent's rotation the sensor follows: all of it, its heading, or none.", "parent"
    )

    def probe(self, at: KeyPath) -> program.RayCaster:
        caster = self.caster(at, self.pattern.lower((*at, "pattern")), self.near)
        return dataclasses.replace(caster, align=self.align)
