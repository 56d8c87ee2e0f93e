"""The quantities that domain randomization can change, and the fields of the model that follow from each."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import mujoco
import numpy as np

from scenecc._ir import userdata
from scenecc._ir.program import Randomization
from scenecc._ir.values import Distribution
from scenecc._link.index import ancestors, dof_addresses
from scenecc._link.kinds import KindTable


class ModelEdit(NamedTuple):
    """How `model.field[where]` follows an offset d: by adding or subtracting d, or by the factor 1 + d / nominal."""

    field: str
    where: Any
    operation: Literal["add", "subtract", "multiply", "divide"]
    nominal: float | np.ndarray = 1.0


@dataclass(frozen=True)
class Quantity:
    width: int = 1
    """How many numbers of `userdata` it takes."""
    bounds: tuple[float | None, float | None] = (None, None)
    """A normal's tails are cut off where a value would lose its meaning."""
    edits: Callable[[mujoco.MjModel, Randomization], list[ModelEdit]] = lambda model, randomization: []
    """Its field and the constants derived from it, in a backend's model, which may lack some of the targets."""


def _friction(model: mujoco.MjModel, randomization: Randomization) -> list[ModelEdit]:
    names = [name + suffix for name in randomization.targets for suffix in ("", ".mjx")]  # and MJX's substitutes
    geoms = np.array([mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_GEOM, name) for name in names], int)
    return [ModelEdit("geom_friction", (geoms[geoms >= 0], 0), "add")]


def _mass(model: mujoco.MjModel, randomization: Randomization) -> list[ModelEdit]:
    body = mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_BODY, randomization.targets[0])
    if body <= 0:
        return []
    mass = model.body_mass[body]
    dofs = np.flatnonzero(model.dof_bodyid == body)
    edits = [
        ModelEdit("body_subtreemass", np.array([0, *ancestors(model, body)]), "add"),
        ModelEdit("body_mass", body, "multiply", mass),
        ModelEdit("body_inertia", body, "multiply", mass),
        ModelEdit("dof_M0", dofs, "multiply", mass),
    ]
    if len(dofs):
        edits.append(ModelEdit("body_invweight0", body, "divide", mass))
        edits.append(ModelEdit("dof_invweight0", dofs, "divide", mass))
    return edits


def _total_mass(model: mujoco.MjModel, randomization: Randomization) -> list[ModelEdit]:
    """Every body is scaled alike."""
    bodies = np.array([model.body(name).id for name in randomization.targets])
    mass = model.body_mass[bodies].sum()
    dofs = np.flatnonzero(np.isin(model.dof_bodyid, bodies))
    carried = np.zeros(model.nbody)  # how much of that mass is in each body's subtree
    for body in bodies:
        carried[[0, *ancestors(model, body)]] += model.body_mass[body]
    carriers = np.flatnonzero(carried)
    return [
        ModelEdit(
            "body_subtreemass", carriers, "multiply", mass * model.body_subtreemass[carriers] / carried[carriers]
        ),
        ModelEdit("body_mass", bodies, "multiply", mass),
        ModelEdit("body_inertia", bodies, "multiply", mass),
        ModelEdit("dof_M0", dofs, "multiply", mass),
        ModelEdit("body_invweight0", bodies, "divide", mass),
        ModelEdit("dof_invweight0", dofs, "divide", mass),
    ]


def _link_mass(model: mujoco.MjModel, randomization: Randomization) -> list[ModelEdit]:
    """The inverse weights depend on the whole robot, so `inertial_constants` computes them."""
    body = model.body(randomization.targets[0]).id
    mass = model.body_mass[body]
    return [
        ModelEdit("body_subtreemass", np.array([0, *ancestors(model, body)]), "add"),
        ModelEdit("body_mass", body, "multiply", mass),
        ModelEdit("body_inertia", body, "multiply", mass),
    ]


def _com(model: mujoco.MjModel, randomization: Randomization) -> list[ModelEdit]:
    return [ModelEdit("body_ipos", model.body(randomization.targets[0]).id, "add")]


def _of_dofs(field: str, model: mujoco.MjModel, randomization: Randomization) -> list[ModelEdit]:
    return [ModelEdit(field, dof_addresses(model, [model.joint(randomization.targets[0]).id]), "add")]


def _kp(model: mujoco.MjModel, randomization: Randomization) -> list[ModelEdit]:
    """The gain and the bias keep their proportion, so that a control means the same position."""
    actuator = model.actuator(randomization.targets[0]).id
    kp = -model.actuator_biasprm[actuator, 1]
    return [
        ModelEdit("actuator_gainprm", (actuator, 0), "multiply", kp),
        ModelEdit("actuator_biasprm", (actuator, slice(2)), "multiply", kp),
    ]


def _kv(model: mujoco.MjModel, randomization: Randomization) -> list[ModelEdit]:
    actuator = model.actuator(randomization.targets[0]).id
    _, stiffness, damping = model.actuator_biasprm[actuator, :3]
    edits = [ModelEdit("actuator_biasprm", (actuator, 2), "subtract")]
    if not stiffness:  # a velocity actuator, whose gain is also its kv
        edits.append(ModelEdit("actuator_gainprm", (actuator, 0), "multiply", -damping))
    return edits


def _force_limit(field: str, noun: str, model: mujoco.MjModel, randomization: Randomization) -> list[ModelEdit]:
    element = getattr(model, noun)(randomization.targets[0]).id
    return [ModelEdit(field, element, "multiply", np.abs(getattr(model, field)[element]).max())]


def sampled_range(randomization: Randomization, deviations: float) -> tuple[np.ndarray, np.ndarray]:
    """The least and the greatest that a robot's property can be, with each normal cut off at so many `deviations`."""

    def ends(part: Distribution) -> np.ndarray:
        rows = np.array(part.rows)
        if part.kind == "normal":
            return rows[0] + np.outer([-deviations, deviations], rows[1])
        return np.stack([rows.min(axis=0), rows.max(axis=0)])

    low = high = randomization.value.nominal
    for change in randomization.changes:
        amounts = np.concatenate([ends(part) for part in change.value.parts], axis=1)
        corners = [change.apply(end, amount) for end in (low, high) for amount in amounts]
        low, high = np.min(corners, axis=0), np.max(corners, axis=0)
    return low, high


_POSITIVE = (1e-9, None)
QUANTITIES = KindTable(
    "randomization",
    {
        "mass": Quantity(bounds=(1e-7, None), edits=_mass),
        "total_mass": Quantity(bounds=(1e-7, None), edits=_total_mass),
        "friction": Quantity(bounds=(1e-4, None), edits=_friction),
        "link_mass": Quantity(bounds=_POSITIVE, edits=_link_mass),
        "com": Quantity(width=3, edits=_com),
        "damping": Quantity(bounds=(0.0, None), edits=functools.partial(_of_dofs, "dof_damping")),
        "armature": Quantity(bounds=(0.0, None), edits=functools.partial(_of_dofs, "dof_armature")),
        "frictionloss": Quantity(bounds=(0.0, None), edits=functools.partial(_of_dofs, "dof_frictionloss")),
        "kp": Quantity(bounds=_POSITIVE, edits=_kp),
        "kv": Quantity(bounds=(0.0, None), edits=_kv),
        "force_limit": Quantity(
            bounds=_POSITIVE, edits=functools.partial(_force_limit, "actuator_forcerange", "actuator")
        ),
        "joint_force_limit": Quantity(
            bounds=_POSITIVE, edits=functools.partial(_force_limit, "jnt_actfrcrange", "joint")
        ),
        # The tracer reads the next three, and the motions the last.
        "color": Quantity(width=userdata.COLOR_SIZE, bounds=(0.0, 1.0)),
        "texture": Quantity(),
        "choice": Quantity(),
        "speed": Quantity(),
    },
)
