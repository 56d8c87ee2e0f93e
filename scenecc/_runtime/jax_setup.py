"""The settings of JAX that environments and observers need. The first of them to be made applies these."""

import functools
import os

import jax
from jax.experimental.compilation_cache import compilation_cache

from scenecc import _xla_flags
from scenecc._cache import cache_dir


@functools.cache
def configure_jax() -> None:
    _xla_flags.apply()  # again, since a program may have replaced XLA_FLAGS after importing scenecc
    # MJX takes tens of seconds to compile. Whoever has chosen a folder, or turned the cache off, keeps that choice.
    chosen = jax.config.jax_compilation_cache_dir is not None  # type: ignore[attr-defined]
    if not chosen and "JAX_COMPILATION_CACHE_DIR" not in os.environ:
        jax.config.update("jax_compilation_cache_dir", str(cache_dir("xla")))
        compilation_cache.reset_cache()  # JAX looks for the folder once, at its first compilation
