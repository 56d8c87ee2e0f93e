"""`scenecc view`."""

import contextlib
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from scenecc._cli.options import ReplayOption, as_usage_error, open_recording
from scenecc._cli.output import SceneArgument, SetOption, open_scene, progress, show_diagnostics
from scenecc._diagnostics import Diagnostic
from scenecc._extras import require

_LOOPBACK = "127.0.0.1"


def view(
    scene: SceneArgument,
    replay: ReplayOption = None,
    world: Annotated[int | None, typer.Option(metavar="INDEX", help="A recorded world. [default: the first]")] = None,
    native: Annotated[bool, typer.Option("--native", help="Open MuJoCo's viewer, which needs a display.")] = False,
    host: Annotated[
        str | None, typer.Option(help=f"Anyone who can reach this address can see the scene. [default: {_LOOPBACK}]")
    ] = None,
    port: Annotated[int | None, typer.Option(min=0, max=65535, help="[default: the first free one from 8080]")] = None,
    settings: SetOption = None,
) -> None:
    """Show a scene or a recording in the browser, and again whenever one of their files changes."""
    if world is not None and not replay:
        raise typer.BadParameter("it needs --replay", param_hint="--world")
    if native and (host is not None or port is not None):
        raise typer.BadParameter("it serves no page, so it takes no --host or --port", param_hint="--native")
    with contextlib.suppress(KeyboardInterrupt):
        if native:
            _in_window(scene, settings, replay, world)
        else:
            _in_browser(scene, settings, replay, world, host=host or _LOOPBACK, port=port)


def _in_browser(
    path: Path, settings: list[str] | None, replay: Path | None, world: int | None, *, host: str, port: int | None
) -> None:
    require("viser", extra="view")
    from scenecc._watch.viewer.app import App, Built, Replay, SceneFiles
    from scenecc._watch.viewer.page import Page
    from scenecc._watch.viewer.watcher import Watcher

    def build() -> Built:
        scene = open_scene(path, settings)
        return Built(scene._compiled, scene.warnings)

    files = SceneFiles(build)
    replayed = None
    if replay is not None:
        watcher = Watcher()
        watcher.watch(replay.expanduser())
        recording = open_recording(files.built.compiled, replay, [] if world is None else [world])
        replayed = Replay(replay.expanduser(), watcher, recording, recording.worlds[0] if world is None else world)
    with as_usage_error("--host or --port", OSError):
        page = Page(host, port)
    with contextlib.closing(page):
        with progress() as step:
            step("Drawing (the first run also compiles the tracer)")
            app = App(page, files, replayed, _tell)
        print(f"Showing {path} at {page.url} (Ctrl-C stops)", flush=True)
        app.serve()


def _tell(diagnostics: Sequence[Diagnostic]) -> None:
    if diagnostics:
        show_diagnostics(diagnostics)
    else:
        typer.echo("The errors are gone, and the page is up to date.", err=True)


def _in_window(path: Path, settings: list[str] | None, replay: Path | None, world: int | None) -> None:
    from scenecc._watch.viewer import native

    if reason := native.why_no_window():
        raise typer.BadParameter(f"{reason}; without --native, a browser shows the scene", param_hint="--native")
    scene = open_scene(path, settings)
    if replay is None:
        native.simulate(scene.mj_model())
        return
    recording = open_recording(scene._compiled, replay, [] if world is None else [world])
    if world is None:
        world = recording.worlds[0]
    with as_usage_error("--native", RuntimeError):  # on macOS, MuJoCo asks to be run by `mjpython`
        native.play(scene._compiled, scene.mj_model(), recording.of_world(world))
