"""Draws each instance's shape and size, and how many instances there are."""

import functools
from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from scenecc._ir import userdata
from scenecc._ir.library import Library
from scenecc._ir.values import Value
from scenecc._link.libraries import block_addresses
from scenecc._link.primitives import dimension_limits, size_from
from scenecc._runtime import streams
from scenecc._runtime.data import Data
from scenecc._runtime.events.event import Event, with_offsets


class DrawFromLibraries(Event):
    def reset(self, data: Data, key: jax.Array) -> Data:
        libraries = self.index.program.libraries
        if not libraries:
            return data
        addresses = [block_addresses(self.index, library) for library in libraries]
        counts = [len(each) for each in addresses]
        keys = streams.stream_each(key, [library.at for library in libraries])[np.repeat(range(len(counts)), counts)]
        keys = streams.fold_each(keys, np.concatenate([np.arange(count) for count in counts]))
        chances = jnp.split(jax.vmap(lambda own: streams.uniform(own, ()))(keys), np.cumsum(counts)[:-1].tolist())
        wanted = {
            value: streams.each_instance(value, count)
            for library, count in zip(libraries, counts, strict=True)
            for value in _values(library)
            if value.random
        }
        samples = dict(zip(wanted, streams.sample_together(key, list(wanted.values())), strict=True))
        drawn = [_draw(library, chance, samples) for library, chance in zip(libraries, chances, strict=True)]
        options, size_offsets = (jnp.concatenate(parts) for parts in zip(*drawn, strict=True))
        data = with_offsets(data, np.concatenate(addresses) + userdata.INSTANCE_OPTION, options[:, None])
        return with_offsets(data, np.concatenate(addresses) + userdata.INSTANCE_GEOM_SIZE, size_offsets)


def _values(library: Library) -> list[Value]:
    primitives = [candidate.primitive for candidate in library.candidates if candidate.primitive]
    dimensions = [value for primitive in primitives for value in primitive.dimensions]
    return [*dimensions, library.count] if library.count else dimensions


def _draw(library: Library, chances: jax.Array, samples: Mapping[Value, jax.Array]) -> tuple[jax.Array, jax.Array]:
    """Each instance's candidate (instances,), and the offset (instances, 3) of its size.

    The steps of one shape are neighbors, so giving a shape a random scale does not change which shape is drawn.
    """

    def sample(value: Value) -> Any:
        return samples[value] if value.random else np.tile(value.nominal, (len(chances), 1))

    thresholds = np.cumsum([candidate.probability for candidate in library.candidates[:-1]], dtype=float)
    options = (chances[:, None] >= thresholds.astype(np.float32)[None]).sum(axis=1)
    offsets = jnp.zeros((len(chances), 3))
    for number, candidate in enumerate(library.candidates):
        if (primitive := candidate.primitive) and primitive.dimensions:
            dimensions = jnp.concatenate([sample(value) for value in primitive.dimensions], axis=1)
            low, high = dimension_limits(primitive.dimensions)
            sizes = jax.vmap(functools.partial(size_from, primitive.shape))(jnp.clip(dimensions, low[None], high[None]))
            offsets = jnp.where(options[:, None] == number, sizes - np.array([primitive.size]), offsets)
    if library.count:
        options = jnp.where(jnp.arange(len(options)) < sample(library.count)[0, 0], options, userdata.ABSENT)
    return options, offsets
