"""Keeps a path relative to the file that holds it, once several files are merged.

The merge cannot tell a path from other text, so it notes the folder on every text, and the parser of paths reads that.
"""

import glob
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from scenecc._lang.reader import Numeral, Quoted
from scenecc._suites.robots import ROBOT_SCHEMES

_SCHEMES = "|".join(("builtin", "menagerie", "file", *ROBOT_SCHEMES))
_NOT_RELATIVE = re.compile(rf"\s*(~|[\\/]|({_SCHEMES}):|[a-z][a-z0-9+.-]+://)", re.IGNORECASE)


@dataclass
class Anchor:
    folder: Path
    path: str | None = None
    """Set once the text has been parsed as a path, to one that holds from any folder."""


def anchored(value: Any, folder: Path) -> Any:
    """A copy of a scalar that knows its folder, if it could be a path."""
    copy: Any
    if isinstance(value, Numeral):
        copy = Numeral(value.text)
    elif isinstance(value, str):
        copy = Quoted(value)
        copy.typed = value.typed if isinstance(value, Quoted) else value.strip()
    else:
        return value
    copy.anchor = Anchor(folder)
    return copy


def anchor_of(value: Any) -> Anchor | None:
    return getattr(value, "anchor", None)


def from_own_folder(value: Any, text: str) -> str:
    """`text` is the path or glob that `value` spells."""
    anchor = anchor_of(value)
    if anchor is None:
        return text
    if _NOT_RELATIVE.match(text):
        anchor.path = text
        return text
    folder = anchor.folder.as_posix()
    if glob.escape(text) != text and not os.path.exists(anchor.folder / text):  # noqa: PTH110 (Path's may raise)
        folder = glob.escape(folder)  # brackets in a folder's name are no part of the pattern
    anchor.path = os.path.join(folder, text)  # noqa: PTH118 (Path would tidy the text)
    return anchor.path
