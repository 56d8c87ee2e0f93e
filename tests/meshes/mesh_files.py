"""Writes small mesh files, and looks at them through MuJoCo's compiler."""

import base64
import io
import json
import struct
from dataclasses import dataclass

import mujoco
import numpy as np
import pytest
from PIL import Image

from scenecc._build.meshes import read_mesh
from scenecc._faults import FaultError

SQUARE = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]], "f4")
SQUARE_FACES = np.array([0, 1, 2, 0, 2, 3], "u2")
SQUARE_UVS = np.array([[0, 1], [1, 1], [1, 0], [0, 0]], "f4")  # from the top left, as in glTF
RED, GREEN, BLUE, YELLOW = (255, 0, 0), (0, 255, 0), (0, 0, 255), (255, 255, 0)
UPRIGHT = [RED, GREEN, BLUE, YELLOW]
# Three unit squares in an L, starting where a fan would cover the notch.
ELL = [(2, 1, 0), (1, 1, 0), (1, 2, 0), (0, 2, 0), (0, 0, 0), (2, 0, 0)]


def image_bytes(pixels, format="PNG", **options):
    buffer = io.BytesIO()
    Image.fromarray(np.asarray(pixels, np.uint8)).save(buffer, format, **options)
    return buffer.getvalue()


def quadrants(format="PNG", **options):
    """Red and green above blue and yellow."""
    return image_bytes(np.reshape(UPRIGHT, (2, 2, 3)).repeat(8, 0).repeat(8, 1), format, **options)


def read(path, content=None, *, up_axis="z", scale=(1, 1, 1)):
    if content is not None:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_mesh(path, up_axis=up_axis, scale=scale)


def refusal(path, content=None, **options):
    with pytest.raises(FaultError) as caught:
        read(path, content, **options)
    assert caught.value.problem.help
    return caught.value.problem


def codes(result):
    return [warning.code for warning in result.warnings]


@dataclass
class Compiled:
    """A piece as MuJoCo holds it, moved back to the file's frame."""

    vertices: np.ndarray
    faces: np.ndarray
    normals: np.ndarray
    uvs: np.ndarray
    texture: np.ndarray | None

    @property
    def area_vectors(self):
        a, b, c = self.vertices[self.faces.T]
        return np.cross(b - a, c - a) / 2

    @property
    def area(self):
        return np.linalg.norm(self.area_vectors, axis=1).sum()

    @property
    def volume(self):
        return np.linalg.det(self.vertices[self.faces]).sum() / 6

    def texel(self, x, y):
        """The texture's color at a point of a flat piece whose coordinates are an affine map."""
        fit = np.linalg.lstsq(np.c_[self.vertices[:, :2], np.ones(len(self.uvs))], self.uvs, rcond=None)[0]
        u, v = np.array([x, y, 1]) @ fit % 1
        return tuple(self.texture[int(v * len(self.texture)), int(u * self.texture.shape[1])].tolist())

    def quadrant_texels(self):
        return [self.texel(x, y) for y in (0.75, 0.25) for x in (0.25, 0.75)]


def model_of(piece):
    assets, texture, material = {"piece.msh": piece.msh}, "", ""
    if piece.material and piece.material.texture:
        assets["piece.png"] = piece.material.texture
        texture = '<texture name="t" type="2d" file="piece.png"/><material name="m" texture="t" emission="1"/>'
        material = 'material="m"'
    mujoco.mj_clearCache(mujoco.mj_getCache())
    return mujoco.MjModel.from_xml_string(
        f"""<mujoco><asset><mesh file="piece.msh" inertia="shell"/>{texture}</asset>
        <worldbody><geom type="mesh" mesh="piece" contype="0" conaffinity="0" {material}/></worldbody></mujoco>""",
        assets,
    )


def compiled(piece):
    model, rotation = model_of(piece), np.zeros(9)
    mujoco.mju_quat2Mat(rotation, model.geom_quat[0])
    turn = rotation.reshape(3, 3).T
    texture = model.tex_data.reshape(model.tex_height[0], model.tex_width[0], -1).copy() if model.ntex else None
    vertices = model.mesh_vert @ turn + model.geom_pos[0]
    return Compiled(vertices, model.mesh_face.copy(), model.mesh_normal @ turn, model.mesh_texcoord.copy(), texture)


def only(mesh):
    [piece] = mesh.pieces
    return compiled(piece)


class Gltf:
    """A unit square under one node, to be changed through `root`, `node` and `primitive`."""

    def __init__(self, positions=SQUARE, indices=SQUARE_FACES):
        self.binary = b""
        self.root = {"asset": {"version": "2.0"}, "accessors": [], "bufferViews": [], "scenes": [{"nodes": [0]}]}
        self.primitive = {"attributes": {"POSITION": self.accessor(positions)}, "indices": self.accessor(indices)}
        self.node = {"mesh": 0}
        self.root |= {"nodes": [self.node], "meshes": [{"primitives": [self.primitive]}]}

    def view(self, data, **keys):
        self.root["bufferViews"].append({"buffer": 0, "byteOffset": len(self.binary), "byteLength": len(data), **keys})
        self.binary += data + bytes(-len(data) % 4)
        return len(self.root["bufferViews"]) - 1

    def accessor(self, values, **keys):
        component = {"b": 5120, "B": 5121, "h": 5122, "H": 5123, "I": 5125, "f": 5126}[values.dtype.char]
        kind = {1: "SCALAR", 2: "VEC2", 3: "VEC3", 4: "VEC4", 16: "MAT4"}[values[0].size]
        view = self.view(values.tobytes())
        self.root["accessors"].append(
            {"bufferView": view, "componentType": component, "type": kind, "count": len(values), **keys}
        )
        return len(self.root["accessors"]) - 1

    def attribute(self, name, values, **keys):
        self.primitive["attributes"][name] = self.accessor(values, **keys)
        return self

    def material(self, **keys):
        self.root["materials"], self.primitive["material"] = [keys], 0
        return self

    def texture(self, image, uvs=SQUARE_UVS, slot=None, **material):
        self.root |= {"images": [{"bufferView": self.view(image)}], "textures": [{"source": 0}]}
        self.material(**{"pbrMetallicRoughness": {"baseColorTexture": {"index": 0, **(slot or {})}}} | material)
        return self.attribute("TEXCOORD_0", uvs)

    def glb(self):
        text = json.dumps(self.root | {"buffers": [{"byteLength": len(self.binary)}]}).encode()
        text += b" " * (-len(text) % 4)
        chunks = struct.pack("<I4s", len(text), b"JSON") + text + struct.pack("<I4s", len(self.binary), b"BIN")
        return struct.pack("<4sII", b"glTF", 2, 12 + len(chunks) + len(self.binary)) + chunks + self.binary

    def text(self, uri=None):
        uri = uri or "data:application/octet-stream;base64," + base64.b64encode(self.binary).decode()
        return json.dumps(self.root | {"buffers": [{"byteLength": len(self.binary), "uri": uri}]})


def collada(nodes='<instance_geometry url="#g"/>', *, asset="", libraries="", faces=None, shader=None, params=""):
    """A unit square. `shader` binds a material to it."""
    inputs = '<input semantic="VERTEX" source="#v" offset="0"/><input semantic="TEXCOORD" source="#t" offset="1"/>'
    faces = faces or '<polylist material="s" count="1">{}<vcount>4</vcount><p>0 3 1 2 2 1 3 0</p></polylist>'
    if shader:
        libraries += f"""<library_effects><effect id="e"><profile_COMMON>{params}<technique>{shader}</technique>
            </profile_COMMON></effect></library_effects>
            <library_materials><material id="m"><instance_effect url="#e"/></material></library_materials>"""
        nodes = """<instance_geometry url="#g"><bind_material><technique_common>
            <instance_material symbol="s" target="#m"/></technique_common></bind_material></instance_geometry>"""
    return f"""<?xml version="1.0"?><COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema">
        <asset>{asset}</asset>{libraries}<library_geometries><geometry id="g"><mesh>
        <source id="p"><float_array id="pa">0 0 0 1 0 0 1 1 0 0 1 0</float_array>
          <technique_common><accessor source="#pa" count="4" stride="3"/></technique_common></source>
        <source id="t"><float_array id="ta">0 1 1 1 1 0 0 0</float_array>
          <technique_common><accessor source="#ta" count="4" stride="2"/></technique_common></source>
        <vertices id="v"><input semantic="POSITION" source="#p"/></vertices>{faces.format(inputs)}
        </mesh></geometry></library_geometries>
        <library_visual_scenes><visual_scene id="scene"><node>{nodes}</node></visual_scene></library_visual_scenes>
        <scene><instance_visual_scene url="#scene"/></scene></COLLADA>"""
