"""Chosen entries of `jax.random.uniform`, without the cost of the rest.

JAX's generator is Threefry-2x32 (Salmon et al., 2011), which enciphers each entry's position. On a CPU, JAX runs its
rounds as a loop of kernels. Written out, they become one, which is several times as fast for a few hundred numbers.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

_ROTATIONS = ((13, 15, 26, 6), (17, 29, 16, 24))
_PARITY = np.uint32(0x1BD11BDA)
_ONE = np.float32(1).view(np.uint32)


def uniform_at(key: jax.Array, positions: Any, size: Any) -> jax.Array:
    """`streams.uniform(key, (size,))[positions]`. `key[..., 0]` and `size` broadcast with `positions`."""
    key0, key1 = key[..., 0], key[..., 1]
    positions = jnp.asarray(positions, jnp.uint32)
    if getattr(jax.config, "jax_threefry_partitionable", True):
        bits = jnp.bitwise_xor(*_encipher(key0, key1, jnp.zeros_like(positions), positions))
    else:  # JAX's older scheme pairs the first half of the positions with the second
        size = jnp.asarray(size, jnp.uint32)
        half = (size + 1) // 2
        first = positions % half
        early, late = _encipher(key0, key1, first, (first + half) % size)
        bits = jnp.where(positions < half, early, late)
    return jax.lax.bitcast_convert_type((bits >> 9) | _ONE, jnp.float32) - 1


@jax.jit  # so that it is traced once
def _encipher(key0: jax.Array, key1: jax.Array, a: jax.Array, b: jax.Array) -> tuple[jax.Array, jax.Array]:
    keys = key0, key1, key0 ^ key1 ^ _PARITY
    a, b = a + key0, b + key1
    for turn in range(1, 6):
        for bits in _ROTATIONS[(turn - 1) % 2]:
            a = a + b
            b = a ^ ((b << bits) | (b >> (32 - bits)))
        a, b = a + keys[turn % 3], b + keys[(turn + 1) % 3] + turn
    return a, b
