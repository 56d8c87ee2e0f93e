"""The part of `jax.jit` that tells calls apart, in C++. In Python that would double the time of one world's step.

JAX builds `jit` and `Compiled` on it in this way, and has no public form of it.
"""

from collections.abc import Callable
from typing import Any

import jax
from jax._src import tree_util
from jax._src.interpreters import pxla
from jax._src.lib import _jax

Miss = Callable[..., Any]
"""Makes a call, and returns its results together with what lets the dispatcher make the next such call by itself."""


def dispatcher(name: str, miss: Miss) -> Callable[..., Any]:
    keys = pxla.JitGlobalCppCacheKeys()
    return _jax.pjit(name, None, miss, [], [], keys, tree_util.dispatch_registry, pxla.cc_shard_arg)


def miss_of(function: Any) -> Miss:
    """Of a jitted function or a `Compiled`."""
    if not isinstance(function, jax.stages.Compiled):
        return function._cache_miss
    call = function._executable.create_cpp_call(function._params)
    if call is None:  # it has Python callbacks
        return lambda *arguments: (function(*arguments), None, False)
    return call._cache_miss
