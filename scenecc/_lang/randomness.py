"""Domain randomization: values written `{uniform: [low, high]}`, `{normal: [mean, std]}` or `{choice: [...]}`."""

from typing import Annotated, Any

from scenecc._diagnostics import suggest
from scenecc._ir.values import Distribution, Value
from scenecc._lang.fields import LENGTH, NON_NEGATIVE, NUMBER, check_length, number, vector
from scenecc._lang.parsing import RANDOM_TAGS, MistakeError, Parsed, is_list, shown, within

SHARED_AS = "x-shared-as"
"""Names a part of the JSON schema that recurs."""
_FORMS = {"uniform": "[low, high]", "normal": "[mean, std]", "choice": "[first, second, ...]"}


def _distributions(value: dict[str, Any], item: Parsed, lengths: tuple[int, ...]) -> tuple[Distribution, ...]:
    """Parses `{tag: rows}` for a vector of one of `lengths`: one distribution, or one for each component."""
    if len(value) != 1:
        raise MistakeError("wrong-type", "a random value has exactly one key", suggest("", RANDOM_TAGS))
    ((key, rows),) = value.items()
    tag: Any = key.lower()
    if tag not in RANDOM_TAGS:
        remedy = suggest(key, RANDOM_TAGS)
        raise MistakeError("unknown-key", f"`{key}` is no kind of random value", remedy, inside=(key,))
    if not is_list(rows) or not rows or (tag != "choice" and len(rows) != 2):
        message = f"`{tag}` takes {_FORMS[tag]}, not {shown(rows)} like this"
        remedy = f"write {{{tag}: {_FORMS[tag]}}}, with decimal points"
        raise MistakeError("wrong-length", message, remedy, inside=(key,))

    parsed = within(key, lambda rows: _rows(tag, rows, item, lengths), rows)
    width = max(map(len, parsed))
    distribution = Distribution(tag, tuple(row * (width // len(row)) for row in parsed))  # a number fills its row
    if tag == "uniform" and any(low > high for low, high in zip(*distribution.rows, strict=True)):
        raise MistakeError("out-of-range", "the low end is above the high end", "swap them", inside=(key,))
    if width == 1:
        return (distribution,) * lengths[0]
    return (distribution,)


def _rows(tag: str, rows: list[Any], item: Parsed, lengths: tuple[int, ...]) -> list[tuple[float, ...]]:
    """Each row is a number or a whole vector."""
    parsed: list[tuple[float, ...]] = []
    for index, row in enumerate(rows):
        is_std = tag == "normal" and index == 1
        component = NON_NEGATIVE if is_std else item
        if not is_list(row) or lengths == (1,):
            parsed.append((within(index, component.parse, row),))
            continue
        if parsed and len(parsed[0]) > 1:
            lengths = (len(parsed[0]),)
        parsed.append(within(index, vector(component, *lengths).parse, row))
    return parsed


def _distribution_schema(name: str, row: dict[str, Any]) -> dict[str, Any]:
    pair = {"type": "array", "items": row, "minItems": 2, "maxItems": 2}
    options = {"uniform": pair, "normal": pair, "choice": {"type": "array", "items": row, "minItems": 1}}
    one_key = {"additionalProperties": False, "minProperties": 1, "maxProperties": 1}
    return {SHARED_AS: name, "type": "object", "properties": options, **one_key}


def random_number(item: Parsed) -> Parsed:
    def parse(value: Any) -> Value:
        if isinstance(value, dict):
            return Value(_distributions(value, item, lengths=(1,)))
        return Value.fixed([item.parse(value)])

    return Parsed(parse, {"anyOf": [item.schema, _distribution_schema("RandomNumber", {"type": "number"})]})


def random_vector(item: Parsed, *lengths: int) -> Parsed:
    """A list whose components may be random, or one tag whose rows are numbers or whole vectors."""
    component = random_number(item)

    def parse(value: Any) -> Value:
        if isinstance(value, dict):
            return Value(_distributions(value, item, lengths))
        check_length(value, lengths)
        return Value(tuple(within(index, component.parse, part).parts[0] for index, part in enumerate(value)))

    row = {"anyOf": [{"type": "number"}, vector(NUMBER, *lengths).schema]}
    whole_vector = _distribution_schema(f"RandomVector{max(lengths)}", row)
    return Parsed(parse, {"anyOf": [vector(component, *lengths).schema, whole_vector]})


def _numbers(value: Any) -> Value:
    """One number, or a vector of the length that it is written with."""
    if isinstance(value, dict):
        rows = [row for rows in value.values() if is_list(rows) for row in rows if is_list(row)]
        length = len(rows[0]) if rows else None
    else:
        length = len(value) if is_list(value) else None
    if length == 0:
        raise MistakeError("wrong-length", "the list is empty", "write at least one number")
    parsed: Value = (_NUMBER if length is None else random_vector(NUMBER, length)).parse(value)
    return parsed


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
    if _last_component_varies(color.parts[-1]):
        raise MistakeError("not-random", "alpha decides what sensors see, so it cannot be random", "fix the alpha")
    return color


def _last_component_varies(distribution: Distribution) -> bool:
    column = [row[-1] for row in distribution.rows]
    if distribution.kind == "normal":
        _, std = column
        return std > 0
    return len(set(column)) > 1


_COLOR = random_vector(number(0, 1), 3, 4)
_NUMBER = random_number(NUMBER)
_ROW = {"anyOf": [{"type": "number"}, {"type": "array", "items": {"type": "number"}, "minItems": 1}]}
_NUMBERS_SCHEMA = {
    "anyOf": [
        NUMBER.schema,
        {"type": "array", "items": _NUMBER.schema, "minItems": 1},
        _distribution_schema("RandomVector", _ROW),
    ]
}
RANDOM_POINT = random_vector(NUMBER, 3)

RandomNumber = Annotated[Value, _NUMBER]
RandomNumbers = Annotated[Value, Parsed(_numbers, _NUMBERS_SCHEMA)]
Friction = Annotated[Value, random_number(number(1e-4))]
RandomLength = Annotated[Value, random_number(LENGTH)]
RandomSize = Annotated[Value, random_vector(LENGTH, 3)]
RandomPoint = Annotated[Value, RANDOM_POINT]
Color = Annotated[Value, Parsed(_color, _COLOR.schema)]
