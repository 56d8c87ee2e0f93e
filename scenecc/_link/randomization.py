"""The quantities that domain randomization can change, and the fields of the model that follow from each."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import mujoco
import numpy as np

from scenecc._ir import userdata
from scenecc._ir.program import Randomization
from scenecc._link.index import ancestors
from scenecc._link.kinds import KindTable


class ModelEdit(NamedTuple):
    """How `model.field[where]` follows an offset d: d is added, or it is multiplied or divided by 1 + d / nominal."""

    field: str
    where: Any
    operation: Literal["add", "multiply", "divide"]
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


QUANTITIES = KindTable(
    "randomization",
    {
        "mass": Quantity(bounds=(1e-7, None), edits=_mass),
        "total_mass": Quantity(bounds=(1e-7, None), edits=_total_mass),
        "friction": Quantity(bounds=(1e-4, None), edits=_friction),
        # The tracer reads the next three, and the motions the last.
        "color": Quantity(width=userdata.COLOR_SIZE, bounds=(0.0, 1.0)),
        "texture": Quantity(),
        "choice": Quantity(),
        "speed": Quantity(),
    },
)
