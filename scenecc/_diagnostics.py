"""Diagnostics as values, and the report that gathers them while a scene is compiled."""

import contextlib
import dataclasses
import difflib
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from scenecc._faults import FaultError, Problem

KeyPath = tuple[str | int, ...]
"""Where a value sits in the scene, such as `("entities", "table", "size", 0)`."""

_EXCERPT_WIDTH = 120


@dataclass(frozen=True, kw_only=True)
class Diagnostic:
    """One mistake in a scene, or one doubt about it. `str()` gives the form that the command line prints."""

    severity: Literal["error", "warning"]
    code: str
    message: str
    help: str
    path: str | None = None
    """The scene file. It is None, like `line` and `column`, for a scene given as a mapping."""
    line: int | None = None
    column: int | None = None
    key: str = ""
    """The place in the scene, such as `entities.table.size`."""
    _excerpt: str = field(default="", repr=False, compare=False)

    def __str__(self) -> str:
        where = ":".join(str(part) for part in (self.path, self.line, self.column) if part is not None) or self.key
        margin = " " * len(str(self.line or ""))
        rows = [f"{self.severity}[{self.code}]: {printable(self.message)}"]
        rows += [f"{margin or ' '}--> {printable(where)}"] if where else []
        rows += [self._excerpt] if self._excerpt else []
        return "\n".join([*rows, f"{margin or ' '} = help: {printable(self.help)}"])


class SceneError(ValueError):
    """A scene, bundle or recording cannot be used. `diagnostics` holds every error and warning that was found."""

    def __init__(self, diagnostics: Iterable[Diagnostic]) -> None:
        self.diagnostics = tuple(diagnostics)
        super().__init__(self.diagnostics)

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.diagnostics))


def file_error(path: object, code: str, message: str, help: str) -> SceneError:
    """An error about a whole file or folder."""
    where = None if path is None else str(path)
    return SceneError([Diagnostic(severity="error", code=code, message=message, help=help, path=where)])


def printable(text: str) -> str:
    """Escapes control characters, so that a name can neither start a new line nor drive a terminal."""
    return "".join(
        char.encode("unicode_escape").decode() if unicodedata.category(char) in ("Cc", "Cs", "Zl", "Zp") else char
        for char in text
    )


def nearest(word: str, options: Iterable[str]) -> str | None:
    folded = {option.casefold(): option for option in sorted(options)}
    matches = difflib.get_close_matches(word.casefold(), folded, n=1, cutoff=0.6)
    return folded[matches[0]] if matches else None


def quoted(names: Iterable[str], most: int = 24) -> str:
    listed = [f"`{name}`" for name in names]
    return ", ".join(listed[:most]) + (f" and {len(listed) - most} more" if len(listed) > most else "")


def suggest(word: str, options: Iterable[str], prefix: str = "") -> str:
    """The remedy for an unknown name: the nearest valid one, or else all of them."""
    options = list(options)
    if match := nearest(word, options):
        return f"did you mean `{prefix}{match}`?"
    return f"use one of {quoted(prefix + option for option in options)}" if options else "there is none; remove this"


class Span(NamedTuple):
    """Counts from 1."""

    line: int
    column: int
    length: int = 1


@dataclass(frozen=True)
class Source:
    """A scene's text, and where each key and value stands in it."""

    path: str | None = None
    lines: tuple[str, ...] = ()
    keys: Mapping[KeyPath, Span] = field(default_factory=dict)
    values: Mapping[KeyPath, Span] = field(default_factory=dict)

    def locate(self, at: KeyPath, on_key: bool) -> Span | None:
        """The span of `at`, or of the nearest thing around it that was written."""
        for length in range(len(at), -1, -1):
            exact = length == len(at) and not on_key
            for table in (self.values, self.keys) if exact else (self.keys, self.values):
                if at[:length] in table:
                    return table[at[:length]]
        return Span(1, 1) if self.path else None

    def excerpt(self, span: Span) -> str:
        if span.line > len(self.lines):
            return ""
        start = max(0, span.column - 1 - _EXCERPT_WIDTH // 2) if span.column > _EXCERPT_WIDTH else 0
        text = self.lines[span.line - 1][start : start + 2 * _EXCERPT_WIDTH].replace("\t", "→")
        lead = len(printable(text[: span.column - 1 - start]))
        carets = "^" * max(1, min(span.length, len(text) - lead))
        margin = " " * len(str(span.line))
        return f"{margin} |\n{span.line} | {printable(text)}\n{margin} | {' ' * lead}{carets}"


class AlreadyReportedError(Exception):
    """Stops work that depends on a part of the scene whose mistake has been reported."""


class Report:
    """Collects diagnostics, each once, so that one run finds every mistake."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self._found: dict[object, Diagnostic] = {}

    def error(self, at: KeyPath | Span, code: str, message: str, help: str, *, on_key: bool = False) -> None:
        self.add("error", at, Problem(code, message, help), on_key=on_key)

    def warn(self, at: KeyPath | Span, code: str, message: str, help: str, *, on_key: bool = False) -> None:
        self.add("warning", at, Problem(code, message, help), on_key=on_key)

    def add(
        self, severity: Literal["error", "warning"], at: KeyPath | Span, problem: Problem, *, on_key: bool = False
    ) -> None:
        span = at if isinstance(at, Span) else self.source.locate(at, on_key)
        diagnostic = Diagnostic(
            severity=severity,
            **dataclasses.asdict(problem),
            path=self.source.path,
            line=span.line if span else None,
            column=span.column if span else None,
            key="" if isinstance(at, Span) else ".".join(map(str, at)),
            _excerpt=self.source.excerpt(span) if span else "",
        )
        # Instances and aliases reach the same text more than once.
        self._found.setdefault((span or at, problem.code, problem.message), diagnostic)

    @contextlib.contextmanager
    def catching(self, at: KeyPath) -> Iterator[None]:
        """Reports a fault raised inside, at its own place or else at `at`, and carries on after the block."""
        try:
            yield
        except FaultError as fault:
            self.add("error", fault.at if isinstance(fault, PlacedFaultError) else at, fault.problem)
        except AlreadyReportedError:
            pass

    @property
    def failed(self) -> bool:
        return any(found.severity == "error" for found in self._found.values())

    @property
    def diagnostics(self) -> tuple[Diagnostic, ...]:
        return tuple(sorted(self._found.values(), key=lambda found: (found.line or 0, found.column or 0)))


class PlacedFaultError(FaultError):
    """A fault that knows its place in the scene."""

    def __init__(self, at: KeyPath, code: str, message: str, help: str) -> None:
        super().__init__(code, message, help)
        self.at = at
