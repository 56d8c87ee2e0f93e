"""Solver options: the scene's, or else its robots', or else scenecc's defaults."""

import functools
from collections.abc import Mapping
from typing import Any, NamedTuple

import mujoco
import numpy as np

from scenecc._build.robots.robot import Robot
from scenecc._diagnostics import Report, quoted
from scenecc._ir.terrain import TerrainSource
from scenecc._ir.world import World


class _Enum(NamedTuple):
    type: Any
    prefix: str
    default: str
    """As MJCF spells it."""


_ENUMS = {
    "integrator": _Enum(mujoco.mjtIntegrator, "mjINT_", "Euler"),
    "solver": _Enum(mujoco.mjtSolver, "mjSOL_", "Newton"),
    "cone": _Enum(mujoco.mjtCone, "mjCONE_", "pyramidal"),
}
# These have no key in the language, but a robot that sets one needs it.
_ONLY_INHERITED = (
    "density", "viscosity", "wind", "jacobian", "noslip_iterations", "noslip_tolerance", "ccd_iterations",
    "ccd_tolerance", "sdf_iterations", "sleep_tolerance", "o_margin", "o_solref", "o_solimp", "o_friction", "fricmix",
    "solmix", "disableactuator",
)  # fmt: skip
_FAR_REACHING_FLAGS = ("CONSTRAINT", "CONTACT", "GRAVITY")
# MuJoCo's own default. Cut short on rough ground, a solve leaves forces that blow a robot up, most of all
# with elliptic cones.
_ITERATIONS_ON_ROUGH_GROUND = 100


def set_options(
    spec: mujoco.MjSpec, world: World, robots: Mapping[str, Robot], report: Report
) -> dict[str, str | None]:
    """Returns, for each option that is not a default, the robot that it came from, or None for the scene."""
    spec.option.timestep = world.timestep
    set_chosen_options(spec.option, {**world.default_options, **world.options})

    sources: dict[str, str | None] = dict.fromkeys(world.options)
    for name in (*world.default_options, *_ONLY_INHERITED):
        values = {entity: getattr(robot.model.opt, name) for entity, robot in robots.items() if _sets(robot, name)}
        if values:
            _report_conflicts(name, values, report)
            sources[name] = next(iter(values))
            setattr(spec.option, name, list(values.values())[-1])

    if "iterations" not in sources and _needs_more_iterations(spec.option, world, robots):
        spec.option.iterations = _ITERATIONS_ON_ROUGH_GROUND

    for entity, robot in robots.items():
        spec.option.disableflags |= robot.model.opt.disableflags
        spec.option.enableflags |= robot.model.opt.enableflags
        if robot.model.opt.enableflags:
            sources["enableflags"] = entity
        if len(world.things) > 1:
            _warn_of_disabled_physics(entity, robot, report)
    return sources


def _needs_more_iterations(option: mujoco.MjOption, world: World, robots: Mapping[str, Robot]) -> bool:
    if any(isinstance(entity.content, TerrainSource) for entity in world.things):
        return True
    is_uneven = any(robot.model.nhfield for robot in robots.values()) or any(each.is_room for each in world.things)
    return is_uneven and option.cone == mujoco.mjtCone.mjCONE_ELLIPTIC


def set_chosen_options(option: mujoco.MjOption, chosen: Mapping[str, object]) -> None:
    """`chosen` holds values as the language spells them."""
    for name, value in chosen.items():
        if enum := _ENUMS.get(name):
            value = getattr(enum.type, enum.prefix + str(value).upper())
        setattr(option, name, value)


def warn_of_overruled_options(
    option: mujoco.MjOption, world: World, robots: Mapping[str, Robot], report: Report
) -> None:
    """Beside a user's own model, whose `option` holds for everything."""
    inheritable = (*world.default_options, *_ONLY_INHERITED, "disableflags", "enableflags")
    for entity, robot in robots.items():
        own = robot.model.opt
        changed = [
            name for name in inheritable if not np.array_equal(getattr(own, name), getattr(mujoco.MjOption(), name))
        ]
        overruled = [name for name in changed if not np.array_equal(getattr(own, name), getattr(option, name))]
        if overruled:
            message = f"`{entity}` sets {quoted(overruled)}, and the model's own options hold instead"
            report.warn(
                ("entities", entity, "file"), "option-conflict", message, "if it needs them, set them in the model"
            )


def _report_conflicts(name: str, values: Mapping[str, Any], report: Report) -> None:
    """`values` holds what each robot sets the option to."""
    (first, first_value), *others = values.items()
    for entity, value in others:
        if not np.array_equal(value, first_value):
            message = f"`{first}` sets `{name}` to {_shown(name, first_value)}, and `{entity}` to {_shown(name, value)}"
            remedy = "make the files agree" if name in _ONLY_INHERITED else f"set `{name}` under `physics`"
            report.error(("entities", entity, "file"), "option-conflict", message, remedy)


def _warn_of_disabled_physics(entity: str, robot: Robot, report: Report) -> None:
    for flag in _FAR_REACHING_FLAGS:
        if robot.model.opt.disableflags & getattr(mujoco.mjtDisableBit, f"mjDSBL_{flag}"):
            message = f"`{entity}` disables {flag.lower()}, and that holds for the whole scene"
            report.warn(("entities", entity, "file"), "robot-flag", message, "remove the flag from its file")


def _sets(robot: Robot, name: str) -> bool:
    """Whether the robot's file sets the option."""
    if not np.array_equal(getattr(robot.model.opt, name), getattr(mujoco.MjOption(), name)):
        return True
    return name not in _ONLY_INHERITED and bool(robot.spec.authored.option & _authored_bit(name))


@functools.cache
def _authored_bit(name: str) -> int:
    """The bit by which MuJoCo notes that a file wrote an option, even at its default."""
    default = " ".join(map(str, np.ravel(getattr(mujoco.MjOption(), name))))
    if name in _ENUMS:
        default = _ENUMS[name].default
    return int(mujoco.MjSpec.from_string(f'<mujoco><option {name}="{default}"/></mujoco>').authored.option)


def _shown(name: str, value: Any) -> str:
    if enum := _ENUMS.get(name):
        return str(enum.type(value).name).removeprefix(enum.prefix).lower()
    return str(value)
