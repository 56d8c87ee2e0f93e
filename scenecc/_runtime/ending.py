"""What an episode hands to the next one in the same world."""

from typing import Any, NamedTuple

import jax

from scenecc._runtime.data import Data


class Ending(NamedTuple):
    """The last state of an episode. One that the user cut short is neither terminated nor truncated."""

    data: Data
    """If `metrics["diverged"]`, only its `userdata` is sure to be finite."""
    steps: jax.Array
    """0 if the world was reset twice in a row."""
    terminated: jax.Array
    truncated: jax.Array
    metrics: dict[str, jax.Array]
    memory: Any
    """The task runner's."""
