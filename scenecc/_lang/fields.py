"""The types of plain values: what each accepts, how it complains, and how the JSON schema describes it."""

import math
import re
import unicodedata
from typing import Annotated, Any, get_args

from pydantic import BeforeValidator

from scenecc import _limits
from scenecc._diagnostics import suggest
from scenecc._lang.parsing import MistakeError, Parsed, is_list, refuse_random, shown, within
from scenecc._lang.paths import from_own_folder
from scenecc._lang.reader import Numeral, Quoted, parse_number, tidy

_SMALLEST = 1e-9  # a positive number below this is zero to a float32 simulation
_SEPARATORS = {"/": "enters an entity", ".": "picks a channel"}


def _finite(value: Any) -> float:
    refuse_random(value)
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
    low: float | None = None, high: float | None = None, *, positive: bool = False, whole: bool = False, unit: str = ""
) -> Parsed:
    """A number from `low` to `high`. Without `high`, scenecc's own limit on magnitudes applies."""
    ceiling = _limits.MAGNITUDE if high is None else high

    def parse(value: Any) -> float | int:
        found = _finite(value)
        if whole and not found.is_integer():
            remedy = f"write it in whole {unit}" if unit else "round it"
            raise MistakeError("not-whole", f"{shown(value)} is not a whole number", remedy)
        if positive and found < _SMALLEST:
            raise MistakeError("out-of-range", f"{shown(value)} is too small", "use a value greater than 0")
        if low is not None and found < low:
            raise MistakeError("out-of-range", f"{shown(value)} is too small", f"use a value at least {low:g}")
        if abs(found) > ceiling and (whole or high is None):
            message = f"{shown(value)} is beyond the limit of {ceiling:,.0f}"
            raise MistakeError("limit", message, f"use at most {ceiling:,.0f}")
        if found > ceiling:
            raise MistakeError("out-of-range", f"{shown(value)} is too large", f"use at most {ceiling:g}")
        return int(found) if whole else found

    schema: dict[str, Any] = {"type": "integer" if whole else "number"}
    if positive:
        schema["exclusiveMinimum"] = 0
    if low is not None:
        schema["minimum"] = low
    if high is not None and high != math.inf:
        schema["maximum"] = high
    return Parsed(parse, schema)


def check_length(value: Any, lengths: tuple[int, ...]) -> None:
    wanted = " or ".join(map(str, lengths))
    example = f"write {wanted} numbers in square brackets, with commas between them"
    if not isinstance(value, list):
        refuse_random(value)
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
    refuse_random(value)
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
    return from_own_folder(value, value.typed.strip(" ") if isinstance(value, Quoted) else text)


def check_name(name: str, forbidden: str) -> None:
    """`forbidden` holds the separators that the name may not have."""
    _text(name)
    if len(name) > _limits.NAME_LENGTH:
        raise MistakeError("limit", f"the name is beyond the limit of {_limits.NAME_LENGTH} characters", "shorten it")
    for char in forbidden:
        if char in name:
            raise MistakeError("bad-name", f"`{name}` holds `{char}`, which {_SEPARATORS[char]}", "use `_` instead")


def _flag(value: Any) -> bool:
    refuse_random(value)
    word = str(value).strip().lower() if isinstance(value, bool | str) else ""
    if word not in ("true", "false"):
        raise MistakeError("wrong-type", f"{shown(value)} is neither true nor false", "write `true` or `false`")
    return word == "true"


def words(literal: Any) -> BeforeValidator:
    """Accepts the words of a Literal in any letter case."""
    options = get_args(literal)

    def parse(value: Any) -> str:
        refuse_random(value)
        word = value.strip().lower() if isinstance(value, str) else ""
        if word not in options:
            raise MistakeError("unknown-value", f"{shown(value)} is not allowed here", suggest(word, options))
        return word

    return BeforeValidator(parse)


NUMBER, POSITIVE, NON_NEGATIVE = number(), number(positive=True), number(0)
LENGTH = number(1e-5)  # MuJoCo finds no mass in anything much smaller
NAME = Parsed(lambda value: tidy(_text(value)), {"type": "string"})
PATH = Parsed(_path, {"type": "string"})
FLAG = Parsed(_flag, {"type": "boolean"})
DIRECTION = vector(NUMBER, 3, nonzero=True)

Number = Annotated[float, NUMBER]
Positive = Annotated[float, POSITIVE]
NonNegative = Annotated[float, NON_NEGATIVE]
Length = Annotated[float, LENGTH]
Flag = Annotated[bool, FLAG]
Name = Annotated[str, NAME]
Names = Annotated[tuple[str, ...], listed(NAME)]
FilePath = Annotated[str, PATH]
Point = Annotated[tuple[float, float, float], vector(NUMBER, 3)]
FlatPoint = Annotated[tuple[float, ...], vector(NUMBER, 2, 3)]
Size = Annotated[tuple[float, float, float], vector(LENGTH, 3)]
Direction = Annotated[tuple[float, float, float], DIRECTION]
Quaternion = Annotated[tuple[float, float, float, float], vector(NUMBER, 4, nonzero=True)]
Side = Annotated[int, number(1, _limits.IMAGE_SIDE, whole=True)]
