"""`scenecc render`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scenecc import _limits
from scenecc._cli.options import LARGEST_SEED, ReplayOption, counted, listed, open_recording
from scenecc._cli.output import SceneArgument, open_scene, progress, save
from scenecc._diagnostics import suggest
from scenecc._extras import require

if TYPE_CHECKING:
    import numpy as np

    from scenecc._ir.program import Sensor
    from scenecc._link.compiled import Compiled
    from scenecc._link.index import SceneIndex
    from scenecc._watch.recording import Recording

_STILLS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG"}
_FILMS = (".gif", ".mp4", ".png", ".apng")
_GRID_WORLDS = 16
_Side = Annotated[int | None, typer.Option(min=1, max=_limits.IMAGE_SIDE, help="Pixels, instead of the camera's own.")]


def render(
    scene: SceneArgument,
    output: Annotated[
        Path,
        typer.Option("--output", "-o", metavar="FILE", help="PNG or JPEG; with --replay, GIF, MP4 or lossless PNG."),
    ],
    sensor: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME[.CHANNEL]", help="What to show; repeat it for a row. [default: a fixed camera]"),
    ] = None,
    width: _Side = None,
    height: _Side = None,
    seed: Annotated[
        int | None, typer.Option(min=0, max=LARGEST_SEED, help="Draw an episode, instead of the scene as written.")
    ] = None,
    replay: ReplayOption = None,
    world: Annotated[
        list[int] | None,
        typer.Option(
            metavar="INDEX", help=f"A recorded world; repeat it for a grid. [default: the first {_GRID_WORLDS}]"
        ),
    ] = None,
) -> None:
    """Save a picture of a scene as it starts, or a film of a recording."""
    suffix = output.suffix.lower()
    _check_usage(suffix, replay, world, seed)
    compiled = open_scene(scene)._compiled
    recording = open_recording(compiled, replay, world or []) if replay else None
    with progress() as step:
        step("Rendering (the first run also compiles the tracer)")
        shown = chosen_channels(compiled.index, sensor, width, height)
        worlds = tuple(world or recording.worlds[:_GRID_WORLDS]) if recording else ()
        _check_size(shown, len(worlds), is_resized=bool(width or height))
        if recording is None:
            content, summary = _still(compiled, shown, seed, suffix)
        else:
            content, summary = _film(compiled, shown, recording, worlds, suffix, step)
        save(output, content)
    print(f"Wrote {output} ({summary})")


def _check_usage(suffix: str, replay: Path | None, world: list[int] | None, seed: int | None) -> None:
    if suffix not in (endings := _FILMS if replay else _STILLS):
        hint = "; a film needs --replay, from `scenecc run --record`" if suffix in _FILMS else ""
        raise typer.BadParameter(f"the name must end in {' or '.join(endings)}{hint}", param_hint="--output")
    if world and not replay:
        raise typer.BadParameter("it needs --replay", param_hint="--world")
    if replay and seed is not None:
        raise typer.BadParameter("a recording's episodes are already drawn", param_hint="--seed")
    if suffix == ".mp4":
        require("imageio_ffmpeg", extra="video")


def _check_size(shown: list[tuple[Sensor, str]], worlds: int, *, is_resized: bool) -> None:
    from scenecc._ir.program import Camera, RayCaster

    patterns = [sensor.probe.pattern for sensor, _ in shown if isinstance(sensor.probe, RayCaster)]
    pixels = sum(lens.width * lens.height for lens in patterns if isinstance(lens, Camera))
    if is_resized and not pixels:
        raise typer.BadParameter("only a camera can be resized", param_hint="--width or --height")
    if pixels * worlds > _limits.RAYS:
        message = f"a frame would have {pixels * worlds:,} pixels, and {_limits.RAYS:,} is the most"
        raise typer.BadParameter(f"{message}; choose a smaller --width, or fewer worlds with --world")


def _still(compiled: Compiled, shown: list[tuple[Sensor, str]], seed: int | None, suffix: str) -> tuple[bytes, str]:
    from scenecc._images import encode, picture
    from scenecc._watch.profiling import sample_episode
    from scenecc._watch.recording import opening_snapshot
    from scenecc._watch.replay import Replayer, without_noise
    from scenecc._watch.video import side_by_side

    snapshot = opening_snapshot(compiled) if seed is None else next(sample_episode(compiled, seed))
    replayer = Replayer(compiled, [(without_noise(sensor), channel) for sensor, channel in shown])
    readings = replayer({name: value[None] for name, value in snapshot.items()})
    pixels = side_by_side({name: picture(*each, readings[name][0]) for name, each in replayer.shown.items()})
    return encode(pixels, _STILLS[suffix]), f"{pixels.shape[1]} x {pixels.shape[0]}"


def _film(
    compiled: Compiled,
    shown: list[tuple[Sensor, str]],
    recording: Recording,
    worlds: tuple[int, ...],
    suffix: str,
    show: Callable[[str], object],
) -> tuple[bytes, str]:
    from scenecc._watch import codecs, video
    from scenecc._watch.replay import Replayer

    seconds = compiled.program.substeps * compiled.model.opt.timestep
    steps, size = range(0, len(recording), codecs.gif_stride(seconds) if suffix == ".gif" else 1), ""

    def frames() -> Iterator[np.ndarray]:
        nonlocal size
        for done, frame in enumerate(video.frames(Replayer(compiled, shown), recording, worlds, steps), 1):
            size = f"{frame.shape[1]} x {frame.shape[0]}"
            show(f"Frame {done:,} of {len(steps):,}")
            yield frame

    content = codecs.encode_film(frames(), suffix, seconds * steps.step)
    skipping = f", one step in {steps.step}" if steps.step > 1 else ""
    which = f"world{'s' * (len(worlds) > 1)} {listed(worlds)}"
    return (
        content,
        f"{size}, {counted(len(steps), 'frame')}{skipping}, {which} of the {len(recording.worlds):,} recorded",
    )


def chosen_channels(
    index: SceneIndex, names: list[str] | None, width: int | None, height: int | None
) -> list[tuple[Sensor, str]]:
    """`overview` is a view of the whole scene, unless a sensor has that name."""
    from scenecc._runtime.rendering import default_camera, overview, resized

    if not names:
        return [(resized(default_camera(index), width, height), "rgb")]
    known, chosen = {"overview": overview(index)} | index.sensors, []
    for name, _, channel in (text.partition(".") for text in names):
        if name not in known:
            raise typer.BadParameter(f"there is no sensor `{name}`; {suggest(name, known)}", param_hint="--sensor")
        if channel and channel not in known[name].channels:
            remedy = suggest(channel, known[name].channels, f"{name}.")
            raise typer.BadParameter(f"`{name}` has no channel `{channel}`; {remedy}", param_hint="--sensor")
        chosen.append((resized(known[name], width, height), channel or known[name].channels[0]))
    return chosen
