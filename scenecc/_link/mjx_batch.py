"""How many worlds MJX steps at once on a CPU. The backend obeys this, and the memory estimate counts on it."""

import mujoco

from scenecc._link.pairs import collision_pairs

_TINY_DOFS = 4
_TINY_CHUNK = 1024
_LARGEST_CHUNK = 256
_INLINE_OPERATIONS = 200_000


def is_tiny(model: mujoco.MjModel) -> bool:
    """A few joints and no constraints, as for a point robot among hazards. MJX then needs no LAPACK."""
    constrained = model.neq or model.ntendon or model.jnt_limited.any() or model.dof_frictionloss.any()
    return model.nv <= _TINY_DOFS and not (constrained or len(collision_pairs(model)))


def cpu_chunk_size(model: mujoco.MjModel) -> int:
    """The largest batch whose factorizations jaxlib runs inline.

    It splits a larger one over XLA's thread pool and blocks until that is done, so two such calls at once can leave
    no thread to do the work.
    """
    if is_tiny(model):
        return _TINY_CHUNK
    return max(1, min(_LARGEST_CHUNK, _INLINE_OPERATIONS // max(model.nv, 1) ** 3))
