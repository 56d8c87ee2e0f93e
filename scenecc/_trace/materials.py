"""How each geom looks, by the rules of MuJoCo's classic renderer."""

from typing import Any

import mujoco
import numpy as np

from scenecc._trace import poses
from scenecc._trace.kernels import layout
from scenecc._trace.spec import Stage
from scenecc._trace.triangulate import is_triangulated, mesh_id

_DEFAULT_RGBA = (0.5, 0.5, 0.5, 1.0)
_ROLES = (mujoco.mjtTextureRole.mjTEXROLE_RGB.value, mujoco.mjtTextureRole.mjTEXROLE_RGBA.value)


def rgba_of(model: mujoco.MjModel, geom: int) -> np.ndarray:
    """The material's colour, unless the geom has one of its own."""
    material, own = model.geom_matid[geom], model.geom_rgba[geom]
    return model.mat_rgba[material] if material >= 0 and tuple(own) == _DEFAULT_RGBA else own


def texture_of(model: mujoco.MjModel, geom: int) -> int:
    material = model.geom_matid[geom]
    textures = model.mat_texid[material, _ROLES] if material >= 0 else ()
    return next((int(texture) for texture in textures if texture >= 0), -1)


def cutoff_of(stage: Stage, geom: int) -> float:
    """The texture alpha below which rays pass through the geom."""
    texture = texture_of(stage.model, geom)
    has_alpha = texture >= 0 and stage.model.tex_nchannel[texture] == 4
    return stage.alpha_cutoffs.get(int(stage.model.geom_matid[geom]), 0.0) if has_alpha else 0.0


def skybox_of(model: mujoco.MjModel) -> int:
    return next((int(texture) for texture in np.flatnonzero(model.tex_type == mujoco.mjtTexture.mjTEXTURE_SKYBOX)), -1)


def surface_row(stage: Stage, geom: int) -> dict[str, Any]:
    """The fields of a `Surface` that do not depend on the view."""
    model = stage.model
    material, rgba = int(model.geom_matid[geom]), rgba_of(model, geom)
    plain = material < 0
    return {
        "color": rgba[:3],
        "alpha": np.clip(rgba[3], 0, 1),
        "color_at": stage.geom_color_at.get(geom, -1),
        "vertex_colors": mesh_id(model, geom) in stage.vertex_colors,
        "unlit": material in stage.unlit,
        "emission": 0.0 if plain else model.mat_emission[material],
        "specular": 0.5 if plain else model.mat_specular[material],
        "shininess": 128 * (0.5 if plain else np.clip(model.mat_shininess[material], 0, 1)),
        "cutoff": cutoff_of(stage, geom),
        **_mapping(model, geom),
    }


def _mapping(model: mujoco.MjModel, geom: int) -> dict[str, Any]:
    texture, mesh = texture_of(model, geom), mesh_id(model, geom)
    if texture < 0:
        return {"mapping": layout.UNTEXTURED}
    flat = model.tex_type[texture] == mujoco.mjtTexture.mjTEXTURE_2D
    if flat and mesh >= 0 and model.mesh_texcoordadr[mesh] >= 0:
        return {"mapping": layout.FROM_UV, "texture": texture}

    material, size = model.geom_matid[geom], _drawn_size(model, geom)
    uniform = model.mat_texuniform[material]
    if flat:
        scale = np.append(model.mat_texrepeat[material] * (0.5, -0.5), 0) / (1 if uniform else size)
        offset, density = np.array([-0.5, -0.5, 0]), np.abs(scale).max()
    else:
        scale = size if uniform else np.ones(3)
        if not is_triangulated(model, geom) and model.geom_type[geom] != mujoco.mjtGeom.mjGEOM_PLANE:
            scale = scale / size  # a primitive is drawn as a unit shape, stretched
        offset, density = np.zeros(3), np.median(scale)
    # A mesh is hit in its body's frame, and a primitive in its own.
    to_geom = poses.inverse(poses.geom_frame(model, geom)) if is_triangulated(model, geom) else poses.IDENTITY
    projector = to_geom * scale
    projector[3] += offset
    return {
        "mapping": layout.PLANAR if flat else layout.CUBE,
        "texture": texture,
        "projector": projector,
        "density": density,
    }


def _drawn_size(model: mujoco.MjModel, geom: int) -> np.ndarray:
    """The half extents that texture coordinates are measured in. An unbounded direction counts as 1."""
    size = model.geom_size[geom]
    match model.geom_type[geom]:
        case mujoco.mjtGeom.mjGEOM_SPHERE:
            size = size[[0, 0, 0]]
        case mujoco.mjtGeom.mjGEOM_CAPSULE | mujoco.mjtGeom.mjGEOM_CYLINDER:
            size = size[[0, 0, 1]]
    return np.where(size > 0, size, 1.0)
