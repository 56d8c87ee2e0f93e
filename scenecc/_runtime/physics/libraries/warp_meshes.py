"""A different mesh in each world, for MuJoCo Warp.

Warp reads a row of `geom_dataid` for each world. MJX's wrapper holds that field static, and gives it a leading axis of
one. The functions here are copies of the wrapper's own that pass the worlds' rows on as they are.
"""

import functools
import types
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax.custom_batching import custom_vmap
from mujoco import mjx
from mujoco.mjx.warp import ffi, forward


class _Model(mjx.Model):
    geom_dataid: jax.Array


def with_mesh_ids(model: Any, geom_dataid: jax.Array) -> Any:
    return _Model(**{field.name: getattr(model, field.name) for field in model.fields()} | {"geom_dataid": geom_dataid})


def _staging_mesh_ids(function: Callable[..., Any], *, stage_in_argnames: set[str], **options: Any) -> Any:
    """On a GPU, an array that is not staged keeps the values of the first call."""
    return ffi.jax_callable_variadic_tuple(function, stage_in_argnames=stage_in_argnames | {"geom_dataid"}, **options)


@functools.cache
def with_meshes_per_world(name: str) -> Callable[[Any, Any], Any]:
    """`mjx.step` or `mjx.forward`, for a model from `with_mesh_ids`."""
    own = getattr(forward, f"_{name}_jax_impl")
    numpy = types.SimpleNamespace(**vars(jnp) | {"expand_dims": lambda array, axis: jnp.atleast_2d(array)})
    scope = own.__globals__ | {
        "jax": types.SimpleNamespace(**vars(jax) | {"numpy": numpy}),
        "ffi": types.SimpleNamespace(**vars(ffi) | {"jax_callable_variadic_tuple": _staging_mesh_ids}),
    }
    call = custom_vmap(ffi.marshal_jax_warp_callable(types.FunctionType(own.__code__, scope)))
    call.def_vmap(ffi.marshal_custom_vmap(lambda size, is_batched, model, data: (call(model, data), is_batched[1])))
    return call
