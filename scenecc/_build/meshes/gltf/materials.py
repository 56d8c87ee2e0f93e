"""glTF materials, reduced to a base colour and its texture."""

from dataclasses import dataclass, replace

import numpy as np

from scenecc._build.meshes.colors import as_rgba, display_from_linear, fold_emission
from scenecc._build.meshes.gltf.document import Document, Json, decode_data_uri, extension
from scenecc._build.meshes.gltf.extensions import BASIS_SOURCES, IMAGE_SOURCES, ktx_remedy
from scenecc._build.meshes.surface import Paint, Picture, Wrap
from scenecc._build.meshes.textures import load_picture

_WRAPS: dict[int, Wrap] = {33071: "clamp", 33648: "mirror"}
_CLEAREST_GLASS = 0.25
_BLACK = 0.01  # linear


@dataclass(frozen=True)
class Finish:
    """A paint, the attribute that holds its texture coordinates, and the 2 x 3 matrix that they go through."""

    paint: Paint
    attribute: str
    uv_matrix: np.ndarray


class Materials:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._finishes: dict[int, Finish] = {}
        self._pictures: dict[int, Picture | None] = {}

    def finish(self, index: int) -> Finish:
        if index not in self._finishes:
            paint, slot = _color(self._document.item("materials", index))
            if slot:
                texture = self._document.item("textures", slot["index"])
                sampler = self._document.item("samplers", texture["sampler"]) if "sampler" in texture else {}
                across, down = (_WRAPS.get(sampler.get(key, 0), "repeat") for key in ("wrapS", "wrapT"))
                paint = replace(paint, picture=self._picture(texture), wrap=(across, down))
            transform = extension(slot, "KHR_texture_transform")
            attribute = f"TEXCOORD_{transform.get('texCoord', slot.get('texCoord', 0))}"
            self._finishes[index] = Finish(paint, attribute, _uv_matrix(transform))
        return self._finishes[index]

    def _picture(self, texture: Json) -> Picture | None:
        source = self._document.source
        holders = [texture, *(extension(texture, name) for name in IMAGE_SOURCES)]
        index = next((holder["source"] for holder in holders if "source" in holder), None)
        if index is None:
            if any(extension(texture, name) for name in BASIS_SOURCES):
                message = "has Basis Universal textures, which cannot be decoded, so plain colours are shown"
                source.warn("unreadable-texture", message, ktx_remedy(source))
            else:
                message = "has a texture without an image, so a plain colour is shown"
                source.warn("missing-texture", message, "export the file again with its images")
            return None
        if index not in self._pictures:
            image = self._document.item("images", index)
            name = image.get("name") or f"images[{index}]"
            if "bufferView" in image:
                self._pictures[index] = Picture(bytes(self._document.view(image["bufferView"])), name)
            elif image["uri"].startswith("data:"):
                self._pictures[index] = Picture(decode_data_uri(image["uri"]), name)
            else:
                self._pictures[index] = load_picture(source, image["uri"], source.path.parent)
        return self._pictures[index]


def _color(material: Json) -> tuple[Paint, Json]:
    """Returns the paint without its picture, and the slot that names the picture."""
    metallic = material.get("pbrMetallicRoughness", {})
    factor, slot = metallic.get("baseColorFactor", (1, 1, 1, 1)), metallic.get("baseColorTexture", {})
    if glossy := extension(material, "KHR_materials_pbrSpecularGlossiness"):
        factor, slot = glossy.get("diffuseFactor", (1, 1, 1, 1)), glossy.get("diffuseTexture", {})
    base, opacity = np.array(factor[:3], float), float(factor[3])
    unlit = "KHR_materials_unlit" in material.get("extensions", {})

    strength = extension(material, "KHR_materials_emissive_strength").get("emissiveStrength", 1)
    glow = np.array(material.get("emissiveFactor", (0, 0, 0)), float) * (0 if unlit else strength)
    glow_slot = material.get("emissiveTexture", {})
    if glow_slot and glow.any() and base.max() < _BLACK:  # How scans were made unlit before the extension.
        base, slot, glow, unlit = glow, glow_slot, np.zeros(3), True
    elif glow_slot and glow_slot["index"] != slot.get("index"):  # It lights only parts of the surface.
        glow = np.zeros(3)
    rgb, emission = fold_emission(display_from_linear(base), display_from_linear(glow))

    paint = Paint(unlit=unlit, emission=emission)
    match material.get("alphaMode", "OPAQUE"):
        case "BLEND":
            paint = replace(paint, alpha="blend")
        case "MASK":
            cutoff = float(material.get("alphaCutoff", 0.5))
            paint = replace(paint, alpha="mask", cutoff=min(cutoff / max(opacity, 1e-9), 1.0))
            opacity = float(opacity >= cutoff)
        case _:
            opacity = 1.0
    transmission = extension(material, "KHR_materials_transmission")
    if "transmissionTexture" not in transmission:
        opacity *= max(1 - transmission.get("transmissionFactor", 0), _CLEAREST_GLASS)
    return replace(paint, rgba=as_rgba(rgb, opacity)), slot


def _uv_matrix(transform: Json) -> np.ndarray:
    cos, sin = np.cos(transform.get("rotation", 0)), np.sin(transform.get("rotation", 0))
    linear = np.array([[cos, sin], [-sin, cos]]) * transform.get("scale", (1, 1))
    return np.column_stack([linear, transform.get("offset", (0, 0))])
