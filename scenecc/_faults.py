"""Problems found by code that does not know its place in the scene file. The caller adds that."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Problem:
    """A stable kebab-case code, the fault, and its remedy."""

    code: str
    message: str
    help: str


class FaultError(Exception):
    """Raised for a problem that stops the work in hand."""

    def __init__(self, code: str, message: str, help: str) -> None:
        super().__init__(message)
        self.problem = Problem(code, message, help)
