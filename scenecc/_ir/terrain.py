"""Terrain: what the language says of it, and what a program keeps."""

from dataclasses import dataclass

from scenecc._diagnostics import KeyPath
from scenecc._ir.values import Ref, Value, Vec3

ByLevel = tuple[float, float]
"""A value at the easiest level and at the hardest."""


@dataclass(frozen=True)
class Tile:
    kind: str
    at: KeyPath
    settings: tuple[tuple[str, ByLevel], ...] = ()


@dataclass(frozen=True)
class TileGrid:
    """Levels run along x and kinds of tile along y. Tile `level * len(tiles) + column` has that number."""

    tiles: tuple[Tile, ...]
    levels: int
    tile_size: float
    platform: float
    border: float
    resolution: float
    seed: int


@dataclass(frozen=True)
class HeightImage:
    file: str
    size: Vec3


@dataclass(frozen=True)
class Curriculum:
    """Distances are from where the target started its episode, in the plane."""

    target: Ref
    promote: float
    demote: float
    command: Ref | None = None
    """If set, half of what it asks for in a whole episode takes the place of `demote`."""
    start_level: int = 0
    """The highest at which a world begins."""


@dataclass(frozen=True)
class TerrainSource:
    shape: TileGrid | HeightImage
    color: Value | None
    friction: Value | None
    curriculum: Curriculum | None = None


@dataclass(frozen=True)
class Terrain:
    """Lengths are in the entity's frame, which is the world's moved to `pos`."""

    entity: str
    pos: Vec3
    size: tuple[float, float]
    """Without the border."""
    boxes: str
    """An NPY asset (boxes, 2, 3) with the low and the high corner of each."""
    heights: str | None = None
    """An NPY asset (x, y) with the height field's vertices."""
    field_bounds: tuple[float, float, float, float] = (0.0, 0.0, 0.0, 0.0)
    """The height field's least x and y, and its greatest."""
    levels: int = 1
    columns: int = 1
    platform: float | None = None
    """The width of the level square in the middle of each tile. An image has none."""
    curriculum: Curriculum | None = None
    address: int | None = None
    """Where `userdata` keeps the curriculum's block."""
