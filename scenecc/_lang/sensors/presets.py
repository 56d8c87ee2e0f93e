"""`preset`: the keys of a real sensor, which go beneath those that the scene writes."""

import math
import tomllib
from importlib import resources
from typing import Any

from scenecc._diagnostics import quoted, suggest
from scenecc._lang.fields import NAME, number
from scenecc._lang.model import key
from scenecc._lang.parsing import MistakeError, Parsed, within

Keys = dict[str, Any]

PRESETS: dict[str, dict[str, Keys]] = tomllib.loads(
    resources.files(__package__).joinpath("presets.toml").read_text(encoding="utf-8")
)
"""By the sensor's kind, and then by name."""
_PIXELS = number(1, math.inf, whole=True)


def preset_name(kind: str) -> Parsed:
    def parse(value: Any) -> str:
        written = NAME.parse(value)
        name = written.lower()
        if name in PRESETS[kind]:
            return name
        for other, presets in PRESETS.items():
            if name in presets:
                raise MistakeError("unknown-value", f"`{name}` is no preset of `{kind}`", f"use `kind: {other}`")
        model_number = "".join(filter(str.isalnum, name))
        with_maker = [known for known in PRESETS[kind] if known.endswith(f"_{model_number}")]
        remedy = suggest(with_maker[0] if with_maker else name, PRESETS[kind])
        raise MistakeError("unknown-value", f"there is no preset `{written}`", remedy)

    return Parsed(parse, {"type": "string", "enum": list(PRESETS[kind])})


def preset_key(kind: str) -> Any:
    return key(f"A real sensor, whose keys those beside this one change: {quoted(PRESETS[kind])}.", None)


def with_preset(kind: str, written: Any) -> Any:
    """A sensor's keys as written, and those of its preset."""
    if not isinstance(written, dict) or written.get("preset") is None:
        return written
    preset = PRESETS[kind][within("preset", preset_name(kind).parse, written["preset"])]
    if kind == "camera":
        return _merged({"depth_model": preset["depth_model"]}, written) | _lens(preset, written)
    return _merged(preset, written)


def _merged(preset: Any, written: Any) -> Any:
    """Mappings merge, unless they are of two kinds, or a list of angles replaces a count of them."""
    if not (isinstance(preset, dict) and isinstance(written, dict)) or "angles_deg" in written:
        return written
    if "kind" in preset and str(written.get("kind", preset["kind"])).strip().lower() != preset["kind"]:
        return written
    return preset | {name: _merged(preset.get(name), value) for name, value in written.items()}


def _lens(preset: Keys, written: Keys) -> Keys:
    """The image's size and intrinsics, as far as the scene leaves them open."""
    if written.get("calibration") is not None:
        return {}
    width, height = _size(preset, written)
    size = {"width": width, "height": height}
    if written.get("fov_y_deg") is not None or written.get("intrinsics") is not None:
        return size
    half_width, half_height = (math.tan(math.radians(fov) / 2) for fov in preset["fov_deg"])
    focal = {"fx": width / 2 / half_width, "fy": height / 2 / half_height}
    return size | {"intrinsics": focal | {"cx": (width - 1) / 2, "cy": (height - 1) / 2}}


def _size(preset: Keys, written: Keys) -> tuple[int, int]:
    """One written side keeps the proportions."""
    sides = {side: within(side, _PIXELS.parse, written[side]) for side in ("width", "height") if side in written}
    scale = next((pixels / preset[side] for side, pixels in sides.items()), 1)
    width, height = (sides.get(side, max(1, round(scale * preset[side]))) for side in ("width", "height"))
    return width, height
