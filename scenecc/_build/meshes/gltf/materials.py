"""glTF materials, reduced to a base color and its texture."""

from dataclasses import dataclass, replace

import numpy as np

from scenecc._build.meshes.colors import as_rgba, display_from_linear, fold_emission
from scenecc._build.meshes.gltf.document import Document, Json, decode_data_uri, extension
from scenecc._build.meshes.gltf.extensions import BASIS_SOURCES, IMAGE_SOURCES, ktx_remedy
from scenecc._build.meshes.surface import Appearance, ImageFile, Wrap
from scenecc._build.meshes.textures import load_image

_WRAPS: dict[int, Wrap] = {33071: "clamp", 33648: "mirror"}
_CLEAREST_GLASS = 0.25
_BLACK = 0.01  # linear


@dataclass(frozen=True)
class MappedAppearance:
    """An appearance, the attribute that holds its texture coordinates, and the 2 x 3 matrix that they go through."""

    appearance: Appearance
    attribute: str
    uv_matrix: np.ndarray


class Materials:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._appearances: dict[int, MappedAppearance] = {}
        self._images: dict[int, ImageFile | None] = {}

    def appearance(self, index: int) -> MappedAppearance:
        if index not in self._appearances:
            appearance, slot = _color(self._document.item("materials", index))
            if slot:
                texture = self._document.item("textures", slot["index"])
                sampler = self._document.item("samplers", texture["sampler"]) if "sampler" in texture else {}
                across, down = (_WRAPS.get(sampler.get(key, 0), "repeat") for key in ("wrapS", "wrapT"))
                appearance = replace(appearance, image=self._image(texture), wrap=(across, down))
            transform = extension(slot, "KHR_texture_transform")
            attribute = f"TEXCOORD_{transform.get('texCoord', slot.get('texCoord', 0))}"
            self._appearances[index] = MappedAppearance(appearance, attribute, _uv_matrix(transform))
        return self._appearances[index]

    def _image(self, texture: Json) -> ImageFile | None:
        source = self._document.source
        holders = [texture, *(extension(texture, name) for name in IMAGE_SOURCES)]
        index = next((holder["source"] for holder in holders if "source" in holder), None)
        if index is None:
            if any(extension(texture, name) for name in BASIS_SOURCES):
                message = "has Basis Universal textures, which cannot be decoded, so plain colors are shown"
                source.warn("unreadable-texture", message, ktx_remedy(source))
            else:
                message = "has a texture without an image, so a plain color is shown"
                source.warn("missing-texture", message, "export the file again with its images")
            return None
        if index not in self._images:
            entry = self._document.item("images", index)
            name = entry.get("name") or f"images[{index}]"
            if "bufferView" in entry:
                self._images[index] = ImageFile(bytes(self._document.view(entry["bufferView"])), name)
            elif entry["uri"].startswith("data:"):
                self._images[index] = ImageFile(decode_data_uri(entry["uri"]), name)
            else:
                self._images[index] = load_image(source, entry["uri"], source.path.parent)
        return self._images[index]


def _color(material: Json) -> tuple[Appearance, Json]:
    """Returns the appearance without its image, and the slot that names the image."""
    metallic = material.get("pbrMetallicRoughness", {})
    factor, slot = metallic.get("baseColorFactor", (1, 1, 1, 1)), metallic.get("baseColorTexture", {})
    if glossy := extension(material, "KHR_materials_pbrSpecularGlossiness"):
        factor, slot = glossy.get("diffuseFactor", (1, 1, 1, 1)), glossy.get("diffuseTexture", {})
    base = np.array(factor[:3], float)
    opacity = float(factor[3])
    unlit = "KHR_materials_unlit" in material.get("extensions", {})

    strength = extension(material, "KHR_materials_emissive_strength").get("emissiveStrength", 1)
    emissive = np.array(material.get("emissiveFactor", (0, 0, 0)), float) * (0 if unlit else strength)
    emissive_slot = material.get("emissiveTexture", {})
    if emissive_slot and emissive.any() and base.max() < _BLACK:  # How scans were made unlit before the extension.
        base, slot = emissive, emissive_slot
        emissive = np.zeros(3)
        unlit = True
    elif emissive_slot and emissive_slot["index"] != slot.get("index"):  # It lights only parts of the surface.
        emissive = np.zeros(3)
    rgb, emission = fold_emission(display_from_linear(base), display_from_linear(emissive))

    appearance = Appearance(unlit=unlit, emission=emission)
    match material.get("alphaMode", "OPAQUE"):
        case "BLEND":
            appearance = replace(appearance, alpha="blend")
        case "MASK":
            cutoff = float(material.get("alphaCutoff", 0.5))
            appearance = replace(appearance, alpha="mask", cutoff=min(cutoff / max(opacity, 1e-9), 1.0))
            opacity = float(opacity >= cutoff)
        case _:
            opacity = 1.0
    transmission = extension(material, "KHR_materials_transmission")
    if "transmissionTexture" not in transmission:
        opacity *= max(1 - transmission.get("transmissionFactor", 0), _CLEAREST_GLASS)
    return replace(appearance, rgba=as_rgba(rgb, opacity)), slot


def _uv_matrix(transform: Json) -> np.ndarray:
    cos, sin = np.cos(transform.get("rotation", 0)), np.sin(transform.get("rotation", 0))
    linear = np.array([[cos, sin], [-sin, cos]]) * transform.get("scale", (1, 1))
    return np.column_stack([linear, transform.get("offset", (0, 0))])
