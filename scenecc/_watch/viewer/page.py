"""The viewer's page: a server, its controls, and a thread that draws whichever frame they select."""

import math
import socket
import threading
import time
import warnings
from collections.abc import Callable, Sequence

import jax
import numpy as np
import viser

from scenecc._diagnostics import Diagnostic
from scenecc._link.compiled import Compiled
from scenecc._watch.recording import Arrays, step_seconds
from scenecc._watch.viewer import markup, posing, summary
from scenecc._watch.viewer.drawing import Drawing, Layer
from scenecc._watch.viewer.frames import Frame, Frames, RecordedFrames
from scenecc._watch.viewer.playback import Playback
from scenecc._watch.viewer.problems import Problems
from scenecc._watch.viewer.tracking import Tracking

_DEFAULT_PORT = 8080
_FRAME_SECONDS = 1 / 30
_LIVE_SHARE = 0.05  # of the time, at most, goes to drawing while a batch runs in this process
_EPISODE_ORDER = 1e7  # after the controls, and before the readings
_LAYERS_ORDER = 1e9
_DIVERGED = "This world has diverged, so the view and the readings are an earlier frame's."


class Page:
    """For a running batch, `before_drawing` is called in the drawing thread, and brings the frames up to date."""

    def __init__(self, host: str, port: int | None, before_drawing: Callable[[], None] | None = None) -> None:
        _check_address(host, port or 0)
        self.server = viser.ViserServer(host, _DEFAULT_PORT if port is None else port, label="scenecc", verbose=False)
        url_host = f"[{host}]" if ":" in host else host
        self.url = f"http://{url_host}:{self.server.get_port()}"
        self._before_drawing = before_drawing
        self._lock = threading.RLock()
        self._closing = threading.Event()
        self._drawing: Drawing | None = None
        self._has_failed = False
        self._frames: Frames = ()
        self._drawn: object = None
        self._checkboxes: dict[Layer, viser.GuiCheckboxHandle] = {}

        _set_up_theme_and_lights(self.server)
        gui = self.server.gui
        self.problems = Problems(gui)
        self._status = gui.add_html("")
        self.playback = Playback(self.server, live=before_drawing is not None)
        self._tracking = Tracking(self.server)
        self._episode = gui.add_html("", order=_EPISODE_ORDER)
        self._layer_folder = gui.add_folder("Show", expand_by_default=False, order=_LAYERS_ORDER)
        self._thread = threading.Thread(target=self._keep_drawing, name="scenecc viewer", daemon=True)
        self._thread.start()

    def set_scene(
        self, compiled: Compiled, steps: Sequence[Arrays] = (), world: int | None = None, *, play: bool | None = None
    ) -> None:
        """Without steps, it shows the scene as written."""
        drawing = Drawing(self.server, compiled)
        frames: Frames = [Frame(drawing.initial)]
        if steps:
            frames = _prepared(drawing, steps, world)
        with self._lock:
            camera = self.server.initial_camera  # for pages that open from now on; the others keep their view
            camera.position, camera.look_at = posing.initial_viewpoint(compiled.index, drawing.data)
            if self._drawing is not None:
                self._drawing.remove()
            self._drawing = drawing
            self._replace_checkboxes(drawing.labels())
            self._tracking.set_scene(compiled.index)
            self.set_frames(frames, play=play)
            self._draw()
            self._has_failed = False

    def set_steps(self, steps: Sequence[Arrays], world: int | None = None, *, play: bool | None = None) -> None:
        """`steps` are one world's snapshots, in order."""
        assert self._drawing is not None
        self.set_frames(_prepared(self._drawing, steps, world), play=play)

    def set_frames(self, frames: Frames, *, play: bool | None = None) -> None:
        """Given `play`, it starts again from the first."""
        with self._lock:
            self._frames = frames
            self._drawn = None
            if play is not None:
                self.playback.restart(play=play)

    def close(self) -> None:
        if not self._closing.is_set():
            self._closing.set()
            self._thread.join()
            self.playback.close()
            self.server.stop()

    def _hidden_layers(self) -> list[Layer]:
        return [layer for layer, checkbox in self._checkboxes.items() if not checkbox.value]

    def _replace_checkboxes(self, labels: dict[Layer, str]) -> None:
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

    def _keep_drawing(self) -> None:
        pause = _FRAME_SECONDS
        previous_start = time.monotonic()
        while not self._closing.wait(pause):
            start = time.monotonic()
            with self._lock:
                if self._drawing is not None and not self._has_failed and self.server.get_clients():
                    try:
                        if self._before_drawing:
                            self._before_drawing()
                        self._draw(start - previous_start)
                    except Exception as error:  # a fault here must not end anyone's training
                        self._stop_drawing(error)
            previous_start = start
            pause = self._pause_after(time.monotonic() - start)

    def _stop_drawing(self, error: Exception) -> None:
        self._has_failed = True
        message = f"the viewer has stopped drawing: {error!r}"
        remedy = "open the viewer again, or save the scene if `scenecc view` shows it"
        self.problems.show([Diagnostic(severity="error", code="cannot-show", message=message, help=remedy)])
        warnings.warn(message, stacklevel=1)

    def _pause_after(self, busy_seconds: float) -> float:
        shortest = 0.002
        if self._before_drawing:
            shortest = min(busy_seconds / _LIVE_SHARE, 2)
        return max(_FRAME_SECONDS - busy_seconds, shortest)

    def _draw(self, elapsed_seconds: float = 0.0) -> None:
        drawing = self._drawing
        assert drawing is not None
        model = drawing.compiled.model
        count = len(self._frames)
        index = self.playback.advance(elapsed_seconds / step_seconds(drawing.compiled), count)
        hidden = self._hidden_layers()
        wanted = index, hidden, self._tracking.choice
        if wanted == self._drawn:
            return
        self._drawn = wanted

        frame = self._frames[index]
        snapshot, tally = jax.tree.map(np.asarray, (frame.snapshot, frame.tally))
        is_valid = posing.set_state(model, drawing.data, snapshot)
        readings = drawing.readings.read(snapshot) if is_valid else {}
        status = markup.paragraph(summary.status(Frame(snapshot, tally, frame.world), index, count))
        with self.server.atomic():
            if is_valid:
                drawing.draw(readings, hidden, self._tracking.offset(model, drawing.data))
            else:
                status += markup.paragraph(_DIVERGED)
            self._status.content = status
            self._episode.content = "" if tally is None else summary.episode_html(snapshot, tally)
            self.playback.publish()


def _prepared(drawing: Drawing, steps: Sequence[Arrays], world: int | None) -> Frames:
    drawing.readings.read(steps[0])  # a task's observations compile here, and not while the page is held up
    return RecordedFrames(steps, world, drawing.compiled.program.episode_steps)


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
