"""Which of the constants of `mj_setConst` follow a robot's random masses, centers of mass and armatures."""

from collections.abc import Iterable

import mujoco
import numpy as np

from scenecc._ir.program import Randomization
from scenecc._link.index import ancestors

INERTIAL_KINDS = ("link_mass", "com", "armature")


def moving_trees(model: mujoco.MjModel, randomizations: Iterable[Randomization]) -> np.ndarray:
    """The roots of the kinematic trees whose inertia is random."""
    bodies = [
        model.joint(name).bodyid[0] if each.kind == "armature" else model.body(name).id
        for each in randomizations
        if each.kind in INERTIAL_KINDS
        for name in each.targets
    ]
    jointed = ([above for above in ancestors(model, body) if model.body_dofnum[above]] for body in bodies)
    return np.unique(np.array([chain[0] for chain in jointed if chain], int))


def constant_rows(model: mujoco.MjModel, randomizations: Iterable[Randomization]) -> dict[str, np.ndarray]:
    """For each field, the rows that follow. `userdata` holds them in this order."""
    roots = set(moving_trees(model, randomizations).tolist())
    if not roots:
        return {}
    bodies = np.array([body for body in range(model.nbody) if roots.intersection(ancestors(model, body))])
    dofs = np.flatnonzero(np.isin(model.dof_bodyid, bodies))
    return {
        "body_invweight0": bodies,
        "dof_invweight0": dofs,
        "dof_M0": dofs,
        "tendon_invweight0": np.arange(model.ntendon),
        "actuator_acc0": np.flatnonzero(model.actuator_gaintype == mujoco.mjtGain.mjGAIN_MUSCLE.value),
    }


def constants_size(model: mujoco.MjModel, randomizations: Iterable[Randomization]) -> int:
    return sum(getattr(model, field)[rows].size for field, rows in constant_rows(model, randomizations).items())
