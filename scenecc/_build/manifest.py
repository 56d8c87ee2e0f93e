"""The program as JSON, and the hashes that identify a scene."""

import dataclasses
import functools
import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pydantic import TypeAdapter

from scenecc._ir.program import Program
from scenecc._ir.world import World
from scenecc._link.compiled import Compiled, digest


def plain(value: Any, leave_out: tuple[str, ...] = ()) -> Any:
    """JSON's types, without fields at their defaults, so that adding a field changes no hash.

    Fields whose names are in `leave_out` are dropped at every depth.
    """
    if dataclasses.is_dataclass(value):
        return {
            field.name: plain(getattr(value, field.name), leave_out)
            for field in dataclasses.fields(value)
            if field.name not in leave_out and getattr(value, field.name) != field.default
        }
    if isinstance(value, Mapping):
        return {name: plain(item, leave_out) for name, item in value.items()}
    if isinstance(value, tuple | list):
        return [plain(item, leave_out) for item in value]
    return value


@functools.cache
def _adapter() -> TypeAdapter[Program]:
    return TypeAdapter(Program)


def read_program(data: Any) -> Program:
    """Passes over fields that the program lacks, which `unknown_fields` finds. Raises pydantic's ValidationError."""
    return _adapter().validate_python(data)


def unknown_fields(data: Any, parsed: Any, at: str) -> Iterator[str]:
    """The path of each field of the JSON `data` that has no place in `parsed`, which was read from it.

    If pydantic forbade them instead, it would also list the fields that each other member of a union lacks.
    """
    if dataclasses.is_dataclass(parsed):
        known = {field.name for field in dataclasses.fields(parsed)}
        for name, item in data.items():
            if name in known:
                yield from unknown_fields(item, getattr(parsed, name), f"{at}.{name}")
            else:
                yield f"{at}.{name}"
    elif isinstance(parsed, tuple):
        for position, (item, parsed_item) in enumerate(zip(data, parsed, strict=True)):
            yield from unknown_fields(item, parsed_item, f"{at}.{position}")


def _hash(data: Any) -> str:
    return digest(json.dumps(data, sort_keys=True).encode())


def fingerprint(xml: str, program: Mapping[str, Any]) -> str:
    """Part of the bundle's format. It hashes the program's JSON, so later fields and defaults cannot change it.

    The XML and the program name every asset by its hash, so they alone decide it.
    """
    without_source = {name: value for name, value in program.items() if name != "source"}
    return _hash([xml, without_source])


def seal(xml: str, assets: Mapping[str, bytes], program: Program) -> Compiled:
    return Compiled(xml, assets, program, fingerprint(xml, plain(program)))


def _rounded(number: str) -> str:
    return str(round(float(number), 9) + 0.0)  # adding zero turns -0.0 into 0.0


def source_hash(world: World, file_hashes: Sequence[str]) -> str:
    """Leaves out the engine, where files are, and the last digits, in which math libraries differ."""
    world = dataclasses.replace(world, engine=None, insists_on_mjx=False)
    description = plain(world, leave_out=("folder", "file", "files", "packages", "broken", "usual_size", "channels"))
    rounded = json.loads(json.dumps(description), parse_float=_rounded)
    observed_channels = [observation.channels for observation in world.observations]
    return _hash([rounded, observed_channels, list(file_hashes)])
