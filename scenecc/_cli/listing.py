"""`scenecc list`."""

import re
from typing import Annotated

import typer

from scenecc._builtin_scenes import builtin_names
from scenecc._diagnostics import printable
from scenecc._shipped import gymnasium_ids


def list_scenes(
    words: Annotated[
        list[str] | None, typer.Argument(metavar="[WORDS]...", help="Only names that hold all of these, in any case.")
    ] = None,
) -> None:
    """List the shipped scenes and the benchmark suites' tasks, each with its Gymnasium id.

    `scenecc new NAME` copies one. As `builtin:NAME`, any command takes it, and a scene may extend it.
    """
    wanted = [re.sub(r"^scenecc/|-v\d+$", "", word.lower()) for word in words or ()]  # an id stands for its name
    names = [name for name in builtin_names() if all(word in name.lower() for word in wanted)]
    if not names:
        raise typer.BadParameter(
            f"no name holds `{printable(' '.join(wanted))}`; give fewer or shorter words", param_hint="WORDS"
        )
    ids = gymnasium_ids()
    width = max(map(len, names))
    for name in names:
        print(f"{name:<{width}}  {ids.get(name, 'none (a shipped scene has that id)')}")
