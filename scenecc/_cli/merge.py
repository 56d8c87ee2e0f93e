"""`scenecc merge`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from scenecc._cli.output import SetOption, read_overrides, show_diagnostics


def merge(
    scene: Annotated[Path, typer.Argument(metavar="SCENE", help="A scene file.")], settings: SetOption = None
) -> None:
    """Print a scene as one file, with its bases and --set applied and its paths made absolute."""
    from scenecc._lang.lowering import merged_text
    from scenecc._lang.own_model import is_bare_model

    if scene.expanduser().is_dir() or is_bare_model(scene):
        raise typer.BadParameter("it takes a scene's YAML file, not a bundle or a model", param_hint="SCENE")
    is_unicode = (sys.stdout.encoding or "").lower() == "utf-8"
    text, warnings = merged_text(scene, read_overrides(settings), is_unicode=is_unicode)
    show_diagnostics(warnings)
    print(text, end="")
