"""Compiles a backend's model so that every candidate of a library can take the first one's place."""

import mujoco

from scenecc._ir.library import Library
from scenecc._link.index import SceneIndex
from scenecc._link.libraries import SPECK, SPECK_VERTICES, largest_bounds, slot_names

_MESH = mujoco.mjtGeom.mjGEOM_MESH
_CONVEX = mujoco.mjtMeshInertia.mjMESH_INERTIA_CONVEX
SPECK_MESH = "/speck"
"""No entity's name is empty, so none of its meshes has this one."""


def compile_with_libraries(spec: mujoco.MjSpec, index: SceneIndex, *, static_meshes: bool) -> mujoco.MjModel:
    """With `static_meshes`, each slot that is a mesh gets an asset of its own name, for the backend to replace."""
    libraries = [library for library in index.program.libraries if library.candidates]
    if not libraries:
        return spec.compile()
    roots = {root for library in libraries for root in index.names.entities[library.entity].roots}
    names = {collider.mesh for library in libraries for each in library.candidates for collider in each.colliders}
    hulls = {mesh.name: mesh.file for mesh in spec.meshes if mesh.name in names}
    shapes = {
        name: shape
        for library in libraries
        for own in slot_names(index, library)
        for name, shape in zip(own, library.slots, strict=True)
    }
    for body in spec.bodies:
        if body.name in roots:
            body.simple = body.parent.simple = False  # a simple body's inertia matrix is a constant of the model
    if spec.compiler.discardvisual:  # which also discards the hulls that no geom has yet
        spec.compile()
        spec.compiler.discardvisual = False
        kept = {mesh.name for mesh in spec.meshes}
        for name, file in hulls.items():
            if name not in kept:
                spec.add_mesh(name=name, file=file, inertia=_CONVEX)

    spec.add_mesh(name=SPECK_MESH, uservert=SPECK_VERTICES, inertia=_CONVEX)
    for geom in spec.geoms:
        if geom.name not in shapes or geom.type != _MESH:
            continue
        if static_meshes:
            geom.meshname = spec.add_mesh(name=geom.name, uservert=SPECK_VERTICES, inertia=_CONVEX).name
        elif shapes[geom.name] != "mesh":  # a polyhedron that only MJX needs
            geom.type = getattr(mujoco.mjtGeom, f"mjGEOM_{shapes[geom.name].upper()}")
            geom.meshname = ""
            geom.size = [SPECK] * 3
    model = spec.compile()
    for library in libraries:
        _hold_every_candidate(model, index, library)
    return model


def _hold_every_candidate(model: mujoco.MjModel, index: SceneIndex, library: Library) -> None:
    """Undoes the shortcuts that rest on the first candidate's poses, and widens the bounds that stay constant."""
    radius, reach = largest_bounds(model, library)
    for root in index.names.entities[library.entity].roots:
        body = mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_BODY, root)
        if body < 0:
            continue
        model.body_sameframe[body] = 0
        model.geom_sameframe[model.geom_bodyid == body] = 0
        model.site_sameframe[model.site_bodyid == body] = 0
        model.geom_rbound[model.geom_bodyid == body] = radius  # MJX sizes its height field grids by it
        model.bvh_aabb[model.body_bvhadr[body] :][: model.body_bvhnum[body]] = [0, 0, 0, reach, reach, reach]
