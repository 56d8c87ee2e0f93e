"""The command line. Each command has a file, which imports what is heavy only when it runs."""

import dataclasses
import sys
from typing import Annotated

import typer

import scenecc
from scenecc._cli import build, export, inspect, listing, merge, new, render, run, schema, validate, view
from scenecc._cli.output import show_diagnostics
from scenecc._faults import FaultError

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
app.command("list")(listing.list_scenes)
for command in (
    new.new,
    validate.validate,
    merge.merge,
    build.build,
    inspect.inspect,
    run.run,
    render.render,
    export.export,
    view.view,
    schema.schema,
):
    app.command()(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"scenecc {scenecc.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Compiles YAML scenes into MJCF, observation functions and environments.

    The exit status is 0 if all is well, 1 for an invalid scene or file, and 2 for bad usage.
    """


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):  # a name in another script must not stop a report on an ASCII terminal
            stream.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="scenecc")
    except scenecc.SceneError as error:
        show_diagnostics(error.diagnostics)
        sys.exit(1)
    except FaultError as fault:  # the tracer's limits, which have no place in the scene file
        show_diagnostics([scenecc.Diagnostic(severity="error", **dataclasses.asdict(fault.problem))])
        sys.exit(1)
    except ModuleNotFoundError as error:  # an extra, whose message says how to install it
        typer.echo(f"Error: {error}", err=True)
        sys.exit(2)
