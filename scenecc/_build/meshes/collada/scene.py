"""Collects the surfaces of a COLLADA file's scene."""

import graphlib
from dataclasses import replace
from typing import Literal
from xml.etree.ElementTree import Element

import numpy as np

from scenecc._build.meshes.collada.document import Document
from scenecc._build.meshes.collada.geometry import Primitive, read_primitives
from scenecc._build.meshes.collada.materials import Materials
from scenecc._build.meshes.indexed import prefer_vertex_colors
from scenecc._build.meshes.source import Source, read_file
from scenecc._build.meshes.surface import Model, place

_UP_AXES: dict[str, Literal["x", "y", "z"]] = {"X_UP": "x", "Y_UP": "y", "Z_UP": "z"}
_INSTANCES = ("instance_geometry", "instance_controller")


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
        for _, geometry, _ in _instances(document, node):
            if geometry not in primitives:
                primitives[geometry] = read_primitives(document, geometry)
            triangles[node] += sum(primitive.triangles for primitive in primitives[geometry])
    source.check_triangles(triangles[scene])

    materials, surfaces = Materials(document), []
    parent_poses = {scene: [np.eye(4)[None]]}
    for node in filter(triangles.get, reversed(leaves_first)):
        poses = np.concatenate(parent_poses.pop(node)) @ _local_matrix(document, node)
        for child in children[node]:
            parent_poses.setdefault(child, []).append(poses)
        for instance, geometry, shape_matrix in _instances(document, node):
            for primitive in primitives[geometry]:
                surface = primitive.surface(*materials.appearance(instance, primitive.symbol))
                surfaces.append(place(prefer_vertex_colors(surface), poses @ shape_matrix))
    return replace(_conventions(document), surfaces=surfaces)


def _conventions(document: Document) -> Model:
    unit = document.root.find("asset/unit")
    meters = 1.0 if unit is None else float(unit.get("meter", "1").replace(",", "."))
    up_axis = document.root.findtext("asset/up_axis", "").strip().upper() or "Z_UP"
    if not meters > 0 or up_axis not in _UP_AXES:
        raise document.source.invalid(f"it declares a unit of {meters} m and the up axis `{up_axis}`")
    return Model([], _UP_AXES[up_axis], meters)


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


def _instances(document: Document, node: Element) -> list[tuple[Element, Element, np.ndarray]]:
    """Returns each instance with its geometry and that geometry's pose. A skin is shown in its bind pose."""
    found = []
    for instance in (each for each in node if each.tag in _INSTANCES):
        holder, attribute, matrix = instance, "url", np.eye(4)
        for _ in range(2 if instance.tag == "instance_controller" else 0):  # A skin may wrap a morph.
            controller = document.find("controller", holder.get(attribute))
            if controller is not None:
                holder, attribute = (controller.findall("skin") + controller.findall("morph"))[0], "source"
                if (shape := holder.find("bind_shape_matrix")) is not None:
                    matrix = document.numbers(shape).reshape(4, 4)
        found.append((instance, document.follow(holder, attribute, "geometry"), matrix))
    return found


def _local_matrix(document: Document, node: Element) -> np.ndarray:
    matrix = np.eye(4)
    for element in node:
        step = np.eye(4)
        match element.tag:
            case "matrix":
                step = document.numbers(element).reshape(4, 4)
            case "translate":
                step[:3, 3] = document.numbers(element).reshape(3)
            case "scale":
                step[:3, :3] = np.diag(document.numbers(element).reshape(3))
            case "rotate":
                *axis, degrees = document.numbers(element).reshape(4)
                skew = np.cross(np.eye(3), np.array(axis) / max(float(np.linalg.norm(axis)), 1e-30))
                step[:3, :3] += np.sin(np.radians(degrees)) * skew + (1 - np.cos(np.radians(degrees))) * skew @ skew
            case "lookat" | "skew":
                raise document.source.unsupported(
                    f"places a mesh with `<{element.tag}>`", "export it again with its transforms baked into matrices"
                )
        matrix = matrix @ step
    return matrix
