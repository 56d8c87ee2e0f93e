"""What the parsers of values share: their type, the error that they raise, and ways to combine them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pydantic import GetCoreSchemaHandler, GetJsonSchemaHandler
from pydantic_core import core_schema

from scenecc._diagnostics import KeyPath
from scenecc._faults import Problem
from scenecc._lang.reader import Numeral

RANDOM_TAGS = ("uniform", "normal", "choice")


class MistakeError(ValueError):
    """Raised by validators; pydantic adds the place, to which `inside` is appended."""

    def __init__(self, code: str, message: str, help: str, inside: KeyPath = ()) -> None:
        super().__init__(message)
        self.problem = Problem(code, message, help)
        self.inside = inside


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
    """How a message refers to a value that the user wrote."""
    if isinstance(value, list):
        return "a list"
    if isinstance(value, dict):
        return "a mapping"
    if isinstance(value, bool):
        return f"`{str(value).lower()}`"
    if isinstance(value, int) and value.bit_length() > 128:
        return "a huge number"
    text = value.text if isinstance(value, Numeral) else str(value)
    if value is None or not text:
        return "nothing"
    return f"`{text[:60]}`"


def refuse_random(value: Any) -> None:
    if isinstance(value, dict) and set(value) & set(RANDOM_TAGS):
        message = "this value is settled when the scene is built, so it cannot be random"
        remedy = "write a fixed value; the language reference marks the keys that can be random"
        raise MistakeError("not-random", message, remedy)


def either(test: Callable[[Any], bool], first: Parsed, second: Parsed) -> Parsed:
    """`first` for values that pass `test`, and `second` for the rest."""

    def parse(value: Any) -> Any:
        return first.parse(value) if test(value) else second.parse(value)

    return Parsed(parse, {"anyOf": [first.schema, second.schema]})


def is_list(value: Any) -> bool:
    return isinstance(value, list)
