"""The working memory of MuJoCo's C engine."""

import mujoco

_DEFAULT_SUFFICES = 500  # bodies
_BYTES_PER_BODY = 32 * 1024  # for its contacts and their constraints
_BYTES_PER_BODY_SQUARED = 8  # The broad phase and its sort list every pair of bodies, whether they collide or not.


def size_arena(spec: mujoco.MjSpec) -> None:
    """MuJoCo's own estimate does not grow with the pairs of bodies, and a few thousand overflow it."""
    bodies = len(spec.bodies)
    if bodies > _DEFAULT_SUFFICES:
        spec.memory = max(spec.memory, _BYTES_PER_BODY * bodies + _BYTES_PER_BODY_SQUARED * bodies**2)
