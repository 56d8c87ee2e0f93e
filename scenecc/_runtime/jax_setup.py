"""The settings of JAX that environments and observers need. The first of them to be made applies these."""

import contextlib
import functools
import os
from pathlib import Path
from typing import Any

import jax
from jax._src import compilation_cache
from jax._src.config import persistent_cache_min_compile_time_secs

from scenecc import _xla_flags
from scenecc._cache import cache_dir, mark_used, trim, verified, with_checksum

_MOST_BYTES = 2 * 2**30


@functools.cache
def configure_jax() -> None:
    _xla_flags.apply()  # again, since a program may have replaced XLA_FLAGS after importing scenecc
    # MJX takes tens of seconds to compile. Whoever has chosen a folder, or turned the cache off, keeps that choice.
    chosen = jax.config.jax_compilation_cache_dir is not None  # type: ignore[attr-defined]
    if not chosen and "JAX_COMPILATION_CACHE_DIR" not in os.environ:
        folder = str(cache_dir("xla"))
        jax.config.update("jax_compilation_cache_dir", folder)
        _check_entries_in(folder)
        compilation_cache.reset_cache()  # JAX looks for the folder once, at its first compilation


def caching_quick_compilations() -> contextlib.AbstractContextManager[Any]:
    """JAX keeps only what took a second, which is long beside a warm start. A user's own folder keeps that rule."""
    if jax.config.jax_compilation_cache_dir != str(cache_dir("xla")):  # type: ignore[attr-defined]
        return contextlib.nullcontext()
    return persistent_cache_min_compile_time_secs(0)


def _check_entries_in(folder: str) -> None:
    """JAX has no public way to choose the class of its cache."""
    open_cache = compilation_cache.get_file_cache

    def open_checked_cache(path: str) -> Any:
        if path != folder:
            return open_cache(path)
        with contextlib.suppress(OSError):
            if opened := open_cache(path):
                return _CheckedCache(opened[0], Path(path)), path
        return None

    compilation_cache.get_file_cache = open_checked_cache


class _CheckedCache:
    """JAX's own cache loads a damaged entry if it can, and otherwise compiles again in every later process."""

    _TAG = "-checked"  # keeps these entries apart from those of programs that expect no checksum

    def __init__(self, cache: Any, path: Path) -> None:
        self._cache = cache
        self._path = path

    def get(self, key: str) -> bytes | None:
        path = self._path / f"{key}{self._TAG}-cache"
        with contextlib.suppress(OSError):
            entry = self._cache.get(key + self._TAG)
            if entry is None:
                return None
            if (content := verified(entry)) is not None:
                mark_used(path)
                return content
        with contextlib.suppress(OSError):  # JAX never writes over an entry
            path.unlink()
        return None

    def put(self, key: str, value: bytes) -> None:
        with contextlib.suppress(OSError):
            self._cache.put(key + self._TAG, with_checksum(value))
        trim(self._path, _MOST_BYTES)
