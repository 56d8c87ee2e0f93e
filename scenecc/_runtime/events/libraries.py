"""Draws each instance's shape and size, and how many instances there are."""

import functools

import jax
import jax.numpy as jnp
import numpy as np

from scenecc._ir import userdata
from scenecc._ir.library import Library
from scenecc._link.libraries import block_addresses
from scenecc._link.primitives import dimension_limits, size_from
from scenecc._runtime import streams
from scenecc._runtime.data import Data
from scenecc._runtime.events.event import Event, with_offsets


class DrawFromLibraries(Event):
    def reset(self, data: Data, key: jax.Array) -> Data:
        for library in self.index.program.libraries:
            addresses = block_addresses(self.index, library)
            instances = jnp.arange(len(addresses))
            options, size_offsets = jax.vmap(functools.partial(_draw, library, key))(instances)
            if library.count:
                options = jnp.where(instances < streams.sampler(key)(library.count)[0], options, userdata.ABSENT)
            data = with_offsets(data, addresses + userdata.INSTANCE_OPTION, options[:, None])
            data = with_offsets(data, addresses + userdata.INSTANCE_GEOM_SIZE, size_offsets)
        return data


def _draw(library: Library, key: jax.Array, instance: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The candidate, and the offset (3,) of its size.

    The steps of one shape are neighbors, so giving a shape a random scale does not change which shape is drawn.
    """
    thresholds = np.cumsum([candidate.probability for candidate in library.candidates[:-1]], dtype=float)
    chance = streams.uniform(streams.fold(streams.stream(key, *library.at), instance), ())
    option = (chance >= thresholds.astype(np.float32)).sum()
    sample = streams.sampler(key, instance)
    offset = jnp.zeros(3)
    for number, candidate in enumerate(library.candidates):
        if (primitive := candidate.primitive) and primitive.dimensions:
            dimensions = jnp.concatenate([sample(value) for value in primitive.dimensions])
            size = size_from(primitive.shape, jnp.clip(dimensions, *dimension_limits(primitive.dimensions)))
            offset = jnp.where(option == number, size - np.array(primitive.size), offset)
    return option, offset
