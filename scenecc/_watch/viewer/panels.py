"""Readings beside the 3D view: images for what is traced, and numbers and bars for the rest."""

import math
from collections.abc import Mapping

import numpy as np
import viser

from scenecc._images import BACKGROUND, enlarged
from scenecc._ir.depth import PointCloud
from scenecc._ir.program import RayCaster
from scenecc._link.index import SceneIndex
from scenecc._watch.recording import Arrays
from scenecc._watch.viewer import markup
from scenecc._watch.viewer.frames import TASK_PREFIX
from scenecc._watch.viewer.readings import Readings

_PANEL_WIDTH = 384
_GAP = 4


class Panels:
    """Each is added when it is first drawn."""

    def __init__(self, gui: viser.GuiApi, index: SceneIndex, readings: Readings, order: float) -> None:
        self._gui = gui
        self._index = index
        self._readings = readings
        self._order = order
        self._images: dict[str, viser.GuiImageHandle] = {}
        self._numbers: viser.GuiHtmlHandle | None = None

    def draw(self, values: Arrays, colors: Mapping[str, markup.Color]) -> None:
        """`colors` are those that some sensors have in the 3D view."""
        rows: Arrays = {}
        numbers = []
        for sensor, channels in self._readings.channels.items():
            probe = self._index.sensors[sensor].probe
            if isinstance(probe, PointCloud):
                channels = ["points"]  # its colors are in the 3D view
            own = {f"{sensor}.{channel}": values[f"{sensor}.{channel}"] for channel in channels}
            if isinstance(probe, RayCaster | PointCloud):
                rows |= _rows(self._readings.images(own))
            else:
                numbers += [markup.reading(key, value, colors.get(sensor)) for key, value in own.items()]
        for key in sorted(key for key in values if key.startswith(TASK_PREFIX)):
            label = f"{key.removeprefix(TASK_PREFIX)} (task)"
            if _is_image(values[key]):
                rows |= _rows({label: values[key]})
            else:
                numbers.append(markup.reading(label, values[key]))
        self._draw_images(rows)
        if self._numbers is None:
            self._numbers = self._gui.add_html("", order=2 * self._order)
        self._numbers.content = "".join(numbers)

    def remove(self) -> None:
        self._draw_images({})
        if self._numbers is not None:
            self._numbers.remove()

    def _draw_images(self, rows: Arrays) -> None:
        for label in self._images.keys() - rows.keys():
            self._images.pop(label).remove()
        for number, (label, row) in enumerate(rows.items()):
            if label in self._images:
                self._images[label].image = row
            else:
                self._images[label] = self._gui.add_image(row, label=label, format="png", order=self._order + number)


def _is_image(array: np.ndarray) -> bool:
    return array.dtype == np.uint8 and array.ndim == 3 and array.shape[-1] == 3 and array.size > 0


def _rows(images: Arrays) -> Arrays:
    """Those of one size share a row, which is labeled with their keys."""
    by_size: dict[tuple[int, ...], list[str]] = {}
    for key, image in images.items():
        by_size.setdefault(image.shape, []).append(key)
    return {", ".join(keys): _row([images[key] for key in keys]) for keys in by_size.values()}


def _row(tiles: list[np.ndarray]) -> np.ndarray:
    """Images of one size side by side, enlarged here so that the browser does not blur their pixels."""
    height, width, _ = tiles[0].shape
    if len(tiles) == 1 and width <= height:  # it takes half the width, as each of a pair does
        tiles = [tiles[0], np.full_like(tiles[0], BACKGROUND)]
    factor = math.ceil(_PANEL_WIDTH / (len(tiles) * width))
    gap = np.full((factor * height, _GAP, 3), BACKGROUND, np.uint8)
    parts = [enlarged(tiles[0], factor)]
    for tile in tiles[1:]:
        parts += [gap, enlarged(tile, factor)]
    return np.hstack(parts)
