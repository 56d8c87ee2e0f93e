"""Finds the bodies, geoms, sites and joints that a term's names stand for."""

import fnmatch
from collections.abc import Iterable

import mujoco

from scenecc._diagnostics import PlacedFaultError, suggest
from scenecc._ir.terms import Part
from scenecc._ir.values import Ref
from scenecc._link.index import BALL, Frame, SceneIndex
from scenecc._link.names import is_pattern
from scenecc._rotations import Pose


def find_parts(index: SceneIndex, refs: Iterable[Ref]) -> tuple[Part, ...]:
    """In the order given. An entity is one part for each instance. Other names mean bodies, else geoms, else sites."""
    parts: dict[tuple[str, str], Part] = {}
    for ref in refs:
        for part in _parts(index, ref):
            parts.setdefault((part.solid.name, (part.geom or part.frame).name), part)
    return tuple(parts.values())


def _parts(index: SceneIndex, ref: Ref) -> list[Part]:
    def named(name: str) -> Ref:
        return Ref(name, ref.at)

    def matching(names: Iterable[str]) -> list[str]:
        if any(ref.name in known for known in (index.names.frames, index.geom_ids)):
            return [name for name in names if name == ref.name]
        return [name for name in names if fnmatch.fnmatchcase(name, ref.name)]

    if entity := index.names.entities.get(ref.name):
        return [Part(named(root), named(root) if entity.counted else ref) for root in entity.roots]
    if bodies := matching(index.body_ids):
        return [Part(named(body), named(body)) for body in bodies]
    if geoms := matching(index.geom_ids):
        body_names = list(index.body_ids)
        owners = [named(body_names[index.model.geom_bodyid[index.geom_ids[geom]]]) for geom in geoms]
        return [Part(owner, owner, named(geom)) for owner, geom in zip(owners, geoms, strict=True)]
    if sites := matching(index.site_ids):
        return [Part(named(site), named(site)) for site in sites]
    if index.names.is_absent(ref):
        return []
    known = dict.fromkeys([*index.names.frames, *index.geom_ids])
    if is_pattern(ref.name):
        index.names.skip_if_broken(ref)
        message = f"no body, geom or site matches `{ref.name}`"
        raise PlacedFaultError(ref.at, "no-match", message, suggest(ref.name, known))
    return _parts(index, named(index.names.part(ref, known, "body, geom or site", "unknown-frame")))


def limited_joints(model: mujoco.MjModel, joints: Iterable[int]) -> list[int]:
    """The hinges and slides among them that have a range."""
    return [joint for joint in joints if model.jnt_limited[joint] and model.jnt_type[joint] != BALL]


def frame_of(index: SceneIndex, part: Part) -> Frame:
    """A geom's is at its center, and has its body's axes."""
    frame = index.frame(part.frame)
    if part.geom is None:
        return frame
    center = index.model.geom_pos[index.geom_ids[part.geom.name]].copy()
    return Frame(frame.body, Pose(center, frame.offset.quat))


def sole_depth(index: SceneIndex, part: Part) -> float:
    """How far below its frame a foot meets level ground: a sphere's radius, and 0 for any other part."""
    if part.geom is None:
        return 0.0
    geom = index.geom_ids[part.geom.name]
    is_sphere = index.model.geom_type[geom] == mujoco.mjtGeom.mjGEOM_SPHERE.value
    return float(index.model.geom_size[geom, 0]) if is_sphere else 0.0
