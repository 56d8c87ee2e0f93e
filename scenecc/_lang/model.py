"""The base of every mapping in the language, and unions of them that are told apart by `kind`."""

import dataclasses
from typing import Any, ClassVar, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic.fields import FieldInfo

from scenecc._diagnostics import KeyPath, PlacedFaultError, nearest, suggest
from scenecc._ir.values import Ref, Value
from scenecc._lang.parsing import RANDOM_TAGS, MistakeError, shown
from scenecc._lang.validation import UnknownKey

# What MJCF, URDF and other tools call the same thing.
_SYNONYMS = {
    "position": "pos", "xyz": "pos", "rgba": "color", "rgb": "color", "euler": "euler_deg", "rpy": "euler_deg",
    "rotation": "euler_deg", "fov": "fov_y_deg", "fovy": "fov_y_deg", "path": "file", "static": "fixed",
    "dt": "timestep", "frame_skip": "substeps", "body": "parent",
}  # fmt: skip
# Kinds that people guess, each with its remedy.
_OTHER_KINDS = {
    "lidar": "use `kind: rays` with `pattern: {kind: lidar, azimuth: {count: 360}}`",
    **dict.fromkeys(("plumb_bob", "rational_polynomial", "radtan"), "as a `distortion`, that is `kind: opencv`"),
    "equidistant": "as a `distortion`, that is `kind: fisheye`",
    "ghost": "use `kind: hazard` with a `motion`",
    **dict.fromkeys(("depth", "rgb", "rgbd"), "use `kind: camera`, and pick its channels in `observations`"),
    **{
        shape: f"use `kind: object` with `shape: {{kind: {shape}, ...}}`"
        for shape in ("box", "sphere", "cylinder", "mesh")
    },
}


def key(description: str, default: Any = ..., *, alias: str | None = None) -> Any:
    """Declares a key. Its default is written as a user would write it. `alias` is for a name that a method has."""
    has_default = default is not None and default is not ...
    return Field(default, alias=alias, description=description, validate_default=has_default)


class Model(BaseModel):
    model_config: ClassVar[ConfigDict] = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _note_unknown_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        keys = cls._keys()
        if len(data) == 1 and set(data) & set(RANDOM_TAGS) - set(keys):
            raise MistakeError("not-random", "this cannot be random as a whole", "make the values inside it random")
        noted = dict(data)
        unused = [name for name in keys if name not in data]
        for name in data.keys() - keys.keys():
            meant, remedy = cls._guess_key(name, unused)
            noted[name] = UnknownKey(remedy)
            if meant in unused and keys[meant].is_required():
                noted[meant] = UnknownKey("")  # a misspelled key is not also a missing one
        return noted

    @classmethod
    def _keys(cls) -> dict[str, FieldInfo]:
        """The fields, by the names that a scene writes."""
        return {field.alias or name: field for name, field in cls.model_fields.items()}

    @classmethod
    def _guess_key(cls, name: str, unused: list[str]) -> tuple[str | None, str]:
        """The key that the author probably meant, and the remedy."""
        if ":" in name:
            return name.split(":")[0], "put a space after the colon"
        meant = _SYNONYMS[name] if _SYNONYMS.get(name) in unused else nearest(name, unused)
        if meant:
            return meant, f"did you mean `{meant}`?"
        return None, suggest("", cls._keys())

    def written(self, *names: str) -> list[str]:
        """Those of the keys that the scene sets."""
        return [name for name in names if name in self.model_fields_set and getattr(self, name) is not None]

    def at_most_one(self, at: KeyPath, *names: str) -> None:
        if len(found := self.written(*names)) > 1:
            message = f"`{found[0]}` and `{found[1]}` cannot both be given"
            raise PlacedFaultError((*at, found[1]), "conflicting-keys", message, "keep one of them")

    def value(self, at: KeyPath, name: str) -> Value:
        """A random value that knows its place, which names its stream."""
        return dataclasses.replace(getattr(self, name), at=(*at, name))

    def maybe_value(self, at: KeyPath, name: str) -> Value | None:
        return None if getattr(self, name) is None else self.value(at, name)

    def ref(self, at: KeyPath, name: str) -> Ref:
        return Ref(getattr(self, name), (*at, name))

    def refs(self, at: KeyPath, name: str) -> tuple[Ref, ...]:
        names: tuple[str, ...] = getattr(self, name) or ()
        if len(names) == 1:
            return (Ref(names[0], (*at, name)),)
        return tuple(Ref(each, (*at, name, index)) for index, each in enumerate(names))


def kinds_of(union: Any) -> dict[str, type[Model]]:
    models = get_args(union) or (union,)
    return {kind: model for model in models for kind in get_args(model.model_fields["kind"].annotation)}


def by_kind(union: Any) -> tuple[Any, ...]:
    """Annotations that pick one of a union's models by `kind`, in any letter case."""
    kinds = list(kinds_of(union))

    def check(data: Any) -> Any:
        example = f"write {{kind: {kinds[0]}, ...}}; the kinds are {', '.join(kinds)}"
        if not isinstance(data, dict):
            raise MistakeError("wrong-type", f"expected a mapping with a `kind`, found {shown(data)}", example)
        if "kind" not in data:
            if meant := nearest("kind", data) or nearest("type", data):
                raise MistakeError("unknown-key", f"unknown key `{meant}`", "did you mean `kind`?", inside=(meant,))
            raise MistakeError("missing-key", "`kind` is missing", f"check the indentation, or {example}")
        kind = data["kind"].strip().lower() if isinstance(data["kind"], str) else ""
        if kind not in kinds:
            remedy = _OTHER_KINDS.get(kind) or suggest(kind, kinds)
            raise MistakeError("unknown-kind", f"{shown(data['kind'])} is no kind here", remedy, inside=("kind",))
        return data | {"kind": kind}

    return Field(discriminator="kind"), BeforeValidator(check)
