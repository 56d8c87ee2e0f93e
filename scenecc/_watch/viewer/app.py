"""The page of `scenecc view`: a scene that is built again whenever its file is saved."""

import itertools
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from scenecc._diagnostics import Diagnostic, SceneError
from scenecc._link.compiled import Compiled
from scenecc._watch.profiling import sample_episode
from scenecc._watch.recording import Recording
from scenecc._watch.viewer.page import Page

_POLL_SECONDS = 0.2
_SAMPLED_STEPS = 200


class Showing(NamedTuple):
    compiled: Compiled
    warnings: tuple[Diagnostic, ...]
    recording: Recording | None


def stamp(path: Path) -> tuple[int, int] | None:
    """Changes when the file is saved."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size


class App:
    def __init__(self, page: Page, showing: Showing, world: int | None) -> None:
        self._page, self._showing, self._seeds = page, showing, itertools.count()
        self._wants_episode = threading.Event()
        self._world: Any = None
        if showing.recording:
            names = [str(each) for each in showing.recording.worlds]
            self._world = page.server.gui.add_dropdown(
                "World", names, initial_value=None if world is None else str(world)
            )
        else:
            hint = "Draws an episode, and plays it with random actions."
            page.server.gui.add_button("Try an episode", hint=hint).on_click(lambda _: self._wants_episode.set())
        self._show(showing)

    def serve(self, path: Path, seen: tuple[int, int] | None, reopen: Callable[[], Showing]) -> None:
        """Calls `reopen` whenever the file's stamp changes from `seen`. Only an interruption ends it."""
        world = self._world and self._world.value
        while True:
            time.sleep(_POLL_SECONDS)
            if (now := stamp(path)) != seen:
                seen = now
                self._reload(reopen)
            elif self._wants_episode.is_set():
                self._sample()
                self._wants_episode.clear()
            elif self._showing.recording and world != self._world.value:
                world = self._world.value
                self._page.set_steps(self._showing.recording.of_world(int(world)))

    def _reload(self, reopen: Callable[[], Showing]) -> None:
        self._page.report((), "Building...")
        try:
            self._show(reopen())
        except SceneError as error:
            self._page.report(error.diagnostics, "This is the last version that could be shown.")

    def _show(self, showing: Showing) -> None:
        self._showing, recording = showing, showing.recording
        if recording:
            self._world.options = [str(each) for each in recording.worlds]
        steps = recording.of_world(int(self._world.value)) if recording else ()
        self._page.set_scene(showing.compiled, steps, play=recording is not None)
        self._page.report(showing.warnings)

    def _sample(self) -> None:
        compiled, warnings, _ = self._showing
        self._page.report(warnings, "Running an episode...")
        length = min(compiled.program.episode_steps, _SAMPLED_STEPS)
        try:
            self._page.set_steps(list(itertools.islice(sample_episode(compiled, next(self._seeds)), length)), play=True)
            self._page.report(warnings)
        except ValueError as error:
            self._page.report(warnings, f"The episode cannot be run: {error}")
