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
_UNPRINTABLE = ("Cc", "Cs", "Zl", "Zp")  # Unicode's controls, surrogates, and line and paragraph separators


@dataclass(frozen=True, kw_only=True)
class Diagnostic:
    """One error or warning about a scene. `str()` gives the form that the command line prints."""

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
        position = [str(part) for part in (self.path, self.line, self.column) if part is not None]
        location = ":".join(position) or self.key
        margin = " " * len(str(self.line or 1))
        rows = [f"{self.severity}[{self.code}]: {printable(self.message)}"]
        if location:
            rows.append(f"{margin}--> {printable(location)}")
        if self._excerpt:
            rows.append(self._excerpt)
        rows.append(f"{margin} = help: {printable(self.help)}")
        return "\n".join(rows)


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
    return "".join(map(_escaped, text))


def _escaped(char: str) -> str:
    if unicodedata.category(char) in _UNPRINTABLE:
        return char.encode("unicode_escape").decode()
    return char


def nearest(word: str, options: Iterable[str]) -> str | None:
    """The option that `word` is most likely a misspelling of, in any case, if one is close."""
    folded = {option.casefold(): option for option in sorted(options)}
    matches = difflib.get_close_matches(word.casefold(), folded, n=1, cutoff=0.6)
    return folded[matches[0]] if matches else None


def quoted(names: Iterable[str], most: int = 24) -> str:
    """Lists names for a message, and only counts those after the first `most`."""
    listed = [f"`{name}`" for name in names]
    text = ", ".join(listed[:most])
    if len(listed) > most:
        text += f" and {len(listed) - most} more"
    return text


def suggest(word: str, options: Iterable[str], prefix: str = "") -> str:
    """The remedy for an unknown name: the nearest valid one, or else all of them."""
    options = list(options)
    if match := nearest(word, options):
        return f"did you mean `{prefix}{match}`?"
    if not options:
        return "there is none; remove this"
    return f"use one of {quoted(prefix + option for option in options)}"


class Span(NamedTuple):
    """A stretch of one line of text. Lines and columns count from 1."""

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
    has_lines: bool = True
    """False for a model that stands for a scene, whose lines are not the scene's."""

    def locate(self, at: KeyPath, on_key: bool) -> Span | None:
        """The span of `at`, or of the nearest thing around it that was written."""
        if not on_key and at in self.values:
            return self.values[at]
        for length in range(len(at), -1, -1):
            enclosing = at[:length]
            if enclosing in self.keys:
                return self.keys[enclosing]
            if enclosing in self.values:
                return self.values[enclosing]
        return Span(1, 1) if self.path and self.has_lines else None

    def excerpt(self, span: Span) -> str:
        """The span's line, with carets under the span. A long line is cut to the part around it."""
        if span.line > len(self.lines):
            return ""
        start = 0
        if span.column > _EXCERPT_WIDTH:
            start = span.column - 1 - _EXCERPT_WIDTH // 2
        text = self.lines[span.line - 1][start : start + 2 * _EXCERPT_WIDTH].replace("\t", "→")
        indent = len(printable(text[: span.column - 1 - start]))
        carets = "^" * max(1, min(span.length, len(text) - indent))
        margin = " " * len(str(span.line))
        return f"{margin} |\n{span.line} | {printable(text)}\n{margin} | {' ' * indent}{carets}"


class AlreadyReportedError(Exception):
    """Stops work that depends on a part of the scene whose mistake has been reported."""


class Report:
    """Collects diagnostics, each once, so that one run finds every mistake."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.muted: frozenset[str] = frozenset()
        """The codes of warnings that do not concern this scene."""
        self._found: dict[object, Diagnostic] = {}

    def error(self, at: KeyPath | Span, code: str, message: str, help: str, *, on_key: bool = False) -> None:
        self.add("error", at, Problem(code, message, help), on_key=on_key)

    def warn(self, at: KeyPath | Span, code: str, message: str, help: str, *, on_key: bool = False) -> None:
        self.add("warning", at, Problem(code, message, help), on_key=on_key)

    def add(
        self, severity: Literal["error", "warning"], at: KeyPath | Span, problem: Problem, *, on_key: bool = False
    ) -> None:
        """`on_key` points at the key that `at` ends with, and not at its value."""
        self.add_in(self.source, severity, at, problem, on_key=on_key)

    def add_in(
        self,
        source: Source,
        severity: Literal["error", "warning"],
        at: KeyPath | Span,
        problem: Problem,
        *,
        on_key: bool,
    ) -> None:
        if severity == "warning" and problem.code in self.muted:
            return
        span: Span | None
        if isinstance(at, Span):
            span = at
            key = ""
        else:
            span = source.locate(at, on_key)
            key = ".".join(map(str, at))
        diagnostic = Diagnostic(severity=severity, path=source.path, key=key, **dataclasses.asdict(problem))
        if span is not None:
            excerpt = source.excerpt(span)
            diagnostic = dataclasses.replace(diagnostic, line=span.line, column=span.column, _excerpt=excerpt)
        # Instances and aliases reach the same text more than once.
        self._found.setdefault((source.path, span or at, problem.code, problem.message), diagnostic)

    def include(self, diagnostics: Iterable[Diagnostic]) -> None:
        """Takes in what another report has found."""
        self._found |= {diagnostic: diagnostic for diagnostic in diagnostics}

    @contextlib.contextmanager
    def catching(self, at: KeyPath) -> Iterator[None]:
        """Reports a fault raised inside, at its own place or else at `at`, and carries on after the block."""
        try:
            yield
        except PlacedFaultError as fault:
            self.add("error", fault.at, fault.problem)
        except FaultError as fault:
            self.add("error", at, fault.problem)
        except AlreadyReportedError:
            pass

    @property
    def failed(self) -> bool:
        return any(found.severity == "error" for found in self._found.values())

    @property
    def diagnostics(self) -> tuple[Diagnostic, ...]:
        """File by file, in the order of their lines."""
        found = self._found.values()
        return tuple(sorted(found, key=lambda each: (each.path or "", each.line or 0, each.column or 0)))


class PlacedFaultError(FaultError):
    """A fault that knows its place in the scene."""

    def __init__(self, at: KeyPath, code: str, message: str, help: str) -> None:
        super().__init__(code, message, help)
        self.at = at
