"""One compiled scene on the page."""

import itertools
from collections.abc import Sequence
from typing import Literal, NamedTuple

import mujoco
import numpy as np
import viser

from scenecc._link.compiled import Compiled
from scenecc._watch.recording import Arrays, initial_snapshot
from scenecc._watch.viewer import posing
from scenecc._watch.viewer.bodies import Bodies
from scenecc._watch.viewer.colliders import Colliders
from scenecc._watch.viewer.panels import Panels
from scenecc._watch.viewer.readings import Readings
from scenecc._watch.viewer.sensors import Sensors

_PANEL_ORDER = 1e8  # after the controls
# A browser keeps the pose of a removed node for the next of that name, and viser sends none that is its default.
_ROOT_NAMES = (f"/scene{number}" for number in itertools.count())


class Layer(NamedTuple):
    """What one checkbox shows or hides."""

    kind: Literal["entity", "colliders", "sensor"]
    name: str


class Drawing:
    """Nothing is on the page before the first `draw`."""

    def __init__(self, server: viser.ViserServer, compiled: Compiled) -> None:
        self.compiled = compiled
        self.data = mujoco.MjData(compiled.model)
        self._scene = server.scene
        self._name = next(_ROOT_NAMES)
        self._root: viser.FrameHandle | None = None
        self.readings = Readings(compiled)
        self.bodies = Bodies(server.scene, compiled, self._name)
        self.colliders = Colliders(server.scene, compiled.index, self._name)
        self.sensors = Sensors(server.scene, compiled.index, self.readings, self._name)
        self.panels = Panels(server.gui, compiled.index, self.readings, _PANEL_ORDER)
        self.initial = initial_snapshot(compiled)
        self.readings.read(self.initial)  # compiles now, and not beside a running batch
        posing.set_state(compiled.model, self.data, self.initial)

    def labels(self) -> dict[Layer, str]:
        entities = {Layer("entity", name): name for name in self.bodies.entities}
        colliders = {Layer("colliders", name): f"{name} (colliders)" for name in self.colliders.entities}
        sensors = {Layer("sensor", name): f"{name} (sensor)" for name in self.sensors.names}
        return entities | colliders | sensors

    def draw(self, readings: Arrays, hidden: Sequence[Layer], origin: np.ndarray) -> None:
        """As `data` is posed, with the world's origin at `origin` (3,)."""
        if self._root is None:
            self._root = self._scene.add_frame(self._name, show_axes=False)
        self._root.position = origin
        self.bodies.draw(self.data, [layer.name for layer in hidden if layer.kind == "entity"])
        self.colliders.draw(self.data, [layer.name for layer in hidden if layer.kind == "colliders"])
        self.sensors.draw(self.data, readings, [layer.name for layer in hidden if layer.kind == "sensor"])
        self.panels.draw(readings, self.sensors.colors)

    def remove(self) -> None:
        self.panels.remove()
        if self._root is not None:
            self._root.remove()
