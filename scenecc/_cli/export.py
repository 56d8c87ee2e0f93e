"""`scenecc export`."""

from pathlib import Path
from typing import Annotated

import typer

from scenecc._cli.options import Physics, Tracer, as_usage_error
from scenecc._cli.output import SceneArgument, SetOption, counted, open_scene, progress, show_diagnostics
from scenecc._diagnostics import printable


def export(
    scene: SceneArgument,
    recording: Annotated[
        Path, typer.Argument(metavar="RECORDING", help="From `scenecc run --record` or `scene.recorder`.")
    ],
    output: Annotated[
        Path,
        typer.Option(
            "--output", "-o", metavar="PATH", help="A folder for LeRobot, or a .hdf5 or .h5 file for robomimic."
        ),
    ],
    successful: Annotated[
        bool, typer.Option("--successful", help="Only episodes with `success` at some step.")
    ] = False,
    successful_at_end: Annotated[
        bool, typer.Option("--successful-at-end", help="Only episodes with `success` at their last step.")
    ] = False,
    partial: Annotated[
        bool, typer.Option("--partial", help="Also episodes whose start or end was not recorded.")
    ] = False,
    instruction: Annotated[
        str | None, typer.Option(metavar="TEXT", help="The task in words. [default: made from the scene's task]")
    ] = None,
    video: Annotated[
        bool, typer.Option("--video", help="For LeRobot: images as lossy MP4, instead of lossless PNG.")
    ] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an earlier dataset.")] = False,
    physics: Annotated[
        Physics | None, typer.Option(help="What solves contacts and accelerations. [default: as recorded]")
    ] = None,
    tracer: Annotated[Tracer, typer.Option(help="What traces the rays.")] = Tracer.AUTO,
    settings: SetOption = None,
) -> None:
    """Write a recording's episodes as a LeRobot dataset, or as robomimic's HDF5."""
    from scenecc._datasets import export as exporting

    with as_usage_error(None, ValueError):
        job = exporting.Export(
            recording=recording.expanduser(),
            output=output.expanduser(),
            successful=successful,
            successful_at_end=successful_at_end,
            partial=partial,
            instruction=instruction,
            video=video,
            overwrite=overwrite,
            task=None,
            physics=physics and physics.value,
            tracer=tracer.value,
        )
    compiled = open_scene(scene, settings)._compiled
    with progress() as step, as_usage_error(None, ValueError):
        summary = exporting.export(compiled, job, lambda warning: show_diagnostics([warning]), step)
    facts = [
        "robomimic HDF5" if job.is_hdf5 else "a LeRobot dataset",
        counted(summary.episodes, "episode"),
        counted(summary.frames, "frame"),
    ]
    if job.success:
        facts.append(f"{summary.unsuccessful:,} unsuccessful left out")
    print(f"Wrote {output} ({', '.join(facts)})")
    print(f"Instruction: {printable(summary.instruction)}")
