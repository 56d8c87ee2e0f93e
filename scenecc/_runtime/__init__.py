"""Stage three: observations and environments, in JAX."""

import os

import jax

from scenecc import _xla_flags
from scenecc._cache import cache_dir

_xla_flags.apply()  # again, since a program may have replaced XLA_FLAGS after importing scenecc

# MJX takes tens of seconds to compile. Whoever has chosen a folder, or turned the cache off, keeps that choice.
if jax.config.jax_compilation_cache_dir is None and "JAX_COMPILATION_CACHE_DIR" not in os.environ:  # type: ignore[attr-defined]
    from jax.experimental.compilation_cache import compilation_cache

    jax.config.update("jax_compilation_cache_dir", str(cache_dir("xla")))
    compilation_cache.reset_cache()  # JAX looks for the folder once, at its first compilation
