"""`scenecc inspect`."""

from scenecc._cli.options import EnvsOption, Physics, PhysicsOption, counted
from scenecc._cli.output import SceneArgument, device_name, open_scene
from scenecc._diagnostics import printable


def inspect(scene: SceneArgument, envs: EnvsOption = 1, physics: PhysicsOption = Physics.MJX) -> None:
    """Describe a scene, and predict a batch's peak memory without compiling it."""
    built = open_scene(scene)
    from scenecc._memory.check import budgets
    from scenecc._memory.estimate import bytes_of, in_units, seen_triangles

    compiled = built._compiled
    model, program = compiled.model, compiled.program
    names = (each.name + (f" ({len(each.roots)})" if each.counted else "") for each in program.entities)
    sizes = (
        counted(model.nv, "degree"),
        counted(model.ngeom, "geom"),
        counted(seen_triangles(compiled.index), "triangle"),
    )
    print(f"Fingerprint: {built.fingerprint}")
    print(f"Entities: {printable(', '.join(names)) or 'none'}")
    print("Model: {} of freedom, {}, {} in sight".format(*sizes))
    print(f"Episode: {counted(program.episode_steps, 'step')} of {program.substeps * model.opt.timestep:g} s")
    print(f"Actions: {built.action_spec.shape}")
    print("Observations:" if program.observations else "Observations: none")
    rows = [(printable(name), spec) for name, spec in built.observation_spec.items()]
    width = max((len(name) for name, _ in rows), default=0)
    for name, spec in rows:
        size = in_units(bytes_of(spec))
        print(f"  {name:<{width}}  {spec.dtype.name:<7}  {spec.shape!s:<18}  {size}")

    print(f"Device: {device_name()}")
    for budget in budgets(compiled, physics.value):
        need = budget.need
        print(f"Predicted peak memory on {budget.place}, {counted(envs, 'world')}: {in_units(need.peak(envs))}")
        parts = {"program and scene": need.fixed, "compiling": need.compiling, "each world": need.world}
        print("  " + "; ".join(f"{name} {in_units(size)}" for name, size in parts.items() if size))
        if budget.room is not None:
            verdict = "It fits" if budget.fits(envs) else "It does not fit"
            free = f"{in_units(budget.room.size)} {budget.room.reason}"
            print(f"  {verdict}: the largest batch is {counted(budget.largest(), 'world')}, with {free}")
