"""Runs pydantic on a part of a scene, and translates its errors into diagnostics."""

from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import TypeAdapter, ValidationError

from scenecc._diagnostics import KeyPath, Report
from scenecc._lang.parsing import MistakeError, shown


@dataclass(frozen=True)
class UnknownKey:
    """Stands in for the value of an unknown key, carrying the remedy to where pydantic reports it."""

    help: str


_adapters: dict[int, TypeAdapter[Any]] = {}


def validate(annotation: Any, data: Any, at: KeyPath, report: Report) -> Any:
    """Returns `data` as the type `annotation`, or None after reporting each of its mistakes."""
    if id(annotation) not in _adapters:
        _adapters[id(annotation)] = TypeAdapter(Annotated[annotation, None])
    try:
        return _adapters[id(annotation)].validate_python(data)
    except ValidationError as errors:
        for error in errors.errors():
            _report_error(error, (*at, *_written_path(data, error["loc"])), report)
    return None


def _written_path(data: Any, location: KeyPath) -> KeyPath:
    """Drops the steps that pydantic adds, such as a union's tag."""
    path = []
    tagged = None
    for step in location:
        if isinstance(data, dict) and data is not tagged and str(data.get("kind")).strip().lower() == step:
            tagged = data  # a key may have the kind's name
            continue
        is_key = isinstance(data, dict) and step in data
        is_index = isinstance(data, list) and step in range(len(data))
        if is_key or is_index:
            data = data[step]
            path.append(step)
    return tuple(path)


def _report_error(error: Any, at: KeyPath, report: Report) -> None:
    found = error["input"]
    cause = error.get("ctx", {}).get("error")
    if isinstance(found, UnknownKey):
        if found.help:
            report.error(at, "unknown-key", f"unknown key `{at[-1]}`", found.help, on_key=True)
    elif isinstance(cause, MistakeError):
        on_key = cause.problem.code in ("unknown-key", "missing-key")
        report.add("error", (*at, *cause.inside), cause.problem, on_key=on_key)
    elif error["type"] == "missing":
        name = error["loc"][-1]
        owner = f"{at[-2]}.{at[-1]}" if isinstance(at[-1], int) else at[-1]
        report.error(at, "missing-key", f"`{owner}` needs `{name}`", f"add `{name}`", on_key=True)
    elif "list" in error["type"] or "tuple" in error["type"]:
        report.error(at, "wrong-type", f"expected a list, found {shown(found)}", "write [first, second]")
    else:  # plain values have parsers of their own, so pydantic itself checks only lists and mappings
        remedy = "write {key: value}, or indent its keys below it"
        report.error(at, "wrong-type", f"expected a mapping, found {shown(found)}", remedy)
