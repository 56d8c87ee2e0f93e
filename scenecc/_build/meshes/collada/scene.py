"""Collects the surfaces of a COLLADA file's scene."""

import graphlib
from typing import Literal, NamedTuple
from xml.etree.ElementTree import Element

import numpy as np

from scenecc._build.meshes.collada.document import Document
from scenecc._build.meshes.collada.geometry import Primitive, read_primitives
from scenecc._build.meshes.collada.materials import Materials
from scenecc._build.meshes.collada.transforms import declared_unit, local_matrix, local_units
from scenecc._build.meshes.indexed import prefer_vertex_colors
from scenecc._build.meshes.source import Source, read_file
from scenecc._build.meshes.surface import Model, place

_UP_AXES: dict[str, Literal["x", "y", "z"]] = {"X_UP": "x", "Y_UP": "y", "Z_UP": "z"}
_INSTANCES = ("instance_geometry", "instance_controller")


class _Instance(NamedTuple):
    """An `<instance_geometry>` or `<instance_controller>`, its geometry, and that geometry's (4, 4) pose."""

    element: Element
    geometry: Element
    matrix: np.ndarray


class _Frames(NamedTuple):
    """The N places where a node appears: their `poses` (N, 4, 4), and the unit in force at each (N,), in meters."""

    poses: np.ndarray
    units: np.ndarray

    def in_unit(self, meters: float | None) -> "_Frames":
        """The same frames, for content that has a unit of its own."""
        if meters is None:
            return self
        poses = self.poses.copy()
        poses[:, :, :3] *= (meters / self.units)[:, None, None]
        return _Frames(poses, np.full(len(poses), meters))


def read_collada(source: Source) -> Model:
    document = Document(source, read_file(source.path))
    scene = _scene(document)
    children = _children(document, scene)
    try:
        leaves_first = list(graphlib.TopologicalSorter(children).static_order())
    except graphlib.CycleError:
        raise source.invalid("its nodes form a cycle") from None

    primitives: dict[Element, list[Primitive]] = {}
    triangles: dict[Element, int] = {}
    for node in leaves_first:
        triangles[node] = sum(triangles[child] for child in children[node])
        for geometry in (instance.geometry for instance in _instances(document, node)):
            if geometry not in primitives:
                primitives[geometry] = read_primitives(document, geometry)
            triangles[node] += sum(primitive.triangles for primitive in primitives[geometry])
    source.check_triangles(triangles[scene])

    file_unit = declared_unit(document, document.root) or 1.0
    units = local_units(document)
    materials = Materials(document)
    surfaces = []
    parent_frames = {scene: [_Frames(np.eye(4)[None], np.array([file_unit]))]}
    for node in filter(triangles.get, reversed(leaves_first)):
        frames = _joined(parent_frames.pop(node)).in_unit(units.get(node))
        frames = _Frames(frames.poses @ local_matrix(document, node), frames.units)
        for child in children[node]:
            parent_frames.setdefault(child, []).append(frames)
        for instance in _instances(document, node):
            shape = _Frames(frames.poses @ instance.matrix, frames.units).in_unit(units.get(instance.geometry))
            for primitive in primitives[instance.geometry]:
                appearance, uv_set = materials.appearance(instance.element, primitive.symbol)
                surface = prefer_vertex_colors(primitive.surface(appearance, uv_set))
                surfaces.append(place(surface, shape.poses))
    return Model(surfaces, _up_axis(document), file_unit)


def _joined(parts: list[_Frames]) -> _Frames:
    return _Frames(np.concatenate([part.poses for part in parts]), np.concatenate([part.units for part in parts]))


def _up_axis(document: Document) -> Literal["x", "y", "z"]:
    name = document.root.findtext("asset/up_axis", "").strip().upper() or "Z_UP"
    if name not in _UP_AXES:
        raise document.source.invalid(f"it declares the up axis `{name}`")
    return _UP_AXES[name]


def _scene(document: Document) -> Element:
    link = document.root.find("scene/instance_visual_scene")
    if link is not None:
        return document.follow(link, "url", "visual_scene")
    scene = document.root.find("library_visual_scenes/visual_scene")
    if scene is None:  # A library of meshes: show each where it was modeled.
        scene = Element("visual_scene")
        scene.extend(Element("instance_geometry", url=f"#{each.get('id')}") for each in document.root.iter("geometry"))
    return scene


def _children(document: Document, scene: Element) -> dict[Element, list[Element]]:
    """A node may be the child of many, through `<instance_node>`."""
    children: dict[Element, list[Element]] = {}
    pending = [scene]
    while pending:
        node = pending.pop()
        if node not in children:
            linked = [document.follow(link, "url", "node") for link in node.findall("instance_node")]
            children[node] = node.findall("node") + linked
            pending += children[node]
    return children


def _instances(document: Document, node: Element) -> list[_Instance]:
    return [_instance(document, element) for element in node if element.tag in _INSTANCES]


def _instance(document: Document, element: Element) -> _Instance:
    """A skin is shown in its bind pose, and a morph as its base."""
    if element.tag == "instance_geometry":
        return _Instance(element, document.follow(element, "url", "geometry"), np.eye(4))
    holder, attribute = element, "url"
    matrix = np.eye(4)
    for _ in range(2):  # A skin may wrap a morph.
        controller = document.find("controller", holder.get(attribute))
        if controller is None:
            break
        holder = (controller.findall("skin") + controller.findall("morph"))[0]
        attribute = "source"
        if (bind_shape := holder.find("bind_shape_matrix")) is not None:
            matrix = document.numbers(bind_shape).reshape(4, 4)
    return _Instance(element, document.follow(holder, attribute, "geometry"), matrix)
