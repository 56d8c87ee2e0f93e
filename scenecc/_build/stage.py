"""The entry to the build stage."""

from collections.abc import Callable

from scenecc._build.assets import Assets
from scenecc._build.compiler import Compiler, blank_spec
from scenecc._build.mjx.engines import irrelevant_warnings
from scenecc._build.own_model.compiler import OwnModelCompiler
from scenecc._build.own_model.reading import read_own_model
from scenecc._diagnostics import Report, SceneError
from scenecc._ir.world import World
from scenecc._link.compiled import Compiled, captured_warnings


def compile_world(world: World, report: Report, progress: Callable[[str], object]) -> Compiled:
    """Raises SceneError if the report ends up with an error, from this stage or the one before."""
    assets = Assets()
    report.muted = irrelevant_warnings(world)
    with captured_warnings(), report.catching(("model",) if world.model else ("entities",)):
        if world.model:
            progress("Reading the model")
            own = read_own_model(world.model, world.folder, assets)
            compiled = OwnModelCompiler(world, own, assets, report, progress).run()
        else:
            compiled = Compiler(world, blank_spec(), assets, report, progress).run()
        if not report.failed:
            return compiled
    raise SceneError(report.diagnostics)
