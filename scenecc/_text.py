"""Bytes into text, for scene files and for the mesh and robot files that they name."""

import math
from typing import NamedTuple

import charset_normalizer

# In order of preference: left to itself, the library takes short UTF-8 files with unusual symbols for something else.
# Code page 850 has a character for every byte, so a comment in any other code page stops nothing.
_ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_32", "cp1252", "cp850"]
_UNMARKED_UTF16 = ["utf_16_le", "utf_16_be"]
_GARBLED = 3.0  # The library's score for UTF-16 read byte by byte is near 4, and for ordinary text below 1.

# Pasted from web pages and word processors, these look like a space or like nothing.
_LOOK_ALIKES = str.maketrans(
    dict.fromkeys("\t\u00a0\u2002\u2003\u2007\u2009\u202f\u3000\u0085\u2028\u2029", " ")
    | dict.fromkeys("\u200b\ufeff\x1a")
)


class Decoded(NamedTuple):
    """`text` has no byte-order mark. `is_unicode` is false where a legacy code page had to be assumed."""

    text: str
    is_unicode: bool


def decode(data: bytes) -> Decoded:
    matches = charset_normalizer.from_bytes(
        data, cp_isolation=_ENCODINGS + _UNMARKED_UTF16, threshold=math.inf, preemptive_behaviour=False
    )
    match = min(matches, key=_rank)
    return Decoded(str(match), is_unicode=not match.encoding.startswith("cp"))


def _rank(match: charset_normalizer.CharsetMatch) -> tuple[bool, int]:
    preference = _ENCODINGS.index(match.encoding) if match.encoding in _ENCODINGS else len(_ENCODINGS)
    return match.chaos >= _GARBLED, preference


def plain_spaces(text: str) -> str:
    """Replaces what looks like a space with one, and removes what looks like nothing."""
    return text.translate(_LOOK_ALIKES)
