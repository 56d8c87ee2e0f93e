"""Options that several commands take."""

from __future__ import annotations

import contextlib
import enum
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scenecc._cli.output import listed, show_diagnostics
from scenecc._diagnostics import Diagnostic, SceneError

if TYPE_CHECKING:
    from scenecc._link.compiled import Compiled
    from scenecc._scene import Scene
    from scenecc._watch.recording import Recording


class Physics(enum.StrEnum):
    MJX = "mjx"
    MUJOCO = "mujoco"
    WARP = "warp"
    AUTO = "auto"


class Tracer(enum.StrEnum):
    AUTO = "auto"
    NUMBA = "numba"
    WARP = "warp"


LARGEST_SEED = 2**31 - 1
EnvsOption = Annotated[int, typer.Option(min=1, metavar="N", help="How many worlds.")]
PhysicsOption = Annotated[
    Physics | None, typer.Option(help="`auto` picks the fastest for this device. [default: the scene's physics.engine]")
]
ReplayOption = Annotated[Path | None, typer.Option(metavar="FILE", help="A recording of this scene.")]


@contextlib.contextmanager
def as_usage_error(option: str | None, *kinds: type[Exception]) -> Iterator[None]:
    """Reports the library's refusal as bad usage."""
    try:
        yield
    except SceneError:
        raise
    except kinds as error:
        raise typer.BadParameter(str(error), param_hint=option) from None


def chosen_backend(scene: Scene, physics: Physics | None) -> str:
    """Warns of a slow default, unless the build has said as much."""
    from scenecc._runtime.physics.selection import select_backend, slow_default

    asked = physics.value if physics else None
    problem = slow_default(scene._compiled, asked)
    if problem and not any(warning.code == "slow-collisions" for warning in scene.warnings):
        remedy = f"pass `--physics auto`, or {problem.help}"
        show_diagnostics([Diagnostic(severity="warning", code=problem.code, message=problem.message, help=remedy)])
    return select_backend(scene._compiled, asked)


def open_recording(compiled: Compiled, path: Path, worlds: list[int]) -> Recording:
    """Shows its warnings, and checks that it holds the worlds."""
    from scenecc._watch.recording import read_recording

    recording = read_recording(compiled, path.expanduser())
    show_diagnostics(recording.warnings)
    if missing := [world for world in worlds if world not in recording.worlds]:
        message = f"the recording has no world {missing[0]}; it has {listed(recording.worlds)}"
        raise typer.BadParameter(message, param_hint="--world")
    return recording
