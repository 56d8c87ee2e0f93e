"""Looks for further mistakes in the parts of a scene that were left out, so that one run finds them all."""

from collections.abc import Iterable

from scenecc._build.checks.program import check_sensor
from scenecc._build.mesh_loading import mesh_paths
from scenecc._build.robots.files import locate
from scenecc._diagnostics import Report
from scenecc._ir.program import Sensor
from scenecc._ir.world import World
from scenecc._link.index import SceneIndex
from scenecc._suites.robots import ROBOT_SCHEMES


def check_broken_parts(world: World, index: SceneIndex, unmounted: Iterable[Sensor], report: Report) -> None:
    for sensor in unmounted:
        check_sensor(index, sensor, report)
    parents = [entity.mount.parent for entity in world.things if entity.name in index.names.broken]
    for ref in (*world.stray_frames, *parents):
        if ref.name not in index.joint_ids and ref.name not in index.actuator_ids:
            with report.catching(ref.at):
                index.frames(ref)
    for ref in world.stray_files:
        with report.catching(ref.at):
            if ref.name.partition(":")[0] in ("builtin", "menagerie", *ROBOT_SCHEMES):
                locate(ref.name, world.folder)
            else:
                mesh_paths(ref.name, world.folder)
