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
from scenecc._runtime.streams import sample_together, sampler


class RandomizeQuantities(Event):
    def reset(self, data: Data, key: jax.Array) -> Data:
        # What has the same distributions is sampled together.
        groups: dict[tuple[object, ...], list[Randomization]] = defaultdict(list)
        for randomization in self.index.program.variations:
            if not randomization.changes:
                groups[randomization.kind, randomization.value.parts].append(randomization)
        if not groups:
            return data
        wanted = [[(each.value, each.instance) for each in group] for group in groups.values()]
        addresses, offsets = [], []
        for group, samples in zip(groups.values(), sample_together(key, wanted), strict=True):
            quantity = QUANTITIES[group[0].kind]
            moved = (jnp.clip(samples, *quantity.bounds) - group[0].value.nominal[None])[:, : quantity.width]
            offsets.append(moved.ravel())
            addresses += [each.address + column for each in group for column in range(moved.shape[1])]
        return with_offsets(data, np.array(addresses), jnp.concatenate(offsets)[:, None])


def sample_each(value: Value, key: jax.Array, instances: np.ndarray) -> jax.Array:
    """Shaped (instances, the value's length)."""
    return jnp.asarray(jax.vmap(lambda instance: sampler(key, instance)(value))(instances))
