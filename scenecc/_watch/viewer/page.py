"""The viewer's page: a server, its controls, and a thread that draws whichever step they select."""

import html
import math
import socket
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, NamedTuple

import mujoco
import numpy as np
import viser

from scenecc._diagnostics import Diagnostic
from scenecc._link.compiled import Compiled
from scenecc._watch.recording import Arrays, initial_snapshot, step_seconds
from scenecc._watch.viewer import posing
from scenecc._watch.viewer.bodies import Bodies
from scenecc._watch.viewer.colliders import Colliders
from scenecc._watch.viewer.sensors import Sensors

Steps = Sequence[Arrays]
"""Snapshots of one world, in order."""

_DEFAULT_PORT = 8080
_FRAME_SECONDS = 1 / 30
_LIVE_SHARE = 0.05  # of the time, at most, goes to drawing while a batch runs in this process
_COLORS = {"error": "#ff8787", "warning": "#ffd43b"}


class _Layer(NamedTuple):
    """What one checkbox shows or hides."""

    kind: Literal["entity", "colliders", "sensor"]
    name: str


class _Drawing:
    """One compiled scene on the page."""

    def __init__(self, server: viser.ViserServer, compiled: Compiled) -> None:
        self.model = compiled.model
        self.data = mujoco.MjData(compiled.model)
        self.step_seconds = step_seconds(compiled)
        self.bodies = Bodies(server.scene, compiled)
        self.colliders = Colliders(server.scene, compiled.index)
        self.sensors = Sensors(server, compiled)
        self.initial = initial_snapshot(compiled)
        self.sensors.read(self.initial)  # compiles now, and not beside a running batch
        posing.set_state(self.model, self.data, self.initial)

    def labels(self) -> dict[_Layer, str]:
        entities = {_Layer("entity", name): name for name in self.bodies.entities}
        colliders = {_Layer("colliders", name): f"{name} (colliders)" for name in self.colliders.entities}
        sensors = {_Layer("sensor", name): f"{name} (sensor)" for name in self.sensors.names}
        return entities | colliders | sensors

    def draw(self, readings: Arrays, hidden: Sequence[_Layer]) -> None:
        self.bodies.draw(self.data, [layer.name for layer in hidden if layer.kind == "entity"])
        self.colliders.draw(self.data, [layer.name for layer in hidden if layer.kind == "colliders"])
        self.sensors.draw(self.data, readings, [layer.name for layer in hidden if layer.kind == "sensor"])


class Page:
    """With `live_steps`, playing follows the end of the steps that it returns. Otherwise it loops in real time."""

    def __init__(self, host: str, port: int | None, live_steps: Callable[[], Steps] | None = None) -> None:
        _check_address(host, port or 0)
        self.server = viser.ViserServer(host, _DEFAULT_PORT if port is None else port, label="scenecc", verbose=False)
        url_host = f"[{host}]" if ":" in host else host
        self.url = f"http://{url_host}:{self.server.get_port()}"
        self._live_steps = live_steps
        self._lock = threading.RLock()
        self._closing = threading.Event()
        self._drawing: _Drawing | None = None
        self._steps: Steps = ()
        self._position = 0.0
        self._drawn_snapshot: Arrays | None = None
        self._drawn_controls: object = None
        self._checkboxes: dict[_Layer, viser.GuiCheckboxHandle] = {}

        _set_up_theme_and_lights(self.server)
        gui = self.server.gui
        self._problems = gui.add_html("")
        self._status = gui.add_html("")
        # mypy takes the `value` of viser's handles to be read-only.
        self._slider: Any = gui.add_slider("Time", min=0, max=1, step=1, initial_value=0, disabled=True, marks=())
        self._playing: Any = gui.add_checkbox("Follow" if live_steps else "Play", initial_value=bool(live_steps))
        self._slider.on_update(self._on_scrub)
        self._layer_folder = gui.add_folder("Show", expand_by_default=False, order=1e9)
        self._root = self.server.scene.add_frame("/scene", show_axes=False)
        self._thread = threading.Thread(target=self._keep_drawing, name="scenecc viewer", daemon=True)
        self._thread.start()

    def set_scene(self, compiled: Compiled, steps: Steps = (), *, play: bool | None = None) -> None:
        """Without steps, it shows the scene as written."""
        drawing = _Drawing(self.server, compiled)
        with self._lock:
            if self._drawing is None:
                camera = self.server.initial_camera
                camera.position, camera.look_at = posing.initial_viewpoint(compiled.index, drawing.data)
            else:
                self._drawing.sensors.remove_panels()
                self._root.remove()
                self._root = self.server.scene.add_frame("/scene", show_axes=False)
            self._drawing = drawing
            self._replace_checkboxes(drawing.labels())
            self.set_steps(steps or [drawing.initial], play=play)
            self._draw()

    def set_steps(self, steps: Steps, *, play: bool | None = None) -> None:
        """Given `play`, it starts again from the first."""
        with self._lock:
            self._steps = steps
            self._drawn_snapshot = None
            if play is not None:
                self._position = 0.0
                self._playing.value = play

    def report(self, diagnostics: Iterable[Diagnostic], note: str = "") -> None:
        style = "font-size:11px;margin:0 12px 8px;overflow-x:auto;white-space:pre-wrap;color:"
        blocks = [f'<pre style="{style}{_COLORS[d.severity]}">{html.escape(str(d))}</pre>' for d in diagnostics]
        self._problems.content = "".join(blocks) + _paragraph(note)

    def close(self) -> None:
        if not self._closing.is_set():
            self._closing.set()
            self._thread.join()
            self.server.stop()

    def _hidden_layers(self) -> list[_Layer]:
        return [layer for layer, checkbox in self._checkboxes.items() if not checkbox.value]

    def _replace_checkboxes(self, labels: dict[_Layer, str]) -> None:
        """What was hidden stays so. Colliders start hidden, since they cover the room."""
        hidden = self._hidden_layers()
        hidden += [layer for layer in labels if layer.kind == "colliders" and layer not in self._checkboxes]
        for checkbox in self._checkboxes.values():
            checkbox.remove()
        with self._layer_folder:
            self._checkboxes = {
                layer: self.server.gui.add_checkbox(label, initial_value=layer not in hidden)
                for layer, label in labels.items()
            }

    async def _on_scrub(self, event: viser.GuiEvent[Any]) -> None:
        if event.client_id is not None:
            position = float(self._slider.value)
            self._playing.value = False
            self._position = position

    def _keep_drawing(self) -> None:
        pause = _FRAME_SECONDS
        previous_start = time.monotonic()
        while not self._closing.wait(pause):
            start = time.monotonic()
            with self._lock:
                if self._drawing is not None and self.server.get_clients():
                    try:
                        self._advance((start - previous_start) / self._drawing.step_seconds)
                        self._draw()
                    except Exception as error:  # a fault here must not end anyone's training
                        self._drawing = None
                        self.report((), f"Drawing has stopped: {error!r}")
                        warnings.warn(f"the viewer has stopped drawing: {error!r}", stacklevel=1)
            previous_start = start
            pause = self._pause_after(time.monotonic() - start)

    def _pause_after(self, busy_seconds: float) -> float:
        shortest = 0.002
        if self._live_steps:
            shortest = min(busy_seconds / _LIVE_SHARE, 2)
        return max(_FRAME_SECONDS - busy_seconds, shortest)

    def _advance(self, steps: float) -> None:
        if not self._playing.value:
            return
        if self._live_steps is None:
            self._position = (self._position + steps) % len(self._steps)
        elif live := self._live_steps():
            self._steps = live
            self._position = len(live) - 1

    def _draw(self) -> None:
        drawing = self._drawing
        assert drawing is not None
        last = len(self._steps) - 1
        index = min(int(self._position), last)
        hidden = self._hidden_layers()
        if self._steps[index] is self._drawn_snapshot and (index, hidden) == self._drawn_controls:
            return
        self._drawn_snapshot = self._steps[index]
        self._drawn_controls = index, hidden

        snapshot = {name: np.asarray(value) for name, value in self._drawn_snapshot.items()}
        diverged = not posing.set_state(drawing.model, drawing.data, snapshot)
        readings = {} if diverged else drawing.sensors.read(snapshot)
        with self.server.atomic():
            outcome = "diverged"
            if not diverged:
                drawing.draw(readings, hidden)
                outcome = f"reward {snapshot['reward']:.3g}, cost {snapshot['cost']:.3g}"
            self._slider.max = max(last, 1)
            self._slider.disabled = last == 0
            if self._playing.value or self._slider.value > last:
                self._slider.value = index
            self._status.content = _paragraph(f"Step {snapshot['steps']}, {snapshot['data/time']:.2f} s: {outcome}")


def _paragraph(text: str) -> str:
    if not text:
        return ""
    return f'<p style="font-size:13px;margin:2px 12px 8px">{html.escape(text)}</p>'


def _set_up_theme_and_lights(server: viser.ViserServer) -> None:
    # Sharing would send the scene through another party's server.
    server.gui.configure_theme(dark_mode=True, show_logo=False, show_share_button=False, control_width="large")
    server.gui.main_panel.dock_right()
    server.scene.set_up_direction("+z")
    server.scene.configure_default_lights(enabled=False, cast_shadow=False)
    server.scene.configure_environment_map(None)
    server.scene.add_light_ambient("/ambient", intensity=1.1)
    server.scene.add_light_directional("/sun", intensity=1.3, position=(2.0, -3.0, 6.0))
    server.scene.add_light_directional("/fill", intensity=0.5, position=(-3.0, 1.0, 1.0))
    server.initial_camera.fov = math.radians(60)


def _check_address(host: str, port: int) -> None:
    """viser would move to another port in silence, and wait forever on an address that is not this machine's."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        socket.create_server((host, port), family=family).close()
    except (OSError, OverflowError, TypeError) as error:
        address = f"{host}:{port}" if port else host
        raise OSError(f"cannot serve on {address} ({error}); choose another host or port") from None
