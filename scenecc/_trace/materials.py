"""How each geom looks, by the rules of MuJoCo's classic renderer."""

from typing import NamedTuple

import mujoco
import numpy as np

from scenecc._ir.userdata import COLOR_SIZE
from scenecc._rotations import Array
from scenecc._trace import poses
from scenecc._trace.kernels import layout
from scenecc._trace.spec import RenderScene
from scenecc._trace.tables import Columns
from scenecc._trace.triangulate import is_triangulated, mesh_id
from scenecc._trace.values import ModelValues

_DEFAULT_RGBA = np.array([0.5, 0.5, 0.5, 1.0])
_RGB, _RGBA = mujoco.mjtTextureRole.mjTEXROLE_RGB.value, mujoco.mjtTextureRole.mjTEXROLE_RGBA.value
_DRAWN_AXES = {layout.SPHERE: (0, 0, 0), layout.CAPSULE: (0, 0, 1), layout.CYLINDER: (0, 0, 1)}


class _TextureMapping(NamedTuple):
    """Texture coordinates are `scale * source + offset`, both (n, 3), where `mode` (n,) says what the source is."""

    mode: Array
    scale: Array
    offset: Array
    density: Array


def _rows(values: ModelValues, table: Array, ids: Array, otherwise: Array) -> Array:
    """`table[ids]`, with `otherwise` for each id that names no row."""
    xp = values.xp
    spare = xp.broadcast_to(xp.asarray(otherwise), (1, *table.shape[1:]))
    return xp.concatenate([table, spare])[xp.where((ids >= 0) & (ids < len(table)), ids, -1)]


def _of_material(values: ModelValues, geoms: np.ndarray, table: Array, otherwise: Array) -> Array:
    return _rows(values, table, values["geom_matid"][geoms], otherwise)


def colors(values: ModelValues, geoms: np.ndarray) -> Array:
    """RGBA (n, 4): the material's color, unless the geom has one of its own."""
    own = values["geom_rgba"][geoms]
    is_default = (own == _DEFAULT_RGBA[None]).all(axis=1, keepdims=True)
    return values.xp.where(is_default, _of_material(values, geoms, values["mat_rgba"], _DEFAULT_RGBA), own)


def textures_of(values: ModelValues, geoms: np.ndarray) -> Array:
    """(n,): the id of each geom's color texture, or -1."""
    roles = _of_material(values, geoms, values["mat_texid"], -1)
    ids = values.xp.where(roles[:, _RGB] >= 0, roles[:, _RGB], roles[:, _RGBA])
    return _rows(values, np.arange(values.model.ntex), ids, -1)


def cutoffs(scene: RenderScene, values: ModelValues, geoms: np.ndarray) -> Array:
    """(n,): the texture alpha below which rays pass through each geom."""
    if not scene.alpha_cutoffs:
        return np.zeros(len(geoms))
    by_material = np.array([scene.alpha_cutoffs.get(material, 0.0) for material in range(scene.model.nmat)])
    has_alpha = _rows(values, scene.model.tex_nchannel == 4, textures_of(values, geoms), False)
    return _of_material(values, geoms, by_material, 0.0) * has_alpha


def rgba_of(model: mujoco.MjModel, geom: int) -> np.ndarray:
    return colors(ModelValues(model), np.array([geom]))[0]


def texture_of(model: mujoco.MjModel, geom: int) -> int:
    return int(textures_of(ModelValues(model), np.array([geom]))[0])


def cutoff_of(scene: RenderScene, geom: int) -> float:
    return float(cutoffs(scene, ModelValues(scene.model), np.array([geom]))[0])


def episode_rgba(scene: RenderScene, geom: int, userdata: np.ndarray) -> np.ndarray:
    """The color (4,) with one world's random offset, as the kernels add it. It is not clipped."""
    rgba = rgba_of(scene.model, geom)
    if geom in scene.color_addresses:
        address = scene.color_addresses[geom]
        rgba[:COLOR_SIZE] += userdata[address : address + COLOR_SIZE]
    return rgba


def drawn_texture(scene: RenderScene, geom: int, userdata: np.ndarray) -> int:
    """How many ids one world's texture, and its material, come after those that the model gives the geom."""
    address, options = scene.texture_choices.get(geom, (0, 0))
    return int(userdata[address]) if options and 1 <= userdata[address] < options else 0


def episode_size(scene: RenderScene, geom: int, userdata: np.ndarray) -> np.ndarray:
    """The size (3,) of a geom of `scene.size_addresses`, in a world that has chosen it."""
    return scene.model.geom_size[geom] + userdata[scene.size_addresses[geom] :][:3]


def is_chosen(scene: RenderScene, geom: int, userdata: np.ndarray) -> bool:
    """Whether the geom exists in one world. One that belongs to no choice always does."""
    if geom not in scene.geom_choice:
        return True
    address, option = scene.geom_choice[geom]
    return bool(userdata[address] == option)


def skybox_of(model: mujoco.MjModel) -> int:
    return next((int(texture) for texture in np.flatnonzero(model.tex_type == mujoco.mjtTexture.mjTEXTURE_SKYBOX)), -1)


def surface_columns(scene: RenderScene, values: ModelValues, geoms: np.ndarray) -> Columns:
    """The fields of each `Surface` that do not depend on the view."""
    model = scene.model
    xp = values.xp
    rgba = colors(values, geoms)
    return {
        "color": rgba[:, :3],
        "alpha": xp.clip(rgba[:, 3], 0, 1),
        "color_address": [scene.color_addresses.get(geom, -1) for geom in geoms.tolist()],
        "vertex_colors": [mesh_id(model, geom) in scene.vertex_colors for geom in geoms.tolist()],
        "unlit": _of_material(values, geoms, np.isin(np.arange(model.nmat), list(scene.unlit)), False),
        "emission": _of_material(values, geoms, values["mat_emission"], 0.0),
        "specular": _of_material(values, geoms, values["mat_specular"], 0.5),
        "shininess": 128 * xp.clip(_of_material(values, geoms, values["mat_shininess"], 0.5), 0, 1),
        "cutoff": cutoffs(scene, values, geoms),
        **_texture_columns(scene, values, geoms),
        **_texture_choice_columns(scene, geoms),
    }


def _texture_choice_columns(scene: RenderScene, geoms: np.ndarray) -> Columns:
    if not scene.texture_choices:
        return {}
    address, options = np.array([scene.texture_choices.get(geom, (0, 0)) for geom in geoms.tolist()]).T
    first = textures_of(ModelValues(scene.model), geoms)
    return {"texture_address": address, "first_texture": first, "texture_options": options}


def _texture_columns(scene: RenderScene, values: ModelValues, geoms: np.ndarray) -> Columns:
    model = values.model
    xp = values.xp
    if not model.ntex:
        return {}
    texture = textures_of(values, geoms)
    is_mesh = np.array([is_triangulated(model, geom) for geom in geoms])
    is_flat = _rows(values, model.tex_type == mujoco.mjtTexture.mjTEXTURE_2D.value, texture, True)
    flat = _flat_mapping(values, geoms, is_mesh)
    if scene.projected:
        is_projected = _of_material(values, geoms, np.isin(np.arange(model.nmat), list(scene.projected)), False)
        flat = _either(values, is_projected, _projected_mapping(values, geoms, texture), flat)
    mapping = _either(values, is_flat, flat, _cube_mapping(values, geoms, is_mesh))

    body_from_geom = poses.frame(model.geom_pos[geoms], model.geom_quat[geoms])
    geom_from_body = np.array([poses.inverse(pose) for pose in body_from_geom])  # a mesh is hit in its body's frame
    projects_point = is_mesh & (mapping.mode != layout.FROM_UV) & (mapping.mode != layout.PROJECTED)
    projector = xp.where(projects_point[:, None, None], geom_from_body, poses.IDENTITY[None]) * mapping.scale[:, None]
    origin = projector[:, 3:] + mapping.offset[:, None]
    return {
        "mapping": xp.where(texture >= 0, mapping.mode, layout.UNTEXTURED),
        "texture": texture,
        "projector": xp.concatenate([projector[:, :3], origin], axis=1),
        "density": mapping.density,
    }


def _either(values: ModelValues, mask: Array, first: _TextureMapping, second: _TextureMapping) -> _TextureMapping:
    return _TextureMapping(*(values.xp.where(mask, a.T, b.T).T for a, b in zip(first, second, strict=True)))


def _projected_mapping(values: ModelValues, geoms: np.ndarray, texture: Array) -> _TextureMapping:
    """The kernel measures in texture widths, so that each image of a choice keeps its proportions."""
    xp = values.xp
    aspect = _rows(values, values.model.tex_width / values.model.tex_height, texture, 1.0)
    across, down = _of_material(values, geoms, values["mat_texrepeat"], 1.0).T / 2
    scale = xp.stack([across, down / aspect, xp.zeros_like(across)], axis=1)
    offset = np.where(values.model.geom_type[geoms, None] == layout.BOX, 0.0, (0.5, 0.5, 0.0))
    return _TextureMapping(np.full(len(geoms), layout.PROJECTED), scale, offset, abs(across))


def _flat_mapping(values: ModelValues, geoms: np.ndarray, is_mesh: np.ndarray) -> _TextureMapping:
    model = values.model
    xp = values.xp
    size = _drawn_size(values, geoms)
    repeat = xp.pad(_of_material(values, geoms, values["mat_texrepeat"], 1.0), ((0, 0), (0, 1)))
    repeat = xp.where(_is_uniform(values, geoms), repeat * size, repeat)
    meshes = [mesh_id(model, geom) for geom in geoms]
    has_uv = np.array([mesh >= 0 and model.mesh_texcoordadr[mesh] >= 0 for mesh in meshes])
    is_plane = model.geom_type[geoms] == layout.PLANE
    is_planar = is_plane | (is_mesh & ~has_uv)

    bounded = (values["geom_size"][geoms] > 0) | np.array([[False, False, True]])
    plane_offset = 0.5 * repeat * bounded - 0.5 * ~bounded.all(axis=1, keepdims=True)
    planar_scale = repeat / size * np.array([[0.5, -0.5, 0]])
    wrapped_width = np.where(model.geom_type[geoms] == layout.BOX, 2, np.pi) * xp.median(size, axis=1)
    densities = [xp.sqrt(abs(repeat[:, 0] * repeat[:, 1])), abs(planar_scale).max(axis=1)]
    return _TextureMapping(
        mode=np.select([has_uv, is_planar], [layout.FROM_UV, layout.PLANAR], layout.WRAPPED),
        scale=xp.where(is_planar[:, None], planar_scale, repeat),
        offset=xp.where(is_plane[:, None], plane_offset, -0.5 * is_planar[:, None]),
        density=xp.select([has_uv, is_planar], densities, abs(repeat).max(axis=1) / wrapped_width),
    )


def _cube_mapping(values: ModelValues, geoms: np.ndarray, is_mesh: np.ndarray) -> _TextureMapping:
    xp = values.xp
    size = _drawn_size(values, geoms)
    scale = xp.where(_is_uniform(values, geoms), size, 1.0)
    is_solid = ~is_mesh & (values.model.geom_type[geoms] != layout.PLANE)
    scale = xp.where(is_solid[:, None], scale / size, scale)  # a solid is drawn as a unit shape, stretched
    return _TextureMapping(np.full(len(geoms), layout.CUBE), scale, xp.zeros_like(scale), xp.median(scale, axis=1))


def _is_uniform(values: ModelValues, geoms: np.ndarray) -> Array:
    """bool (n, 1)."""
    return _of_material(values, geoms, values["mat_texuniform"], 0)[:, None] != 0


def _drawn_size(values: ModelValues, geoms: np.ndarray) -> Array:
    """The half extents (n, 3) that texture coordinates are measured in. An unbounded direction counts as 1."""
    axes = np.array([_DRAWN_AXES.get(shape, (0, 1, 2)) for shape in values.model.geom_type[geoms].tolist()])
    size = values["geom_size"][geoms[:, None], axes]
    return values.xp.where(size > 0, size, 1.0)
