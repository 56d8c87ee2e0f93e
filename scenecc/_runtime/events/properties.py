"""Samples an episode's values of robots' `properties`, and computes the constants that follow from them."""

from collections import defaultdict
from functools import cached_property

import jax
import jax.numpy as jnp
import numpy as np

from scenecc._ir.program import Randomization
from scenecc._link.randomization import QUANTITIES
from scenecc._runtime.data import Data
from scenecc._runtime.events.event import Event, with_offsets
from scenecc._runtime.events.quantities import sample_each
from scenecc._runtime.physics.inertial_constants import InertialConstants
from scenecc._runtime.physics.randomized_model import randomized_fields


class RandomizeProperties(Event):
    def reset(self, data: Data, key: jax.Array) -> Data:
        program = self.index.program
        # Parts that the same entries change are sampled together.
        groups: dict[tuple[object, ...], list[Randomization]] = defaultdict(list)
        for randomization in program.variations:
            if randomization.changes:
                groups[randomization.kind, *(change.value for change in randomization.changes)].append(randomization)
        for group in groups.values():
            data = with_offsets(data, np.array([each.address for each in group]), _offsets(group, key))
        if program.constants_address is None:
            return data
        fields = randomized_fields(self.index.model, program.variations, data.userdata, {})
        return with_offsets(data, program.constants_address, self._constants(fields))

    @cached_property
    def _constants(self) -> InertialConstants:
        return InertialConstants(self.index)


def _offsets(group: list[Randomization], key: jax.Array) -> jax.Array:
    """Shaped (parts, the quantity's width)."""
    sampled = nominal = np.array([each.value.nominal for each in group])
    for number, change in enumerate(group[0].changes):
        instances = np.array([each.changes[number].instance for each in group])
        sampled = change.apply(sampled, sample_each(change.value, key, instances))
        nominal = change.apply(nominal, change.value.nominal[None])
    bounds = QUANTITIES[group[0].kind].bounds
    return jnp.clip(sampled, *bounds) - np.clip(nominal, *bounds)
