"""Lays a recording's images out as the frames of a video."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from scenecc._images import BACKGROUND, captioned_row
from scenecc._watch.recording import Recording
from scenecc._watch.replay import Replayer

_GAP = 2


def frames(replayer: Replayer, recording: Recording, worlds: Sequence[int], steps: range) -> Iterator[np.ndarray]:
    """For each step, uint8 (height, width, 3) with a tile for each world."""
    for step in steps:
        batch = replayer(recording.at(step, worlds))
        tiles = []
        for index in range(len(worlds)):
            readings = {key: value[index] for key, value in batch.items()}
            tiles.append(side_by_side(replayer.images(readings)))
        yield grid(tiles)


def side_by_side(images: Mapping[str, np.ndarray]) -> np.ndarray:
    """A single image is left exactly as it is."""
    if len(images) == 1:
        return next(iter(images.values()))
    return captioned_row(images)


def grid(tiles: Sequence[np.ndarray]) -> np.ndarray:
    """Images of one size, row by row, in an image that is about as wide as it is high."""
    height, width, _ = tiles[0].shape
    rows = min(len(tiles), math.isqrt(len(tiles) * max(1, width // height)))
    columns = math.ceil(len(tiles) / rows)
    rows = math.ceil(len(tiles) / columns)
    canvas = np.full((rows * (height + _GAP) - _GAP, columns * (width + _GAP) - _GAP, 3), BACKGROUND, np.uint8)
    for index, tile in enumerate(tiles):
        row, column = divmod(index, columns)
        top = row * (height + _GAP)
        left = column * (width + _GAP)
        canvas[top : top + height, left : left + width] = tile
    return canvas
