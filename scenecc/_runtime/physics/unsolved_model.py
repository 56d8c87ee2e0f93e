"""A model whose `mj_forward` gives the actuators' forces, and finds some contacts, with as little else as can be."""

import copy

import mujoco
import numpy as np

SOLVER_FIELDS = frozenset(
    (
        *("geom_friction", "body_inertia", "body_invweight0", "dof_invweight0", "tendon_invweight0"),
        *("dof_armature", "dof_damping", "dof_frictionloss", "dof_M0"),
    )
)
"""Fields of a model that neither depends on."""
_UNNEEDED = ("WARMSTART", "LIMIT", "FRICTIONLOSS", "EQUALITY", "ISLAND")
_NO_CONSTRAINTS = mujoco.mjtDisableBit.mjDSBL_CONSTRAINT.value | mujoco.mjtDisableBit.mjDSBL_SENSOR.value


def acts_on_contacts(model: mujoco.MjModel) -> bool:
    """An adhesion actuator's force depends on the rows of every contact, so this model cannot give it."""
    return bool((model.actuator_trntype == mujoco.mjtTrn.mjTRN_BODY.value).any())


def unsolved_model(model: mujoco.MjModel, asked: np.ndarray) -> mujoco.MjModel:
    """`asked` (ngeom,) marks the geoms whose contacts with one another are wanted."""
    model = copy.copy(model)
    if not asked.any():
        model.opt.disableflags |= _NO_CONSTRAINTS
        return model
    for flag in _UNNEEDED:
        model.opt.disableflags |= getattr(mujoco.mjtDisableBit, f"mjDSBL_{flag}").value
    model.opt.iterations = model.opt.noslip_iterations = 0
    model.opt.solver = mujoco.mjtSolver.mjSOL_CG  # Newton would factorize before its first iteration
    model.geom_condim[:] = 1
    model.pair_dim[:] = 1
    model.geom_contype[~asked] = model.geom_conaffinity[~asked] = 0
    is_idle = ~np.isin(np.arange(model.nbody), model.geom_bodyid[asked])
    model.body_contype[is_idle] = model.body_conaffinity[is_idle] = 0
    return model
