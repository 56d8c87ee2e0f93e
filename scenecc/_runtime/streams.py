"""Random streams. Each field of each instance has its own, named by its place in the scene.

Samples have 32 bits even under `jax_enable_x64`, since a key gives unrelated numbers at another width.
"""

import functools
import itertools
import zlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from scenecc._diagnostics import KeyPath
from scenecc._ir.values import Distribution, Sampler, Value


def own_key(key: Any) -> jax.Array:
    """Two plain words derived from any kind of JAX key, so that states and snapshots hold only ordinary arrays."""
    is_typed = hasattr(key, "dtype") and jnp.issubdtype(key.dtype, jax.dtypes.prng_key)
    if np.shape(key) != (() if is_typed else (2,)):
        raise ValueError(f"expected one JAX key, such as jax.random.key(0), and got {jax.typeof(key)}")
    return jax.random.bits(key, (2,), jnp.uint32)


def typed(key: jax.Array) -> jax.Array:
    return jax.random.wrap_key_data(key, impl="threefry2x32")


def fold(key: jax.Array, number: Any) -> jax.Array:
    return jax.random.key_data(jax.random.fold_in(typed(key), number))


def stream(key: jax.Array, *path: str | int) -> jax.Array:
    return fold(key, _number_of(path))


def fold_each(keys: jax.Array, numbers: Any) -> jax.Array:
    """One key or (n, 2), with one number or (n,) -> (n, 2)."""
    return jax.vmap(fold, (0 if keys.ndim == 2 else None, 0 if jnp.ndim(numbers) else None))(keys, numbers)


def stream_each(keys: jax.Array, paths: Sequence[KeyPath]) -> jax.Array:
    """One key or (paths, 2) -> (paths, 2)."""
    return fold_each(keys, np.array([_number_of(path) for path in paths]))


def _number_of(path: KeyPath) -> np.uint32:
    return np.uint32(zlib.crc32("/".join(map(str, path)).encode()))


def uniform(key: jax.Array, shape: tuple[int, ...]) -> jax.Array:
    return jax.random.uniform(typed(key), shape, jnp.float32)


def normal(key: jax.Array, shape: tuple[int, ...]) -> jax.Array:
    return jax.random.normal(typed(key), shape, jnp.float32)


def randint(key: jax.Array, shape: tuple[int, ...], low: Any, high: Any) -> jax.Array:
    """From `low` up to, and without, `high`."""
    return jax.random.randint(typed(key), shape, low, high, jnp.int32)


def sampler(key: jax.Array, instance: Any = 0) -> Sampler:
    def sample(value: Value) -> Any:
        if not value.random:
            return value.nominal
        own = fold(stream(key, *value.at), instance)
        return jnp.concatenate([_sample(part, fold(own, number)) for number, part in enumerate(value.parts)])

    return sample


def each_instance(value: Value, count: int) -> list[tuple[Value, int]]:
    """A list for `sample_together`."""
    return [(value, instance) for instance in range(count)]


def sample_together(keys: jax.Array, wanted: Sequence[Sequence[tuple[Value, int]]]) -> list[jax.Array]:
    """For each list, what `sampler` gives for its random values and instances, shaped (its length, the values' width).

    The values of a list differ only in their places. There is one key, or one for each pair of all the lists.
    Every use of the generator takes long to compile, so the lists share a few.
    """
    if not wanted:
        return []
    values, instances = zip(*itertools.chain(*wanted), strict=True)
    own = fold_each(stream_each(keys, [value.at for value in values]), np.array(instances))
    owners = np.repeat(np.arange(len(wanted)), [len(pairs) for pairs in wanted])
    parts = [
        [_Part(part, number, np.flatnonzero(owners == owner)) for number, part in enumerate(pairs[0][0].parts)]
        for owner, pairs in enumerate(wanted)
    ]
    alike = defaultdict(list)
    for part in itertools.chain(*parts):
        kind = part.distribution.kind
        # XLA merges a normal's own factor with those after it, so a shared draw would round differently.
        alike[part if kind == "normal" else (kind, len(part.distribution.rows[0]))].append(part)
    samples: dict[_Part, jax.Array] = {}
    for group in alike.values():
        samples.update(zip(group, _sample_alike(group, own), strict=True))
    return [jnp.concatenate([samples[part] for part in of_value], axis=1) for of_value in parts]


@dataclass(eq=False)
class _Part:
    """One of a value's distributions."""

    distribution: Distribution
    number: int
    key_rows: np.ndarray
    """Where its instances' keys are."""


def _sample_alike(parts: list[_Part], keys: jax.Array) -> list[jax.Array]:
    """The parts have one kind and one width."""
    first = parts[0].distribution
    counts = [len(part.key_rows) for part in parts]
    keys = keys[np.concatenate([part.key_rows for part in parts])]
    keys = fold_each(keys, np.repeat([part.number for part in parts], counts))
    options = np.repeat([len(part.distribution.rows) for part in parts], counts)
    draws = jax.vmap(functools.partial(_DRAWS[first.kind], len(first.rows[0])))(keys, options)
    return [
        jax.vmap(functools.partial(_scaled, part.distribution))(draws[end - count : end])
        for part, count, end in zip(parts, counts, np.cumsum(counts), strict=True)
    ]


_DRAWS: dict[str, Callable[[int, jax.Array, Any], jax.Array]] = {
    "fixed": lambda width, key, options: jnp.zeros(()),
    "uniform": lambda width, key, options: uniform(key, (width,)),
    "normal": lambda width, key, options: normal(key, (width,)),
    "choice": lambda width, key, options: randint(key, (), 0, options),
}


def _sample(distribution: Distribution, key: jax.Array) -> jax.Array:
    rows = distribution.rows
    return _scaled(distribution, _DRAWS[distribution.kind](len(rows[0]), key, len(rows)))


def _scaled(distribution: Distribution, draw: jax.Array) -> jax.Array:
    """Shaped like one of the distribution's rows."""
    rows = np.array(distribution.rows, jnp.result_type(float))
    samplers = {
        "fixed": lambda: jnp.asarray(rows[0]),
        "uniform": lambda: rows[0] + (rows[1] - rows[0]) * draw,
        "normal": lambda: rows[0] + rows[1] * draw,
        "choice": lambda: jnp.asarray(rows)[draw],
    }
    return samplers[distribution.kind]()


def next_episode(key: jax.Array) -> jax.Array:
    """The key of the episode that follows the one with this key."""
    return stream(key, "next")
