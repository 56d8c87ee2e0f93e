"""Collision proxies: capsules and polyhedra of the size of a cylinder or an ellipsoid."""

import itertools

import mujoco
import numpy as np

from scenecc._build.geoms import COLLIDER_GROUP
from scenecc._link.index import SceneIndex
from scenecc._link.names import entity_of

_GEOM = mujoco.mjtGeom
SHAPE_NAMES = {int(_GEOM.mjGEOM_CYLINDER): "cylinder", int(_GEOM.mjGEOM_ELLIPSOID): "ellipsoid"}
"""The geom types that have a proxy."""
_CONTACT_FIELDS = (
    "contype", "conaffinity", "condim", "priority", "friction", "solref", "solimp", "margin", "gap", "adhesion",
    "surfacevel",
)  # fmt: skip
_SIDES = 16  # MJX's polygons have at most 20 vertices


def proxy_is_capsule(index: SceneIndex, geom: int) -> bool:
    """A robot's long cylinders are limbs. An object's must be able to stand on its end."""
    model = index.model
    radius, half_length, _ = model.geom_size[geom]
    in_robot = index.names.entities[entity_of(model.geom(geom).name)].robot
    return bool(in_robot and model.geom_type[geom] == _GEOM.mjGEOM_CYLINDER and half_length > 1.5 * radius)


def add_proxy(spec: mujoco.MjSpec, index: SceneIndex, geom: int) -> mujoco.MjsGeom:
    """Adds a massless geom beside `geom`, with the same contact parameters."""
    model = index.model
    original = spec.geom(model.geom(geom).name)
    body = spec.body(model.body(model.geom_bodyid[geom]).name)
    proxy = body.add_geom(
        spec.default, name=f"{original.name}.mjx", pos=model.geom_pos[geom], quat=model.geom_quat[geom], mass=0
    )
    proxy.classname = spec.default
    proxy.group = COLLIDER_GROUP
    for field in _CONTACT_FIELDS:
        setattr(proxy, field, getattr(original, field))
    if proxy_is_capsule(index, geom):
        radius, half_length, _ = model.geom_size[geom]
        proxy.type = _GEOM.mjGEOM_CAPSULE
        proxy.size = [radius, half_length - radius, 0]
    else:
        proxy.type = _GEOM.mjGEOM_MESH
        proxy.meshname = add_polyhedron(spec, SHAPE_NAMES[int(model.geom_type[geom])], model.geom_size[geom])
    return proxy


def add_polyhedron(spec: mujoco.MjSpec, shape: str, size: np.ndarray) -> str:
    """Returns the mesh's name. MJX compiles a collider for each mesh, so equal shapes share one."""
    name = " ".join([shape, *(f"{side:.9g}" for side in size)])
    if spec.mesh(name) is None:
        vertices = _POLYHEDRA[shape](size).round(9)
        spec.add_mesh(name=name, uservert=vertices.ravel(), inertia=mujoco.mjtMeshInertia.mjMESH_INERTIA_CONVEX)
    return name


def _ring(sides: int, radius: float, z: float) -> list[tuple[float, float, float]]:
    angles = np.linspace(0, 2 * np.pi, sides, endpoint=False)
    return [(radius * np.cos(angle), radius * np.sin(angle), z) for angle in angles]


def _cylinder_vertices(size: np.ndarray) -> np.ndarray:
    radius, half_length, _ = size
    unit = np.array([*_ring(_SIDES, radius=1, z=-1), *_ring(_SIDES, radius=1, z=1)])
    return np.asarray(unit * (radius, radius, half_length))


def _ellipsoid_vertices(size: np.ndarray) -> np.ndarray:
    rings = [_ring(_SIDES // 2, np.cos(latitude), np.sin(latitude)) for latitude in np.radians([-60, -30, 0, 30, 60])]
    unit = np.array([*itertools.chain(*rings), (0, 0, -1), (0, 0, 1)])
    return np.asarray(unit * size)


_POLYHEDRA = {"cylinder": _cylinder_vertices, "ellipsoid": _ellipsoid_vertices}
"""From a geom's size to the vertices (n, 3) of a polyhedron inscribed in it."""
