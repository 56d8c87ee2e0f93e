"""Textures that need no file. Each repeats without a seam, and uses only arithmetic that is the same everywhere."""

from collections.abc import Callable

import numpy as np

from scenecc._ir.world import TexturePattern
from scenecc._link.kinds import KindTable

_SIDE = 512
_PLANKS = 8
_TILES = 4
_JOINT = 2  # texels on each side of a tile


def pattern_texels(pattern: TexturePattern) -> np.ndarray:
    """uint8 (side, side, 3)."""
    share = np.clip(PATTERNS[pattern.kind](np.random.default_rng(pattern.seed)), 0, 1)[..., None]
    first, second = np.array(pattern.colors)
    return np.asarray(np.rint(255 * (first + share * (second - first))), np.uint8)


def _value_noise(rng: np.random.Generator, rows: int, columns: int) -> np.ndarray:
    """(side, side), from -0.5 to 0.5: a grid of random numbers, smoothly interpolated."""
    values = rng.random((rows, columns)) - 0.5
    for cells in (rows, columns):
        cell, offset = np.divmod(np.arange(_SIDE) * cells, _SIDE)
        along = offset[:, None] / _SIDE
        weight = along * along * (3 - 2 * along)
        values = (values[cell] * (1 - weight) + values[(cell + 1) % cells] * weight).T
    return values


def _checker(rng: np.random.Generator) -> np.ndarray:
    half = np.arange(_SIDE) // (_SIDE // 2)
    return np.asarray(half[:, None] != half, float)


def _noise(rng: np.random.Generator) -> np.ndarray:
    octaves = {4: 0.45, 8: 0.4, 16: 0.35, 32: 0.3, 64: 0.25, 128: 0.2, 256: 0.2}
    return np.asarray(0.5 + sum(weight * _value_noise(rng, cells, cells) for cells, weight in octaves.items()))


def _tiles(rng: np.random.Generator) -> np.ndarray:
    tile, within = np.divmod(np.arange(_SIDE), _SIDE // _TILES)
    in_joint = (within + _JOINT) % (_SIDE // _TILES) < 2 * _JOINT
    tones = 0.12 * rng.random((_TILES, _TILES))[tile][:, tile] + 0.12 * _noise(rng)
    return np.where(in_joint[:, None] | in_joint, 1.0, tones)


def _wood(rng: np.random.Generator) -> np.ndarray:
    """Growth rings run along each plank, bent by slow noise, and fibers lie over them."""
    rows = np.arange(_SIDE)[:, None]
    plank, within = np.divmod(rows, _SIDE // _PLANKS)
    tone, shift, rings = rng.random((3, _PLANKS))[:, plank]
    columns = (np.arange(_SIDE) + (shift * _SIDE).astype(int)) % _SIDE  # each plank is cut from another place
    bend = (4.5 * _value_noise(rng, 16, 3) + 0.7 * _value_noise(rng, 32, 9))[rows, columns]
    age = (within / (_SIDE // _PLANKS) * (3 + 4 * rings) + bend) % 1
    late_wood = np.minimum(age / 0.8, (1 - age) / 0.2)  # darkens slowly, and ends sharply
    fibers = (0.3 * _value_noise(rng, 256, 12) + 0.25 * _value_noise(rng, 48, 4))[rows, columns]
    return np.asarray(0.12 + 0.3 * tone + 0.36 * late_wood * late_wood + fibers + 0.35 * (within == 0))


PATTERNS = KindTable[Callable[[np.random.Generator], np.ndarray]](
    "texture", {"wood": _wood, "checker": _checker, "tiles": _tiles, "noise": _noise}
)
"""Each gives the second color's share of every texel, shaped (side, side)."""
