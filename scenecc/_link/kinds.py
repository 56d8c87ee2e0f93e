"""The table that each sort of kind is kept in."""

from collections.abc import Mapping
from typing import NoReturn, TypeVar

Row = TypeVar("Row")


class KindTable(dict[str, Row]):
    """From a kind's name to its row. A kind without a row is an error, and is never taken for another."""

    def __init__(self, noun: str, rows: Mapping[str, Row]) -> None:
        super().__init__(rows)
        self.noun = noun

    def __missing__(self, kind: str) -> NoReturn:
        raise LookupError(f"the table of {self.noun} kinds has no row for `{kind}`; it has {', '.join(self)}")
