"""Safety-Gymnasium's interface, for its tasks and GUARD's: `from scenecc import safety_gymnasium`."""

from scenecc.safety_gymnasium import vector
from scenecc.safety_gymnasium._make import make

__all__ = ["make", "vector"]
