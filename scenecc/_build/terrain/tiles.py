"""One tile of each kind, centered on the origin. Every tile has a level platform, and meets the next at z = 0.

Ground with vertical faces is made of blocks: rows of the least x and y, the greatest x and y, and the height of the
top. The rest is heights (x, y) on a grid.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from scenecc import _limits
from scenecc._faults import FaultError

Block = tuple[float, float, float, float, float]


@dataclass(frozen=True)
class Plot:
    """The square that a tile fills. Lengths are from its center."""

    edge: float
    rim: float
    """Where the flat strip along the edge begins."""
    platform: float
    cells: int
    rng: np.random.Generator

    @property
    def cell(self) -> float:
        return 2 * self.edge / self.cells

    @property
    def axis(self) -> np.ndarray:
        return np.linspace(-self.edge, self.edge, self.cells + 1)

    @property
    def rings(self) -> np.ndarray:
        """(x, y): half the side of the square on which each point lies."""
        return np.asarray(np.maximum.outer(np.abs(self.axis), np.abs(self.axis)))

    @property
    def level_ring(self) -> float:
        """The first ring of points that holds the whole platform."""
        return float(self.axis[self.axis > self.platform - 1e-9][0])


def square(half: float, top: float) -> Block:
    return -half, -half, half, half, top


def frame(inner: tuple[float, float], outer: tuple[float, float], top: float) -> list[Block]:
    """Four blocks between two rectangles, which are given by their half sides."""
    (x, y), (far_x, far_y) = inner, outer
    return [
        (-far_x, -far_y, -x, far_y, top),
        (x, -far_y, far_x, far_y, top),
        (-x, -far_y, x, -y, top),
        (-x, y, x, far_y, top),
    ]


def flat(plot: Plot) -> list[Block]:
    return [square(plot.edge, 0.0)]


def stairs(plot: Plot, rise: float, tread: float, direction: float) -> list[Block]:
    """Each step reaches under the higher ones, so that no crack lies at the foot of a riser."""
    if not rise:
        return flat(plot)
    risers = np.arange(plot.platform, plot.rim + 1e-9, tread)
    depths = rise * np.arange(len(risers), 0, -1)
    if direction < 0:
        return [*flat(plot), *map(square, risers, depths)]
    steps = [square(plot.edge, -depths[0])]
    for riser, depth in zip(risers, depths, strict=True):
        steps += frame((riser, riser), (plot.edge, plot.edge), rise - depth)
    return steps


def obstacles(plot: Plot, height: float, width: float, count: float) -> list[Block]:
    if width > plot.rim - plot.platform:
        message = f"blocks {width:g} m wide do not fit between the platform and the tile's edge"
        raise FaultError("crowded", message, f"use a `width` of at most {plot.rim - plot.platform:g}")
    blocks = flat(plot)
    while height and len(blocks) <= round(count):
        half, top = plot.rng.uniform(0.5, 1, 2) * (width / 2, height)
        along = plot.rng.uniform(half - plot.rim, plot.rim - half)
        out = plot.rng.uniform(plot.platform + half, plot.rim - half) * plot.rng.choice([-1, 1])
        x, y = plot.rng.permutation([along, out])
        blocks.append((x - half, y - half, x + half, y + half, top))
    return blocks


def stepping_stones(plot: Plot, width: float, gap: float, depth: float) -> list[Block]:
    """The stones at the rim are cut to fit."""
    pitch = width + gap
    reach = math.ceil((plot.rim + width / 2) / pitch - 1e-9) - 1
    if (2 * reach + 1) ** 2 > _limits.TERRAIN_BOXES:
        message = f"the stones are beyond the limit of {_limits.TERRAIN_BOXES:,}"
        raise FaultError("limit", message, "raise `width` or `gap`")
    centers = pitch * np.arange(-reach, reach + 1)
    spans = np.clip(centers[:, None] + (-width / 2, width / 2), -plot.rim, plot.rim)
    stones = [(x[0], y[0], x[1], y[1], 0.0) for x in spans for y in spans if np.abs([x, y]).max() > plot.platform]
    rim = frame((plot.rim, plot.rim), (plot.edge, plot.edge), 0.0)
    return [square(plot.edge, -depth), square(plot.platform, 0.0), *rim, *stones]


def rough(plot: Plot, height: float) -> np.ndarray:
    is_rough = (plot.rings > plot.level_ring + 1e-9) & (plot.rings < plot.edge - 1e-9)
    return np.asarray(plot.rng.uniform(-height / 2, height / 2, is_rough.shape) * is_rough)


def slope(plot: Plot, grade: float, direction: float) -> np.ndarray:
    return np.asarray(direction * grade * (np.maximum(plot.rings, plot.level_ring) - plot.edge))


def waves(plot: Plot, height: float, wavelength: float) -> np.ndarray:
    """They fade out over a quarter of a wave, toward the platform and the edge."""
    if wavelength < 4 * plot.cell - 1e-9:
        message = f"waves {wavelength:g} m long cannot be drawn with points {plot.cell:.3g} m apart"
        raise FaultError("out-of-range", message, f"raise `wavelength`, or set `resolution: {wavelength / 4:g}`")
    sine = np.sin(2 * np.pi * plot.axis / wavelength)
    room = np.minimum(plot.rings - plot.level_ring, plot.edge - plot.rings)
    return np.asarray(height / 4 * np.add.outer(sine, sine) * np.clip(4 * room / wavelength, 0, 1))


BLOCK_TILES: dict[str, Callable[..., list[Block]]] = {
    "flat": flat,
    "stairs": stairs,
    "obstacles": obstacles,
    "stepping_stones": stepping_stones,
}
FIELD_TILES: dict[str, Callable[..., np.ndarray]] = {"rough": rough, "slope": slope, "waves": waves}
