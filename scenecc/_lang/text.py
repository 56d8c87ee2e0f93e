"""From a file's bytes to text that a YAML parser reads as its author meant it."""

import codecs
import re
from pathlib import Path

from scenecc import _limits
from scenecc._diagnostics import file_error, suggest

_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
# Pasted from web pages and word processors, these look like a space or like nothing.
_LOOK_ALIKES = str.maketrans(
    dict.fromkeys("\u00a0\u2002\u2003\u2007\u2009\u202f\u3000\u0085\u2028\u2029", " ")
    | dict.fromkeys("\u200b\ufeff\x1a")
)


def read_text(path: Path) -> tuple[str, bool]:
    """Returns the text, and whether its encoding had to be guessed."""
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
    try:
        text, guessed = raw.decode(_encoding(raw)), False
    except UnicodeDecodeError:
        text, guessed = raw.decode("cp1252", errors="replace"), True
    return "\n".join(map(_spaced, re.split(r"\r*\n|\r", text.translate(_LOOK_ALIKES)))), guessed


def _encoding(raw: bytes) -> str:
    for mark, encoding in _BYTE_ORDER_MARKS:
        if raw.startswith(mark):
            return encoding
    if 0 in raw[:2]:
        return "utf-16-be" if raw[0] == 0 else "utf-16-le"
    return "utf-8"


def _spaced(line: str) -> str:
    """A tab is a space everywhere but in indentation, where its width would be a guess."""
    content = line.lstrip(" \t")
    if not content or content.startswith("#"):
        return line.replace("\t", " ")
    return line[: len(line) - len(content)] + content.replace("\t", " ")
