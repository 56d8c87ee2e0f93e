"""The page of `scenecc view`: a scene that is built again whenever one of its files is saved."""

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


class Opened(NamedTuple):
    """A scene as it was last built, and the recording that is replayed in it."""

    compiled: Compiled
    warnings: tuple[Diagnostic, ...]
    recording: Recording | None


def _stamp(path: Path) -> tuple[int, int] | None:
    """Changes when the file is saved."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size


class Watcher:
    """The files that a scene has been read from."""

    def __init__(self) -> None:
        self._stamps: dict[Path, tuple[int, int] | None] = {}

    def watch(self, path: Path) -> None:
        """Call it before the file is read, so that a save during the build is noticed."""
        self._stamps[path] = _stamp(path)

    def saw_change(self) -> bool:
        """Since the last call, or since the file was read."""
        before = self._stamps
        self._stamps = {path: _stamp(path) for path in before}
        return self._stamps != before


class App:
    def __init__(self, page: Page, opened: Opened, world: int | None) -> None:
        self._page = page
        self._opened = opened
        self._seeds = itertools.count()
        self._wants_episode = threading.Event()
        self._world: Any = None
        if opened.recording:
            names = [str(each) for each in opened.recording.worlds]
            initial = names[0] if world is None else str(world)
            self._world = page.server.gui.add_dropdown("World", names, initial_value=initial)
        else:
            hint = "Samples an episode, and plays it with random actions."
            page.server.gui.add_button("Try an episode", hint=hint).on_click(lambda _: self._wants_episode.set())
        self._show(opened)

    def serve(self, watcher: Watcher, reopen: Callable[[], Opened]) -> None:
        """Calls `reopen` whenever a watched file changes. Only an interruption ends it."""
        world = self._world and self._world.value
        while True:
            time.sleep(_POLL_SECONDS)
            if watcher.saw_change():
                self._reload(reopen)
            elif self._wants_episode.is_set():
                self._sample()
                self._wants_episode.clear()
            elif self._opened.recording and world != self._world.value:
                world = self._world.value
                self._page.set_steps(self._opened.recording.of_world(int(world)))

    def _reload(self, reopen: Callable[[], Opened]) -> None:
        self._page.report((), "Building...")
        try:
            self._show(reopen())
        except SceneError as error:
            self._page.report(error.diagnostics, "This is the last version that could be shown.")

    def _show(self, opened: Opened) -> None:
        self._opened = opened
        if recording := opened.recording:
            self._world.options = [str(each) for each in recording.worlds]
            self._page.set_scene(opened.compiled, recording.of_world(int(self._world.value)), play=True)
        else:
            self._page.set_scene(opened.compiled, play=False)
        self._page.report(opened.warnings)

    def _sample(self) -> None:
        compiled, warnings, _ = self._opened
        self._page.report(warnings, "Running an episode...")
        length = min(compiled.program.episode_steps, _SAMPLED_STEPS)
        try:
            episode = sample_episode(compiled, next(self._seeds))
            self._page.set_steps(list(itertools.islice(episode, length)), play=True)
            self._page.report(warnings)
        except ValueError as error:
            self._page.report(warnings, f"The episode cannot be run: {error}")
