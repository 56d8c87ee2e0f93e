"""Lays tiles side by side, or reads an image, into the boxes and the one height field of a terrain."""

import math
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from scenecc import _limits
from scenecc._build.assets import Assets
from scenecc._build.meshes import resolve_path
from scenecc._build.terrain.images import read_heights
from scenecc._build.terrain.tiles import BLOCK_TILES, FIELD_TILES, Block, Plot, frame
from scenecc._diagnostics import KeyPath, PlacedFaultError
from scenecc._faults import FaultError
from scenecc._ir.terrain import HeightImage, TileGrid

THICKNESS = 1.0
"""Meters of solid below the lowest ground, so that nothing fast passes through."""
_RIM = 0.25  # meters of flat ground along the edge of a tile of blocks
_SUNK = 0.1  # how far the height field keeps below tiles of blocks
_DIGITS = 7


@dataclass(frozen=True)
class Relief:
    """As `Terrain` describes them."""

    size: tuple[float, float]
    boxes: np.ndarray
    lowest: float
    """The least height of the ground."""
    heights: np.ndarray | None = None
    field_bounds: tuple[float, float, float, float] = (0.0, 0.0, 0.0, 0.0)


def image_relief(image: HeightImage, folder: Path, assets: Assets) -> Relief:
    path = resolve_path(image.file, folder)
    x, y, height = image.size
    heights = (height * read_heights(path)).astype("<f4")
    assets.note_source(path)
    return Relief((x, y), np.zeros((0, 2, 3)), float(heights.min()), heights, (-x / 2, -y / 2, x / 2, y / 2))


def tiled_relief(grid: TileGrid, at: KeyPath) -> Relief:
    """There is one height field, since MJX compiles and runs its colliders once for each."""
    side = grid.tile_size
    half_x, half_y = side * grid.levels / 2, side * len(grid.tiles) / 2
    columns = [column for column, tile in enumerate(grid.tiles) if tile.kind in FIELD_TILES]
    first, end = min(columns, default=0), max(columns, default=-1) + 1
    cells = math.ceil(side / grid.resolution - 1e-9)
    shape = (grid.levels * cells + 1, (end - first) * cells + 1)
    if math.prod(shape) > _limits.TERRAIN_POINTS:
        message = f"the tiles need {math.prod(shape):,} points, beyond the limit of {_limits.TERRAIN_POINTS:,}"
        raise PlacedFaultError(at, "limit", message, "raise `resolution`, or lower `levels` or `tile_size`")
    rim = max(_RIM, side / cells) if columns else _RIM
    if grid.platform >= side - 2 * rim:
        message = f"a platform of {grid.platform:g} m leaves nothing of a tile of {side:g} m"
        raise PlacedFaultError(
            at, "crowded", message, f"lower `platform`, or raise `tile_size` above {grid.platform + 2 * rim:g}"
        )

    heights = np.full(shape, np.nan)
    blocks: list[Block] = []
    if grid.border:
        blocks += frame((half_x, half_y), (half_x + grid.border, half_y + grid.border), 0.0)
    for level, column in np.ndindex(grid.levels, len(grid.tiles)):
        tile = grid.tiles[column]
        difficulty = level / max(grid.levels - 1, 1)
        settings = {name: easy + (hard - easy) * difficulty for name, (easy, hard) in tile.settings}
        plot = Plot(side / 2, side / 2 - rim, grid.platform / 2, cells, _generator(grid, level, column))
        try:
            if tile.kind in FIELD_TILES:
                corner = heights[level * cells :, (column - first) * cells :]
                corner[: cells + 1, : cells + 1] = FIELD_TILES[tile.kind](plot, **settings)
            else:
                x, y = side * (level + 0.5) - half_x, side * (column + 0.5) - half_y
                own = BLOCK_TILES[tile.kind](plot, **settings)
                blocks += [(x0 + x, y0 + y, x1 + x, y1 + y, top) for x0, y0, x1, y1, top in own]
        except FaultError as fault:
            raise PlacedFaultError(tile.at, fault.problem.code, fault.problem.message, fault.problem.help) from None
        if len(blocks) > _limits.TERRAIN_BOXES:
            message = f"the tiles need more than the limit of {_limits.TERRAIN_BOXES:,} boxes"
            raise PlacedFaultError((*at, "tiles"), "limit", message, "lower `levels`, or use wider steps and stones")

    table = np.array(blocks).reshape(-1, 5)
    lowest = float(min(table[:, 4].min(initial=0), np.nan_to_num(heights).min()))
    low = np.column_stack([table[:, :2], np.full(len(table), lowest - THICKNESS)])
    boxes = np.stack([low, table[:, 2:]], axis=1).round(_DIGITS) + 0.0
    if not columns:
        return Relief((2 * half_x, 2 * half_y), boxes, lowest)
    heights = np.nan_to_num(heights, nan=lowest - _SUNK).round(_DIGITS) + 0.0
    bounds = (-half_x, side * first - half_y, half_x, side * end - half_y)
    return Relief((2 * half_x, 2 * half_y), boxes, lowest, heights.astype("<f4"), bounds)


def _generator(grid: TileGrid, level: int, column: int) -> np.random.Generator:
    """Each tile's own, which adding a tile of another kind leaves as it is."""
    kind = grid.tiles[column].kind
    earlier = sum(tile.kind == kind for tile in grid.tiles[:column])
    return np.random.default_rng([grid.seed, zlib.crc32(kind.encode()), earlier, level])
