"""A COLLADA file's elements, and the references between them."""

from urllib.parse import unquote
from xml.etree.ElementTree import Element

import numpy as np
from collada import Collada

from scenecc._build.meshes.numbers import parse_numbers
from scenecc._build.meshes.source import Source
from scenecc._build.meshes.xml_tree import line_of, parse_xml


class Document:
    def __init__(self, source: Source, data: bytes) -> None:
        self.source = source
        self.root = parse_xml(source, data, "invalid-mesh")
        if self.root.tag != "COLLADA":
            raise source.invalid(f"its root element is `<{self.root.tag}>`, not `<COLLADA>`")
        self.collada = Collada()  # What pycollada's loaders of single elements need.
        self.collada.tag = str  # The tags here have no namespace, so 1.4 and 1.5 read alike.
        # Exporters reuse an id for elements of different kinds.
        self._elements = {(e.tag, e.attrib["id"]): e for e in reversed(list(self.root.iter())) if "id" in e.attrib}

    def find(self, tag: str, reference: str | None) -> Element | None:
        name = (reference or "").strip().removeprefix("#")
        return self._elements.get((tag, name), self._elements.get((tag, unquote(name))))

    def follow(self, holder: Element, attribute: str, tag: str) -> Element:
        reference = holder.get(attribute, "")
        found = self.find(tag, reference)
        if found is not None:
            return found
        if reference.find("#") > 0:
            raise self.source.unsupported(f"refers to another file, `{reference}`", "export everything as one file")
        raise self.source.invalid(f"line {line_of(holder)} refers to the {tag} `{reference}`, which does not exist")

    def numbers(self, element: Element) -> np.ndarray:
        text = (element.text or "").replace(",", ".")  # Some exporters follow their locale.
        return parse_numbers(self.source, text.encode())
