"""Keeps MJX's matrix products in float32. A GPU would round their factors to three digits (TF32)."""

import functools
import types
from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp

T = TypeVar("T")


def full_precision(function: Callable[..., T]) -> Callable[..., T]:
    """For a function that calls MJX. Its derivatives get the same precision."""

    @functools.wraps(function)
    def run(*arguments: Any) -> T:
        _let_colliders_follow()
        with jax.default_matmul_precision("highest"):
            return function(*arguments)

    return run


@functools.cache
def _let_colliders_follow() -> None:
    """The search for a separating axis between boxes or hulls asks for `HIGH`, which is TF32 whatever the default."""
    from mujoco.mjx._src import collision_convex

    def dot(a: Any, b: Any, *, precision: Any = None) -> jax.Array:
        wants_highest = jax.config.jax_default_matmul_precision == "highest"  # type: ignore[attr-defined]
        return jnp.dot(a, b, precision=None if wants_highest else precision)

    collision_convex.jp = types.SimpleNamespace(**vars(jnp) | {"dot": dot})
