"""`scenecc new`."""

import re
from pathlib import Path
from typing import Annotated

import typer

from scenecc._builtin_scenes import FOLDER, builtin_name, builtin_names, shipped_scenes
from scenecc._cli.output import save
from scenecc._diagnostics import nearest, quoted
from scenecc._suites.catalog import RECIPES

_HELP = f"One of: {', '.join(shipped_scenes())}; or a suite's task, as `scenecc list` names them."


def new(name: Annotated[str, typer.Argument(metavar="NAME", help=_HELP)]) -> None:
    """Copy a shipped scene, and the rooms it uses, into the current folder."""
    name = builtin_name(name) or name.removesuffix(".yaml")
    if name not in builtin_names():
        meant = nearest(name, builtin_names())
        remedy = f"did you mean `{meant}`?" if meant else "`scenecc list` names them"
        raise typer.BadParameter(f"there is no scene `{name}`; {remedy}", param_hint="NAME")
    files = _suite_task(name) if name in RECIPES else _shipped_files(name)
    if differing := [str(path) for path, content in files.items() if _differs(path, content)]:
        raise typer.BadParameter(f"{quoted(differing)} is here already, and differs; move it away", param_hint="NAME")
    for path, content in files.items():
        save(path, content)
    print(f"Wrote {', '.join(map(str, files))}\nNext: scenecc build {name}.yaml")


def _shipped_files(name: str) -> dict[Path, bytes]:
    scene = shipped_scenes()[name]
    patterns = re.findall(r"\w+/[\w*]+\.glb", scene.read_text(encoding="utf-8"))
    sources = [scene, *sorted({path for pattern in patterns for path in FOLDER.glob(pattern)})]
    return {source.relative_to(FOLDER): source.read_bytes() for source in sources}


def _suite_task(name: str) -> dict[Path, bytes]:
    """Its parts as one file, with the sections in the order of the language's reference."""
    from scenecc._lang.document import Document
    from scenecc._lang.lowering import merged_text

    text, _ = merged_text(Path(f"builtin:{name}"), (), is_unicode=True)
    sections = {block.partition(":")[0]: block for block in re.split(r"^(?=\w)", text, flags=re.MULTILINE)}
    ordered = "\n".join(sections[key] for key in Document.model_fields if key in sections)
    heading = f"# {name}. scenecc's docs/suites.md says how it differs from the original.\n"
    return {Path(f"{name}.yaml"): (heading + ordered).encode()}


def _differs(path: Path, content: bytes) -> bool:
    return path.exists() and not (path.is_file() and path.read_bytes() == content)
