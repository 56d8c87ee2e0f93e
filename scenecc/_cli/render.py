"""`scenecc render`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scenecc import _limits
from scenecc._cli.output import SceneArgument, open_scene, progress, save
from scenecc._diagnostics import suggest

if TYPE_CHECKING:
    from scenecc._ir.program import Sensor
    from scenecc._link.rig import Rig

_STILLS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG"}
_Side = Annotated[int | None, typer.Option(min=1, max=_limits.IMAGE_SIDE, help="Pixels, instead of the camera's own.")]


def render(
    scene: SceneArgument,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="A PNG or JPEG file.")],
    sensor: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME[.CHANNEL]", help="What to show; repeat it for a row. [default: a fixed camera]"),
    ] = None,
    width: _Side = None,
    height: _Side = None,
) -> None:
    """Save a picture of a scene as it starts."""
    if output.suffix.lower() not in _STILLS:
        raise typer.BadParameter(f"the name must end in {' or '.join(_STILLS)}", param_hint="--output")
    compiled = open_scene(scene)._compiled
    with progress() as step:
        step("Rendering (the first run compiles the tracer, which takes a minute)")
        from scenecc._cli.previews import first_look
        from scenecc._pictures import encode, sheet

        pictures = first_look(compiled, chosen_channels(compiled.rig, sensor, width, height))
        pixels = next(iter(pictures.values())) if len(pictures) == 1 else sheet(pictures)
        save(output, encode(pixels, _STILLS[output.suffix.lower()]))
    print(f"Wrote {output} ({pixels.shape[1]} x {pixels.shape[0]})")


def chosen_channels(rig: Rig, names: list[str] | None, width: int | None, height: int | None) -> list[tuple[Sensor, str]]:
    """`overview` is a view of the whole scene, unless a sensor has that name."""
    from scenecc._runtime.rendering import default_camera, overview, resized

    if not names:
        return [(resized(default_camera(rig), width, height), "rgb")]
    known, chosen = {"overview": overview(rig)} | rig.sensors, []
    for name, _, channel in (text.partition(".") for text in names):
        if name not in known:
            raise typer.BadParameter(f"there is no sensor `{name}`; {suggest(name, known)}", param_hint="--sensor")
        if channel and channel not in known[name].channels:
            remedy = suggest(channel, known[name].channels, f"{name}.")
            raise typer.BadParameter(f"`{name}` has no channel `{channel}`; {remedy}", param_hint="--sensor")
        chosen.append((resized(known[name], width, height), channel or known[name].channels[0]))
    return chosen
