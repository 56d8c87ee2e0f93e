"""`scenecc run`."""

from __future__ import annotations

import contextlib
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scenecc._cli import options
from scenecc._cli.options import EnvsOption, Physics, PhysicsOption, Tracer, blamed_on, counted
from scenecc._cli.output import SceneArgument, device_name, open_scene, progress
from scenecc._diagnostics import printable

if TYPE_CHECKING:
    from scenecc._runtime.state import State
    from scenecc._watch.profiling import Profile

_RECORDED_WORLDS = 16
_SECONDS_BETWEEN_UPDATES = 0.1
_TROUBLES = {
    "diverged": ("Diverged", "lower `physics.timestep`, and check masses, gains and starting overlaps"),
    "layout_failed": ("Failed layouts", "enlarge an `extent`, or lower a `keepout` or `count`"),
    "contact_overflow": ("Lost contacts", "use simpler colliders, or another --physics"),
}


def run(
    scene: SceneArgument,
    envs: EnvsOption = 64,
    steps: Annotated[int, typer.Option(min=1, metavar="T", help="How many steps of each.")] = 100,
    record: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a recording.")] = None,
    record_worlds: Annotated[
        int | None, typer.Option(min=1, metavar="N", help=f"Record the first N worlds. [default: {_RECORDED_WORLDS}]")
    ] = None,
    physics: PhysicsOption = Physics.MJX,
    tracer: Annotated[Tracer, typer.Option(help="What traces the rays.")] = Tracer.AUTO,
    seed: Annotated[int, typer.Option(min=0, max=options.LARGEST_SEED, help="For the episodes and actions.")] = 0,
    split: Annotated[bool, typer.Option(help="Time the physics and each sensor alone, which compiles more.")] = True,
) -> None:
    """Step a batch with random actions, and report its speed and memory."""
    if record_worlds and not record:
        raise typer.BadParameter("it needs --record", param_hint="--record-worlds")
    built, recorded = open_scene(scene), min(envs, record_worlds or _RECORDED_WORLDS)
    with progress() as show:
        show("Compiling (later runs reuse this)")
        from scenecc._watch import hardware, profiling

        start = time.perf_counter()
        with blamed_on("--envs", MemoryError), blamed_on("--physics", ValueError):
            batch = built.vector_env(envs, physics=physics.value, tracer=tracer.value)
        setting_up, next_update = time.perf_counter() - start, 0.0

        def watch(done: int, state: State) -> None:
            nonlocal next_update
            if recorder:
                recorder.add(state)
            if time.monotonic() > next_update:
                show(f"Step {done:,} of {steps:,}")
                next_update = time.monotonic() + _SECONDS_BETWEEN_UPDATES

        with built.recorder(record, worlds=range(recorded)) if record else contextlib.nullcontext() as recorder:
            result = profiling.profile_batch(batch, steps, seed, watch)
        peaks = hardware.peak_host_bytes(), hardware.peak_device_bytes()
        show("Timing the physics and each sensor")
        parts = dict(profiling.time_parts(batch._engine, *result.last)) if split else {}
    rows = {
        "Ran": f"{counted(envs, 'world')} for {counted(steps, 'step')}; {counted(result.episodes, 'episode')} ended",
        "Device": f"{device_name()}, with {physics} physics" + (" on the CPU" if physics == Physics.MUJOCO else ""),
        "Compile time": f"{setting_up + result.compile_seconds:.1f} s",
        "Speed": f"{envs / result.step_seconds:,.0f} steps per second ({1000 * result.step_seconds:.3f} ms a batch)",
        "Peak memory": _peaks(*peaks),
        **_troubles(result),
        **({"Recording": f"{record}, of {counted(recorded, 'world')}"} if record else {}),
    }
    print("\n".join(f"{name + ':':<16}{text}" for name, text in rows.items()))
    _print_parts(parts)
    if advice := hardware.idle_gpu_advice():
        typer.echo(f"{typer.style('warning', fg='yellow', bold=True)}: {advice}", err=True)


def _peaks(host: int | None, device: int | None) -> str:
    from scenecc._memory.estimate import in_units

    text = "not measured on this system" if host is None else in_units(host)
    return text if device is None else f"{text} on the host, {in_units(device)} on the device"


def _troubles(result: Profile) -> dict[str, str]:
    rows = {}
    for flag, (title, remedy) in _TROUBLES.items():
        worlds = tuple(result.flagged[flag].tolist())
        rows[title] = f"{counted(len(worlds), 'world')} ({options.listed(worlds)}); {remedy}" if worlds else "none"
    return rows


def _print_parts(parts: dict[str, float]) -> None:
    if parts:
        print("Each part, timed alone:")
    width = max(map(len, map(printable, parts)), default=0)
    for name, seconds in parts.items():
        print(f"  {printable(name):<{width}}  {1000 * seconds:9.3f} ms  {seconds / sum(parts.values()):4.0%}")
