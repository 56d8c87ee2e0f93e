"""`scenecc inspect`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from scenecc._cli.options import EnvsOption, PhysicsOption, chosen_backend
from scenecc._cli.output import SceneArgument, SetOption, counted, device_name, open_scene
from scenecc._diagnostics import printable

if TYPE_CHECKING:
    from scenecc._memory.check import Budget
    from scenecc._scene import Scene


def inspect(
    scene: SceneArgument,
    envs: EnvsOption = 1,
    physics: PhysicsOption = None,
    settings: SetOption = None,
) -> None:
    """Describe a scene, and predict a batch's peak memory without compiling it."""
    built = open_scene(scene, settings)
    from scenecc._memory.check import budgets

    backend = chosen_backend(built, physics)
    _print_model(built)
    _print_observations(built)
    print(f"Physics: {backend}")
    print(f"Device: {device_name()}")
    for budget in budgets(built._compiled, backend):
        _print_budget(budget, envs)


def _print_model(built: Scene) -> None:
    from scenecc._memory.tracer import visible_triangles

    compiled = built._compiled
    model = compiled.model
    program = compiled.program
    names = [f"{each.name} ({len(each.roots)})" if each.counted else each.name for each in program.entities]
    triangles = counted(visible_triangles(compiled.index), "visible triangle")
    print(f"Fingerprint: {built.fingerprint}")
    print(f"Entities: {printable(', '.join(names)) or 'none'}")
    print(f"Model: {counted(model.nv, 'degree')} of freedom, {counted(model.ngeom, 'geom')}, {triangles}")
    print(f"Episode: {counted(program.episode_steps, 'step')} of {program.substeps * model.opt.timestep:g} s")
    print(f"Actions: {built.action_spec.shape}")


def _print_observations(built: Scene) -> None:
    from scenecc._memory.estimate import bytes_of, format_bytes

    rows = [(printable(name), spec) for name, spec in built.observation_spec.items()]
    width = max((len(name) for name, _ in rows), default=0)
    print("Observations:" if rows else "Observations: none")
    for name, spec in rows:
        print(f"  {name:<{width}}  {spec.dtype.name:<7}  {spec.shape!s:<18}  {format_bytes(bytes_of(spec))}")


def _print_budget(budget: Budget, worlds: int) -> None:
    from scenecc._memory.check import LEAVE_MORE
    from scenecc._memory.estimate import format_bytes

    footprint = budget.footprint
    peak = format_bytes(footprint.peak(worlds))
    print(f"Predicted peak memory on {budget.location}, {counted(worlds, 'world')}: {peak}")
    parts = {"program and scene": footprint.fixed, "compiling": footprint.compiling, "each world": footprint.per_world}
    print("  " + "; ".join(f"{name} {format_bytes(size)}" for name, size in parts.items() if size))
    if budget.available is not None:
        fits = "It fits" if budget.fits(worlds) else "It does not fit"
        free = f"{format_bytes(budget.available.size)} {budget.available.reason}"
        if footprint.per_world:
            print(f"  {fits}: the largest batch is {counted(budget.largest_batch(), 'world')}, with {free}")
        else:
            print(f"  {fits}, with {free}" + ("" if budget.fits(worlds) else f"; {LEAVE_MORE}"))
