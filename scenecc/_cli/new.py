"""`scenecc new`."""

import re
from pathlib import Path
from typing import Annotated

import typer

from scenecc._builtin_scenes import FOLDER, shipped_scenes
from scenecc._cli.output import save
from scenecc._diagnostics import quoted, suggest


def new(name: Annotated[str, typer.Argument(metavar="NAME", help=f"One of: {', '.join(shipped_scenes())}.")]) -> None:
    """Copy a shipped scene, and the rooms it uses, into the current folder."""
    scenes = shipped_scenes()
    name = name.removesuffix(".yaml")
    if name not in scenes:
        raise typer.BadParameter(f"there is no scene `{name}`; {suggest(name, scenes)}", param_hint="NAME")
    patterns = re.findall(r"\w+/[\w*]+\.glb", scenes[name].read_text(encoding="utf-8"))
    sources = [scenes[name], *sorted({path for pattern in patterns for path in FOLDER.glob(pattern)})]
    files = {source.relative_to(FOLDER): source.read_bytes() for source in sources}
    if differing := [str(path) for path, content in files.items() if _differs(path, content)]:
        raise typer.BadParameter(f"{quoted(differing)} is here already, and differs; move it away", param_hint="NAME")
    for path, content in files.items():
        save(path, content)
    print(f"Wrote {', '.join(map(str, files))}\nNext: scenecc build {name}.yaml")


def _differs(path: Path, content: bytes) -> bool:
    return path.exists() and not (path.is_file() and path.read_bytes() == content)
