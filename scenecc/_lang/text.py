"""A scene file's lines, as they were typed and as a YAML parser needs them."""

import functools
import re
from pathlib import Path

from scenecc import _limits
from scenecc._diagnostics import file_error, suggest
from scenecc._text import decode, plain_spaces


def read_lines(path: Path) -> tuple[list[str], bool]:
    """Returns the lines as they were typed, and whether the file is in a Unicode encoding."""
    try:
        with path.open("rb") as file:
            raw = file.read(_limits.FILE_BYTES + 1)
    except FileNotFoundError:
        siblings = [found.name for found in path.parent.glob("*.y*ml")]
        remedy = suggest(path.name, siblings) if siblings else "check the path, or start with `scenecc new tabletop`"
        raise file_error(path, "missing-file", f"there is no file `{path}`", remedy) from None
    except (OSError, ValueError) as error:
        raise file_error(path, "unreadable-file", f"cannot read `{path}`: {error}", "name a YAML file") from None
    if len(raw) > _limits.FILE_BYTES:
        message = f"the file is larger than the limit of {_limits.FILE_BYTES:,} bytes"
        raise file_error(path, "limit", message, "name a scene's YAML file; use `count` for many equal entities")
    text, is_unicode = decode(raw)
    return re.split(r"\r*\n|\r", text), is_unicode


def for_parser(line: str) -> str:
    """Makes the line's spaces plain. A tab stays only in indentation, where its width would be a guess."""
    plain = plain_spaces(line)
    content = plain.lstrip(" ")
    if not content or content.startswith("#"):
        return plain
    with_tabs = "\t".join(map(plain_spaces, line.split("\t")))
    return with_tabs[: len(plain) - len(content)] + content


def as_typed(line: str, start: int, end: int) -> str:
    """Returns the part of `line` that became `for_parser(line)[start:end]`."""
    kept = _kept_columns(line)
    return line[kept[start] : kept[end - 1] + 1]


@functools.lru_cache(maxsize=1)  # A file in JSON's style may have all of its text on one line.
def _kept_columns(line: str) -> list[int]:
    return [column for column, char in enumerate(line) if plain_spaces(char)]
