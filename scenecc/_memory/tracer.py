"""What the ray tracer holds, from a scene's sizes alone."""

import math

import mujoco
import numpy as np

from scenecc._ir.program import RayCaster, Sensor
from scenecc._lenses import MAX_TABULATED_RAYS, TABULATED_RAY_BYTES
from scenecc._link.index import SceneIndex
from scenecc._link.traced_channels import traced_channels
from scenecc._static_layers import LAYER_BYTES_PER_RAY, MAX_LAYER_BYTES

_TRIANGLE = 150
_TEXTURE_COPIES = 2
_FRAME = 48  # of a body or an instance
_TREE_LEAF = 80  # of an instance that moves


def visible_triangles(index: SceneIndex) -> int:
    """Copies of one mesh count once."""
    model = index.model
    meshes = model.geom_dataid[index.visible & (model.geom_type == mujoco.mjtGeom.mjGEOM_MESH)]
    return int(model.mesh_facenum[np.unique(meshes)].sum()) + 2 * model.nhfielddata


def traced_sensors(index: SceneIndex) -> list[Sensor]:
    names = {name for name, _ in traced_channels(index, index.program.observed_channels)}
    return [index.sensors[name] for name in names]


def table_bytes(index: SceneIndex) -> int:
    """The trees, the textures and the rays of lenses."""
    if not traced_sensors(index):
        return 0
    return _TRIANGLE * visible_triangles(index) + _TEXTURE_COPIES * index.model.ntexdata + _lens_bytes(index)


def layer_bytes(index: SceneIndex) -> int:
    """A sensor that never moves has a static layer for each combination of choices, and for none of their options."""
    layers = math.prod(len(set(each.options)) + 1 for each in index.program.variations if each.kind == "choice")
    moves = _moving_bodies(index.model)
    total = 0
    for sensor in traced_sensors(index):
        caster = sensor.probe
        if (
            isinstance(caster, RayCaster)
            and caster.address is None
            and not moves[index.frame(sensor.mount.parent).body]
        ):
            samples = sensor.camera.supersample**2 if sensor.camera else 1
            layer = LAYER_BYTES_PER_RAY * math.prod(caster.pattern.shape) * samples
            total += layer * min(layers, MAX_LAYER_BYTES // layer)
    return total


def warp_scratch_bytes(index: SceneIndex) -> int:
    """For each world. An instance is a primitive, or the meshes of one body."""
    if not traced_sensors(index):
        return 0
    model = index.model
    is_mesh = model.geom_type == mujoco.mjtGeom.mjGEOM_MESH
    bodies = model.geom_bodyid
    instances = np.concatenate([bodies[index.visible & ~is_mesh], np.unique(bodies[index.visible & is_mesh])])
    return _FRAME * (model.nbody + len(instances)) + _TREE_LEAF * int(_moving_bodies(model)[instances].sum())


def _moving_bodies(model: mujoco.MjModel) -> np.ndarray:
    return (model.body_weldid != 0) | (model.body_mocapid[model.body_rootid] >= 0)


def _lens_bytes(index: SceneIndex) -> int:
    """The tables of rays, which only a lens with constant intrinsics has."""
    cameras = [sensor.camera for sensor in traced_sensors(index)]
    tabulated = [camera for camera in cameras if camera and camera.distortion and not camera.is_random]
    counts = [math.prod(camera.shape) * camera.supersample**2 for camera in tabulated]
    return TABULATED_RAY_BYTES * sum(count for count in counts if count <= MAX_TABULATED_RAYS)
