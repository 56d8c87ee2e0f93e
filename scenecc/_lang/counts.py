"""Whole numbers that can be random, such as `count`: how many instances an entity has."""

from dataclasses import replace
from typing import Annotated, Any

from scenecc import _limits
from scenecc._diagnostics import KeyPath
from scenecc._ir.values import Distribution, Value
from scenecc._lang.fields import number
from scenecc._lang.parsing import MistakeError, Parsed
from scenecc._lang.randomness import random_number


def random_whole_number(fixed: Parsed, noun: str) -> Parsed:
    """Parses to an int, or to a choice among whole numbers. The greatest of them sets an array's shape."""
    random = random_number(fixed)
    remedy = "write {uniform: [least, most]} or {choice: [...]}"

    def parse(written: Any) -> int | Value:
        if isinstance(written, list):
            raise MistakeError("wrong-type", f"this is a list, not a {noun}", remedy)
        if not isinstance(written, dict):
            return int(fixed.parse(written))
        if [key.lower() for key in written] == ["normal"]:
            message = f"a normal has no greatest value, and the greatest {noun} must be known when the scene is built"
            raise MistakeError("not-random", message, remedy)
        (distribution,) = random.parse(written).parts
        options = [option for (option,) in distribution.rows]
        if distribution.kind == "uniform":
            options = list(range(options[0], options[1] + 1))
        if len(set(options)) == 1:
            return int(options[0])
        return Value((Distribution("choice", tuple((float(option),) for option in options)),))

    return Parsed(parse, {"anyOf": [fixed.schema, random.schema["anyOf"][1]]})


InstanceCount = Annotated[int | Value, random_whole_number(number(0, _limits.COUNT, whole=True), "count")]


def most(count: int | Value | None) -> int | None:
    """How many instances are compiled."""
    return int(count.extremes[1]) if isinstance(count, Value) else count


def random_count(count: int | Value | None, at: KeyPath) -> Value | None:
    """`at` is the entity's place."""
    return replace(count, at=(*at, "count")) if isinstance(count, Value) else None
