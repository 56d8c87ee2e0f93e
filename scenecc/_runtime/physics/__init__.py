"""The physics backends, behind one narrow interface."""

import pkgutil

from scenecc._link.compiled import Compiled
from scenecc._runtime.physics.backend import Backend

# By name, since each is slow to import or needs an extra.
_BACKENDS = {"mjx": "mjx:MjxBackend", "mujoco": "native:NativeBackend", "warp": "warp:WarpBackend"}


def check_name(physics: str) -> None:
    if physics not in (*_BACKENDS, "auto"):
        raise ValueError(f"physics must be one of {', '.join(map(repr, _BACKENDS))} or 'auto', not {physics!r}")


def make_backend(physics: str, compiled: Compiled, *, lean: bool = True) -> Backend:
    return pkgutil.resolve_name(f"{__name__}.{_BACKENDS[physics]}")(compiled, lean=lean)
