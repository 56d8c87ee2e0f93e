"""`point_cloud`, and the checks that concern it and its targets together."""

import dataclasses
import fnmatch
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal

from scenecc._diagnostics import AlreadyReportedError, KeyPath, PlacedFaultError, Report, suggest
from scenecc._ir import depth
from scenecc._ir.program import Observation, RayCaster, Sensor
from scenecc._ir.values import Ref, Vec3
from scenecc._lang.fields import NUMBER, Names, number, vector
from scenecc._lang.model import key
from scenecc._lang.parsing import MistakeError, Parsed
from scenecc._lang.sensors.base import PosedSensor

_MOST_POINTS = 2**16  # sampling multiplies two counts in 32 bits
_CORNERS = vector(vector(NUMBER, 3), 2)

Sensors = Mapping[str, Sensor | None]
"""None stands for a sensor whose mistake has been reported."""


def _box(value: Any) -> tuple[Vec3, Vec3]:
    remedy = "write [[x, y, z], [x, y, z]], the low corner first"
    if not (isinstance(value, list) and len(value) == 2 and all(isinstance(corner, list) for corner in value)):
        raise MistakeError("wrong-type", "expected two corners", remedy)
    low, high = _CORNERS.parse(value)
    for axis, start, end in zip("xyz", low, high, strict=True):
        if start >= end:
            raise MistakeError("out-of-range", f"the box is empty: {axis} runs from {start:g} to {end:g}", remedy)
    return low, high


class PointCloud(PosedSensor):
    """A fixed number of points from depth images and scans, with their noise and holes, in the sensor's frame."""

    kind: Literal["point_cloud"]
    target: Names = key("The cameras and `rays` to merge, by name or pattern.")
    count: Annotated[int, number(1, _MOST_POINTS, whole=True)] = key("How many points.", 1024)
    crop: Annotated[tuple[Vec3, Vec3], Parsed(_box, _CORNERS.schema)] | None = key(
        "The low and the high corner of the box to keep, in the sensor's frame.", None
    )

    def probe(self, at: KeyPath) -> depth.PointCloud:
        return depth.PointCloud(self.refs(at, "target"), self.count, self.crop)


def link_point_clouds(sensors: Sensors, report: Report) -> dict[str, Sensor | None]:
    """Gives each cloud the sensors that its `target` matches, each once and in the order of their names."""
    linked = dict(sensors)
    for name, cloud in sensors.items():
        if cloud is None or not isinstance(cloud.probe, depth.PointCloud):
            continue
        sources: dict[str, Ref] = {}
        for ref in cloud.probe.sources:
            with report.catching(ref.at):
                for source in _matches(ref, sensors):
                    _warn_of_other_delay(cloud, source, ref.at, report)
                    sources[source.name] = Ref(source.name, ref.at)
        probe = dataclasses.replace(cloud.probe, sources=tuple(sources[each] for each in sorted(sources)))
        linked[name] = dataclasses.replace(cloud, probe=probe) if sources else None
    return linked


def _matches(ref: Ref, sensors: Sensors) -> list[Sensor]:
    casters = {name: each for name, each in sensors.items() if each and isinstance(each.probe, RayCaster)}
    names = [ref.name] if ref.name in sensors else [name for name in sensors if fnmatch.fnmatchcase(name, ref.name)]
    if found := [casters[name] for name in names if name in casters]:
        return found
    if any(sensors[name] is None for name in names):
        raise AlreadyReportedError
    remedy = suggest(ref.name, casters) if casters else "add a `camera` or `rays` to `sensors`, and name it here"
    raise PlacedFaultError(ref.at, "unknown-sensor", f"there is no camera or ray sensor `{ref.name}`", remedy)


def _warn_of_other_delay(cloud: Sensor, source: Sensor, at: KeyPath, report: Report) -> None:
    if source.delay and (source.delay != cloud.delay or source.random_delay or cloud.random_delay):
        message = f"`{cloud.name}` does not follow the `delay` of `{source.name}`, only its own"
        report.warn(at, "other-delay", message, f"give `{cloud.name}` and `{source.name}` the same fixed `delay`")


def warn_of_exact_points(sensors: Sensors, observations: Iterable[Observation], report: Report) -> None:
    """A camera's own `points` know nothing of its depth's noise."""
    for observation in observations:
        for (name, channel), transform in observation.parts:
            sensor = sensors[name]
            if channel == "points" and not transform.clean and sensor and sensor.camera and _has_noisy_depth(sensor):
                message = f"`{name}.points` are exact: they have none of the noise and holes of its depth"
                remedy = f"for points that have them, observe a sensor `{{kind: point_cloud, target: {name}}}`"
                report.warn(("observations", observation.name), "exact-points", message, remedy)


def _has_noisy_depth(sensor: Sensor) -> bool:
    assert isinstance(sensor.probe, RayCaster)
    has_noise = any(name in dict(sensor.noise) or sensor.noise_terms_of(name) for name in ("depth", "distance"))
    return has_noise or bool(sensor.probe.depth_model or sensor.probe.dropout)
