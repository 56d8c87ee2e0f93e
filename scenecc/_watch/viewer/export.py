"""Geoms with their colors and textures as GLB, the form in which a browser is sent them. trimesh writes it."""

import copy
from collections.abc import Mapping
from typing import Any

import mujoco
import numpy as np
import trimesh
from PIL import Image
from trimesh.exchange.gltf import export_glb
from trimesh.visual import TextureVisuals
from trimesh.visual.material import PBRMaterial

from scenecc._trace.materials import cutoff_of, texture_of
from scenecc._trace.mipmaps import linear_from_srgb
from scenecc._trace.spec import RenderScene
from scenecc._watch.viewer.meshes import geom_mesh
from scenecc._watch.viewer.projection import projected_uv

_LARGEST_TEXTURE = 2048
_UNLIT = "KHR_materials_unlit"
_FLOAT_COLORS = "_COLOR_0"  # trimesh keeps floats only in an attribute whose name starts with an underscore


class GlbExporter:
    def __init__(self, render_scene: RenderScene) -> None:
        self._render_scene = render_scene
        self._model = render_scene.model
        self._materials: dict[int, PBRMaterial] = {}

    def export(self, colors: Mapping[int, np.ndarray], drawn_textures: Mapping[int, int] = {}) -> bytes:
        """Some geoms of one body, in its frame. `colors` holds the RGBA (4,) of each, as a screen shows it.

        `drawn_textures` holds the option of those that have a choice.
        """
        scene = trimesh.Scene()
        for geom in colors:
            scene.add_geometry(self._trimesh(geom, drawn_textures.get(geom, 0)), geom_name=str(geom))
        return export_glb(scene, include_normals=True, tree_postprocessor=lambda tree: self._set_colors(tree, colors))

    def _trimesh(self, geom: int, drawn_texture: int) -> trimesh.Trimesh:
        mesh = geom_mesh(self._render_scene, geom)
        texture = texture_of(self._model, geom) + drawn_texture
        is_2d = texture >= 0 and self._model.tex_type[texture] == mujoco.mjtTexture.mjTEXTURE_2D
        material = int(self._model.geom_matid[geom])
        uv = None
        if material in self._render_scene.projected:
            uv = projected_uv(self._model, geom, mesh, texture)
        elif is_2d and mesh.uv is not None:
            uv = mesh.uv._replace(values=mesh.uv.values * self._model.mat_texrepeat[material])

        # glTF indexes all attributes alike, so a vertex is split wherever its faces give it different ones.
        keys = mesh.faces.astype(np.int64) * len(mesh.normals.values) + mesh.normals.indices
        if uv is not None:
            _, keys = np.unique(keys, return_inverse=True)  # small again, so that the next product cannot overflow
            keys = keys.reshape(-1, 3) * len(uv.values) + uv.indices
        _, first_use, faces = np.unique(keys, return_index=True, return_inverse=True)
        vertex_ids = mesh.faces.ravel()[first_use]

        if uv is None:
            visual = TextureVisuals(material=self._material(texture=-1))
        else:
            coordinates = uv.per_face_vertex()[first_use]
            coordinates[:, 1] = 1 - coordinates[:, 1]  # trimesh's v points up, where MuJoCo's points down
            visual = TextureVisuals(uv=coordinates, material=self._material(texture))
        result = trimesh.Trimesh(
            vertices=mesh.vertices[vertex_ids],
            faces=faces.reshape(-1, 3),
            vertex_normals=mesh.normals.per_face_vertex()[first_use],
            visual=visual,
            process=False,
        )
        if mesh.colors is not None:
            result.vertex_attributes[_FLOAT_COLORS] = linear_from_srgb(mesh.colors[vertex_ids] / 255).astype(np.float32)
        return result

    def _material(self, texture: int) -> PBRMaterial:
        """One for each texture, or for none (-1), so that a GLB holds each image once."""
        if texture not in self._materials:
            material = PBRMaterial(metallicFactor=0.0, roughnessFactor=0.8, doubleSided=True)
            if texture >= 0:
                image = Image.fromarray(self._texels(texture))
                image.thumbnail((_LARGEST_TEXTURE, _LARGEST_TEXTURE))
                material.baseColorTexture = image
            self._materials[texture] = material
        return self._materials[texture]

    def _texels(self, texture: int) -> np.ndarray:
        """uint8 (height, width, 3 or 4)."""
        model = self._model
        shape = model.tex_height[texture], model.tex_width[texture], model.tex_nchannel[texture]
        texels = model.tex_data[model.tex_adr[texture] :][: np.prod(shape)].reshape(shape)
        if model.tex_nchannel[texture] < 3:
            return texels[..., :1].repeat(3, axis=2)
        return texels

    def _set_colors(self, tree: dict[str, Any], colors: Mapping[int, np.ndarray]) -> None:
        """Gives each geom a material of its own in the glTF document.

        trimesh has no unlit materials, and it would round linear colors to bytes, which turns dark ones black.
        """
        materials = []
        for mesh in tree["meshes"]:
            (primitive,) = mesh["primitives"]
            geom = int(mesh["name"])
            materials.append(self._colored(tree["materials"][primitive["material"]], geom, colors[geom]))
            primitive["material"] = len(materials) - 1
            attributes = primitive["attributes"]
            if _FLOAT_COLORS in attributes:
                attributes["COLOR_0"] = attributes.pop(_FLOAT_COLORS)
        tree["materials"] = materials
        tree["extensionsUsed"] = [_UNLIT]

    def _colored(self, shared: dict[str, Any], geom: int, rgba: np.ndarray) -> dict[str, Any]:
        """A texture with no coordinates, such as a cube map, is drawn as its mean color."""
        material = copy.deepcopy(shared)
        surface = material["pbrMetallicRoughness"]
        rgb = rgba[:3]
        alpha = float(rgba[3])
        texture = texture_of(self._model, geom)
        if texture >= 0 and "baseColorTexture" not in surface:
            rgb = rgb * self._texels(texture)[..., :3].mean(axis=(0, 1)) / 255
        surface["baseColorFactor"] = [*linear_from_srgb(np.clip(rgb, 0, 1)).tolist(), alpha]
        if alpha < 1:
            material["alphaMode"] = "BLEND"
        elif cutoff := cutoff_of(self._render_scene, geom):
            material |= {"alphaMode": "MASK", "alphaCutoff": cutoff}
        if int(self._model.geom_matid[geom]) in self._render_scene.unlit:
            material["extensions"] = {_UNLIT: {}}
        return material
