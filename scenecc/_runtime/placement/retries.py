"""Loops that try again until something fits."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp

from scenecc._ir.program import Placement
from scenecc._runtime import batching

_MOST_ATTEMPTS_IN_A_TURN = 16
_INSTANCES_IN_A_TURN = 160

T = TypeVar("T")
Attempt = Callable[[Any], tuple[T, jax.Array]]
"""From an attempt's number to its result, and whether that is valid."""


class _Search(NamedTuple):
    result: Any
    found: jax.Array
    number: Any


def attempts_in_a_turn(placements: Sequence[Placement]) -> int:
    """On an accelerator each turn waits for the host, so cheap attempts are made before they are known to be needed."""
    if batching.on_cpu() or any(placement.surface for placement in placements):
        return 1
    instances = sum(len(placement.handles) for placement in placements)
    return max(1, min(_INSTANCES_IN_A_TURN // instances, _MOST_ATTEMPTS_IN_A_TURN))


def first_success(attempt: Attempt[T], like: T, limit: int, width: int = 1) -> tuple[T, jax.Array]:
    """The first valid result, and whether all `limit` attempts failed. Each turn makes `width` of them."""

    def within_limit(number: Any) -> tuple[T, jax.Array]:
        result, found = attempt(number)
        return result, found & (number < limit)

    def again(search: _Search) -> _Search:
        result, found = attempt(search.number) if width == 1 else side_by_side(within_limit, search.number, width)
        return _Search(result, found, search.number + width)

    start = _Search(like, jnp.array(False), 0)
    end = jax.lax.while_loop(lambda search: ~search.found & (search.number < limit), again, start)
    return end.result, ~end.found


def side_by_side(attempt: Attempt[T], first: Any, width: int) -> tuple[T, jax.Array]:
    """The first valid result of `width` attempts from number `first` on, and whether there is one."""
    results, found = jax.vmap(attempt)(first + jnp.arange(width))
    return jax.tree.map(lambda array: array[found.argmax()], results), found.any()
