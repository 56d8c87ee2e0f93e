"""The types of plain values: what each accepts, how it complains, and how the JSON schema describes it."""

import math
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, get_args

from pydantic import BeforeValidator, GetCoreSchemaHandler, GetJsonSchemaHandler
from pydantic_core import core_schema

from scenecc import _limits
from scenecc._diagnostics import KeyPath, suggest
from scenecc._faults import Problem
from scenecc._lang.reader import Numeral, Quoted, parse_number, tidy

RANDOM_TAGS = ("uniform", "normal", "choice")
_SMALLEST = 1e-9  # a positive number below this is zero to a float32 simulation


class MistakeError(ValueError):
    """Raised by validators; pydantic adds the place, to which `inside` is appended."""

    def __init__(self, code: str, message: str, help: str, inside: KeyPath = ()) -> None:
        super().__init__(message)
        self.problem, self.inside = Problem(code, message, help), inside


@dataclass(frozen=True, eq=False)
class Parsed:
    """Annotates a type with its parser, and with the JSON schema of what that accepts."""

    parse: Callable[[Any], Any]
    schema: dict[str, Any]

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> core_schema.CoreSchema:
        return core_schema.no_info_plain_validator_function(self.parse)

    def __get_pydantic_json_schema__(self, schema: Any, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        return dict(self.schema)


def within(step: str | int, parse: Callable[[Any], Any], value: Any) -> Any:
    """Parses a part of a value, so that a mistake points at that part."""
    try:
        return parse(value)
    except MistakeError as mistake:
        mistake.inside = (step, *mistake.inside)
        raise


def shown(value: Any) -> str:
    if isinstance(value, list | dict):
        return "a list" if isinstance(value, list) else "a mapping"
    if isinstance(value, int) and value.bit_length() > 128:
        return "a huge number"
    text = value.text if isinstance(value, Numeral) else str(value).lower() if isinstance(value, bool) else str(value)
    return "nothing" if value is None or not text else f"`{text[:60]}`"


def _refuse_random(value: Any) -> None:
    if isinstance(value, dict) and set(value) & set(RANDOM_TAGS):
        remedy = "write a fixed value; poses, colours, joints, mass, friction, speed and field of view can be random"
        raise MistakeError(
            "not-random", "this value is settled when the scene is built, so it cannot be random", remedy
        )


def _finite(value: Any) -> float:
    _refuse_random(value)
    number = parse_number(value) if isinstance(value, str) else value
    if isinstance(number, int) and not isinstance(number, bool):
        return float(max(-(10**100), min(number, 10**100)))
    if isinstance(number, float) and math.isfinite(number):
        return float(number)
    remedy = "write a plain number such as 0.5, in SI units and without arithmetic"
    if isinstance(value, str) and re.fullmatch(r"[-+]?\d+,\d+", value.strip()):
        remedy = f"use a decimal point: {value.replace(',', '.')}"
    raise MistakeError("not-a-number", f"{shown(value)} is not a finite number", remedy)


def number(
    low: float | None = None, high: float | None = None, *, positive: bool = False, whole: bool = False
) -> Parsed:
    ceiling = _limits.MAGNITUDE if high is None else high
    floor = _SMALLEST if positive else -ceiling if low is None else low

    def parse(value: Any) -> float | int:
        found = _finite(value)
        if whole and not found.is_integer():
            raise MistakeError("not-whole", f"{shown(value)} is not a whole number", "round it")
        if found < floor and (positive or low is not None):
            wanted = "greater than 0" if positive else f"at least {floor:g}"
            raise MistakeError("out-of-range", f"{shown(value)} is too small", f"use a value {wanted}")
        if abs(found) > ceiling and (whole or high is None):
            message = f"{shown(value)} is beyond the limit of {ceiling:,.0f}"
            raise MistakeError("limit", message, f"use at most {ceiling:,.0f}")
        if found > ceiling:
            raise MistakeError("out-of-range", f"{shown(value)} is too large", f"use at most {ceiling:g}")
        return int(found) if whole else found

    bounds = {
        "exclusiveMinimum": 0 if positive else None,
        "minimum": low,
        "maximum": None if high == math.inf else high,
    }
    schema = {"type": "integer" if whole else "number"} | {k: v for k, v in bounds.items() if v is not None}
    return Parsed(parse, schema)


def check_length(value: Any, lengths: tuple[int, ...]) -> None:
    wanted = " or ".join(map(str, lengths))
    example = f"write {wanted} numbers in square brackets, with commas between them"
    if not isinstance(value, list):
        _refuse_random(value)
        raise MistakeError("wrong-type", f"expected a list of {wanted} numbers, found {shown(value)}", example)
    if len(value) not in lengths:
        if len(value) > max(lengths) and all(isinstance(item, Numeral) and "." not in item.text for item in value):
            example = "use a decimal point, as in 1.2: a comma starts the next number"
        found = f"{len(value)} number{'' if len(value) == 1 else 's'}"
        raise MistakeError("wrong-length", f"found {found} where {wanted} belong", example)


def vector(item: Parsed, *lengths: int, nonzero: bool = False) -> Parsed:
    def parse(value: Any) -> tuple[Any, ...]:
        check_length(value, lengths)
        numbers = tuple(within(index, item.parse, part) for index, part in enumerate(value))
        if nonzero and math.hypot(*numbers) < 1e-6:
            raise MistakeError("out-of-range", "these numbers are all zero, so they give no direction", "change one")
        return numbers

    return Parsed(parse, {"type": "array", "items": item.schema, "minItems": min(lengths), "maxItems": max(lengths)})


def either(test: Callable[[Any], bool], first: Parsed, second: Parsed) -> Parsed:
    """`first` for values that pass `test`, and `second` for the rest."""
    return Parsed(
        lambda value: (first if test(value) else second).parse(value), {"anyOf": [first.schema, second.schema]}
    )


def is_list(value: Any) -> bool:
    return isinstance(value, list)


def listed(item: Parsed, *, least: int = 1) -> Parsed:
    """A list of items, or one item alone."""

    def parse(value: Any) -> tuple[Any, ...]:
        if not is_list(value):
            return (item.parse(value),)
        if len(value) < least:
            raise MistakeError("wrong-length", "the list is empty", "list at least one, or remove the key")
        return tuple(within(index, item.parse, part) for index, part in enumerate(value))

    return Parsed(parse, {"anyOf": [item.schema, {"type": "array", "items": item.schema, "minItems": least}]})


def _text(value: Any) -> str:
    _refuse_random(value)
    if isinstance(value, Numeral):
        return value.text
    if isinstance(value, int) and value.bit_length() < 64:
        return str(value).lower()
    if not isinstance(value, str) or not value.strip():
        raise MistakeError("wrong-type", f"expected a name, found {shown(value)}", "write one name, quoted if need be")
    if any(unicodedata.category(char) in ("Cc", "Cs", "Zl", "Zp") or char in "\ufffe\uffff" for char in value):
        remedy = "remove it; write a path with backslashes in single quotes"
        raise MistakeError("bad-name", f"{shown(value)} holds a control character", remedy)
    return value.strip()


def _path(value: Any) -> str:
    text = _text(value)
    return value.typed.strip(" ") if isinstance(value, Quoted) else text


def check_name(name: str, forbidden: str) -> None:
    _text(name)
    if len(name) > _limits.NAME_LENGTH:
        raise MistakeError("limit", f"the name is beyond the limit of {_limits.NAME_LENGTH} characters", "shorten it")
    for char in forbidden:
        if char in name:
            meaning = "enters an entity" if char == "/" else "picks a channel"
            raise MistakeError("bad-name", f"`{name}` holds `{char}`, which {meaning}", "use `_` instead")


def _flag(value: Any) -> bool:
    _refuse_random(value)
    word = str(value).strip().lower() if isinstance(value, bool | str) else ""
    if word not in ("true", "false"):
        raise MistakeError("wrong-type", f"{shown(value)} is neither true nor false", "write `true` or `false`")
    return word == "true"


def words(literal: Any) -> BeforeValidator:
    """Accepts the words of a Literal in any letter case."""
    options = get_args(literal)

    def parse(value: Any) -> str:
        _refuse_random(value)
        word = value.strip().lower() if isinstance(value, str) else ""
        if word not in options:
            raise MistakeError("unknown-value", f"{shown(value)} is not allowed here", suggest(word, options))
        return word

    return BeforeValidator(parse)


NUMBER, POSITIVE, NON_NEGATIVE = number(), number(positive=True), number(0)
LENGTH = number(1e-5)  # MuJoCo finds no mass in anything much smaller
NAME = Parsed(lambda value: tidy(_text(value)), {"type": "string"})
PATH = Parsed(_path, {"type": "string"})
DIRECTION = vector(NUMBER, 3, nonzero=True)

Number = Annotated[float, NUMBER]
Positive = Annotated[float, POSITIVE]
NonNegative = Annotated[float, NON_NEGATIVE]
Length = Annotated[float, LENGTH]
Flag = Annotated[bool, Parsed(_flag, {"type": "boolean"})]
Name = Annotated[str, NAME]
Names = Annotated[tuple[str, ...], listed(NAME)]
FilePath = Annotated[str, PATH]
Point = Annotated[tuple[float, float, float], vector(NUMBER, 3)]
FlatPoint = Annotated[tuple[float, ...], vector(NUMBER, 2, 3)]
Size = Annotated[tuple[float, float, float], vector(LENGTH, 3)]
Direction = Annotated[tuple[float, float, float], DIRECTION]
Quaternion = Annotated[tuple[float, float, float, float], vector(NUMBER, 4, nonzero=True)]
Count = Annotated[int, number(1, _limits.COUNT, whole=True)]
Side = Annotated[int, number(1, _limits.IMAGE_SIDE, whole=True)]
