"""The shapes of an object's file, as geoms in the object's frame, from which its extents are measured."""

import copy

import mujoco
import numpy as np

from scenecc._build.mesh_loading import LoadedGeom
from scenecc._build.meshes.msh import encode_msh
from scenecc._build.robots.robot import Robot
from scenecc._ir.world import Geom, MeshFile, Primitive

_PRIMITIVES: dict[int, Primitive] = {
    int(mujoco.mjtGeom.mjGEOM_BOX): "box",
    int(mujoco.mjtGeom.mjGEOM_SPHERE): "sphere",
    int(mujoco.mjtGeom.mjGEOM_CYLINDER): "cylinder",
    int(mujoco.mjtGeom.mjGEOM_CAPSULE): "capsule",
    int(mujoco.mjtGeom.mjGEOM_ELLIPSOID): "ellipsoid",
}
_ANY_MESH = MeshFile("", up_axis=None, scale=(1.0, 1.0, 1.0), at=())


def outline(imported: Robot, *, collides: bool) -> list[LoadedGeom]:
    """Its colliders, or all geoms if it has none, with its random joints at the middle and at both ends."""
    model = imported.model
    solid = (model.geom_contype | model.geom_conaffinity) != 0
    geoms = np.flatnonzero(solid).tolist() if solid.any() else range(model.ngeom)
    states = [imported.initial]
    if imported.random_joints:
        states += [_with_joints_at_end(imported, end) for end in (0, 1)]
    return [_geom(model, data, geom, collides=collides and solid.any()) for data in states for geom in geoms]


def _with_joints_at_end(imported: Robot, end: int) -> mujoco.MjData:
    data = copy.copy(imported.initial)
    for each in imported.random_joints:
        data.joint(each.joint.partition("/")[2]).qpos = each.offset + each.scale * each.value.extremes[end]
    mujoco.mj_kinematics(imported.model, data)
    return data


def _geom(model: mujoco.MjModel, data: mujoco.MjData, geom: int, *, collides: bool) -> LoadedGeom:
    quat: np.ndarray = np.zeros(4)
    mujoco.mju_mat2Quat(quat, data.geom_xmat[geom])
    pos, size = data.geom_xpos[geom], model.geom_size[geom]
    shape: Primitive | MeshFile | None = _PRIMITIVES.get(int(model.geom_type[geom]))
    hulls: tuple[bytes, ...] = ()
    if model.geom_type[geom] == mujoco.mjtGeom.mjGEOM_MESH:
        mesh = model.mesh(model.geom_dataid[geom])
        vertices = model.mesh_vert[mesh.vertadr[0] : mesh.vertadr[0] + mesh.vertnum[0]]
        shape, hulls = _ANY_MESH, (encode_msh(vertices, np.zeros((0, 3))),)
    elif shape is None:  # a height field or an SDF, by its bounding box
        pos = pos + data.geom_xmat[geom].reshape(3, 3) @ model.geom_aabb[geom, :3]
        shape, size = "box", model.geom_aabb[geom, 3:]
    return LoadedGeom(Geom("", shape, tuple(size), tuple(pos), tuple(quat.tolist()), collides=collides), hulls=hulls)
