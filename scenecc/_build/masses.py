"""How a body's mass is spread over its geoms."""

from collections.abc import Sequence

import mujoco
import numpy as np

from scenecc import _rotations as rot
from scenecc._build.mesh_loading import LoadedGeom
from scenecc._build.meshes.msh import decode_msh
from scenecc._build.meshes.solids import Solid, joined, solid_of
from scenecc._ir.values import Vec3
from scenecc._ir.world import Body, MeshFile, Primitive
from scenecc._link import primitives


def mass_shares(content: Body, geoms: Sequence[LoadedGeom]) -> list[float]:
    """Each geom's share of the body's `mass`, by volume. Where geoms overlap, that volume counts for each."""
    if content.mass is None or len(geoms) == 1:
        return [1.0] * len(geoms)
    volumes = [_volume(geom) for geom in geoms]
    return [volume / sum(volumes) for volume in volumes]


def hull_volume(hull: bytes) -> float:
    vertices, faces = decode_msh(hull)
    tetrahedra = (vertices - vertices.mean(axis=0))[faces]  # (faces, 3, 3), each with its apex at the origin
    return float(np.abs(np.linalg.det(tetrahedra)).sum() / 6)


def body_solid(geoms: Sequence[LoadedGeom]) -> Solid:
    """All of the geoms as one, in the body's frame."""
    return joined([solid for geom in geoms for solid in _solids_in_body(geom)])


def set_inertial(body: mujoco.MjsBody, content: Body, geoms: Sequence[LoadedGeom]) -> None:
    """Overrides what the geoms would weigh, if one of them is a mesh that weighs less than its hulls."""
    if not any(geom.solid for geom in geoms):
        return
    solid = body_solid(geoms)
    mass = content.mass.nominal[0] if content.mass else content.density * solid.volume
    body.explicitinertial = True
    body.mass = mass
    body.ipos, body.iquat = solid.center, solid.quat
    body.inertia = solid.moments * mass / solid.volume


def _volume(loaded: LoadedGeom) -> float:
    geom = loaded.geom
    if not isinstance(geom.shape, MeshFile):
        return float(primitives.volume(geom.shape, np.array(geom.size)))
    return loaded.solid.volume if loaded.solid else sum(map(hull_volume, loaded.hulls))


def _solids_in_body(loaded: LoadedGeom) -> list[Solid]:
    geom = loaded.geom
    if not isinstance(geom.shape, MeshFile):
        solids = [_primitive_solid(geom.shape, geom.size)]
    elif loaded.solid:
        solids = [loaded.solid]
    else:
        solids = [solid_of(vertices[faces]) for vertices, faces in map(decode_msh, loaded.hulls)]
    body_from_geom = rot.Pose(np.array(geom.pos), np.array(geom.quat))
    return [solid.moved(body_from_geom) for solid in solids]


def _primitive_solid(shape: Primitive, size: Vec3) -> Solid:
    """MuJoCo weighs it."""
    spec = mujoco.MjSpec()
    spec.worldbody.add_body().add_geom(type=getattr(mujoco.mjtGeom, f"mjGEOM_{shape.upper()}"), size=size, density=1e9)
    body = spec.compile().body(1)
    return Solid(float(body.mass[0]) / 1e9, body.ipos.copy(), body.iquat.copy(), body.inertia / 1e9)
