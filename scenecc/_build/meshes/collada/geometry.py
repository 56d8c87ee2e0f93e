"""Reads the primitives of a COLLADA mesh."""

from xml.etree.ElementTree import Element

import numpy as np

from scenecc._build.meshes.collada.document import Document
from scenecc._build.meshes.colors import guess_bytes
from scenecc._build.meshes.indexed import Indexed, surface_from_indexed
from scenecc._build.meshes.polygons import fan_faces, polygon_faces, strip_faces
from scenecc._build.meshes.surface import Appearance, Surface, check_indices
from scenecc._build.meshes.xml_tree import line_of

_SURFACES = ("triangles", "polylist", "polygons", "tristrips", "trifans")


class Primitive:
    """One list of faces. Making it reads only the indices, so that triangles can be counted first."""

    def __init__(self, document: Document, mesh: Element, element: Element) -> None:
        self._document, self._mesh, self._element = document, mesh, element
        self.symbol = element.get("material")
        if element.find("ph") is not None:
            raise document.source.unsupported("has polygons with holes", "export it again with its faces triangulated")
        width = 1 + max((int(found.get("offset", 0)) for found in element.findall("input")), default=0)
        runs = [document.numbers(run, int) for run in element.findall("p")]
        values = np.concatenate([np.zeros(0, int), *runs])
        if element.tag == "triangles":
            self._counts = np.full(len(values) // (3 * width), 3)
        elif element.tag == "polylist":
            self._counts = document.numbers(element.find("vcount"), int)
        else:
            self._counts = np.array([len(run) // width for run in runs], int)
        if self._counts.sum() * width != len(values) or (self._counts < 0).any():
            raise document.source.invalid(f"the indices of the faces on line {line_of(element)} do not add up")
        self._indices = values.reshape(-1, width)
        self.triangles = int(np.maximum(self._counts - 2, 0).sum())

    def surface(self, appearance: Appearance | None, uv_set: str | None) -> Surface:
        positions = self._attribute("POSITION", 3)
        if positions is None:
            raise self._document.source.invalid(f"the faces on line {line_of(self._element)} have no positions")
        if self._element.tag in ("tristrips", "trifans"):
            faces = (strip_faces if self._element.tag == "tristrips" else fan_faces)(self._counts)
        else:
            faces = polygon_faces(self._counts, positions.values, positions.index)
        uvs = self._attribute("TEXCOORD", 2, uv_set) if appearance is None or appearance.textured else None
        colors = self._attribute("COLOR", 3)
        if colors is not None:
            colors = Indexed(guess_bytes(colors.values), colors.index)
        normals = self._attribute("NORMAL", 3)
        return surface_from_indexed(faces, appearance, positions, normals=normals, uvs=uvs, colors=colors)

    def _attribute(self, semantic: str, width: int, preferred_set: str | None = None) -> Indexed | None:
        inputs = []
        for found in self._element.findall("input"):
            shared = self._mesh.findall("vertices/input") if found.get("semantic") == "VERTEX" else [found]
            inputs += [(each, int(found.get("offset", 0))) for each in shared if each.get("semantic") == semantic]
        if not inputs:
            return None
        chosen, offset = next((pair for pair in inputs if pair[0].get("set") == preferred_set), inputs[0])
        values, index = self._values(chosen)[:, :width], self._indices[:, offset]
        if semantic != "POSITION":
            if not len(values):
                return None
            index = np.maximum(index, 0)  # Exporters write -1 for a corner that has none.
        if values.shape[1] != width:
            raise self._document.source.invalid(f"the {semantic} values on line {line_of(chosen)} are too short")
        check_indices(self._document.source, index, len(values), semantic.lower())
        return Indexed(values, index)

    def _values(self, reference: Element) -> np.ndarray:
        # Look in this mesh first: files merged by hand repeat their ids.
        nearby = (each for each in self._mesh.findall("source") if f"#{each.get('id')}" == reference.get("source"))
        holder = next(nearby, None)
        if holder is None:
            holder = self._document.follow(reference, "source", "source")
        accessor = holder.find("technique_common/accessor")
        if accessor is None:
            raise self._document.source.invalid(f"the source on line {line_of(holder)} has no accessor")
        stored = holder.find("float_array")
        if stored is None:
            stored = self._document.follow(accessor, "source", "float_array")
        values, stride = (
            self._document.numbers(stored)[int(accessor.get("offset", 0)) :],
            int(accessor.get("stride", 1)),
        )
        rows = values[: len(values) // stride * stride].reshape(-1, stride)
        named = [column for column, param in enumerate(accessor.findall("param")[:stride]) if param.get("name")]
        return rows[:, named] if len(named) > 1 else rows


def read_primitives(document: Document, geometry: Element) -> list[Primitive]:
    if geometry.find("brep") is not None:
        raise document.source.unsupported("holds CAD solids, not meshes", "export it again as a polygon mesh")
    mesh = geometry.find("mesh")
    if mesh is None or mesh.find("lines") is not None or mesh.find("linestrips") is not None:
        document.source.warn_of_lines()
    if mesh is None:
        return []
    primitives = [Primitive(document, mesh, element) for element in mesh if element.tag in _SURFACES]
    return [primitive for primitive in primitives if primitive.triangles]
