"""How each geom looks, by the rules of MuJoCo's classic renderer."""

from typing import Any, NamedTuple

import mujoco
import numpy as np

from scenecc._ir.userdata import COLOR_SIZE
from scenecc._trace import poses
from scenecc._trace.kernels import layout
from scenecc._trace.spec import RenderScene
from scenecc._trace.triangulate import is_triangulated, mesh_id

_DEFAULT_RGBA = (0.5, 0.5, 0.5, 1.0)
_ROLES = (mujoco.mjtTextureRole.mjTEXROLE_RGB.value, mujoco.mjtTextureRole.mjTEXROLE_RGBA.value)


class _TextureMapping(NamedTuple):
    """Texture coordinates are `scale * source + offset`, both (3,), where `mode` says what the source is."""

    mode: int
    scale: np.ndarray
    offset: np.ndarray
    density: float


def rgba_of(model: mujoco.MjModel, geom: int) -> np.ndarray:
    """The material's color, unless the geom has one of its own."""
    material = model.geom_matid[geom]
    if material >= 0 and tuple(model.geom_rgba[geom]) == _DEFAULT_RGBA:
        return model.mat_rgba[material]
    return model.geom_rgba[geom]


def episode_rgba(scene: RenderScene, geom: int, userdata: np.ndarray) -> np.ndarray:
    """The color (4,) with one world's random offset, as the kernels add it. It is not clipped."""
    rgba = rgba_of(scene.model, geom).astype(float)
    if geom in scene.color_addresses:
        address = scene.color_addresses[geom]
        rgba[:COLOR_SIZE] += userdata[address : address + COLOR_SIZE]
    return rgba


def is_chosen(scene: RenderScene, geom: int, userdata: np.ndarray) -> bool:
    """Whether the geom exists in one world. One that belongs to no choice always does."""
    if geom not in scene.geom_choice:
        return True
    address, option = scene.geom_choice[geom]
    return bool(userdata[address] == option)


def texture_of(model: mujoco.MjModel, geom: int) -> int:
    """The id of the color texture, or -1."""
    material = model.geom_matid[geom]
    if material < 0:
        return -1
    return next((int(texture) for texture in model.mat_texid[material, _ROLES] if texture >= 0), -1)


def cutoff_of(scene: RenderScene, geom: int) -> float:
    """The texture alpha below which rays pass through the geom."""
    texture = texture_of(scene.model, geom)
    if texture < 0 or scene.model.tex_nchannel[texture] != 4:
        return 0.0
    return scene.alpha_cutoffs.get(int(scene.model.geom_matid[geom]), 0.0)


def skybox_of(model: mujoco.MjModel) -> int:
    return next((int(texture) for texture in np.flatnonzero(model.tex_type == mujoco.mjtTexture.mjTEXTURE_SKYBOX)), -1)


def surface_row(scene: RenderScene, geom: int) -> dict[str, Any]:
    """The fields of a `Surface` that do not depend on the view."""
    model = scene.model
    material = int(model.geom_matid[geom])
    rgba = rgba_of(model, geom)
    return {
        "color": rgba[:3],
        "alpha": np.clip(rgba[3], 0, 1),
        "color_address": scene.color_addresses.get(geom, -1),
        "vertex_colors": mesh_id(model, geom) in scene.vertex_colors,
        "unlit": material in scene.unlit,
        "cutoff": cutoff_of(scene, geom),
        **_reflectance_fields(model, material),
        **_texture_fields(model, geom),
    }


def _reflectance_fields(model: mujoco.MjModel, material: int) -> dict[str, float]:
    if material < 0:
        return {"emission": 0.0, "specular": 0.5, "shininess": 64.0}
    return {
        "emission": model.mat_emission[material],
        "specular": model.mat_specular[material],
        "shininess": 128 * np.clip(model.mat_shininess[material], 0, 1),
    }


def _texture_fields(model: mujoco.MjModel, geom: int) -> dict[str, Any]:
    texture = texture_of(model, geom)
    if texture < 0:
        return {"mapping": layout.UNTEXTURED}
    mapping = _MAPPINGS[mujoco.mjtTexture(model.tex_type[texture])](model, geom)
    projector = poses.IDENTITY
    if mapping.mode in (layout.PLANAR, layout.CUBE) and is_triangulated(model, geom):
        projector = poses.inverse(poses.geom_frame(model, geom))  # a mesh is hit in its body's frame
    projector = projector * mapping.scale
    projector[3] += mapping.offset
    return {"mapping": mapping.mode, "texture": texture, "projector": projector, "density": mapping.density}


def _flat_mapping(model: mujoco.MjModel, geom: int) -> _TextureMapping:
    material = model.geom_matid[geom]
    mesh = mesh_id(model, geom)
    size = _drawn_size(model, geom)
    repeat = np.append(model.mat_texrepeat[material], 0)
    if model.mat_texuniform[material]:
        repeat = repeat * size
    if mesh >= 0 and model.mesh_texcoordadr[mesh] >= 0:
        return _TextureMapping(layout.FROM_UV, repeat, np.zeros(3), density=np.sqrt(abs(repeat[0] * repeat[1])))
    if model.geom_type[geom] == layout.PLANE:
        bounded = np.append(model.geom_size[geom, :2] > 0, True)
        offset = 0.5 * repeat * bounded
        if not bounded.all():
            offset -= 0.5
    elif is_triangulated(model, geom):
        offset = np.full(3, -0.5)
    else:
        width = 2 if model.geom_type[geom] == layout.BOX else np.pi
        density = np.abs(repeat).max() / (width * np.median(size))
        return _TextureMapping(layout.WRAPPED, repeat, np.zeros(3), density)
    scale = repeat / size * (0.5, -0.5, 0)
    return _TextureMapping(layout.PLANAR, scale, offset, density=np.abs(scale).max())


def _cube_mapping(model: mujoco.MjModel, geom: int) -> _TextureMapping:
    size = _drawn_size(model, geom)
    scale = size if model.mat_texuniform[model.geom_matid[geom]] else np.ones(3)
    if not is_triangulated(model, geom) and model.geom_type[geom] != layout.PLANE:
        scale = scale / size  # a solid is drawn as a unit shape, stretched
    return _TextureMapping(layout.CUBE, scale, np.zeros(3), density=float(np.median(scale)))


_MAPPINGS = {
    mujoco.mjtTexture.mjTEXTURE_2D: _flat_mapping,
    mujoco.mjtTexture.mjTEXTURE_CUBE: _cube_mapping,
    mujoco.mjtTexture.mjTEXTURE_SKYBOX: _cube_mapping,
}


def _drawn_size(model: mujoco.MjModel, geom: int) -> np.ndarray:
    """The half extents that texture coordinates are measured in. An unbounded direction counts as 1."""
    size = model.geom_size[geom]
    match model.geom_type[geom]:
        case layout.SPHERE:
            size = size[[0, 0, 0]]
        case layout.CAPSULE | layout.CYLINDER:
            size = size[[0, 0, 1]]
    return np.where(size > 0, size, 1.0)
