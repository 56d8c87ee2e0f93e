"""`scenecc validate`."""

import enum
import json
import os
from pathlib import Path
from typing import Annotated

import typer

from scenecc._cli.output import SetOption, counted, progress, read_overrides, show_diagnostics
from scenecc._diagnostics import Diagnostic, SceneError, file_error, printable

_FIELDS = ("severity", "code", "message", "path", "line", "column", "key", "help")


class Format(enum.StrEnum):
    TEXT = "text"
    JSON = "json"
    GITHUB = "github"


def validate(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILES...", help="Scene or MJCF files, or folders of scene files.")
    ],
    schema_only: Annotated[bool, typer.Option("--schema-only", help="Open no mesh or robot file.")] = False,
    format: Annotated[
        Format, typer.Option(help="`json` is a list of diagnostics; `github` annotates a CI run.")
    ] = Format.TEXT,
    settings: SetOption = None,
) -> None:
    """Report every mistake in scene files. Warnings alone do not fail."""
    os.environ.setdefault("MUJOCO_GL", "disable")  # MuJoCo would spend time looking for a window system
    from scenecc._scene import diagnose

    found: list[Diagnostic] = []
    checked = 0
    with progress() as step:
        for given in files:
            paths = _scene_files(given)
            if not paths:
                found += file_error(
                    given, "missing-file", f"`{given}` holds no YAML file", "check the path"
                ).diagnostics
            for path in paths:
                step(f"Checking {path}")
                try:
                    found += diagnose(path, read_overrides(settings), schema_only=schema_only)
                except SceneError as error:  # in a --set
                    found += error.diagnostics
            checked += len(paths)
    found = list(dict.fromkeys(found))  # a base that several scenes share is reported once
    errors = sum(diagnostic.severity == "error" for diagnostic in found)
    _PRINTERS[format](found)
    if format == Format.TEXT:
        warnings = len(found) - errors
        print(f"Checked {counted(checked, 'file')}: {counted(errors, 'error')}, {counted(warnings, 'warning')}")
    raise typer.Exit(1 if errors else 0)


def _scene_files(given: Path) -> list[Path]:
    if not given.is_dir():
        return [given]
    return sorted(path for path in given.rglob("*") if path.suffix.lower() in (".yaml", ".yml"))


def _print_text(diagnostics: list[Diagnostic]) -> None:
    show_diagnostics(diagnostics, to_stderr=False)


def _print_json(diagnostics: list[Diagnostic]) -> None:
    rows = [{name: getattr(diagnostic, name) for name in _FIELDS} for diagnostic in diagnostics]
    print(json.dumps(rows, indent=1))


def _print_annotations(diagnostics: list[Diagnostic]) -> None:
    print("".join(map(_annotation, diagnostics)), end="")


_PRINTERS = {Format.TEXT: _print_text, Format.JSON: _print_json, Format.GITHUB: _print_annotations}


def _annotation(diagnostic: Diagnostic) -> str:
    def escaped(text: object, also: str = "") -> str:
        return "".join(f"%{ord(char):02X}" if char in f"%\r\n{also}" else char for char in str(text))

    place = {"file": diagnostic.path, "line": diagnostic.line, "col": diagnostic.column, "title": diagnostic.code}
    properties = ",".join(f"{name}={escaped(value, ':,')}" for name, value in place.items() if value is not None)
    text = f"{printable(diagnostic.message)}\nhelp: {printable(diagnostic.help)}"
    return f"::{diagnostic.severity} {properties}::{escaped(text)}\n"
