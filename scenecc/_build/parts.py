"""Reads the files that each entity names, and measures the result."""

import contextlib
import glob
import itertools
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import mujoco
import numpy as np

from scenecc import _limits
from scenecc import _rotations as rot
from scenecc._build.assets import Assets
from scenecc._build.meshes import Mesh, convex_parts, read_mesh, resolve_path
from scenecc._build.meshes.msh import decode_msh
from scenecc._build.robots.robot import Robot, load_robot
from scenecc._diagnostics import AlreadyReportedError, Report
from scenecc._faults import FaultError
from scenecc._ir.world import Body, Geom, Import, MeshFile, EntitySpec
from scenecc._link.index import ancestors

_CORNERS = np.array(list(itertools.product((-1.0, 1.0), repeat=3)))
_UNITS = {"m": 1.0, "mm": 0.001, "cm": 0.01, "in": 0.0254}


@dataclass(frozen=True)
class Solid:
    """A geom with its file read."""

    geom: Geom
    mesh: Mesh | None = None
    hulls: tuple[bytes, ...] = ()

    def points(self) -> tuple[np.ndarray, float]:
        """Points in the body's frame, and a radius around them, that together cover the geom."""
        geom, (radius, half, _) = self.geom, self.geom.size
        if self.hulls:
            points, radius = np.concatenate([decode_msh(hull)[0] for hull in self.hulls]), 0.0
        elif self.mesh:
            points, radius = np.where(_CORNERS < 0, *self.mesh.bounds), 0.0
        elif geom.shape in ("sphere", "capsule"):
            points = np.outer([-half, half], rot.Z)
        elif geom.shape == "cylinder":
            angles = np.linspace(0, 2 * np.pi, 64, endpoint=False)
            points, radius = (
                np.array([(radius * np.cos(a), radius * np.sin(a), z) for a in angles for z in (-half, half)]),
                0.0,
            )
        else:
            points, radius = _CORNERS * geom.size, 0.0
        return rot.Pose(np.array(geom.pos), np.array(geom.quat)).apply(points), radius


@dataclass(frozen=True)
class Part:
    thing: EntitySpec
    solids: tuple[Solid, ...] = ()
    robot: Robot | None = None

    def size(self) -> tuple[float, float]:
        """How far it reaches below its origin, and how far what collides reaches sideways, as it is rotated."""
        if self.robot:
            return 0.0, _robot_footprint(self.robot)
        mount, lift, footprint = self.thing.mount, -np.inf, 0.0
        for solid in self.solids:
            points, radius = solid.points()
            points = rot.rotate(mount.pose().quat, points)
            below, aside = -points[:, 2].min(), np.hypot(*points[:, :2].T).max()
            if solid.geom.shape == "ellipsoid":
                below = np.linalg.norm(rot.unrotate(mount.pose().quat, rot.Z) * solid.geom.size)
            if tilts(self.thing):
                below = aside = rot.norm(points).max()
            lift, footprint = max(lift, below + radius), max(footprint, (aside + radius) * solid.geom.collides)
        return round(float(lift), 9) if self.solids else 0.0, round(float(footprint), 9)


def tilts(thing: EntitySpec) -> bool:
    """Whether its roll or pitch is random."""
    euler = thing.mount.euler_deg
    kinds = [part.kind for part in euler.parts for _ in part.rows[0]] if euler else []
    return any(kind != "fixed" for kind in kinds[:2])


def _robot_footprint(robot: Robot) -> float:
    """All of a mobile robot, and the base of a fixed one."""
    model, top = robot.model, (robot.tops or [0])[0]
    mobile = top and robot.holder(top) != "fixed"
    own = [body == top or (mobile and top in ancestors(model, body)) for body in model.geom_bodyid]
    own &= model.geom_type != mujoco.mjtGeom.mjGEOM_PLANE
    return round(float((np.hypot(*robot.start.geom_xpos[:, :2].T) + model.geom_rbound)[own].max(initial=0)), 9)


def load_part(thing: EntitySpec, folder: Path, assets: Assets, report: Report) -> Part:
    """Raises AlreadyReportedError if a file cannot be used."""
    content = thing.content
    if isinstance(content, Import):
        with report.catching((*thing.at, "file")), _readable():
            return Part(thing, robot=load_robot(thing, content, folder, assets, report))
        raise AlreadyReportedError
    if not isinstance(content, Body):
        return Part(thing)
    solids, failed = [], False
    for geom in content.geoms:
        if not isinstance(file := geom.shape, MeshFile):
            solids.append(Solid(geom))
            continue
        with report.catching(file.at), _readable():
            paths = list(mesh_paths(file.file, folder)) if content.one_of else [resolve_path(file.file, folder)]
            solids += [_load_solid(content, geom, file, path, assets, report) for path in paths]
            continue
        failed = True
    if failed:
        raise AlreadyReportedError
    return Part(thing, tuple(solids))


@contextlib.contextmanager
def _readable() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise FaultError("unreadable-file", f"cannot read the file: {error}", "check its permissions") from None


def mesh_paths(text: str, folder: Path) -> Iterator[Path]:
    """One file, or the files that a glob matches, by name."""
    try:
        yield resolve_path(text, folder)
    except FaultError:
        if not any(char in text for char in "*?["):
            raise
        pattern = os.path.expanduser(text.replace("\\", "/"))  # noqa: PTH111
        matches = glob.iglob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207 (Path.glob takes no absolute pattern)
        paths = sorted(itertools.islice((folder / m for m in matches if (folder / m).is_file()), _limits.COUNT + 1))
        if not paths:
            raise FaultError("missing-file", f"no file matches `{folder / pattern}`", "check the glob") from None
        if len(paths) > _limits.COUNT:
            message = f"the glob matches more than the limit of {_limits.COUNT:,} files"
            raise FaultError("limit", message, "narrow it") from None
        yield from paths


def _load_solid(body: Body, geom: Geom, file: MeshFile, path: Path, assets: Assets, report: Report) -> Solid:
    mesh = read_mesh(path, up_axis=file.up_axis, scale=file.scale)
    assets.note_source(path)
    problems, hulls = mesh.warnings, tuple[bytes, ...]()
    if geom.collides or body.free or body.mass:
        hulls, doubts = convex_parts(mesh, decompose=file.decompose)
        problems += doubts if geom.collides else ()
    for problem in problems:
        report.add("warning", file.at, problem)
    _check_size(path, file, mesh, report)
    return Solid(geom, mesh, hulls)


def _check_size(path: Path, file: MeshFile, mesh: Mesh, report: Report) -> None:
    extent = mesh.bounds[1] - mesh.bounds[0]
    (smallest, largest), longest = file.usual_size, float(extent.max())
    if smallest <= longest <= largest:
        return
    in_file = longest / abs(file.scale[0])
    fits = [
        f"`units: {name}` makes it {in_file * unit:.3g} m"
        for name, unit in _UNITS.items()
        if smallest <= in_file * unit <= largest
    ]
    message = f"`{path.name}` is {' x '.join(f'{side:.4g}' for side in extent)} m, which suggests other units"
    report.warn(file.at, "units", message, "; ".join([*fits, "if the size is right, say so with `scale: 1`"]))
