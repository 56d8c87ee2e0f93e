"""Lays a recording's pictures out as the frames of a film."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from scenecc._images import PAPER, picture, sheet
from scenecc._watch.recording import Recording
from scenecc._watch.replay import Replayer

_GAP = 2


def frames(replayer: Replayer, recording: Recording, worlds: Sequence[int], steps: range) -> Iterator[np.ndarray]:
    for step in steps:
        readings = replayer(recording.at(step, worlds))
        yield grid(
            [
                side_by_side({name: picture(*shown, readings[name][index]) for name, shown in replayer.shown.items()})
                for index in range(len(worlds))
            ]
        )


def side_by_side(pictures: Mapping[str, np.ndarray]) -> np.ndarray:
    """One picture is left exactly as it is."""
    return next(iter(pictures.values())) if len(pictures) == 1 else sheet(pictures)


def grid(tiles: Sequence[np.ndarray]) -> np.ndarray:
    """Row by row, and about as wide as it is high."""
    height, width, _ = tiles[0].shape
    rows = min(len(tiles), math.isqrt(len(tiles) * max(1, width // height)))
    columns = math.ceil(len(tiles) / rows)
    rows = math.ceil(len(tiles) / columns)
    page = np.full((rows * (height + _GAP) - _GAP, columns * (width + _GAP) - _GAP, 3), PAPER, np.uint8)
    for index, tile in enumerate(tiles):
        row, column = divmod(index, columns)
        page[row * (height + _GAP) :, column * (width + _GAP) :][:height, :width] = tile
    return page
