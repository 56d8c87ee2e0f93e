"""The kinds of tile of a terrain. Each has a function of the same name in `_build/terrain/tiles.py`."""

from typing import Annotated, Literal

from scenecc._diagnostics import KeyPath, PlacedFaultError
from scenecc._ir import terrain as ir
from scenecc._lang.fields import NON_NEGATIVE, number, vector, words
from scenecc._lang.model import Model, by_kind, key
from scenecc._lang.parsing import Parsed, either, is_list


def _by_level(item: Parsed) -> Parsed:
    return either(is_list, vector(item, 2), item)


_Height = Annotated[float | tuple[float, float], _by_level(NON_NEGATIVE)]
_Width = Annotated[float | tuple[float, float], _by_level(number(0.01))]
_Count = Annotated[float | tuple[float, float], _by_level(number(0, 1000, whole=True))]
_Way = Literal["up", "down"]
_Direction = Annotated[_Way, words(_Way)]
_DIRECTION = "`up` or `down`, for a robot that leaves the platform."
_PAIR = " A pair is the value at the easiest level and at the hardest."


class _Tile(Model):
    kind: str

    def lower(self, at: KeyPath, levels: int) -> ir.Tile:
        settings = {}
        for name, value in self:
            if name == "kind":
                continue
            if name == "direction":
                value = 1.0 if value == "up" else -1.0
            if isinstance(value, tuple) and levels == 1 and value[0] != value[1]:
                message = f"with one level, the second value of `{name}` has no effect"
                raise PlacedFaultError((*at, name), "unused-key", message, "give one number, or raise `levels`")
            settings[name] = value if isinstance(value, tuple) else (value, value)
        return ir.Tile(self.kind, at, tuple(settings.items()))


class FlatTile(_Tile):
    """Level ground."""

    kind: Literal["flat"]


class RoughTile(_Tile):
    """A random height at each point."""

    kind: Literal["rough"]
    height: _Height = key("From the lowest point to the highest." + _PAIR, 0.05)


class SlopeTile(_Tile):
    """Four ramps around the platform."""

    kind: Literal["slope"]
    grade: _Height = key("Rise over run." + _PAIR, 0.2)
    direction: _Direction = key(_DIRECTION, "up")


class StairsTile(_Tile):
    """Square rings of steps around the platform, with vertical risers."""

    kind: Literal["stairs"]
    rise: _Height = key("The height of a step." + _PAIR, 0.1)
    tread: _Width = key("The depth of a step." + _PAIR, 0.3)
    direction: _Direction = key(_DIRECTION, "up")


class WavesTile(_Tile):
    """The sum of a sine along x and one along y."""

    kind: Literal["waves"]
    height: _Height = key("From trough to crest." + _PAIR, 0.2)
    wavelength: _Width = key("From crest to crest." + _PAIR, 2)


class ObstaclesTile(_Tile):
    """Square blocks, scattered on level ground."""

    kind: Literal["obstacles"]
    height: _Height = key("The most; each block has from half of it to all." + _PAIR, 0.1)
    width: _Width = key("The most; each block has from half of it to all." + _PAIR, 0.8)
    count: _Count = key("Blocks on a tile." + _PAIR, 20)


class SteppingStonesTile(_Tile):
    """A grid of square stones in a pit, level with the platform."""

    kind: Literal["stepping_stones"]
    width: _Width = key("Of a stone." + _PAIR, 0.6)
    gap: _Width = key("Between stones." + _PAIR, 0.1)
    depth: _Width = key("Of the pit." + _PAIR, 0.5)


TileKinds = FlatTile | RoughTile | SlopeTile | StairsTile | WavesTile | ObstaclesTile | SteppingStonesTile
Tile = Annotated[TileKinds, *by_kind(TileKinds)]
