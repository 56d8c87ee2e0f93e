"""`texture`: an image or a pattern on a floor, a table or an object."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Discriminator, Tag

from scenecc._diagnostics import KeyPath, PlacedFaultError
from scenecc._ir import world
from scenecc._ir.values import Value, Vec3
from scenecc._lang.fields import LENGTH, FilePath, number, vector
from scenecc._lang.model import Model, by_kind, key
from scenecc._lang.parsing import MistakeError, Parsed, either, is_list

_RGB = vector(number(0, 1), 3)


def _two_colors(value: Any) -> Any:
    if not is_list(value) or len(value) != 2 or not all(map(is_list, value)):
        raise MistakeError("wrong-type", "expected two colors", "write [[red, green, blue], [red, green, blue]]")
    return vector(_RGB, 2).parse(value)


_Colors = Annotated[tuple[Vec3, Vec3], Parsed(_two_colors, vector(_RGB, 2).schema)]


class Checker(Model):
    """Two by two squares in each repeat."""

    kind: Literal["checker"]
    colors: _Colors = key("Two RGB colors, from 0 to 1.", [[0.85, 0.85, 0.85], [0.25, 0.25, 0.25]])

    def lower(self, at: KeyPath) -> world.TexturePattern:
        return world.TexturePattern(self.kind, self.colors)


class _Seeded(Model):
    kind: str
    colors: _Colors
    seed: Annotated[int, number(0, whole=True)] = key("Another number gives another pattern of the same kind.", 0)

    def lower(self, at: KeyPath) -> world.TexturePattern:
        return world.TexturePattern(self.kind, self.colors, self.seed)


class Wood(_Seeded):
    """Eight planks in each repeat, with their grain along x."""

    kind: Literal["wood"]
    colors: _Colors = key("The RGB of the wood and of its grain.", [[0.86, 0.69, 0.48], [0.6, 0.41, 0.24]])


class Tiles(_Seeded):
    """Four by four tiles in each repeat."""

    kind: Literal["tiles"]
    colors: _Colors = key("The RGB of the tiles and of the joints.", [[0.86, 0.85, 0.82], [0.45, 0.44, 0.42]])


class Noise(_Seeded):
    """Blotches of every size, as on concrete, stone or soil."""

    kind: Literal["noise"]
    colors: _Colors = key("The two RGB colors that it lies between.", [[0.72, 0.72, 0.7], [0.42, 0.42, 0.41]])


TextureKinds = Wood | Checker | Tiles | Noise
_Path = Annotated[FilePath, Tag("a path")]
_Pattern = Annotated[Annotated[TextureKinds, *by_kind(TextureKinds)], Tag("a pattern")]


def _refuse_list(value: Any) -> Any:
    if is_list(value):
        raise MistakeError("wrong-type", "this is a list, and one texture is shown", "write {choice: [first, second]}")
    return value


def _form(value: Any) -> str:
    if not isinstance(value, dict):
        return "a path"
    return "a choice" if "choice" in value else "a pattern"


class TextureChoice(Model):
    """Textures of which each instance draws one for each episode. Every file of a glob counts as one."""

    choice: list[
        Annotated[_Path | _Pattern, Discriminator(lambda value: "a pattern" if isinstance(value, dict) else "a path")]
    ] = key("Paths, globs and patterns.")


class Textured(Model):
    """The keys of an entity that can have a texture."""

    texture: (
        Annotated[
            _Path | _Pattern | Annotated[TextureChoice, Tag("a choice")],
            Discriminator(_form),
            BeforeValidator(_refuse_list),
        ]
        | None
    ) = key(
        "An image file, or a pattern such as `{kind: wood}`. With a glob or `{choice: [...]}`, each episode draws one. "
        "`color` tints it.",
        None,
    )
    texture_size: Annotated[float | tuple[float, float], either(is_list, vector(LENGTH, 2), LENGTH)] | None = key(
        "The width of one repeat in meters, or its width and height. Unset, 1, or an object's longest side.", None
    )

    def lower_texture(self, at: KeyPath, *, usual_width: float | None, visible: bool = True) -> world.Texture | None:
        """`usual_width` stands for an unset `texture_size`."""
        if self.texture is None:
            if self.texture_size is not None:
                message = "`texture_size` has no effect without a `texture`"
                raise PlacedFaultError((*at, "texture_size"), "unused-key", message, "add `texture`, or remove it")
            return None
        at = (*at, "texture")
        if not visible:
            message = "`texture` has no effect on what is not seen"
            raise PlacedFaultError(at, "unused-key", message, "remove `texture` or `visible: false`")
        if not isinstance(self.texture, TextureChoice):
            options = [_lower(self.texture, at)]
        elif self.texture.choice:
            options = [_lower(option, (*at, "choice", index)) for index, option in enumerate(self.texture.choice)]
        else:
            raise PlacedFaultError((*at, "choice"), "wrong-length", "there is nothing to choose", "list a texture")
        width, height = self.texture_size if isinstance(self.texture_size, tuple) else (self.texture_size, None)
        return world.Texture(tuple(options), at, width or usual_width, height)

    def tint(self, at: KeyPath) -> Value | None:
        """The entity's `color`. Under a texture it is white, unless it is written."""
        if self.texture is not None and not self.written("color"):
            return Value.fixed([1, 1, 1, 1], (*at, "color"))
        return self.maybe_value(at, "color")


def _lower(option: str | TextureKinds, at: KeyPath) -> world.TextureFile | world.TexturePattern:
    return world.TextureFile(option, at) if isinstance(option, str) else option.lower(at)
