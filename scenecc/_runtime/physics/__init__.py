"""The physics backends, behind one narrow interface."""

from scenecc._link.compiled import Compiled
from scenecc._runtime.physics.backend import Backend

NAMES = ("mjx", "mujoco", "warp")


def check_name(physics: str) -> None:
    if physics not in NAMES:
        raise ValueError(f"physics must be one of {', '.join(map(repr, NAMES))}, not {physics!r}")


def make_backend(physics: str, compiled: Compiled) -> Backend:
    check_name(physics)
    if physics == "mujoco":
        from scenecc._runtime.physics.native import NativeBackend

        return NativeBackend(compiled)
    if physics == "warp":
        from scenecc._runtime.physics.warp import WarpBackend

        return WarpBackend(compiled)
    from scenecc._runtime.physics.mjx import MjxBackend

    return MjxBackend(compiled)
