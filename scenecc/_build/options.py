"""Solver options: the scene's, or else its robots', or else scenecc's defaults."""

import functools
from collections.abc import Mapping
from typing import Any

import mujoco
import numpy as np

from scenecc._build.robots.robot import Robot
from scenecc._diagnostics import Report
from scenecc._ir.world import World

_ENUMS = {
    "integrator": (mujoco.mjtIntegrator, "mjINT_", "Euler"),
    "solver": (mujoco.mjtSolver, "mjSOL_", "Newton"),
    "cone": (mujoco.mjtCone, "mjCONE_", "pyramidal"),
}
# These have no key in the language, but a robot that sets one needs it.
_ONLY_INHERITED = (
    "density", "viscosity", "wind", "jacobian", "noslip_iterations", "noslip_tolerance", "ccd_iterations",
    "ccd_tolerance", "sdf_iterations", "sleep_tolerance", "o_margin", "o_solref", "o_solimp", "o_friction", "fricmix",
    "solmix", "disableactuator",
)  # fmt: skip
_FAR_REACHING_FLAGS = ("CONSTRAINT", "CONTACT", "GRAVITY")


def set_options(spec: mujoco.MjSpec, world: World, robots: Mapping[str, Robot], report: Report) -> dict[str, str]:
    """Returns, for each option that was inherited, the robot that it came from."""
    spec.option.timestep = world.timestep
    inherited: dict[str, str] = {}
    for name, value in (*world.default_options.items(), *world.options.items()):
        if name in _ENUMS:
            value = getattr(_ENUMS[name][0], _ENUMS[name][1] + str(value).upper())
        setattr(spec.option, name, value)
    for name in (*world.default_options, *_ONLY_INHERITED):
        wishes = {entity: getattr(robot.model.opt, name) for entity, robot in robots.items() if _sets(robot, name)}
        for entity, value in wishes.items():
            first = inherited.setdefault(name, entity)
            if not np.array_equal(value, wishes[first]):
                message = (
                    f"`{first}` sets `{name}` to {_shown(name, wishes[first])}, and `{entity}` to {_shown(name, value)}"
                )
                remedy = "make the files agree" if name in _ONLY_INHERITED else f"set `{name}` under `physics`"
                report.error(("entities", entity, "file"), "option-conflict", message, remedy)
            setattr(spec.option, name, value)
    for entity, robot in robots.items():
        spec.option.disableflags |= robot.model.opt.disableflags
        spec.option.enableflags |= robot.model.opt.enableflags
        if robot.model.opt.enableflags:
            inherited["enableflags"] = entity
        for flag in _FAR_REACHING_FLAGS:
            if robot.model.opt.disableflags & getattr(mujoco.mjtDisableBit, f"mjDSBL_{flag}") and len(world.things) > 1:
                message = f"`{entity}` disables {flag.lower()}, and that holds for the whole scene"
                report.warn(("entities", entity, "file"), "robot-flag", message, "remove the flag from its file")
    return inherited


def _sets(robot: Robot, name: str) -> bool:
    if not np.array_equal(getattr(robot.model.opt, name), getattr(mujoco.MjOption(), name)):
        return True
    return name not in _ONLY_INHERITED and bool(robot.spec.authored.option & _authored_bit(name))


@functools.cache
def _authored_bit(name: str) -> int:
    """The bit by which MuJoCo notes that a file wrote an option, even at its default."""
    text = _ENUMS[name][2] if name in _ENUMS else " ".join(map(str, np.ravel(getattr(mujoco.MjOption(), name))))
    return int(mujoco.MjSpec.from_string(f'<mujoco><option {name}="{text}"/></mujoco>').authored.option)


def _shown(name: str, value: Any) -> str:
    return str(_ENUMS[name][0](value).name.split("_")[1].lower()) if name in _ENUMS else str(value)
