"""Limits on a scene as a whole: its instances and its rays."""

from collections.abc import Mapping, Sequence

from scenecc import _limits
from scenecc._diagnostics import Report, SceneError
from scenecc._ir.program import Sensor
from scenecc._ir.world import EntitySpec


def check_instance_total(entities: Sequence[EntitySpec], report: Report) -> None:
    total = sum(entity.count or 1 for entity in entities)
    if total > _limits.BODIES:
        most_numerous = max(entities, key=lambda entity: entity.count or 1)
        message = f"the scene has {total:,} instances, beyond the limit of {_limits.BODIES:,}"
        report.error(most_numerous.at, "limit", message, "lower some counts")
        raise SceneError(report.diagnostics)


def drop_sensors_beyond_ray_limit(sensors: Mapping[str, Sensor | None], report: Report) -> dict[str, Sensor | None]:
    """Reports each sensor that would take the total over the limit, and returns None in its place."""
    kept = dict(sensors)
    total = 0
    for name, sensor in sensors.items():
        if sensor is None:
            continue
        rays = sensor.ray_count
        if total + rays <= _limits.RAYS:
            total += rays
            continue
        message = f"`{name}` brings one world to {total + rays:,} rays, beyond the limit of {_limits.RAYS:,}"
        report.error(sensor.at, "limit", message, "use fewer pixels, samples or frames", on_key=True)
        kept[name] = None
    return kept
