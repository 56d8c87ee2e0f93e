"""What each kind of action is given."""

from collections.abc import Callable
from dataclasses import dataclass

import jax

from scenecc import _rotations as rot
from scenecc._link.actions import ActuatorGroup
from scenecc._link.index import SceneIndex
from scenecc._runtime.data import Data


@dataclass(frozen=True)
class Command:
    """One group's share of an action. A kind's `controls` turns it into an array shaped (actuators,)."""

    index: SceneIndex
    driven: ActuatorGroup
    action: jax.Array
    """Clipped, and shaped (len(driven.names),)."""
    data: Data
    initial: Data
    """The `initial` keyframe."""
    model_array: Callable[[str], rot.Array]
    """A field of the joints or actuators, as this episode has it."""
