"""The types of values that may be random: `{uniform: [lo, hi]}`, `{normal: [mean, std]}` and `{choice: [...]}`."""

from typing import Annotated, Any

from scenecc._diagnostics import suggest
from scenecc._ir.values import Distribution, Value
from scenecc._lang.fields import (
    NON_NEGATIVE,
    NUMBER,
    RANDOM_TAGS,
    MistakeError,
    Parsed,
    check_length,
    is_list,
    number,
    shown,
    vector,
    within,
)

SHARED_AS = "x-shared-as"
"""Names a part of the JSON schema that recurs."""


def _tagged(value: dict[str, Any], item: Parsed, lengths: tuple[int, ...]) -> tuple[Distribution, ...]:
    if len(value) != 1:
        raise MistakeError("wrong-type", "a random value has exactly one key", suggest("", RANDOM_TAGS))
    ((key, rows),) = value.items()
    tag: Any = key.lower()
    if tag not in RANDOM_TAGS:
        raise MistakeError("unknown-key", f"`{key}` is no kind of random value", suggest(key, RANDOM_TAGS), (key,))
    if not is_list(rows) or not rows or (tag != "choice" and len(rows) != 2):
        form = {"uniform": "[low, high]", "normal": "[mean, std]", "choice": "[first, second, ...]"}[tag]
        remedy = f"write {{{tag}: {form}}}, with decimal points"
        raise MistakeError("wrong-length", f"`{tag}` takes {form}, not {shown(rows)} like this", remedy, (key,))
    parsed: list[tuple[float, ...]] = []
    for index, row in enumerate(rows):
        kind = NON_NEGATIVE if tag == "normal" and index else item
        if is_list(row) and lengths != (1,):
            kind = vector(kind, *([len(parsed[0])] if parsed and len(parsed[0]) > 1 else lengths))
        numbers = within(key, lambda row: within(index, kind.parse, row), row)  # noqa: B023
        parsed.append(numbers if isinstance(numbers, tuple) else (numbers,))
    width = max(map(len, parsed))
    draw = Distribution(tag, tuple(row * (width // len(row)) for row in parsed))
    if tag == "uniform" and any(low > high for low, high in zip(*draw.rows, strict=True)):
        raise MistakeError("out-of-range", "the low end is above the high end", "swap them", (key,))
    return (draw,) * (lengths[0] if width == 1 else 1)


def _tagged_schema(name: str, row: dict[str, Any]) -> dict[str, Any]:
    pair = {"type": "array", "items": row, "minItems": 2, "maxItems": 2}
    options = {"uniform": pair, "normal": pair, "choice": {"type": "array", "items": row, "minItems": 1}}
    one_key = {"additionalProperties": False, "minProperties": 1, "maxProperties": 1}
    return {SHARED_AS: name, "type": "object", "properties": options, **one_key}


def random_number(item: Parsed) -> Parsed:
    def parse(value: Any) -> Value:
        return Value(_tagged(value, item, (1,))) if isinstance(value, dict) else Value.fixed([item.parse(value)])

    return Parsed(parse, {"anyOf": [item.schema, _tagged_schema("RandomNumber", {"type": "number"})]})


def random_vector(item: Parsed, *lengths: int) -> Parsed:
    """A list whose components may be random, or one tag whose rows are numbers or whole vectors."""
    component = random_number(item)

    def parse(value: Any) -> Value:
        if isinstance(value, dict):
            return Value(_tagged(value, item, lengths))
        check_length(value, lengths)
        return Value(tuple(within(index, component.parse, part).parts[0] for index, part in enumerate(value)))

    row = {"anyOf": [{"type": "number"}, vector(NUMBER, *lengths).schema]}
    return Parsed(
        parse, {"anyOf": [vector(component, *lengths).schema, _tagged_schema(f"RandomVector{max(lengths)}", row)]}
    )


def _color(value: Any) -> Value:
    try:
        color = _COLOR.parse(value)
    except MistakeError as mistake:
        if mistake.problem.code not in ("out-of-range", "wrong-type"):
            raise
        remedy = "write [red, green, blue] or [red, green, blue, alpha], each from 0 to 1 and low before high"
        raise MistakeError(mistake.problem.code, mistake.problem.message, remedy, mistake.inside) from None
    if len(color.nominal) == 3:
        return Value((*color.parts, Distribution("fixed", ((1.0,),))))
    last = color.parts[-1]
    alphas = [row[-1] for row in last.rows]
    if alphas[1] > 0 if last.kind == "normal" else len(set(alphas)) > 1:
        raise MistakeError("not-random", "alpha decides what sensors see, so it cannot be random", "fix the alpha")
    return color


_COLOR = random_vector(number(0, 1), 3, 4)
RANDOM_POINT = random_vector(NUMBER, 3)

RandomNumber = Annotated[Value, random_number(NUMBER)]
RandomPoint = Annotated[Value, RANDOM_POINT]
Color = Annotated[Value, Parsed(_color, _COLOR.schema)]
