"""A PNG of each sensor in the `initial` state."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
from PIL import Image, PngImagePlugin

from scenecc._cli.output import save
from scenecc._diagnostics import file_error
from scenecc._images import encode, picture, sheet
from scenecc._ir.program import Camera, Observation, RayCaster, Sensor
from scenecc._link.compiled import Compiled, digest
from scenecc._runtime.data import initial_data
from scenecc._runtime.observer import Observer
from scenecc._runtime.rendering import ideal

FOLDER = "previews"
_MARK = "scenecc preview"


def first_look(compiled: Compiled, shown: Iterable[tuple[Sensor, str]]) -> dict[str, np.ndarray]:
    """Pictures of sensors' channels, by `sensor.channel`."""
    named = {f"{sensor.name}.{channel}": (ideal(sensor), channel) for sensor, channel in shown}
    observations = tuple(Observation(name, ((s.name, channel),), False) for name, (s, channel) in named.items())
    # The C engine gives contacts and accelerations at once, where MJX would first compile.
    observe = Observer(
        compiled.observing(tuple({s.name: s for s, _ in named.values()}.values()), observations), "mujoco", "auto"
    )
    readings = observe(initial_data(compiled.model))
    return {name: picture(sensor, channel, np.asarray(readings[name])) for name, (sensor, channel) in named.items()}


def render_previews(compiled: Compiled, folder: Path) -> dict[str, bytes]:
    """PNGs by file name. Refuses, before anything is written, if one would replace a file that is not a preview."""
    program, files = compiled.program, dict[str, bytes]()
    observed = {channel for observation in program.observations for channel in observation.channels}
    shown = {sensor.name: _channels(sensor, observed) for sensor in program.sensors}
    pictures = first_look(compiled, [(sensor, channel) for sensor in program.sensors for channel in shown[sensor.name]])
    for name, channels in shown.items():
        page = sheet({f"{name}.{channel}": pictures[f"{name}.{channel}"] for channel in channels})
        file, mark = _file_name(name, files), PngImagePlugin.PngInfo()
        mark.add_itxt(_MARK, file)
        files[file] = encode(page, "PNG", pnginfo=mark)
    inside = folder / FOLDER
    blocked = [inside] if inside.is_symlink() or inside.is_file() else []
    for path in blocked or [
        inside / name for name in files if (inside / name).exists() and not _is_preview(inside / name)
    ]:
        raise file_error(
            path, "foreign-file", f"scenecc did not write `{path}`", "choose another folder, or move that away"
        )
    return files


def write_previews(files: Mapping[str, bytes], folder: Path) -> None:
    for name, content in files.items():
        save(folder / FOLDER / name, content)
    for path in (folder / FOLDER).glob("*.png"):
        if path.name not in files and _is_preview(path):
            path.unlink()


def _channels(sensor: Sensor, observed: set[tuple[str, str]]) -> list[str]:
    is_camera = isinstance(sensor.probe, RayCaster) and isinstance(sensor.probe.pattern, Camera)
    always = sensor.channels[: 2 if is_camera else 1]
    return [channel for channel in sensor.channels if channel in always or (sensor.name, channel) in observed]


def _file_name(sensor: str, taken: Iterable[str]) -> str:
    """Safe on every file system, including those that ignore case."""
    stem = re.sub(r"[^\w-]", "_", sensor)[:50]
    if stem != sensor or f"{stem}.png".casefold() in map(str.casefold, taken):
        stem += f"-{digest(sensor.encode())[:6]}"
    return f"{stem}.png"


def _is_preview(path: Path) -> bool:
    """A copy that someone has renamed is theirs."""
    try:
        with Image.open(path) as image:
            return not path.is_symlink() and image.info.get(_MARK) == path.name
    except OSError:
        return False
