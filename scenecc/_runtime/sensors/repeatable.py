"""Arithmetic whose last bit does not depend on the program around it, or on the size of the batch.

XLA may or may not fuse a product into the sum that takes it, which rounds once instead of twice. A snapshot would then
not replay the very bytes, and a pixel at a threshold could flip.
"""

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from scenecc._derivatives import sqrt


def product(a: ArrayLike, b: ArrayLike) -> jax.Array:
    """Dropping the last bit keeps it from being fused."""
    return jax.lax.reduce_precision(jnp.multiply(a, b), exponent_bits=8, mantissa_bits=22)


def dot(a: jax.Array, b: jax.Array) -> jax.Array:
    """(..., 3), (..., 3) -> (...)."""
    return product(a[..., 0], b[..., 0]) + product(a[..., 1], b[..., 1]) + product(a[..., 2], b[..., 2])


def length(vectors: jax.Array) -> jax.Array:
    """(..., 3) -> (...). Never 0, so that it can divide."""
    return jnp.maximum(sqrt(dot(vectors, vectors)), 1e-9)
