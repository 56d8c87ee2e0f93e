"""A recording that is not closed: a header, and then a row of fixed size for each step.

Each row goes to the system at once, so it outlives a process that is killed. docs/recordings.md gives the layout.
"""

import itertools
import json
import os
import struct
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

START = b"scenecc-journal\n"
Columns = Mapping[str, tuple[np.dtype, tuple[int, ...]]]
"""The type of each array, and its shape in one step."""

_LENGTH_AND_CHECKSUM = struct.Struct("<II")
_BLOCK_BYTES = 4 * 2**20


def _row_type(columns: Columns) -> np.dtype:
    return np.dtype([("step", [(name, *column) for name, column in columns.items()]), ("checksum", "<u4")])


def _blocks(steps: int, row: np.dtype) -> Iterator[slice]:
    size = max(_BLOCK_BYTES // row.itemsize, 1)
    return (slice(start, min(start + size, steps)) for start in range(0, steps, size))


def _checksums(rows: np.ndarray, first: int) -> np.ndarray:
    """Each starts from its row's number, so that a row in the wrong place is damage too."""
    contents = rows.view(np.uint8).reshape(len(rows), -1)[:, : rows.dtype["step"].itemsize]
    return np.array([zlib.crc32(content, number) for number, content in enumerate(contents, first)], np.uint32)


def aside(path: Path) -> Path:
    """A free name beside it."""
    names = (path.with_name(f"{path.name}.earlier{number}") for number in itertools.count(1))
    return next(name for name in names if not os.path.lexists(name))


def is_journal(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(START)) == START


class Journal:
    """Its methods raise OSError, and then leave the file as it was."""

    def __init__(self, path: Path, header: Mapping[str, Any], columns: Columns) -> None:
        """Nothing is written until the first `append`."""
        self.path = path
        self.columns = columns
        self.steps = 0
        self.earlier: Path | None = None
        """Where the file that was at the path has gone."""
        self._row = _row_type(columns)
        listed = [[name, dtype.str, shape] for name, (dtype, shape) in columns.items()]
        text = json.dumps({**header, "columns": listed}, sort_keys=True).encode()
        self._head = START + _LENGTH_AND_CHECKSUM.pack(len(text), zlib.crc32(text)) + text
        self._file: BinaryIO

    def append(self, arrays: Mapping[str, np.ndarray], worlds: list[int]) -> None:
        """Each array is (steps, batch, ...). A column that has none is left at 0."""
        count = len(arrays["steps"])
        try:
            if not self.steps:
                self._begin()
            self._file.seek(self._offset(self.steps))
            for block in _blocks(count, self._row):
                rows = np.zeros(block.stop - block.start, self._row)
                for name in self.columns.keys() & arrays.keys():
                    rows["step"][name] = arrays[name][block, worlds]
                rows["checksum"] = _checksums(rows, self.steps + block.start)
                self._write(rows.tobytes())
        except BaseException:
            self._roll_back()
            raise
        self.steps += count

    def column(self, name: str) -> Iterator[bytes]:
        """One array's bytes, a few steps at a time. Through a map, the other arrays need not be read."""
        for block in _blocks(self.steps, self._row):
            rows = np.memmap(self._file, self._row, "r", self._offset(block.start), block.stop - block.start)
            yield rows["step"][name].tobytes()

    def is_displaced(self) -> bool:
        """Whether another file has taken its path."""
        return self.path.exists() and not os.path.samestat(self.path.stat(), os.fstat(self._file.fileno()))

    def close(self) -> None:
        self._file.close()

    def _offset(self, step: int) -> int:
        return len(self._head) + step * self._row.itemsize

    def _begin(self) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        if self.path.is_file() or self.path.is_symlink():
            self.earlier = self.path.rename(aside(self.path))
        self._file = self.path.open("x+b", buffering=0)
        self._write(self._head)

    def _write(self, content: bytes) -> None:
        rest = memoryview(content)
        while rest:  # on a disk that is nearly full, a write is short before one fails
            rest = rest[self._file.write(rest) :]

    def _roll_back(self) -> None:
        if self.steps:
            self._file.truncate(self._offset(self.steps))
            return
        if hasattr(self, "_file"):
            self._file.close()
            self.path.unlink()
        if self.earlier:
            self.earlier.replace(self.path)


def read_header(file: BinaryIO) -> Any:
    """Leaves the file at its first row."""
    file.seek(len(START))
    length, checksum = _LENGTH_AND_CHECKSUM.unpack(file.read(_LENGTH_AND_CHECKSUM.size))
    text = file.read(length)
    if zlib.crc32(text) != checksum:
        raise ValueError("its header fails its checksum")
    return json.loads(text)


def read_arrays(file: BinaryIO, header: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """After `read_header`. What follows the last sound row is a torn write, and a bad row before it is damage."""
    columns = {name: (np.dtype(dtype), tuple(shape)) for name, dtype, shape in header["columns"]}
    row = _row_type(columns)
    steps = (os.fstat(file.fileno()).st_size - file.tell()) // row.itemsize
    arrays = {name: np.empty((steps, *shape), dtype) for name, (dtype, shape) in columns.items()}
    is_sound = np.zeros(steps, bool)
    for block in _blocks(steps, row):
        rows = np.zeros(block.stop - block.start, row)
        file.readinto(rows.view(np.uint8))  # type: ignore[attr-defined]
        is_sound[block] = rows["checksum"] == _checksums(rows, block.start)
        for name, array in arrays.items():
            array[block] = rows["step"][name]
    sound = int(is_sound.sum())
    if not is_sound[:sound].all():
        raise ValueError(f"step {is_sound.argmin()} fails its checksum")
    return {name: array[:sound] for name, array in arrays.items()}
