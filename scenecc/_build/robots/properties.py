"""Writes a robot's `properties` into its spec, and lists those that are random."""

import dataclasses
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import mujoco
import numpy as np

from scenecc import _rotations as rot
from scenecc._build.robots.inertials import write_inertials
from scenecc._build.robots.parts import PartFinder
from scenecc._diagnostics import KeyPath, PlacedFaultError, Report
from scenecc._ir.program import Randomization
from scenecc._ir.properties import Change, PropertyGroup, inertia_matrix
from scenecc._ir.values import Value
from scenecc._link.randomization import QUANTITIES, sampled_range

_UNSET_RGBA = (0.5, 0.5, 0.5, 1)  # a geom of this color shows its material's
_NOUNS = {
    **dict.fromkeys(("kp", "kv", "force_limit"), "actuator"),
    **dict.fromkeys(("damping", "armature", "frictionloss", "joint_force_limit"), "joint"),
    **dict.fromkeys(("link_mass", "com", "inertia"), "body"),
    **dict.fromkeys(("friction", "margin", "color"), "geom"),
}
_NEVER_RANDOM = ("inertia", "margin")


class AppliedProperties(NamedTuple):
    random: tuple[Randomization, ...] = ()
    """Without addresses."""
    friction_geoms: tuple[str, ...] = ()
    """Both have the scene's names."""


def apply_properties(
    spec: mujoco.MjSpec, model: mujoco.MjModel, entity: str, groups: Sequence[PropertyGroup], report: Report
) -> tuple[mujoco.MjModel, AppliedProperties]:
    """`model` is `spec` compiled, and is used up. Returns the one that takes its place."""
    finder = PartFinder(entity, model)
    chains: dict[tuple[str, int], list[Change]] = defaultdict(list)
    for group in groups:
        with report.catching(group.at):
            for part, change in list(finder.find(group)):
                chains[part.quantity, part.element].append(dataclasses.replace(change, instance=part.instance))

    _check_scales(model, chains, report)
    written: dict[tuple[str, int], np.ndarray] = {}
    targets: dict[Randomization, list[str]] = defaultdict(list)
    friction_geoms = []
    refused = set()
    for (quantity, element), changes in sorted(chains.items()):
        if quantity in _NEVER_RANDOM:
            continue
        name = getattr(model, _NOUNS[quantity])(element).name
        start = Value.fixed(_read(model, quantity, element), changes[-1].value.at)
        randomization = Randomization(quantity, (), start, address=0, changes=_effective(changes))
        is_velocity_gain = quantity == "kv" and not model.actuator_biasprm[element, 1]
        if start.at in refused or not _check_range(randomization, name, report, positive=is_velocity_gain):
            refused.add(start.at)
            continue
        written[quantity, element] = _write(spec, model, quantity, element, _nominal(randomization))
        if any(change.value.random for change in randomization.changes):
            targets[randomization].append(f"{entity}/{name}")
        if quantity == "friction":
            friction_geoms.append(f"{entity}/{name}")

    for (quantity, element), changes in chains.items():  # after the masses, which scale inertias
        if quantity in _NEVER_RANDOM:
            written[quantity, element] = _write(spec, model, quantity, element, changes[-1].value.nominal)

    if any(_NOUNS[quantity] == "body" for quantity, _ in written):
        write_inertials(spec, model)
    changed = spec.compile()
    for (quantity, element), wanted in written.items():
        if not np.allclose(_read(changed, quantity, element), wanted, rtol=1e-6, atol=1e-9):
            at = chains[quantity, element][-1].value.at
            message = "the robot's file scales this value again, as a `<frame>` with a `scale` does"
            raise PlacedFaultError(at, "unsupported", message, "set it in the file instead")
    random = tuple(dataclasses.replace(each, targets=tuple(names)) for each, names in targets.items())
    return changed, AppliedProperties(random, tuple(friction_geoms))


def _check_scales(model: mujoco.MjModel, chains: Mapping[tuple[str, int], list[Change]], report: Report) -> None:
    """A `scale` has no effect if it meets nothing but zeros."""
    has_effect: dict[KeyPath, bool] = defaultdict(bool)
    for (quantity, element), changes in chains.items():
        is_zero = not _read(model, quantity, element).any()
        for change in changes:
            if change.operation == "scale":
                has_effect[change.value.at] |= not is_zero
            elif change.value.random or change.value.nominal.any():
                is_zero = False
    for at in (at for at in has_effect if not has_effect[at]):
        message = f"`{at[-1]}` is 0 in all of these parts, so scaling it does nothing"
        report.error(at, "unused-key", message, "write an absolute value, or `{add: ...}`")


def _effective(changes: list[Change]) -> tuple[Change, ...]:
    """An absolute value undoes whatever came before it."""
    last_set = max((number for number, change in enumerate(changes) if change.operation == "set"), default=0)
    return tuple(changes[last_set:])


def _nominal(randomization: Randomization) -> np.ndarray:
    value = randomization.value.nominal
    for change in randomization.changes:
        value = change.apply(value, change.value.nominal)
    return np.clip(value, *QUANTITIES[randomization.kind].bounds)


def _check_range(randomization: Randomization, name: str, report: Report, *, positive: bool) -> bool:
    """A color saturates, and a normal's tails are cut off. Anything else must stay within its bounds."""
    at = randomization.value.at
    least = QUANTITIES[randomization.kind].bounds[0]
    lowest = sampled_range(randomization, deviations=0)[0].min()
    is_too_low = least is not None and (lowest <= 0 if least or positive else lowest < 0)
    if is_too_low and randomization.kind != "color":
        remedy = "keep it above 0; a `{scale: ...}` suits parts of every size"
        report.error(at, "out-of-range", f"this can take the `{at[-1]}` of `{name}` to {lowest:.4g}", remedy)
        return False
    return True


def _read(model: mujoco.MjModel, quantity: str, element: int) -> np.ndarray:
    """Shaped (the quantity's width,)."""
    readers = {
        "kp": lambda: -model.actuator_biasprm[element, 1],
        "kv": lambda: -model.actuator_biasprm[element, 2],
        "force_limit": lambda: np.abs(model.actuator_forcerange[element]).max(),
        "joint_force_limit": lambda: np.abs(model.jnt_actfrcrange[element]).max(),
        "damping": lambda: model.dof_damping[model.jnt_dofadr[element]],
        "armature": lambda: model.dof_armature[model.jnt_dofadr[element]],
        "frictionloss": lambda: model.dof_frictionloss[model.jnt_dofadr[element]],
        "link_mass": lambda: model.body_mass[element],
        "com": lambda: model.body_ipos[element],
        "inertia": lambda: _inertia(model, element),
        "margin": lambda: model.geom_margin[element],
        "friction": lambda: model.geom_friction[element, 0],
        "color": lambda: _rgba(model, element)[:3],
    }
    return np.array(readers[quantity](), float, ndmin=1) + 0.0


def _inertia(model: mujoco.MjModel, body: int) -> np.ndarray:
    """[xx, yy, zz, xy, xz, yz], in the body's axes."""
    axes = rot.rotate(model.body_iquat[body], np.eye(3))
    return np.asarray((axes.T * model.body_inertia[body] @ axes)[[0, 1, 2, 0, 0, 1], [0, 1, 2, 1, 2, 2]])


def _rgba(model: mujoco.MjModel, geom: int) -> np.ndarray:
    material = model.geom_matid[geom]
    shows_material = material >= 0 and (model.geom_rgba[geom] == _UNSET_RGBA).all()
    return model.mat_rgba[material] if shows_material else model.geom_rgba[geom]


def _write(spec: mujoco.MjSpec, model: mujoco.MjModel, quantity: str, element: int, value: np.ndarray) -> np.ndarray:
    """Returns what was written. A body's goes into `model`, for `write_inertials`."""
    noun = _NOUNS[quantity]
    part = getattr(spec, noun)(getattr(model, noun)(element).name)
    before, after = _read(model, quantity, element)[0], value[0]
    match quantity:
        case "kp":  # the gain and the bias keep their proportion, so that a control means the same position
            part.gainprm[0] *= after / before
            part.biasprm[:2] = part.biasprm[0] * after / before, -after
        case "kv":
            if not part.biasprm[1]:  # a velocity actuator, whose gain is also its kv
                part.gainprm[0] *= after / before
            part.biasprm[2] = 0.0 - after
        case "force_limit":
            limits = model.actuator_forcerange[element]
            part.forcerange = limits * after / before if before else [-after, after]
            part.forcelimited = mujoco.mjtLimited.mjLIMITED_TRUE
        case "joint_force_limit":
            part.actfrcrange = model.jnt_actfrcrange[element] * after / before
        case "damping":
            part.damping[0] = after
        case "armature" | "frictionloss" | "margin":
            setattr(part, quantity, after)
        case "link_mass":
            model.body_mass[element] = after
            model.body_inertia[element] *= after / before
        case "com":
            model.body_ipos[element] = value
        case "inertia":
            model.body_inertia[element], axes = np.linalg.eigh(inertia_matrix(value))
            mujoco.mju_mat2Quat(model.body_iquat[element], (axes * np.linalg.det(axes)).ravel())
        case "friction":
            part.friction[0] = after
            part.condim = max(part.condim, 3)
        case "color":
            if np.allclose(value, _UNSET_RGBA[:3], rtol=0, atol=1e-6):
                value = value + 1e-5
            part.rgba = [*value, _rgba(model, element)[3]]
    return value
