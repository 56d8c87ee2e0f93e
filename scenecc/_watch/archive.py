"""A closed recording: a NumPy archive of a JSON header, and of arrays shaped (steps, worlds, ...)."""

import json
import zipfile
from collections.abc import Mapping
from typing import Any, BinaryIO

import numpy as np

from scenecc._watch.journal import Journal

FORMAT = "scenecc-recording"
START = b"PK\x03\x04"

_HEADER = "header"
_PREFIX = "snapshot/"


def write(file: BinaryIO, header: Mapping[str, Any], journal: Journal) -> None:
    """What `np.savez_compressed` would, without holding an array in memory."""
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        with archive.open(f"{_HEADER}.npy", "w") as member:
            np.save(member, np.frombuffer(json.dumps(header, sort_keys=True).encode(), np.uint8))
        for name in header["arrays"]:
            dtype, shape = journal.columns[name]
            layout = {"descr": dtype.str, "fortran_order": False, "shape": (journal.steps, *shape)}
            with archive.open(f"{_PREFIX}{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array_header_1_0(member, layout)
                for content in journal.column(name):
                    member.write(content)


def read_header(file: BinaryIO) -> Any:
    """None for an archive of something else."""
    archive = _opened(file)
    text = archive[_HEADER].tobytes() if _HEADER in archive else b""
    return json.loads(text) if FORMAT.encode() in text else None


def read_arrays(file: BinaryIO, header: Mapping[str, Any]) -> dict[str, np.ndarray]:
    archive = _opened(file)
    return {name: archive[_PREFIX + name] for name in header["arrays"]}


def _opened(file: BinaryIO) -> Mapping[str, np.ndarray]:
    file.seek(0)
    return np.load(file, allow_pickle=False)
