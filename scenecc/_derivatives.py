"""Rules for JAX's derivatives. None of them changes a value, or costs anything where nothing is differentiated."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax.custom_derivatives import SymbolicZero
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

T = TypeVar("T")


def _is_float(array: Any) -> bool:
    return bool(jnp.issubdtype(jnp.result_type(array), jnp.floating))


def flat_at_zero(function: Callable[..., jax.Array]) -> Callable[..., jax.Array]:
    """An elementwise function whose derivative is 0, and not NaN, where all of its arguments are 0."""
    wrapped = jax.custom_jvp(function)

    @wrapped.defjvp
    def rule(primals: Sequence[jax.Array], tangents: Sequence[jax.Array]) -> tuple[jax.Array, jax.Array]:
        singular = jnp.stack([primal == 0 for primal in primals]).all(axis=0)
        _, slope = jax.jvp(function, [jnp.where(singular, 1, primal) for primal in primals], list(tangents))
        return wrapped(*primals), jnp.where(singular, 0, slope)

    return wrapped


sqrt = flat_at_zero(jnp.sqrt)
rsqrt = flat_at_zero(jax.lax.rsqrt)
arctan2 = flat_at_zero(jnp.arctan2)


@jax.custom_jvp
def _with_tangent(value: jax.Array, source: jax.Array, kept: jax.Array) -> jax.Array:
    return value


@_with_tangent.defjvp
def _(primals: Sequence[jax.Array], tangents: Sequence[jax.Array]) -> tuple[jax.Array, jax.Array]:
    return _with_tangent(*primals), jnp.where(primals[2], tangents[1], 0).astype(primals[0].dtype)


def with_derivative_of(values: T, sources: T, where: Callable[[jax.Array, jax.Array], jax.Array]) -> T:
    """`values`, with the derivative of `sources` in the entries that `where(value, source)` marks, and else none."""

    def graft(value: jax.Array, source: jax.Array) -> jax.Array:
        if not _is_float(value):
            return value
        return _with_tangent(jax.lax.stop_gradient(value), source, where(value, source))

    return jax.tree.map(graft, values, sources)


def differentiated_as(function: Callable[..., T], equivalent: Callable[..., T]) -> Callable[..., T]:
    """`function`, with the derivatives of `equivalent`."""

    def rule(primals: Any, tangents: Any) -> tuple[T, T]:
        # Zero tangents are left out, since they would turn any infinite slope into NaN.
        leaves, structure = jax.tree.flatten(primals)
        varying = {n: leaf for n, leaf in enumerate(jax.tree.leaves(tangents)) if not isinstance(leaf, SymbolicZero)}

        def of_varying(changed: dict[int, jax.Array]) -> T:
            return equivalent(*jax.tree.unflatten(structure, [changed.get(n, leaf) for n, leaf in enumerate(leaves)]))

        _, slopes = jax.jvp(of_varying, ({n: leaves[n] for n in varying},), (varying,))
        # The values stay `function`'s, since under `vmap` JAX needs their batch axes where that has them.
        return wrapped(*primals), slopes

    wrapped = jax.custom_jvp(function)
    wrapped.defjvp(rule, symbolic_zeros=True)
    return wrapped


def refuse_derivative(function: Callable[..., T], message: str) -> Callable[..., T]:
    """`function`, whose derivative raises ValueError once something depends on it."""
    wrapped = jax.custom_jvp(function)

    @wrapped.defjvp
    def rule(primals: Any, tangents: Any) -> tuple[T, T]:
        total = sum(leaf.sum() for leaf in jax.tree.leaves(tangents) if _is_float(leaf))
        refused = _refusal.bind(total, message=message, forward=True)

        def tangent_of(result: jax.Array) -> Any:
            if not _is_float(result):
                return np.zeros(result.shape, jax.dtypes.float0)
            return jnp.broadcast_to(refused, result.shape).astype(result.dtype)

        results = wrapped(*primals)
        return results, jax.tree.map(tangent_of, results)

    return wrapped


def refuse_reverse_mode(values: T, message: str) -> T:
    """`values`, through which `jax.jvp` passes, and `jax.grad` raises ValueError."""

    @jax.custom_jvp
    def identity(value: jax.Array) -> jax.Array:
        return value

    identity.defjvps(lambda tangent, *_: _refusal.bind(tangent, message=message, forward=False))
    return jax.tree.map(lambda value: identity(value) if _is_float(value) else value, values)


def _forward(tangent: Any, *, message: str, forward: bool) -> Any:
    if forward:
        raise ValueError(message)
    return tangent


def _transpose(cotangent: Any, tangent: Any, *, message: str, forward: bool) -> list[Any]:
    if not isinstance(cotangent, ad.Zero):
        raise ValueError(message)
    return [cotangent]


# The identity on a tangent. Raising only when it runs lets `stop_gradient` further on make the derivative needless.
_refusal = Primitive("scenecc_refuse_derivative")
_refusal.def_impl(_forward)
_refusal.def_abstract_eval(lambda tangent, **_: tangent)
ad.deflinear2(_refusal, _transpose)
batching.defvectorized(_refusal)
mlir.register_lowering(_refusal, lambda context, tangent, **settings: [_forward(tangent, **settings)])
