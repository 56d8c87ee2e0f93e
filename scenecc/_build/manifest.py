"""The program as JSON, and the hashes that identify a scene."""

import dataclasses
import functools
import json
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import TypeAdapter

from scenecc._ir.program import Program
from scenecc._ir.world import World
from scenecc._link.compiled import Compiled, digest


def plain(value: Any, leave_out: tuple[str, ...] = ()) -> Any:
    """JSON's types, without fields at their defaults, so that adding a field changes no hash."""
    if dataclasses.is_dataclass(value):
        fields = ((field, getattr(value, field.name)) for field in dataclasses.fields(value))
        return {f.name: plain(v, leave_out) for f, v in fields if v != f.default and f.name not in leave_out}
    if isinstance(value, Mapping):
        return {name: plain(item, leave_out) for name, item in value.items()}
    if isinstance(value, tuple | list):
        return [plain(item, leave_out) for item in value]
    return value


@functools.cache
def _adapter() -> TypeAdapter[Program]:
    return TypeAdapter(Program)


def read_program(data: Any) -> Program:
    return _adapter().validate_python(data)


def _hash(data: Any) -> str:
    return digest(json.dumps(data, sort_keys=True).encode())


def seal(xml: str, assets: Mapping[str, bytes], program: Program) -> Compiled:
    """The XML and the program name every asset by its hash, so they alone decide the fingerprint."""
    return Compiled(xml, assets, program, _hash([xml, plain(program, ("source",))]))


def source_hash(world: World, file_hashes: Sequence[str]) -> str:
    """Leaves out where files are, and the last digits, in which maths libraries differ."""
    unplaced = ("folder", "file", "packages", "broken", "usual_size", "channels")
    rounded = json.loads(json.dumps(plain(world, unplaced)), parse_float=lambda text: f"{round(float(text), 9) + 0.0}")
    return _hash([rounded, [observation.channels for observation in world.observations], list(file_hashes)])
