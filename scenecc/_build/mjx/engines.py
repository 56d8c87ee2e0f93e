"""What `physics.engine` changes in a build: a scene that MJX will not step is not fitted to it, nor warned of it."""

import mujoco

from scenecc._build.mjx import support
from scenecc._ir.world import World


def substitutes_for_mjx(world: World, model: mujoco.MjModel) -> bool:
    """With `auto` the model is the same on every device, so it is fitted to MJX unless MJX can never run it."""
    if world.engine in (None, "mjx") or world.insists_on_mjx:
        return world.substitute
    if world.engine != "auto" or model.opt.solver == mujoco.mjtSolver.mjSOL_PGS:
        return False
    return world.substitute and not any(support.missing_elements(model))


def irrelevant_warnings(world: World) -> frozenset[str]:
    """Their codes."""
    if world.engine in (None, "mjx"):
        return frozenset()
    codes = {"slow-collisions"}
    if not world.insists_on_mjx:
        codes.add("mjx-unsupported")
    if world.engine != "auto":
        codes.add("contact-limit")
    return frozenset(codes)
