"""`scenecc run`."""

from __future__ import annotations

import contextlib
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer

from scenecc._cli.options import LARGEST_SEED, EnvsOption, PhysicsOption, Tracer, as_usage_error, chosen_backend
from scenecc._cli.output import SceneArgument, SetOption, counted, device_name, listed, open_scene, progress
from scenecc._diagnostics import printable

if TYPE_CHECKING:
    from scenecc._runtime.state import State
    from scenecc._scene import Physics
    from scenecc._watch.profiling import Profile

_RECORDED_WORLDS = 16
_SECONDS_BETWEEN_UPDATES = 0.1
_FLAG_REPORTS = {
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
    physics: PhysicsOption = None,
    tracer: Annotated[Tracer, typer.Option(help="What traces the rays.")] = Tracer.AUTO,
    seed: Annotated[int, typer.Option(min=0, max=LARGEST_SEED, help="For the episodes and actions.")] = 0,
    split: Annotated[bool, typer.Option(help="Time the physics and each sensor alone, which compiles more.")] = True,
    settings: SetOption = None,
) -> None:
    """Step a batch with random actions, and report its speed and memory."""
    if record_worlds and not record:
        raise typer.BadParameter("it needs --record", param_hint="--record-worlds")
    built = open_scene(scene, settings)
    backend = chosen_backend(built, physics)
    recorded_worlds = min(envs, record_worlds or _RECORDED_WORLDS)
    with progress() as show:
        show("Compiling (later runs reuse this)")
        from scenecc._watch import hardware, profiling

        start = time.perf_counter()
        with as_usage_error("--envs", MemoryError), as_usage_error("--physics", ValueError):
            batch = built.vector_env(envs, physics=cast("Physics", backend), tracer=tracer.value)
        setup_seconds = time.perf_counter() - start
        recorder = built.recorder(record, worlds=range(recorded_worlds)) if record else None
        next_update = 0.0

        def on_step(done: int, state: State) -> None:
            nonlocal next_update
            if recorder:
                recorder.add(state)
            if time.monotonic() > next_update:
                show(f"Step {done:,} of {steps:,}")
                next_update = time.monotonic() + _SECONDS_BETWEEN_UPDATES

        with recorder or contextlib.nullcontext():
            profile = profiling.profile_batch(batch, steps, seed, on_step)
        peak_memory = _peak_memory()  # before timing the parts adds to it
        parts = {}
        if split:
            show("Timing the physics and each sensor")
            parts = dict(profiling.time_parts(batch._engine, profile.last_state, profile.last_action))

    device = f"{device_name()}, with {backend} physics"
    if backend == "mujoco":
        device += " on the CPU"
    rows = {
        "Ran": f"{counted(envs, 'world')} for {counted(steps, 'step')}; {counted(profile.episodes, 'episode')} ended",
        "Device": device,
        "Compile time": f"{setup_seconds + profile.compile_seconds:.1f} s",
        "Speed": f"{envs / profile.step_seconds:,.0f} steps per second ({1000 * profile.step_seconds:.3f} ms a batch)",
        "Peak memory": peak_memory,
        **_flag_rows(profile),
    }
    if record:
        rows["Recording"] = f"{record}, of {counted(recorded_worlds, 'world')}"
    for name, text in rows.items():
        print(f"{name + ':':<16}{text}")
    _print_parts(parts)
    if advice := hardware.idle_gpu_advice():
        typer.echo(f"{typer.style('warning', fg='yellow', bold=True)}: {advice}", err=True)


def _peak_memory() -> str:
    from scenecc._memory.estimate import format_bytes
    from scenecc._watch import hardware

    host = hardware.peak_host_bytes()
    device = hardware.peak_device_bytes()
    text = "not measured on this system" if host is None else format_bytes(host)
    if device is not None:
        text += f" on the host, {format_bytes(device)} on the device"
    return text


def _flag_rows(profile: Profile) -> dict[str, str]:
    rows = {}
    for flag, flagged in profile.flagged.items():
        title, remedy = _FLAG_REPORTS[flag]
        rows[title] = "none"
        if worlds := tuple(flagged.tolist()):
            rows[title] = f"{counted(len(worlds), 'world')} ({listed(worlds)}); {remedy}"
    return rows


def _print_parts(parts: dict[str, float]) -> None:
    if not parts:
        return
    print("Each part, timed alone:")
    width = max(len(printable(name)) for name in parts)
    total = sum(parts.values())
    for name, seconds in parts.items():
        print(f"  {printable(name):<{width}}  {1000 * seconds:9.3f} ms  {seconds / total:4.0%}")
