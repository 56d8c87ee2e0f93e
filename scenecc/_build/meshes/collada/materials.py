"""COLLADA's common effects, reduced to a diffuse color and its texture."""

from dataclasses import replace
from xml.etree.ElementTree import Element

import numpy as np

from scenecc._build.meshes.collada.document import Document
from scenecc._build.meshes.colors import as_rgba, fold_emission
from scenecc._build.meshes.surface import Appearance, ImageFile, Wrap
from scenecc._build.meshes.textures import load_image

_SHADERS = ("phong", "blinn", "lambert", "constant")
_WRAPS: dict[str, Wrap] = {"CLAMP": "clamp", "BORDER": "clamp", "MIRROR": "mirror"}
_LUMINANCE = (0.2127, 0.7152, 0.0722)


class Materials:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._images: dict[Element, ImageFile | None] = {}

    def appearance(self, instance: Element, symbol: str | None) -> tuple[Appearance | None, str | None]:
        """Returns what an `<instance_geometry>` binds to `symbol`, and the set of texture coordinates that it uses."""
        bindings = list(instance.iter("instance_material"))
        binding = next((each for each in bindings if symbol in (None, each.get("symbol"))), None)
        effect = self._effect(symbol if binding is None else binding.get("target"))
        shaders = [] if effect is None else effect.findall("profile_COMMON/technique/*")
        shader = next((each for each in shaders if each.tag in _SHADERS), None)
        if effect is None or shader is None:
            if binding is not None:
                message = f"does not define the material `{binding.get('target')}`, so that part has no color"
                self._document.source.warn("missing-material", message, "export the file again with its materials")
            return None, None
        appearance, channel = self._shade(effect, shader)
        inputs = [] if binding is None else binding.findall("bind_vertex_input")
        return appearance, next((each.get("input_set") for each in inputs if each.get("semantic") == channel), None)

    def _effect(self, reference: str | None) -> Element | None:
        material = self._document.find("material", reference)
        if material is None or (link := material.find("instance_effect")) is None:
            return None
        return self._document.find("effect", link.get("url"))

    def _shade(self, effect: Element, shader: Element) -> tuple[Appearance, str | None]:
        diffuse = self._value(effect, shader, "diffuse")
        emissive = self._value(effect, shader, "emission")
        texture = shader.find("diffuse/texture")
        emissive_texture = shader.find("emission/texture")
        dark = texture is None and (diffuse is None or not diffuse[:3].any())
        unlit = shader.tag == "constant" or (dark and emissive_texture is not None)
        if unlit:
            diffuse, texture = emissive, emissive_texture
            emissive = None
        image, wrap = self._texture(effect, texture)
        if diffuse is None:
            diffuse = np.ones(3) if image else np.full(3, 0.8)
        rgb, emission = fold_emission(diffuse[:3], np.zeros(3) if emissive is None else emissive[:3])
        appearance = Appearance(
            as_rgba(rgb, self._opacity(effect, shader)), image, wrap=wrap, unlit=unlit, emission=emission
        )
        mask, _ = self._texture(effect, shader.find("transparent/texture"))
        if mask is not None:
            appearance = replace(appearance, alpha="blend", opacity=None if mask == image else mask)
        return appearance, None if texture is None else texture.get("texcoord")

    def _opacity(self, effect: Element, shader: Element) -> float:
        slot = shader.find("transparent")
        color = self._value(effect, shader, "transparent")
        if slot is None or color is None:
            return 1.0
        mode = slot.get("opaque", "A_ONE")
        factor = self._value(effect, shader, "transparency")
        amount = color[:3] @ _LUMINANCE if mode.startswith("RGB") else np.append(color, 1)[3]
        if factor is not None:
            amount *= factor[0]
        opacity = 1 - amount if mode.endswith("ZERO") else amount
        # Many exporters have the factor upside down, and so write their opaque materials as invisible.
        return float(np.round(opacity, 3)) or 1.0

    def _value(self, effect: Element, shader: Element, name: str) -> np.ndarray | None:
        for holder in shader.findall(f"{name}/*"):
            for each in _parameter(effect, holder.get("ref")) if holder.tag == "param" else [holder]:
                if each.tag in ("color", "float", "float3", "float4"):
                    return self._document.numbers(each)
        return None

    def _texture(self, effect: Element, texture: Element | None) -> tuple[ImageFile | None, tuple[Wrap, Wrap]]:
        """Follows a sampler to its image: through a surface in 1.4, directly in 1.5, or not at all."""
        if texture is None:
            return None, ("repeat", "repeat")
        name = texture.get("texture")
        sampler = _parameter(effect, name)
        across, down = (_WRAPS.get(sampler.findtext(f"*/{key}", "").strip(), "repeat") for key in ("wrap_s", "wrap_t"))
        if (link := sampler.find("*/instance_image")) is not None:
            name = link.get("url")
        name = _parameter(effect, sampler.findtext("*/source")).findtext("surface/init_from") or name
        element = self._document.find("image", name)
        if element is None:
            message = f"does not define the image `{name}`, so a plain color is shown"
            self._document.source.warn("missing-texture", message, "export the file again with its textures")
            return None, (across, down)
        if element not in self._images:
            self._images[element] = self._image(element)
        return self._images[element], (across, down)

    def _image(self, element: Element) -> ImageFile | None:
        if embedded := element.findtext("data") or element.findtext("init_from/hex"):
            return ImageFile(bytes.fromhex("".join(embedded.split())), element.get("id", ""))
        file = element.findtext("init_from/ref") or element.findtext("init_from", "")
        return load_image(self._document.source, file.strip(), self._document.source.path.parent)


def _parameter(effect: Element, name: str | None) -> Element:
    """Returns an empty element for one that is not there."""
    found = (each for each in effect.iter("newparam") if each.get("sid") == (name or "").strip())
    return next(found, Element("newparam"))
