"""A calibration file in YAML, JSON or XML, as a tree of texts that know their lines."""

import math
import re
from dataclasses import dataclass, field
from pathlib import Path
from xml.parsers import expat

import yaml

from scenecc import _limits
from scenecc._faults import FaultError
from scenecc._text import decode, plain_spaces

_AS_SAVED = "name the file as ROS, OpenCV or Kalibr saved it"


@dataclass
class Entry:
    path: Path
    line: int
    name: str = "the file"
    words: list[tuple[str, int]] = field(default_factory=list)
    """A value, or the items of a list and of the lists in it, each with its line."""
    children: dict[str, "Entry"] = field(default_factory=dict)
    """By name, in lower case and without underscores, since `camera_matrix` is also saved as `cameraMatrix`."""

    def located(self, message: str) -> str:
        return f"{self.path}:{self.line}: {message}"

    def fault(self, message: str, remedy: str, code: str = "bad-calibration") -> FaultError:
        return FaultError(code, self.located(message), remedy)

    def add(self, name: str, line: int) -> "Entry":
        child = Entry(self.path, line, name)
        if name != "_" and (first := self.find(name)):  # XML names a list's items `_`
            raise child.fault(f"`{name}` is also on line {first.line}", "remove one of them")
        self.children[_comparable(name)] = child
        return child

    def find(self, *names: str) -> "Entry | None":
        return next((self.children[name] for name in map(_comparable, names) if name in self.children), None)

    def need(self, *names: str) -> "Entry":
        if found := self.find(*names):
            return found
        raise self.fault(f"there is no `{names[0]}`", f"add it, or {_AS_SAVED}")

    @property
    def text(self) -> str:
        return " ".join(word for word, _ in self.words).strip('" ')

    def numbers(self, *lengths: int) -> list[float]:
        """Those of a list, or of a matrix's `data`. Without `lengths`, there may be any number."""
        holder = self.need("data") if self.children else self
        numbers = [Entry(self.path, line, self.name)._number(word) for word, line in holder.words]
        if self.find("rows") and self.find("cols") and not lengths:
            lengths = (int(self.need("rows").numbers(1)[0] * self.need("cols").numbers(1)[0]),)
        if lengths and len(numbers) not in lengths:
            message = f"`{self.name}` has {len(numbers)} numbers where {' or '.join(map(str, lengths))} belong"
            raise holder.fault(message, "write each once, with a decimal point, and commas between them")
        return numbers

    def _number(self, word: str) -> float:
        try:
            number = float(word)
        except ValueError:
            number = math.nan
        if not abs(number) <= _limits.MAGNITUDE:
            message = f"`{word[:60]}` in `{self.name}` is not a number of at most {_limits.MAGNITUDE:,.0f}"
            raise self.fault(message, "write a plain number such as 0.5")
        return number


def _comparable(name: str) -> str:
    return name.strip().lower().replace("_", "")


def read_document(path: Path) -> Entry:
    """Of the messages that `ros2 topic echo` prints, the first is read."""
    root = Entry(path, 1)
    if path.stat().st_size > _limits.FILE_BYTES:
        message = f"the file is larger than the limit of {_limits.FILE_BYTES:,} bytes"
        raise root.fault(message, "save the calibration without its image points", "limit")
    lines = re.split(r"\r*\n|\r", decode(path.read_bytes()).text)
    text = "\n".join(map(plain_spaces, lines))
    if text.lstrip().startswith("<"):
        _read_xml(text, root)
        return root
    if not text.lstrip().startswith("{"):  # JSON's indentation means nothing
        _refuse_tabs(lines, path)
    _read_yaml(text, root)
    return root


def _refuse_tabs(lines: list[str], path: Path) -> None:
    for number, line in enumerate(lines, 1):
        if re.match(r" *\t\s*\w+:", line):
            raise Entry(path, number).fault("this key is indented with a tab", "indent with spaces")


def _read_yaml(text: str, root: Entry) -> None:
    text = re.sub(r"(?m)^ *%YAML.*", "", text)  # OpenCV's `%YAML:1.0` is no YAML
    budget = iter(range(_limits.NODES))

    def fill(entry: Entry, node: yaml.Node, depth: int) -> None:
        if depth > _limits.NESTING or next(budget, None) is None:
            raise entry.fault("the file has too many values, or they are nested too deeply", _AS_SAVED, "limit")
        if isinstance(node, yaml.MappingNode):
            for name, value in node.value:
                fill(entry.add(str(name.value), name.start_mark.line + 1), value, depth + 1)
        elif isinstance(node, yaml.SequenceNode):
            for item in node.value:
                if not isinstance(item, yaml.MappingNode):  # no tool keeps intrinsics in a list of mappings
                    fill(entry, item, depth + 1)
        else:
            entry.words.append((node.value, node.start_mark.line + 1))

    try:
        documents = yaml.compose_all(text, yaml.SafeLoader)
        if first := next((node for node in documents if isinstance(node, yaml.MappingNode)), None):
            fill(root, first, 1)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        remedy = f"check the indentation and the brackets, or {_AS_SAVED}"
        raise Entry(root.path, line).fault(f"this is not YAML: {error.problem}", remedy) from None
    except (yaml.YAMLError, RecursionError, ValueError):
        raise root.fault("this is not YAML, JSON or XML", _AS_SAVED) from None


def _read_xml(text: str, root: Entry) -> None:
    parser = expat.ParserCreate()
    open_entries: list[Entry] = []

    def start(name: str, attributes: object) -> None:
        open_entries.append(open_entries[-1].add(name, parser.CurrentLineNumber) if open_entries else root)

    parser.StartElementHandler = start
    parser.EndElementHandler = lambda name: open_entries.pop()
    parser.CharacterDataHandler = lambda data: open_entries[-1].words.extend(
        (word, parser.CurrentLineNumber) for word in data.split()
    )
    try:
        parser.Parse(re.sub(r"<\?xml.*?\?>", "", text), True)  # it has been decoded, whatever it declares
    except expat.ExpatError as error:
        raise Entry(root.path, error.lineno).fault(
            f"this is not XML: {expat.ErrorString(error.code)}", _AS_SAVED
        ) from None
