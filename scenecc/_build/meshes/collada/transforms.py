"""Where a COLLADA node lies in its parent, and the unit that its lengths are in."""

from xml.etree.ElementTree import Element

import numpy as np
from trimesh import transformations

from scenecc._build.meshes.collada.document import Document


def local_matrix(document: Document, node: Element) -> np.ndarray:
    """Returns (4, 4). pycollada's own has single precision, and takes every axis of rotation for a unit vector."""
    matrix = np.eye(4)
    for element in node:
        match element.tag:
            case "matrix":
                matrix = matrix @ document.numbers(element).reshape(4, 4)
            case "translate":
                matrix = matrix @ transformations.translation_matrix(document.numbers(element).reshape(3))
            case "scale":
                matrix = matrix @ np.diag([*document.numbers(element).reshape(3), 1])
            case "rotate":
                *axis, degrees = document.numbers(element).reshape(4)
                if any(axis):  # Exporters write `0 0 0 0` for no rotation.
                    matrix = matrix @ transformations.rotation_matrix(np.radians(degrees), axis)
            case "lookat" | "skew":
                raise document.source.unsupported(
                    f"places a mesh with `<{element.tag}>`", "export it again with its transforms baked into matrices"
                )
    return matrix


def declared_unit(document: Document, element: Element) -> float | None:
    """The length in meters of the unit in the element's own `<asset>`."""
    unit = element.find("asset/unit")
    if unit is None:
        return None
    meters = float(unit.get("meter", "1").replace(",", "."))
    if not meters > 0:
        raise document.source.invalid(f"it declares a unit of {meters} m")
    return meters


def local_units(document: Document) -> dict[Element, float]:
    """The unit of each element that declares one, or that lies in a library or node which does."""
    units: dict[Element, float] = {}
    for library in document.root:
        for element in library.iter():  # Parents come first.
            unit = declared_unit(document, element) or units.get(element)
            if unit is not None:
                units |= dict.fromkeys([element, *element], unit)
    return units
