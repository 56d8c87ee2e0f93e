"""Reads the primitives of a COLLADA mesh with pycollada."""

from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, SubElement

import numpy as np
from collada.common import DaeError
from collada.polygons import Polygons
from collada.polylist import Polylist
from collada.source import FloatSource
from collada.triangleset import TriangleSet

from scenecc._build.meshes.collada.document import Document
from scenecc._build.meshes.collada.sources import Sources
from scenecc._build.meshes.colors import guess_bytes
from scenecc._build.meshes.indexed import Indexed, surface_from_indexed
from scenecc._build.meshes.polygons import polygon_faces
from scenecc._build.meshes.surface import Appearance, Surface, check_indices
from scenecc._build.meshes.xml_tree import line_of

_LOADERS = {
    "triangles": TriangleSet,
    "tristrips": TriangleSet,
    "trifans": TriangleSet,
    "polylist": Polylist,
    "polygons": Polygons,
}


class _Input(NamedTuple):
    """An `<input>`, and its column in the primitive's indices."""

    element: Element
    offset: int


class Primitive:
    """One list of faces. Its attributes are read later, so that triangles can be counted first."""

    def __init__(self, document: Document, mesh: Element, sources: Sources, element: Element) -> None:
        self._document = document
        self._sources = sources
        self._element = element
        self._inputs = _inputs(mesh, element)
        self.symbol = element.get("material")

        loaded = self._load()
        self._indices = loaded.index.reshape(-1, loaded.nindices)  # (face vertices, offsets)
        self._counts = loaded.vcounts if isinstance(loaded, Polylist) else np.full(len(loaded), 3)
        if self._counts.sum() != len(self._indices) or (self._counts < 0).any():
            raise self._invalid("have indices that do not add up")
        self.triangles = int(np.maximum(self._counts - 2, 0).sum())

    def surface(self, appearance: Appearance | None, uv_set: str | None) -> Surface:
        positions = self._attribute("POSITION", 3)
        assert positions is not None  # Loading has checked that.
        # pycollada would cut each polygon into a fan, which covers the notches of a concave one.
        faces = polygon_faces(self._counts, positions.values, positions.index)
        normals = self._attribute("NORMAL", 3)
        uvs = None
        if appearance is None or appearance.textured:
            uvs = self._attribute("TEXCOORD", 2, uv_set)
        colors = self._attribute("COLOR", 3)
        if colors is not None:
            used = colors.values[: colors.index.max() + 1]  # Other attributes may follow in the same array.
            colors = Indexed(guess_bytes(used), colors.index)
        return surface_from_indexed(faces, appearance, positions, normals=normals, uvs=uvs, colors=colors)

    def _load(self) -> Any:
        """Has pycollada decode the indices. It sees only the positions, as it refuses a flaw in any unused input."""
        position = self._input("POSITION")
        if position is None:
            raise self._invalid("have no positions")
        values = self._values(position, 3)
        scope = {"positions": FloatSource("positions", values, ("X", "Y", "Z"), xmlnode=position.element)}
        last_offset = max(int(each.get("offset", 0)) for each in self._element.findall("input"))

        plain = Element(self._element.tag)
        for offset in (position.offset, last_offset):  # The second tells it how many indices a face vertex has.
            SubElement(plain, "input", semantic="VERTEX", source="#positions", offset=str(offset))
        plain.extend(self._element.findall("vcount"))
        runs = _runs(self._element)
        if plain.tag in ("triangles", "polylist"):  # Some exporters split these, and it would read only the first.
            runs = [" ".join(runs)]
        for run in runs:
            SubElement(plain, "p").text = run
        try:
            return _LOADERS[plain.tag].load(self._document.collada, scope, plain)
        except (DaeError, ValueError) as error:
            reason = error.msg if isinstance(error, DaeError) else error
            raise self._invalid(f"cannot be read ({reason})") from None

    def _attribute(self, semantic: str, width: int, preferred_set: str | None = None) -> Indexed | None:
        found = self._input(semantic, preferred_set)
        if found is None or not len(self._sources.values(found.element)):
            return None
        values = self._values(found, width)
        index = self._indices[:, found.offset]
        if semantic != "POSITION":
            index = np.maximum(index, 0)  # Exporters write -1 for a vertex that has none.
        check_indices(self._document.source, index, len(values), semantic.lower())
        return Indexed(values, index)

    def _input(self, semantic: str, preferred_set: str | None = None) -> _Input | None:
        candidates = [each for each in self._inputs if each.element.get("semantic") == semantic]
        preferred = [each for each in candidates if each.element.get("set") == preferred_set]
        return next(iter(preferred or candidates), None)

    def _values(self, found: _Input, width: int) -> np.ndarray:
        """Returns (count, width)."""
        values = self._sources.values(found.element)
        if values.shape[1] < width:
            semantic = found.element.get("semantic")
            raise self._document.source.invalid(f"the {semantic} values on line {line_of(found.element)} are too short")
        return values[:, :width]

    def _invalid(self, reason: str) -> Exception:
        return self._document.source.invalid(f"the faces on line {line_of(self._element)} {reason}")


def read_primitives(document: Document, geometry: Element) -> list[Primitive]:
    if geometry.find("brep") is not None:
        raise document.source.unsupported("holds CAD solids, not meshes", "export it again as a polygon mesh")
    mesh = geometry.find("mesh")
    if mesh is None or mesh.find("lines") is not None or mesh.find("linestrips") is not None:
        document.source.warn_of_lines()
    if mesh is None:
        return []
    if mesh.find("*/ph") is not None:
        raise document.source.unsupported("has polygons with holes", "export it again with its faces triangulated")
    sources = Sources(document, mesh)
    elements = [element for element in mesh if element.tag in _LOADERS and _has_faces(element)]
    primitives = [Primitive(document, mesh, sources, element) for element in elements]
    return [primitive for primitive in primitives if primitive.triangles]


def _inputs(mesh: Element, primitive: Element) -> list[_Input]:
    """A `VERTEX` input stands for all that `<vertices>` lists."""
    inputs = []
    for element in primitive.findall("input"):
        shared = mesh.findall("vertices/input") if element.get("semantic") == "VERTEX" else [element]
        inputs += [_Input(each, int(element.get("offset", 0))) for each in shared]
    return inputs


def _runs(primitive: Element) -> list[str]:
    """The text of each `<p>` that has any."""
    return [run.text for run in primitive.findall("p") if run.text and not run.text.isspace()]


def _has_faces(primitive: Element) -> bool:
    return bool(_runs(primitive) or primitive.findtext("vcount", "").strip("0 \t\r\n"))
