"""The base of every mapping in the language, and the translation of pydantic's errors into diagnostics."""

import dataclasses
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, TypeAdapter, ValidationError, model_validator

from scenecc._diagnostics import KeyPath, PlacedFaultError, Report, nearest, suggest
from scenecc._faults import Problem
from scenecc._ir.values import Ref, Value
from scenecc._lang.fields import RANDOM_TAGS, MistakeError, shown

# What MJCF, URDF and other tools call the same thing.
_SYNONYMS = {
    "position": "pos", "xyz": "pos", "rgba": "color", "rgb": "color", "euler": "euler_deg", "rpy": "euler_deg",
    "rotation": "euler_deg", "fov": "fov_y_deg", "fovy": "fov_y_deg", "path": "file", "static": "fixed",
    "dt": "timestep", "frame_skip": "substeps", "body": "parent",
}  # fmt: skip
_OTHER_KINDS = {
    "lidar": "use `kind: rays` with `pattern: {kind: lidar, azimuth: {count: 360}}`",
    "ghost": "use `kind: hazard` with a `motion`",
    **dict.fromkeys(("depth", "rgb", "rgbd"), "use `kind: camera`, and pick its channels in `observations`"),
    **{
        shape: f"use `kind: object` with `shape: {{kind: {shape}, ...}}`"
        for shape in ("box", "sphere", "cylinder", "mesh")
    },
}


def key(description: str, default: Any = ...) -> Any:
    """Declares a key. Its default is written as a user would write it."""
    return Field(default, description=description, validate_default=default is not None and default is not ...)


@dataclass(frozen=True)
class _Unknown:
    """Stands in for the value of an unknown key, carrying the remedy to where pydantic reports it."""

    help: str


class Model(BaseModel):
    model_config: ClassVar[ConfigDict] = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _note_unknown_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        if len(data) == 1 and set(data) & set(RANDOM_TAGS) - set(cls.model_fields):
            raise MistakeError("not-random", "this cannot be random as a whole", "make the values inside it random")
        noted = dict(data)
        for name in data.keys() - cls.model_fields.keys():
            unused = [field for field in cls.model_fields if field not in data]
            meant = _SYNONYMS[name] if _SYNONYMS.get(name) in unused else nearest(name, unused)
            remedy = f"did you mean `{meant}`?" if meant else suggest("", cls.model_fields)
            noted[name] = _Unknown("put a space after the colon" if ":" in name else remedy)
            if ":" in name:
                meant = name.split(":")[0]
            if meant in unused and cls.model_fields[meant].is_required():
                noted[meant] = _Unknown("")  # a misspelt key is not also a missing one
        return noted

    def written(self, *names: str) -> list[str]:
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
        names = getattr(self, name) or ()
        return tuple(
            Ref(each, (*at, name, index)[: None if len(names) > 1 else -1]) for index, each in enumerate(names)
        )


def kinds_of(union: Any) -> dict[str, type[Model]]:
    return {kind: model for model in get_args(union) for kind in get_args(model.model_fields["kind"].annotation)}


def by_kind(union: Any) -> tuple[Any, ...]:
    """Annotations that pick one of a union's models by `kind`, in any letter case."""
    kinds = list(kinds_of(union))

    def check(data: Any) -> Any:
        example = f"write {{kind: {kinds[0]}, ...}}; the kinds are {', '.join(kinds)}"
        if not isinstance(data, dict):
            raise MistakeError("wrong-type", f"expected a mapping with a `kind`, found {shown(data)}", example)
        if "kind" not in data:
            if meant := nearest("kind", data) or nearest("type", data):
                raise MistakeError("unknown-key", f"unknown key `{meant}`", "did you mean `kind`?", (meant,))
            raise MistakeError("missing-key", "`kind` is missing", f"check the indentation, or {example}")
        kind = data["kind"].strip().lower() if isinstance(data["kind"], str) else ""
        if kind not in kinds:
            raise MistakeError(
                "unknown-kind",
                f"{shown(data['kind'])} is no kind here",
                _OTHER_KINDS.get(kind, suggest(kind, kinds)),
                ("kind",),
            )
        return data | {"kind": kind}

    return Field(discriminator="kind"), BeforeValidator(check)


_adapters: dict[Any, TypeAdapter[Any]] = {}


def parse(kind: Any, data: Any, at: KeyPath, report: Report) -> Any:
    """Returns `data` as `kind`, or None after reporting each of its mistakes."""
    if id(kind) not in _adapters:
        _adapters[id(kind)] = TypeAdapter(Annotated[kind, None])
    try:
        return _adapters[id(kind)].validate_python(data)
    except ValidationError as errors:
        for error in errors.errors():
            _explain(error, (*at, *_written_path(data, error["loc"])), report)
    return None


def _written_path(data: Any, location: KeyPath) -> KeyPath:
    """Drops the steps that pydantic adds, such as a union's tag."""
    path: KeyPath = ()
    for step in location:
        if step in (data if isinstance(data, dict) else range(len(data)) if isinstance(data, list) else ()):
            data, path = data[step], (*path, step)
    return path


def _explain(error: Any, at: KeyPath, report: Report) -> None:
    found, mistake = error["input"], error.get("ctx", {}).get("error")
    if isinstance(found, _Unknown):
        if found.help:
            report.error(at, "unknown-key", f"unknown key `{at[-1]}`", found.help, on_key=True)
    elif isinstance(mistake, MistakeError):
        report.add(
            "error",
            (*at, *mistake.inside),
            mistake.problem,
            on_key=mistake.problem.code in ("unknown-key", "missing-key"),
        )
    elif error["type"] == "missing":
        name = error["loc"][-1]
        report.error(at, "missing-key", f"`{at[-1]}` needs `{name}`", f"add `{name}`", on_key=True)
    else:
        wanted = "a list" if "list" in error["type"] or "tuple" in error["type"] else "a mapping"
        form = "[first, second]" if wanted == "a list" else "{key: value}, or indent its keys below it"
        report.add("error", at, Problem("wrong-type", f"expected {wanted}, found {shown(found)}", f"write {form}"))
