"""Random streams. Each field of each instance has its own, named by its place in the scene.

Samples have 32 bits even under `jax_enable_x64`, since a key gives unrelated numbers at another width.
"""

import zlib
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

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
    return fold(key, np.uint32(zlib.crc32("/".join(map(str, path)).encode())))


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


def _sample(distribution: Distribution, key: jax.Array) -> jax.Array:
    """Shaped like one of the distribution's rows."""
    rows = jnp.array(distribution.rows)
    samplers = {
        "fixed": lambda: rows[0],
        "uniform": lambda: rows[0] + (rows[1] - rows[0]) * uniform(key, rows[0].shape),
        "normal": lambda: rows[0] + rows[1] * normal(key, rows[0].shape),
        "choice": lambda: rows[randint(key, (), 0, len(rows))],
    }
    return samplers[distribution.kind]()


def next_episode(key: jax.Array) -> jax.Array:
    """The key of the episode that follows the one with this key."""
    return stream(key, "next")
