"""What the commands share: opening a scene, and showing diagnostics, progress and numbers."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scenecc._diagnostics import Diagnostic, file_error, printable
from scenecc._files import write_atomically
from scenecc._progress import is_wanted

if TYPE_CHECKING:
    from scenecc._lang.composition.overrides import Override
    from scenecc._scene import Scene

SceneArgument = Annotated[
    Path, typer.Argument(metavar="SCENE", help="A scene file, builtin:NAME, an MJCF file, or the folder of a bundle.")
]
SetOption = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change the scene, as in sensors.side.width=128. Repeatable."),
]


def show_diagnostics(diagnostics: Iterable[Diagnostic], *, to_stderr: bool = True) -> None:
    for diagnostic in diagnostics:
        heading, _, rest = str(diagnostic).partition(":")
        color = "red" if diagnostic.severity == "error" else "yellow"
        typer.echo(f"{typer.style(heading, fg=color, bold=True)}:{rest}\n", err=to_stderr)


@contextlib.contextmanager
def progress() -> Iterator[Callable[[str], object]]:
    """Yields a function that names the present step. Only a terminal is shown anything."""
    if not is_wanted():
        yield lambda step: None
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as display:
        task = display.add_task("Starting")
        yield lambda step: display.update(task, description=printable(step), refresh=True)


def read_overrides(settings: list[str] | None) -> list[Override]:
    from scenecc._lang.composition.overrides import from_arguments

    for setting in settings or ():
        if "=" not in setting:
            message = f"`{printable(setting)}` is not KEY=VALUE, such as sensors.side.width=128"
            raise typer.BadParameter(message, param_hint="--set")
    return from_arguments(settings or ())


def open_scene(path: Path, settings: list[str] | None) -> Scene:
    """Builds a scene file or loads a bundle, and shows its warnings."""
    if path.suffix.lower() == ".npz":
        raise typer.BadParameter(f"`{path}` looks like a recording; name its scene first", param_hint="SCENE")
    is_bundle = path.expanduser().is_dir()
    if is_bundle and settings:
        message = f"`{path}` is a bundle, which is compiled already; name the scene file that it was built from"
        raise typer.BadParameter(message, param_hint="--set")
    with progress() as step:
        from scenecc._scene import build_reporting, load

        scene = load(path) if is_bundle else build_reporting(path, read_overrides(settings), step)
    show_diagnostics(scene.warnings)
    return scene


def save(path: Path, content: bytes) -> None:
    try:
        write_atomically(path.expanduser(), content)
    except OSError as error:
        message = f"cannot write `{path}`: {error.strerror}"
        raise file_error(path, "cannot-write", message, "choose another path") from None


def device_name() -> str:
    import jax

    devices = jax.local_devices()
    name = devices[0].device_kind
    if name != devices[0].platform:
        name = f"{devices[0].platform}, {name}"
    if len(devices) > 1:
        name += f" x {len(devices)}"
    return name


def listed(numbers: tuple[int, ...], limit: int = 8) -> str:
    """Such as `0 to 15`, or `1, 4, 9`."""
    if len(numbers) > 2 and numbers == tuple(range(numbers[0], numbers[-1] + 1)):
        return f"{numbers[0]} to {numbers[-1]}"
    text = ", ".join(map(str, numbers[:limit]))
    if len(numbers) > limit:
        text += f" and {len(numbers) - limit:,} more"
    return text


def counted(number: int, noun: str) -> str:
    """Such as `1 world`, or `4,096 worlds`."""
    plural = "" if number == 1 else "s"
    return f"{number:,} {noun}{plural}"
