"""`scenecc render`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scenecc import _limits
from scenecc._cli.options import LARGEST_SEED, ReplayOption, open_recording
from scenecc._cli.output import SceneArgument, SetOption, counted, listed, open_scene, progress, save
from scenecc._diagnostics import suggest
from scenecc._extras import require

if TYPE_CHECKING:
    import numpy as np

    from scenecc._link.compiled import Compiled
    from scenecc._link.index import SceneIndex
    from scenecc._watch.recording import Recording
    from scenecc._watch.replay import SensorChannel

_IMAGE_FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG"}
_VIDEO_SUFFIXES = (".gif", ".mp4", ".png", ".apng")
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
        int | None, typer.Option(min=0, max=LARGEST_SEED, help="Sample an episode, instead of the scene as written.")
    ] = None,
    replay: ReplayOption = None,
    world: Annotated[
        list[int] | None,
        typer.Option(
            metavar="INDEX", help=f"A recorded world; repeat it for a grid. [default: the first {_GRID_WORLDS}]"
        ),
    ] = None,
    settings: SetOption = None,
) -> None:
    """Save an image of a scene as it starts, or a video of a recording."""
    suffix = output.suffix.lower()
    _check_usage(suffix, replay, world, seed)
    compiled = open_scene(scene, settings)._compiled
    recording = None
    worlds: tuple[int, ...] = ()
    if replay:
        recording = open_recording(compiled, replay, world or [])
        worlds = tuple(world or recording.worlds[:_GRID_WORLDS])
    with progress() as step:
        step("Rendering (the first run also compiles the tracer)")
        channels = _chosen_channels(compiled.index, sensor, width, height)
        _check_size(channels, len(worlds), is_resized=bool(width or height))
        if recording is None:
            content, summary = _image(compiled, channels, seed=seed, suffix=suffix)
        else:
            content, summary = _video(compiled, channels, recording, worlds=worlds, suffix=suffix, show_progress=step)
        save(output, content)
    print(f"Wrote {output} ({summary})")


def _check_usage(suffix: str, replay: Path | None, world: list[int] | None, seed: int | None) -> None:
    extensions = _VIDEO_SUFFIXES if replay else _IMAGE_FORMATS
    if suffix not in extensions:
        message = f"the name must end in {' or '.join(extensions)}"
        if suffix in _VIDEO_SUFFIXES:
            message += "; a video needs --replay, from `scenecc run --record`"
        raise typer.BadParameter(message, param_hint="--output")
    if world and not replay:
        raise typer.BadParameter("it needs --replay", param_hint="--world")
    if replay and seed is not None:
        raise typer.BadParameter("a recording's episodes are already sampled", param_hint="--seed")
    if suffix == ".mp4":
        require("imageio_ffmpeg", extra="video")


def _chosen_channels(
    index: SceneIndex, names: list[str] | None, width: int | None, height: int | None
) -> list[SensorChannel]:
    """`overview` is a view of the whole scene, unless a sensor has that name."""
    from scenecc._link.sensors import SENSORS
    from scenecc._runtime.rendering import default_camera, overview, resized

    if not names:
        return [(resized(default_camera(index), width, height), "rgb")]
    known = {"overview": overview(index)} | index.sensors
    chosen = []
    for text in names:
        name, _, channel = text.partition(".")
        if name not in known:
            raise typer.BadParameter(f"there is no sensor `{name}`; {suggest(name, known)}", param_hint="--sensor")
        sensor = known[name]
        if channel and channel not in (channels := SENSORS[sensor.kind].channels):
            remedy = suggest(channel, channels, f"{name}.")
            raise typer.BadParameter(f"`{name}` has no channel `{channel}`; {remedy}", param_hint="--sensor")
        chosen.append((resized(sensor, width, height), channel or sensor.channels[0]))
    return chosen


def _check_size(channels: list[SensorChannel], worlds: int, *, is_resized: bool) -> None:
    pixels = sum(sensor.camera.width * sensor.camera.height for sensor, _ in channels if sensor.camera)
    if is_resized and not pixels:
        raise typer.BadParameter("only a camera can be resized", param_hint="--width or --height")
    if pixels * worlds > _limits.RAYS:
        message = f"a frame would have {pixels * worlds:,} pixels, and {_limits.RAYS:,} is the most"
        raise typer.BadParameter(f"{message}; choose a smaller --width, or fewer worlds with --world")


def _image(compiled: Compiled, channels: list[SensorChannel], *, seed: int | None, suffix: str) -> tuple[bytes, str]:
    """The file's content, and a summary of it."""
    from scenecc._images import encode_image
    from scenecc._watch.profiling import sample_episode
    from scenecc._watch.recording import initial_snapshot
    from scenecc._watch.replay import Replayer, has_depth_model, without_noise
    from scenecc._watch.video import side_by_side

    snapshot = initial_snapshot(compiled) if seed is None else next(sample_episode(compiled, seed))
    shown = [(sensor if has_depth_model(sensor) else without_noise(sensor), channel) for sensor, channel in channels]
    replayer = Replayer(compiled, shown)
    readings = replayer.read_one(snapshot)
    pixels = side_by_side(replayer.images(readings))
    return encode_image(pixels, _IMAGE_FORMATS[suffix]), _size_of(pixels)


def _video(
    compiled: Compiled,
    channels: list[SensorChannel],
    recording: Recording,
    *,
    worlds: tuple[int, ...],
    suffix: str,
    show_progress: Callable[[str], object],
) -> tuple[bytes, str]:
    """The file's content, and a summary of it."""
    from scenecc._watch import codecs, video
    from scenecc._watch.recording import step_seconds
    from scenecc._watch.replay import Replayer

    seconds = step_seconds(compiled)
    stride = codecs.gif_stride(seconds) if suffix == ".gif" else 1
    steps = range(0, len(recording), stride)
    replayer = Replayer(compiled, channels)
    size = ""

    def frames() -> Iterator[np.ndarray]:
        nonlocal size
        for done, frame in enumerate(video.frames(replayer, recording, worlds, steps), start=1):
            size = _size_of(frame)
            show_progress(f"Frame {done:,} of {len(steps):,}")
            yield frame

    content = codecs.encode_video(frames(), suffix, seconds * stride)
    facts = [size, counted(len(steps), "frame")]
    if stride > 1:
        facts.append(f"one step in {stride}")
    noun = "worlds" if len(worlds) > 1 else "world"
    facts.append(f"{noun} {listed(worlds)} of the {len(recording.worlds):,} recorded")
    return content, ", ".join(facts)


def _size_of(pixels: np.ndarray) -> str:
    height, width, _ = pixels.shape
    return f"{width} x {height}"
