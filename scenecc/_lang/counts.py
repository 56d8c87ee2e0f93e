"""`count`: how many instances an entity has, which can be random."""

from dataclasses import replace
from typing import Annotated, Any

from scenecc import _limits
from scenecc._diagnostics import KeyPath
from scenecc._ir.values import Distribution, Value
from scenecc._lang.fields import number
from scenecc._lang.parsing import MistakeError, Parsed
from scenecc._lang.randomness import random_number

_FIXED = number(0, _limits.COUNT, whole=True)
_RANDOM = random_number(_FIXED)


def _count(written: Any) -> int | Value:
    """A random count becomes a choice."""
    if isinstance(written, list):
        raise MistakeError(
            "wrong-type", "this is a list, not a count", "write {uniform: [least, most]} or {choice: [...]}"
        )
    if not isinstance(written, dict):
        return int(_FIXED.parse(written))
    if [key.lower() for key in written] == ["normal"]:
        message = "a normal has no greatest value, and the most instances must be known when the scene is built"
        raise MistakeError("not-random", message, "write {uniform: [least, most]} or {choice: [...]}")
    (distribution,) = _RANDOM.parse(written).parts
    counts = [count for (count,) in distribution.rows]
    if distribution.kind == "uniform":
        counts = list(range(counts[0], counts[1] + 1))
    if len(set(counts)) == 1:
        return int(counts[0])
    return Value((Distribution("choice", tuple((float(count),) for count in counts)),))


InstanceCount = Annotated[int | Value, Parsed(_count, {"anyOf": [_FIXED.schema, _RANDOM.schema["anyOf"][1]]})]


def most(count: int | Value | None) -> int | None:
    """How many instances are compiled."""
    return int(count.extremes[1]) if isinstance(count, Value) else count


def random_count(count: int | Value | None, at: KeyPath) -> Value | None:
    """`at` is the entity's place."""
    return replace(count, at=(*at, "count")) if isinstance(count, Value) else None
