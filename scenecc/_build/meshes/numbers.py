"""Parses the numbers in text formats, millions at a time."""

import warnings

import numpy as np

from scenecc._build.meshes.source import Source


def parse_numbers(source: Source, text: bytes, dtype: type = float) -> np.ndarray:
    """Returns the numbers that white space separates."""
    if not text or text.isspace():
        return np.zeros(0, dtype)
    try:
        with warnings.catch_warnings(action="error"):  # Older NumPy only warns when it stops early.
            return np.fromstring(text, dtype, sep=" ")
    except (ValueError, DeprecationWarning):
        if dtype is float and b"," in text:
            raise source.invalid("its numbers have commas where points or spaces belong") from None
        raise source.invalid("it has text where a number belongs") from None


def find_words(text: bytes) -> tuple[np.ndarray, np.ndarray]:
    """Returns where each word starts, and how many words each line has. The text ends with a line end."""
    characters = np.frombuffer(text, np.uint8)
    inside = characters > ord(" ")
    starts = np.flatnonzero(np.diff(inside, prepend=False))[::2].copy()
    return starts, np.diff(np.searchsorted(starts, np.flatnonzero(characters == ord("\n"))), prepend=0)


def pad_rows(values: np.ndarray, counts: np.ndarray, width: int) -> np.ndarray:
    """Arranges runs of `counts` (R,) values as (R, width), cut short or filled with zeros."""
    rows = np.zeros((len(counts), width), values.dtype)
    starts = np.cumsum(counts) - counts
    for column in range(width):
        present = counts > column
        rows[present, column] = values[starts[present] + column]
    return rows
