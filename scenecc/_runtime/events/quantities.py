"""Samples an episode's value of each quantity in `_link/randomization.py`."""

from collections import defaultdict

import jax
import jax.numpy as jnp
import numpy as np

from scenecc._ir.program import Randomization
from scenecc._ir.values import Value
from scenecc._link.randomization import QUANTITIES
from scenecc._runtime.data import Data
from scenecc._runtime.events.event import Event, with_offsets
from scenecc._runtime.streams import sampler


class RandomizeQuantities(Event):
    def reset(self, data: Data, key: jax.Array) -> Data:
        # The instances of one entity share a value, and are sampled together.
        groups: dict[tuple[str, Value], list[Randomization]] = defaultdict(list)
        for randomization in self.index.program.variations:
            if not randomization.changes:
                groups[randomization.kind, randomization.value].append(randomization)
        for (kind, value), group in groups.items():
            quantity = QUANTITIES[kind]
            samples = sample_each(value, key, np.array([each.instance for each in group]))
            offsets = jnp.clip(samples, *quantity.bounds) - value.nominal[None]
            data = with_offsets(data, np.array([each.address for each in group]), offsets[:, : quantity.width])
        return data


def sample_each(value: Value, key: jax.Array, instances: np.ndarray) -> jax.Array:
    """Shaped (instances, the value's length)."""
    return jnp.asarray(jax.vmap(lambda instance: sampler(key, instance)(value))(instances))
