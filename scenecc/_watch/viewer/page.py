"""The viewer's page: a server, its controls, and a thread that draws whichever step they select."""

import html
import math
import socket
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import mujoco
import numpy as np
import viser

from scenecc._diagnostics import Diagnostic
from scenecc._link.compiled import Compiled
from scenecc._watch.recording import Arrays, opening_snapshot
from scenecc._watch.viewer import posing
from scenecc._watch.viewer.bodies import Bodies
from scenecc._watch.viewer.sensors import Sensors

Steps = Sequence[Arrays]
"""Snapshots of one world, in order."""

_USUAL_PORT = 8080
_FRAME_SECONDS = 1 / 30
_LIVE_SHARE = 0.05  # of the time, at most, goes to drawing while a batch runs in this process
_COLORS = {"error": "#ff8787", "warning": "#ffd43b"}


class _Drawing:
    """One compiled scene on the page."""

    def __init__(self, server: viser.ViserServer, compiled: Compiled) -> None:
        self.model, self.data = compiled.model, mujoco.MjData(compiled.model)
        self.seconds_a_step = compiled.program.substeps * self.model.opt.timestep
        self.bodies, self.sensors = Bodies(server.scene, compiled), Sensors(server, compiled)
        self.opening = opening_snapshot(compiled)
        self.sensors.read(self.opening)  # compiles now, and not beside a running batch
        posing.pose(self.model, self.data, self.opening)


class Page:
    """With `newest`, playing follows the end of the steps that it returns. Otherwise it loops in real time."""

    def __init__(self, host: str, port: int | None, newest: Callable[[], Steps] | None = None) -> None:
        _check_address(host, port or 0)
        self.server = server = viser.ViserServer(host, _USUAL_PORT if port is None else port, "scenecc", verbose=False)
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{server.get_port()}"
        self._newest, self._lock, self._closing = newest, threading.RLock(), threading.Event()
        self._drawing: _Drawing | None = None
        self._steps: Steps = ()
        self._position, self._drawn = 0.0, tuple[Any, ...]()
        self._switches: dict[tuple[str, str], viser.GuiCheckboxHandle] = {}
        _furnish(server)
        self._problems, self._status = server.gui.add_html(""), server.gui.add_html("")
        # mypy takes the `value` of viser's handles to be read-only.
        self._slider: Any = server.gui.add_slider("Time", 0, 1, 1, 0, disabled=True, marks=())
        self._playing: Any = server.gui.add_checkbox("Follow" if newest else "Play", bool(newest))
        self._slider.on_update(self._scrubbed)
        self._shown = server.gui.add_folder("Show", expand_by_default=False, order=1e9)
        self._root = server.scene.add_frame("/scene", show_axes=False)
        self._thread = threading.Thread(target=self._keep_drawing, name="scenecc viewer", daemon=True)
        self._thread.start()

    def set_scene(self, compiled: Compiled, steps: Steps = (), *, play: bool | None = None) -> None:
        """Without steps, it shows the scene as written."""
        drawing = _Drawing(self.server, compiled)
        with self._lock:
            if self._drawing is None:
                camera = self.server.initial_camera
                camera.position, camera.look_at = posing.vantage(compiled.index, drawing.data)
            else:
                self._drawing.sensors.remove_pictures()
                self._root.remove()
                self._root = self.server.scene.add_frame("/scene", show_axes=False)
            self._drawing = drawing
            self._offer_switches(
                [*(("entity", n) for n in drawing.bodies.entities), *(("sensor", n) for n in drawing.sensors.names)]
            )
            self.set_steps(steps or [drawing.opening], play=play)
            self._draw()

    def set_steps(self, steps: Steps, *, play: bool | None = None) -> None:
        """Given `play`, it starts again from the first."""
        with self._lock:
            self._steps, self._drawn = steps, ()
            if play is not None:
                self._position, self._playing.value = 0.0, play

    def report(self, diagnostics: Iterable[Diagnostic], note: str = "") -> None:
        style = "font-size:11px;margin:0 12px 8px;overflow-x:auto;white-space:pre-wrap;color:"
        blocks = [f'<pre style="{style}{_COLORS[d.severity]}">{html.escape(str(d))}</pre>' for d in diagnostics]
        self._problems.content = "".join(blocks) + _paragraph(note)

    def close(self) -> None:
        if not self._closing.is_set():
            self._closing.set()
            self._thread.join()
            self.server.stop()

    def _offer_switches(self, things: list[tuple[str, str]]) -> None:
        earlier = {thing: switch.value for thing, switch in self._switches.items()}
        for switch in self._switches.values():
            switch.remove()
        with self._shown:
            labels = {(kind, name): name if kind == "entity" else f"{name} (sensor)" for kind, name in things}
            self._switches = {
                t: self.server.gui.add_checkbox(label, earlier.get(t, True)) for t, label in labels.items()
            }

    async def _scrubbed(self, event: viser.GuiEvent[Any]) -> None:
        if event.client_id is not None:
            self._playing.value, self._position = False, float(self._slider.value)

    def _keep_drawing(self) -> None:
        pause, last = _FRAME_SECONDS, time.monotonic()
        while not self._closing.wait(pause):
            start = time.monotonic()
            with self._lock:
                if self._drawing is not None and self.server.get_clients():
                    try:
                        self._advance((start - last) / self._drawing.seconds_a_step)
                        self._draw()
                    except Exception as error:  # a fault here must not end anyone's training
                        self._drawing = None
                        self.report((), f"Drawing has stopped: {error!r}")
                        warnings.warn(f"the viewer has stopped drawing: {error!r}", stacklevel=1)
            spent, last = time.monotonic() - start, start
            pause = max(_FRAME_SECONDS - spent, min(spent / _LIVE_SHARE, 2) if self._newest else 0.002)

    def _advance(self, steps: float) -> None:
        if not self._playing.value:
            return
        if self._newest is None:
            self._position = (self._position + steps) % len(self._steps)
        elif newest := self._newest():
            self._steps, self._position = newest, len(newest) - 1

    def _draw(self) -> None:
        drawing, last = self._drawing, len(self._steps) - 1
        assert drawing is not None
        index = min(int(self._position), last)
        given, hidden = self._steps[index], [thing for thing, switch in self._switches.items() if not switch.value]
        if self._drawn and self._drawn[0] is given and self._drawn[1:] == (index, hidden):
            return
        self._drawn, snapshot = (given, index, hidden), {name: np.asarray(value) for name, value in given.items()}
        is_sound = posing.pose(drawing.model, drawing.data, snapshot)
        readings = drawing.sensors.read(snapshot) if is_sound else {}
        with self.server.atomic():
            if is_sound:
                drawing.bodies.draw(drawing.data, [name for kind, name in hidden if kind == "entity"])
                drawing.sensors.draw(drawing.data, readings, [name for kind, name in hidden if kind == "sensor"])
            self._slider.max, self._slider.disabled = max(last, 1), not last
            if self._playing.value or self._slider.value > last:
                self._slider.value = index
            outcome = f"reward {snapshot['reward']:.3g}, cost {snapshot['cost']:.3g}" if is_sound else "diverged"
            self._status.content = _paragraph(f"Step {snapshot['steps']}, {snapshot['data/time']:.2f} s: {outcome}")


def _paragraph(text: str) -> str:
    return text and f'<p style="font-size:13px;margin:2px 12px 8px">{html.escape(text)}</p>'


def _furnish(server: viser.ViserServer) -> None:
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
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except (OSError, OverflowError, TypeError) as error:
        raise OSError(
            f"cannot serve on {host}{f':{port}' if port else ''} ({error}); choose another host or port"
        ) from None
