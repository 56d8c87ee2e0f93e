"""The arrays of a COLLADA mesh, read through their accessors.

pycollada disregards an accessor's offset and stride, so it is given arrays that are already unpacked.
"""

from xml.etree.ElementTree import Element

import numpy as np

from scenecc._build.meshes.collada.document import Document
from scenecc._build.meshes.xml_tree import line_of


class Sources:
    def __init__(self, document: Document, mesh: Element) -> None:
        self._document = document
        self._local = {f"#{each.get('id')}": each for each in reversed(mesh.findall("source"))}
        self._values: dict[Element, np.ndarray] = {}

    def values(self, reference: Element) -> np.ndarray:
        """Returns what an `<input>` refers to, as (count, width)."""
        # Look in this mesh first: files merged by hand repeat their ids.
        source = self._local.get(reference.get("source", ""))
        if source is None:
            source = self._document.follow(reference, "source", "source")
        if source not in self._values:
            self._values[source] = self._unpack(source)
        return self._values[source]

    def _unpack(self, source: Element) -> np.ndarray:
        accessor = source.find("technique_common/accessor")
        if accessor is None:
            raise self._document.source.invalid(f"the source on line {line_of(source)} has no accessor")
        array = source.find("float_array")
        if array is None:
            array = self._document.follow(accessor, "source", "float_array")
        offset = int(accessor.get("offset", 0))
        stride = int(accessor.get("stride", 1))
        if offset < 0 or stride < 1:
            raise self._document.source.invalid(f"the accessor on line {line_of(accessor)} has an impossible layout")
        numbers = self._document.numbers(array)[offset:]

        # A parameter without a name is skipped. A single one, such as a `float3`, stands for the whole stride.
        named = [column for column, param in enumerate(accessor.findall("param")[:stride]) if param.get("name")]
        columns = np.array(named) if len(named) > 1 else np.arange(min(stride, max(len(numbers), 1)))
        # In an interleaved array, the last record may end before its stride does.
        starts = np.arange(0, len(numbers) - columns[-1], stride)
        return numbers[starts[:, None] + columns]
