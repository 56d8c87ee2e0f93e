"""A PNG of each sensor in the `initial` state."""

import re
from collections.abc import Container, Iterable, Mapping
from pathlib import Path

import numpy as np
from PIL import Image, PngImagePlugin

from scenecc._build.bundle import WriteFile
from scenecc._diagnostics import file_error
from scenecc._images import captioned_row, encode_image, to_image
from scenecc._ir.program import Channel, Sensor
from scenecc._link.compiled import Compiled, digest
from scenecc._runtime.data import initial_data
from scenecc._runtime.observer import Observer
from scenecc._runtime.rendering import ideal
from scenecc._watch.replay import SensorChannel, observing_only

FOLDER = "previews"
_MARK = "scenecc preview"


def _initial_images(compiled: Compiled, channels: Iterable[SensorChannel]) -> dict[str, np.ndarray]:
    """uint8 (height, width, 3) by `sensor.channel`."""
    by_key = {f"{sensor.name}.{channel}": (ideal(sensor), channel) for sensor, channel in channels}
    # The C engine gives contacts and accelerations at once, where MJX would first compile.
    observe = Observer(observing_only(compiled, by_key), "mujoco", "auto")
    readings = observe(initial_data(compiled.model))
    return {key: to_image(sensor, channel, np.asarray(readings[key])) for key, (sensor, channel) in by_key.items()}


def render_previews(compiled: Compiled) -> dict[str, bytes]:
    """PNGs by file name."""
    sensors = compiled.program.sensors
    observed = set(compiled.program.observed_channels)
    shown = {sensor.name: _previewed_channels(sensor, observed) for sensor in sensors}
    images = _initial_images(compiled, [(sensor, channel) for sensor in sensors for channel in shown[sensor.name]])
    files: dict[str, bytes] = {}
    for name, channels in shown.items():
        keys = [f"{name}.{channel}" for channel in channels]
        row = captioned_row({key: images[key] for key in keys})
        file_name = _file_name(name, files)
        metadata = PngImagePlugin.PngInfo()
        metadata.add_itxt(_MARK, file_name)
        files[file_name] = encode_image(row, "PNG", pnginfo=metadata)
    return files


def refuse_foreign_files(names: Iterable[str], folder: Path) -> None:
    """Raises SceneError if a preview would replace a file that is not one."""
    if path := _foreign_file(folder / FOLDER, names):
        remedy = "choose another folder, or move that away"
        raise file_error(path, "foreign-file", f"scenecc did not write `{path}`", remedy)


def write_previews(files: Mapping[str, bytes], folder: Path, write: WriteFile) -> None:
    for name, content in files.items():
        write(folder / FOLDER / name, content)
    for path in (folder / FOLDER).glob("*.png"):
        if path.name not in files and _is_preview(path):
            path.unlink()


def _previewed_channels(sensor: Sensor, observed: Container[Channel]) -> list[str]:
    """The first channel, or a camera's first two, and any other that is observed."""
    always = sensor.channels[:2] if sensor.camera else sensor.channels[:1]
    return [channel for channel in sensor.channels if channel in always or (sensor.name, channel) in observed]


def _foreign_file(previews: Path, names: Iterable[str]) -> Path | None:
    """The first thing in the way that scenecc did not write."""
    if previews.is_symlink() or previews.is_file():
        return previews
    for name in names:
        path = previews / name
        if path.exists() and not _is_preview(path):
            return path
    return None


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
