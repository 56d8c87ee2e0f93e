"""The page of `scenecc view`: a scene and a recording that are read again whenever one of their files changes."""

import dataclasses
import itertools
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from scenecc._diagnostics import Diagnostic, SceneError
from scenecc._faults import FaultError
from scenecc._inputs import listening
from scenecc._link.compiled import Compiled
from scenecc._watch.profiling import sample_episode
from scenecc._watch.recording import Recording, read_recording
from scenecc._watch.viewer.page import Page
from scenecc._watch.viewer.watcher import Watcher

_POLL_SECONDS = 0.2
_POLL_SHARE = 0.2  # of the time, at most, goes to looking at files and to reading a recording that grows
_SAMPLED_STEPS = 200


class Built(NamedTuple):
    compiled: Compiled
    warnings: tuple[Diagnostic, ...]


class SceneFiles:
    """A scene as it was last built, and the files that it depends on."""

    def __init__(self, build: Callable[[], Built]) -> None:
        self._build = build
        self.watcher = Watcher()
        with listening(self.watcher):
            self.built = build()

    def rebuild(self) -> None:
        """A build that fails may have stopped early, so the files of the one before stay watched."""
        earlier = self.watcher
        self.watcher = Watcher()
        try:
            with listening(self.watcher):
                self.built = self._build()
        except Exception:
            self.watcher.inherit(earlier)
            raise


class Replay(NamedTuple):
    path: Path
    watcher: Watcher
    recording: Recording
    world: int


class App:
    """`tell` is given what the terminal should print, and nothing when the errors are gone."""

    def __init__(
        self, page: Page, scene: SceneFiles, replay: Replay | None, tell: Callable[[Sequence[Diagnostic]], object]
    ) -> None:
        self._page = page
        self._scene = scene
        self._replay = replay
        self._tell = tell
        self._shown = scene.built
        self._build_failure: tuple[Diagnostic, ...] = ()
        self._show_failure: tuple[Diagnostic, ...] = ()
        self._lost_world: tuple[Diagnostic, ...] = ()
        self._seeds = itertools.count()
        self._wants_episode = threading.Event()
        if replay:
            names = [str(each) for each in replay.recording.worlds]
            self._world: Any = page.server.gui.add_dropdown("World", names, initial_value=str(replay.world))
            page.set_scene(self._shown.compiled, replay.recording.of_world(replay.world), replay.world, play=True)
        else:
            hint = "Samples an episode, and plays it with random actions."
            page.server.gui.add_button("Try an episode", hint=hint).on_click(lambda _: self._wants_episode.set())
            page.set_scene(self._shown.compiled, play=False)
        page.problems.show(self._diagnostics())

    def serve(self) -> None:
        """Only an interruption ends it."""
        next_look = 0.0
        while True:
            time.sleep(_POLL_SECONDS)
            self.obey_controls()
            start = time.monotonic()
            if start >= next_look and not self.reload():
                next_look = start + (time.monotonic() - start) / _POLL_SHARE

    def obey_controls(self) -> None:
        if self._wants_episode.is_set():
            self._sample()
            self._wants_episode.clear()
        if self._replay and (world := int(self._world.value)) != self._replay.world:
            if world in self._replay.recording.worlds:  # a page may still offer those of the file before
                self._replay = self._replay._replace(world=world)
                self._page.set_steps(self._replay.recording.of_world(world), world)
                self._lost_world = ()
                self._page.problems.show(self._diagnostics())
            else:
                self._world.value = str(self._replay.world)

    def reload(self) -> bool:
        """Reads again whatever has changed. Returns whether the scene was built."""
        scene_changed = self._scene.watcher.saw_change()
        recording_changed = self._replay is not None and self._replay.watcher.saw_change()
        if not (scene_changed or recording_changed):
            return False
        before = self._diagnostics()
        if scene_changed:
            self._page.problems.note("Building...")
            self._build_failure = _failure_of(self._scene.rebuild)
        if recording_changed or not self._build_failure:
            self._show_failure = _failure_of(self._show)
        if scene_changed:
            self._page.problems.note("")
        self._report(before, rebuilt=scene_changed)
        return scene_changed

    def _report(self, before: tuple[Diagnostic, ...], *, rebuilt: bool) -> None:
        """Each save prints its errors, and the build its own warnings. A recording that grows says nothing twice."""
        now = self._diagnostics()
        self._page.problems.show(now)
        printed = {each.code for each in before if not (rebuilt and each.severity == "error")}
        if news := [each for each in now if each.code not in printed and each not in self._scene.built.warnings]:
            self._tell(news)
        if _has_error(before) and not _has_error(now):
            self._tell(())

    def _diagnostics(self) -> tuple[Diagnostic, ...]:
        of_scene = self._build_failure or self._shown.warnings
        of_recording = self._replay.recording.warnings if self._replay else ()
        return of_scene + self._show_failure + of_recording + self._lost_world

    def _show(self) -> None:
        built = self._scene.built
        if self._replay is None:
            self._page.set_scene(built.compiled, play=False)
            self._shown = built
            return
        path, _, _, wanted = self._replay
        recording = read_recording(built.compiled, path)
        world = wanted if wanted in recording.worlds else recording.worlds[0]
        if built is self._shown:
            self._page.set_steps(recording.of_world(world), world)
        else:
            self._page.set_scene(built.compiled, recording.of_world(world), world)
        self._shown = built
        self._replay = self._replay._replace(recording=recording, world=world)
        if self._world.options != (names := tuple(map(str, recording.worlds))):
            self._world.options = names
        if world != wanted:
            message = f"the recording no longer has world {wanted}, so world {world} is shown"
            remedy = "choose another under World, or record that world again"
            lost = Diagnostic(severity="warning", code="no-such-world", message=message, help=remedy, path=str(path))
            self._lost_world = (lost,)

    def _sample(self) -> None:
        compiled = self._shown.compiled
        self._page.problems.note("Running an episode...")
        length = min(compiled.program.episode_steps, _SAMPLED_STEPS)
        try:
            steps = []
            for snapshot in itertools.islice(sample_episode(compiled, next(self._seeds)), length + 1):
                steps.append(snapshot)
                if snapshot["terminated"] or snapshot["truncated"]:
                    break
            self._page.set_steps(steps, play=True)
            self._page.problems.note("")
        except Exception as error:
            self._page.problems.note(f"The episode cannot be run: {error}")


def _has_error(diagnostics: Sequence[Diagnostic]) -> bool:
    return any(each.severity == "error" for each in diagnostics)


def _failure_of(action: Callable[[], None]) -> tuple[Diagnostic, ...]:
    """Nothing that is saved may end the server."""
    try:
        action()
    except SceneError as error:
        return error.diagnostics
    except FaultError as fault:
        return (Diagnostic(severity="error", **dataclasses.asdict(fault.problem)),)
    except Exception as error:
        message = f"{type(error).__name__}: {error}"
        return (Diagnostic(severity="error", code="cannot-show", message=message, help="undo the last change"),)
    return ()
