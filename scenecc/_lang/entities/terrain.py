from typing import Annotated, Literal

from scenecc._diagnostics import KeyPath, PlacedFaultError
from scenecc._ir import terrain as ir
from scenecc._ir.values import Mount, Ref, Value
from scenecc._ir.world import EntitySpec
from scenecc._lang.fields import FilePath, Length, Name, NonNegative, Point, Positive, Size, number
from scenecc._lang.model import Model, key
from scenecc._lang.randomness import Color, Friction
from scenecc._lang.terrain_tiles import Tile
from scenecc._lang.textures import Textured

_GRID_KEYS = ("levels", "tile_size", "platform", "border", "resolution", "seed", "curriculum")


class Curriculum(Model):
    """Moves each world between levels when its episode ends, by how far `target` is from where it started."""

    target: Name = key("An entity that is placed on this terrain, without an `extent`.")
    promote: Positive | None = key("Further than this, the world goes up a level. Unset, half a tile.", None)
    demote: NonNegative | None = key("Nearer than this, it goes down a level. Unset, half of `promote`.", None)
    command: Name | None = key(
        "A `command` sensor that begins with an x and a y velocity. In place of `demote`, the world goes down if it "
        "covered less than half of what the last command asks for in a whole episode.",
        None,
    )
    start_level: Annotated[int, number(0, whole=True)] = key("A world begins at a level from 0 to this.", 0)

    def lower(self, at: KeyPath, grid: ir.TileGrid) -> ir.Curriculum:
        self.at_most_one(at, "command", "demote")
        if grid.levels == 1:
            raise PlacedFaultError(at, "unused-key", "a curriculum has no effect with one level", "raise `levels`")
        if self.start_level >= grid.levels:
            message = f"the levels are numbered from 0 to {grid.levels - 1}"
            raise PlacedFaultError((*at, "start_level"), "out-of-range", message, f"use at most {grid.levels - 1}")
        promote = self.promote or grid.tile_size / 2
        demote = promote / 2 if self.demote is None else self.demote
        if demote > promote:
            message = f"`demote` is beyond the {promote:g} m at which a world is promoted"
            raise PlacedFaultError((*at, "demote"), "out-of-range", message, f"use at most {promote:g}")
        command = self.ref(at, "command") if self.command else None
        return ir.Curriculum(self.ref(at, "target"), promote, demote, command, self.start_level)


class Terrain(Textured):
    """Uneven ground, from a height image or generated as tiles. It is centered on `pos`."""

    kind: Literal["terrain"]
    file: FilePath | None = key("A gray image of 8 or 16 bits, seen from above with +x right and +y up.", None)
    size: Size | None = key("Of the image: length along x, width along y, and the height of white over black.", None)
    tiles: list[Tile] | None = key("Instead of `file`: the kinds of ground, side by side along y.", None)
    levels: Annotated[int, number(1, 100, whole=True)] = key("Rows of tiles, which grow harder along +x.", 1)
    tile_size: Length = key("The side of a tile.", 8)
    platform: Length = key("The side of the level square in the middle of each tile, where robots start.", 1.5)
    border: NonNegative = key("The width of the flat ground around the tiles.", 10)
    resolution: Length = key("The most between the points of `rough`, `slope` and `waves` tiles.", 0.1)
    seed: Annotated[int, number(0, whole=True)] = key("Another number gives other `rough` and `obstacles` tiles.", 0)
    curriculum: Curriculum | None = key("Unset, each episode starts on any level.", None)
    pos: Point = key("Position in the world.", [0, 0, 0])
    color: Color = key("RGB or RGBA, from 0 to 1. Under a `texture`, the default is white.", [0.66, 0.62, 0.55])
    friction: Friction | None = key("Sliding friction, which holds in its contacts as an object's does.", None)

    def lower(self, name: str, at: KeyPath) -> EntitySpec:
        self.at_most_one(at, "file", "tiles")
        shape: ir.TileGrid | ir.HeightImage
        curriculum = None
        if self.file:
            shape = self._image(self.file, at)
        else:
            shape = self._grid(at)
            curriculum = self.curriculum.lower((*at, "curriculum"), shape) if self.curriculum else None
        source = ir.TerrainSource(shape, self.tint(at), self.maybe_value(at, "friction"), curriculum)
        mount = Mount(Ref("world"), Value.fixed(self.pos))
        return EntitySpec(name, at, source, mount, texture=self.lower_texture(at, usual_width=1.0))

    def _image(self, file: str, at: KeyPath) -> ir.HeightImage:
        self._refuse(at, _GRID_KEYS, "on terrain from a `file`")
        if self.size is None:
            raise PlacedFaultError(at, "missing-key", "`size` is missing", "add `size: [length, width, height]`")
        return ir.HeightImage(file, self.size)

    def _grid(self, at: KeyPath) -> ir.TileGrid:
        if not self.tiles:
            remedy = "add `tiles: [{kind: rough}]`, or a height image as `file`"
            raise PlacedFaultError(at, "missing-key", "the terrain has neither `tiles` nor a `file`", remedy)
        self._refuse(at, ("size",), "on `tiles`, which take `tile_size`")
        kinds = {tile.kind for tile in self.tiles}
        if not kinds & {"rough", "obstacles"}:
            self._refuse(at, ("seed",), "without `rough` or `obstacles` tiles")
        if not kinds & {"rough", "slope", "waves"}:
            self._refuse(at, ("resolution",), "without `rough`, `slope` or `waves` tiles")
        tiles = tuple(tile.lower((*at, "tiles", index), self.levels) for index, tile in enumerate(self.tiles))
        return ir.TileGrid(tiles, self.levels, self.tile_size, self.platform, self.border, self.resolution, self.seed)

    def _refuse(self, at: KeyPath, keys: tuple[str, ...], where: str) -> None:
        for name in self.written(*keys):
            raise PlacedFaultError((*at, name), "unused-key", f"`{name}` has no effect {where}", "remove it")
