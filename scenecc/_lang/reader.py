"""Reads YAML 1.2 into plain values, remembering where each was written.

PyYAML only parses here. Its own composer follows YAML 1.1 (`on` is true, `010` is 8), keeps the last of two equal
keys, and puts no bound on what aliases expand to.
"""

import itertools
import os
import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from scenecc import _limits
from scenecc._diagnostics import Diagnostic, KeyPath, Report, SceneError, Source, Span, file_error
from scenecc._lang.text import as_typed, for_parser, read_lines
from scenecc._text import plain_spaces

_INTEGER = re.compile(r"[-+]?[0-9]{1,30}")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_NOT_FINITE = re.compile(r"[-+]?\.(inf|nan)", re.IGNORECASE)
_ESCAPED_SURROGATE = re.compile(r"\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}", re.IGNORECASE)
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_STANDARD_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("str", "int", "float", "bool", "null", "seq", "map")}


class Numeral(float):
    """A number that remembers its spelling, in case it turns out to be a name."""

    text: str

    def __new__(cls, text: str) -> "Numeral":
        number = super().__new__(cls, text.replace(".", "", 1) if _NOT_FINITE.fullmatch(text) else text)
        number.text = text
        return number


class Quoted(str):
    """Quoted text whose spaces were made plain. A path takes `typed` instead, since a file's name may hold any."""

    typed: str


def tidy(name: str) -> str:
    """One spelling for a name, however its accents were typed."""
    return unicodedata.normalize("NFC", name.strip())


@dataclass
class _Node:
    value: Any
    """A scalar, a list of nodes, or a mapping from names to (key, value) nodes."""
    span: Span
    text: str = ""
    size: int = 1
    depth: int = 1


def read_file(path: Path) -> tuple[Any, Report]:
    """Raises SceneError if the file is not YAML at all."""
    typed_lines, is_unicode = read_lines(path)
    data, report = _read_lines(typed_lines, str(path))
    if not is_unicode:
        line = next((n for n, row in enumerate(report.source.lines, 1) if not row.isascii()), 1)
        message = "the file is not UTF-8; it was read in a Western European code page"
        report.warn(Span(line, 1), "encoding", message, "save it as UTF-8")
    return data, report


def read_value(text: str) -> tuple[Any, tuple[Diagnostic, ...]]:
    """One value from a command line, and what is amiss in it. Only a written `null` gives None."""
    if text.strip().lower() in ("null", "~"):
        return None, ()
    data, report = _read_lines(text.split("\n"), None)
    return data, report.diagnostics


def _read_lines(typed_lines: list[str], path: str | None) -> tuple[Any, Report]:
    keys: dict[KeyPath, Span] = {}
    values: dict[KeyPath, Span] = {}
    report = Report(Source(path, tuple(map(for_parser, typed_lines)), keys, values))

    def unwrap(node: _Node, at: KeyPath) -> Any:
        values[at] = node.span
        if isinstance(node.value, list):
            return [unwrap(item, (*at, index)) for index, item in enumerate(node.value)]
        if isinstance(node.value, dict):
            keys.update({(*at, name): key.span for name, (key, _) in node.value.items()})
            return {name: unwrap(item, (*at, name)) for name, (_, item) in node.value.items()}
        # Below the sections, a key with nothing after it is a slip. Only a written `null` means "unset".
        return "" if node.value is None and not node.text and (len(at) > 1 or path is None) else node.value

    return unwrap(_Composer(typed_lines, report).document(), ()), report


def read_mapping(mapping: Any, depth: int = 1) -> tuple[Any, Report]:
    """Copies a scene given from Python, or its part at `depth`, into the plain values that a file would give."""
    budget = iter(range(_limits.NODES))

    def plain(value: Any, depth: int) -> Any:
        if depth > _limits.NESTING or next(budget, None) is None:
            message = f"the scene is beyond the limit of {_limits.NESTING} levels or {_limits.NODES:,} values"
            raise file_error(None, "limit", message, "check that it does not contain itself")
        if hasattr(value, "tolist"):
            value = value.tolist()
        if isinstance(value, Mapping):
            copy = {tidy(str(name)): plain(item, depth + 1) for name, item in value.items()}
            if len(copy) < len(value):
                raise file_error(None, "duplicate-key", f"two of the keys {list(value)} read the same", "rename one")
            return copy
        if isinstance(value, list | tuple):
            return [plain(item, depth + 1) for item in value]
        return os.fspath(value) if isinstance(value, os.PathLike) else value

    return plain(mapping, depth), Report(Source())


class _Composer:
    def __init__(self, typed_lines: list[str], report: Report) -> None:
        self.typed_lines = typed_lines
        self.report = report
        text = "\n".join(report.source.lines)
        self.events = _events(text)
        self.anchors: dict[str, _Node] = {}

    def fatal(self, span: Span, code: str, message: str, help: str) -> SceneError:
        self.report.error(span, code, message, help)
        return SceneError(self.report.diagnostics)

    def too_deep(self, span: Span) -> SceneError:
        return self.fatal(
            span, "limit", f"values are nested deeper than the limit of {_limits.NESTING}", "flatten them"
        )

    def document(self) -> _Node:
        self.check_characters()
        root = _Node(None, Span(1, 1))
        try:
            for event in self.events:
                if isinstance(event, yaml.NodeEvent):
                    node = self.node(event, 1)
                    if root.value is not None and node.value is not None:
                        raise self.fatal(node.span, "syntax", "a second document starts here", "remove the `---`")
                    if node.value is not None:
                        root = node
        except yaml.MarkedYAMLError as error:
            mark = error.problem_mark or error.context_mark
            line = min(mark.line + 1, len(self.report.source.lines)) if mark else 1
            context = f" ({error.context}, from line {error.context_mark.line + 1})" if error.context_mark else ""
            first = error.context_mark.line if error.context_mark else line - 1
            remedy = _syntax_remedy("\n".join(self.report.source.lines[first:line]))
            span = Span(line, mark.column + 1 if mark else 1)
            if "nesting depth" in str(error.problem):  # the scanner reads ahead, and may meet its own limit first
                raise self.too_deep(span) from None
            raise self.fatal(span, "syntax", f"{error.problem}{context}", remedy) from None
        return root

    def check_characters(self) -> None:
        for number, line in enumerate(self.report.source.lines, 1):
            if found := re.search(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ufffe\uffff]", line):
                message = f"the control character U+{ord(found[0]):04X} is not allowed"
                raise self.fatal(Span(number, found.start() + 1), "syntax", message, "remove it, and save as UTF-8")
        tabbed = [(number, line) for number, line in enumerate(self.report.source.lines, 1) if "\t" in line]
        if tabbed:
            more = f", as are {len(tabbed) - 1} more" if tabbed[1:] else ""
            span = Span(tabbed[0][0], tabbed[0][1].index("\t") + 1)
            raise self.fatal(span, "tab", f"this line is indented with a tab{more}", "indent with spaces")

    def node(self, event: Any, depth: int) -> _Node:
        span = _span(event.start_mark, event.end_mark)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                message = f"`*{event.anchor}` names no finished anchor above it"
                raise self.fatal(span, "syntax", message, "define the anchor first, or quote a text that starts with *")
            return self.anchors[event.anchor]
        if event.tag not in (None, "!") and event.tag not in _STANDARD_TAGS:
            raise self.fatal(span, "syntax", f"the tag `{event.tag}` is not allowed", "write plain values")
        if isinstance(event, yaml.ScalarEvent):
            is_text = event.tag.endswith("str") if event.tag else bool(event.style)
            node = _Node(self.text(event) if is_text else _scalar(event.value), span, event.value)
        else:
            node = self.collection(event, depth)
        if event.anchor:
            self.anchors[event.anchor] = node
        return node

    def text(self, event: Any) -> str:
        start, end = event.start_mark, event.end_mark
        if event.style not in ("'", '"') or start.line != end.line:
            return event.value
        line = self.typed_lines[start.line]
        if line == self.report.source.lines[start.line]:
            return event.value
        # An anchor or a tag may come before the opening quote.
        inside = as_typed(line, start.column, end.column).partition(event.style)[2][:-1]
        quoted = Quoted(event.value)
        quoted.typed = _unquote(inside, event.style)
        return quoted

    def collection(self, start: Any, depth: int) -> _Node:
        node = _Node([], _span(start.start_mark, start.end_mark))
        for event in self.events:
            if depth + node.depth - 1 > _limits.NESTING:
                raise self.too_deep(node.span)
            if node.size > _limits.NODES:
                message = f"with its aliases expanded, the file is beyond the limit of {_limits.NODES:,} values"
                raise self.fatal(node.span, "limit", message, "use `count` for many equal entities")
            if isinstance(event, yaml.CollectionEndEvent):
                node.span = _span(start.start_mark, event.end_mark)
                break
            child = self.node(event, depth + 1)
            node.value.append(child)
            node.size += child.size
            node.depth = max(node.depth, child.depth + 1)
        if isinstance(start, yaml.MappingStartEvent):
            node.value = self.pairs(node.value[::2], node.value[1::2])
        elif start.flow_style:
            self.check_commas(node.value)
        return node

    def pairs(self, keys: list[_Node], values: list[_Node]) -> dict[str, tuple[_Node, _Node]]:
        own: dict[str, tuple[_Node, _Node]] = {}
        merged: dict[str, tuple[_Node, _Node]] = {}
        for index, (key, value) in enumerate(zip(keys, values, strict=True)):
            name = tidy(key.text)
            if isinstance(key.value, list | dict):
                self.report.error(key.span, "syntax", "a key must be a name", "remove the extra brackets")
            elif key.text == "<<":
                for base in value.value if isinstance(value.value, list) else [value]:
                    if not isinstance(base.value, dict):
                        raise self.fatal(key.span, "syntax", "`<<` merges mappings only", "give it `*anchor`")
                    merged = base.value | merged
            elif index and value.value is None and _split_by_comma(values[index - 1], key):
                # `{radius: 0,3}` parses as two keys. Rejoined, it is one mistake.
                whole = values[index - 1]
                whole.value = f"{whole.text},{key.text}"
            elif name in own:
                message = f"`{name}` is defined twice; its first definition is on line {own[name][0].span.line}"
                self.report.error(key.span, "duplicate-key", message, "rename or remove one of them")
            else:
                own[name] = key, value
        return merged | own

    def check_commas(self, items: list[_Node]) -> None:
        """`[0,5, 1]` has three numbers for YAML, and very likely two for its author."""
        tight = [(a, b) for a, b in itertools.pairwise(items) if _split_by_comma(a, b)]
        if len(items) != 3 or len(tight) != 1 or not all(_INTEGER.fullmatch(item.text) for item in items):
            return
        width_without_spaces = len(items[0].text + items[1].text) + 2
        other_comma_is_spaced = items[2].span.column - items[0].span.column > width_without_spaces
        first, second = (node.text for node in tight[0])
        if other_comma_is_spaced and float(second):
            remedy = f"write `{first}.{second}` with a decimal point, or put a space after the comma"
            self.report.warn(tight[0][0].span, "decimal-comma", f"`{first},{second}` was read as two numbers", remedy)


def _events(text: str) -> Iterator[Any]:
    if not _ESCAPED_SURROGATE.search(text):
        yield from yaml.parse(text, Loader=getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        return
    # JSON escapes a character beyond U+FFFF as two halves. libyaml refuses them, and the slower parser hands them on.
    loader = yaml.SafeLoader(text)
    mark = None
    try:
        while event := loader.get_event():  # type: ignore[no-untyped-call]
            if isinstance(event, yaml.ScalarEvent):
                mark = event.start_mark
                event.value = _join_surrogates(event.value)
                mark = None
            yield event
    except (ValueError, OverflowError):
        problem = "found an escape that is no Unicode character"
        raise yaml.MarkedYAMLError(problem=problem, problem_mark=mark or loader.get_mark()) from None  # type: ignore


def _join_surrogates(text: str) -> str:
    return text.encode("utf-16", "surrogatepass").decode("utf-16")


def _unquote(inside: str, quote: str) -> str:
    """Resolves the escapes in what stands between two quotes, and changes nothing else."""
    if quote == "'":
        return inside.replace("''", "'")
    escapes = r"\\(x..|u....|U........|.)"
    return _join_surrogates(re.sub(escapes, lambda escape: yaml.safe_load(f'"{plain_spaces(escape[0])}"'), inside))


def _syntax_remedy(text: str) -> str:
    if re.search(r"^ *```", text, re.MULTILINE):
        return "remove the lines of ``` that came along from Markdown"
    if re.search(r'"[^"\n]*\\', text):
        return "in double quotes a backslash starts an escape; use single quotes, or forward slashes"
    if re.search(r": #\w", text):
        return "`#` starts a comment; write a color as [red, green, blue], each from 0 to 1"
    return "check the indentation, the space after each `:`, and that brackets and quotes are closed"


def _split_by_comma(first: _Node, second: _Node) -> bool:
    adjacent = second.span[:2] == (first.span.line, first.span.column + first.span.length + 1)
    return adjacent and bool(_INTEGER.fullmatch(first.text)) and bool(re.fullmatch("[0-9]+", second.text))


def _span(start: Any, end: Any) -> Span:
    return Span(start.line + 1, start.column + 1, end.column - start.column if end.line == start.line else 1)


def _scalar(text: str) -> Any:
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    return Numeral(text) if _FLOAT.fullmatch(text) or _NOT_FINITE.fullmatch(text) else text


def is_plain_text(text: str) -> bool:
    """Whether it is read as text without quotes, and not as a number or a word such as `null`."""
    return isinstance(_scalar(text), str)


def parse_number(text: str) -> Numeral | None:
    """Reads a number that was quoted, or typed with a typographic minus."""
    text = text.strip().replace("\u2212", "-")
    return Numeral(text) if _FLOAT.fullmatch(text) else None
