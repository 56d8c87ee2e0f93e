"""Ways to write code for one world that stays cheap under `vmap`."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jax.custom_batching import custom_vmap

from scenecc._derivatives import differentiated_as, with_derivative_of
from scenecc._devices import default_platform

T = TypeVar("T")
_ACCELERATOR_CHUNK = 256
_MOST_CHUNKS = 2


def on_cpu() -> bool:
    return default_platform() == "cpu"


def broadcast_unbatched(size: int, batched: Any, values: Any) -> Any:
    return jax.tree.map(lambda has, x: x if has else jnp.broadcast_to(x, (size, *jnp.shape(x))), batched, values)


def over_batch(function: Callable[..., T], batch: Sequence[int]) -> Callable[..., T]:
    """Maps a function of one world over however many leading axes there are."""
    return functools.reduce(lambda inner, _: jax.vmap(inner), batch, function)


def chunked(function: Callable[..., T], most: int) -> Callable[..., T]:
    """On the CPU, a `vmap` of the result runs at most this many worlds at a time. Pass every traced value.

    Derivatives are taken of the whole batch at once, since JAX cannot reverse a `custom_vmap`.
    """
    if not on_cpu():
        return function
    function = jax.jit(function)  # so that the rule below reuses its trace
    wrapped = custom_vmap(function)

    @wrapped.def_vmap
    def rule(size: int, batched: Any, *arguments: Any) -> tuple[T, Any]:
        arguments = broadcast_unbatched(size, tuple(batched), arguments)
        if most == 1:
            result = jax.lax.map(lambda one: wrapped(*one), arguments)
        elif size <= most:
            result = jax.vmap(function)(*arguments)
        else:
            # Equal chunks, padded with copies of the last world, so that the function is compiled once.
            chunks = math.ceil(size / most)
            index = jnp.minimum(jnp.arange(chunks * math.ceil(size / chunks)), size - 1).reshape(chunks, -1)
            result = jax.lax.map(lambda some: jax.vmap(function)(*some), jax.tree.map(lambda x: x[index], arguments))
            result = jax.tree.map(lambda x: x.reshape(index.size, *x.shape[2:])[:size], result)
        return result, jax.tree.map(lambda _: True, result)

    def as_batch_of_one(*arguments: Any) -> T:
        # JAX cannot reverse a `cond` that was differentiated before it was batched.
        result = jax.vmap(function)(*jax.tree.map(lambda x: jnp.expand_dims(x, 0), arguments))
        return jax.tree.map(lambda x: x[0], result)

    return differentiated_as(wrapped, as_batch_of_one)


def isolated(function: Callable[..., T]) -> Callable[..., T]:
    """On the CPU, keeps XLA from fusing a function with the code around, which changes its rounding."""
    if not on_cpu():
        return function
    function = jax.jit(function)  # so that it is traced once

    def run(*arguments: Any) -> T:
        always = jax.lax.optimization_barrier(jnp.array(True))  # fusion crosses a barrier, but not a branch
        like = jax.eval_shape(function, *arguments)
        return jax.lax.cond(always, lambda: function(*arguments), lambda: jax.tree.map(jnp.zeros_like, like))

    return run


def reproducible(function: Callable[..., T]) -> Callable[..., T]:
    """Like `isolated`, and a world at a time, since a batch's size changes rounding too. Pass every traced value."""
    return chunked(isolated(function), 1)


def batched_cond(needed: jax.Array, function: Callable[..., T], otherwise: T, *arguments: Any) -> T:
    """`function(*arguments) if needed else otherwise`. Unlike `lax.cond`, under `vmap` it runs only where needed.

    What `function` returns has no derivative.
    """
    function = jax.jit(function)  # so that the rule below reuses its trace

    @custom_vmap
    def run(needed: jax.Array, otherwise: T, arguments: Any) -> T:
        return jax.lax.cond(needed, lambda: function(*arguments), lambda: otherwise)

    @run.def_vmap
    def rule(size: int, batched: Any, *inputs: Any) -> tuple[T, Any]:
        needed, otherwise, arguments = broadcast_unbatched(size, tuple(batched), inputs)
        chunk = 1 if on_cpu() else min(size, _ACCELERATOR_CHUNK)
        in_chunks = functools.partial(_in_chunks, function, chunk)
        if on_cpu() or size <= _MOST_CHUNKS * chunk:
            result = in_chunks(needed, otherwise, arguments)
        else:
            # Chunk after chunk, an accelerator would repeat every launch and every wait for the host.
            many = needed.sum() > max(_MOST_CHUNKS * chunk, size // 8)
            result = jax.lax.cond(many, functools.partial(_at_once, function), in_chunks, needed, otherwise, arguments)
        return result, jax.tree.map(lambda _: True, result)

    result = run(needed, *jax.lax.stop_gradient((otherwise, arguments)))
    return with_derivative_of(result, otherwise, where=lambda *_: jnp.logical_not(needed))


def _at_once(function: Callable[..., T], needed: jax.Array, otherwise: T, arguments: Any) -> T:
    """The worlds that are not needed repeat one that is, so that they neither fail nor prolong a loop."""
    ids = jnp.where(needed, jnp.arange(len(needed)), needed.argmax())
    fresh = jax.vmap(function)(*jax.tree.map(lambda x: x[ids], arguments))
    return jax.tree.map(lambda new, old: jax.vmap(jnp.where)(needed, new, old), fresh, otherwise)


def _in_chunks(function: Callable[..., T], chunk: int, needed: jax.Array, otherwise: T, arguments: Any) -> T:
    size = len(needed)
    (worlds,) = jnp.nonzero(needed, size=size + chunk, fill_value=size)

    def serve(turn: jax.Array, result: T) -> T:
        if chunk == 1:
            ids, run_on = worlds[turn], function
        else:
            ids, run_on = jax.lax.dynamic_slice(worlds, (turn * chunk,), (chunk,)), jax.vmap(function)
        given, kept = jax.tree.map(lambda x: x[jnp.minimum(ids, size - 1)], (arguments, result))
        # Always true. Without a branch, XLA moves work on constants out of the loop, and then never skips it.
        fresh = jax.lax.cond(
            worlds[turn * chunk] < size, lambda: run_on(*given), lambda: jax.tree.map(jnp.zeros_like, kept)
        )
        return jax.tree.map(lambda old, new: old.at[ids].set(new, mode="drop"), result, fresh)

    return jax.lax.fori_loop(0, (needed.sum() + chunk - 1) // chunk, serve, otherwise)
