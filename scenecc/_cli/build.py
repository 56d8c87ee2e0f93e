"""`scenecc build`."""

from pathlib import Path
from typing import Annotated

import typer

from scenecc._builtin_scenes import builtin_name
from scenecc._cli.output import SceneArgument, SetOption, device_name, open_scene, progress
from scenecc._diagnostics import printable


def build(
    scene: SceneArgument,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="DIR", help="Where to write. [default: build/NAME]")
    ] = None,
    settings: SetOption = None,
) -> None:
    """Write a scene's bundle, and a preview of every sensor."""
    built = open_scene(scene, settings)
    folder = (output or Path("build", builtin_name(scene) or scene.stem)).expanduser()
    with progress() as step:
        step("Rendering previews (the first run also compiles the tracer)")
        from scenecc._build.bundle import replace_bundle, writing_to
        from scenecc._cli import previews

        files = previews.render_previews(built._compiled)
        step("Writing the bundle")
        with writing_to(folder) as write:  # in one turn, so that the previews are those of the bundle
            previews.refuse_foreign_files(files, folder)
            replace_bundle(built._compiled, folder, write)
            previews.write_previews(files, folder, write)
    rows = [(printable(name), spec) for name, spec in built.observation_spec.items()]
    width = max((len(name) for name, _ in rows), default=0)
    with_previews = f", with previews in {folder / previews.FOLDER}" if files else ""
    print(f"Wrote {folder / 'scene.xml'}{with_previews}")
    print("Observations:" if rows else "Observations: none")
    for name, spec in rows:
        print(f"  {name:<{width}}  {spec.dtype.name:<7}  {spec.shape}")
    print(f"Actions: {built.action_spec.shape}")
    print(f"Device: {device_name()}")
