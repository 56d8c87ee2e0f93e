"""How Numba compiles the kernels, and where it keeps them."""

import functools
import hashlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core import caching

from scenecc._cache import cache_dir

Function = TypeVar("Function", bound=Callable[..., Any])

# No fast-math: every copy of an inlined expression must round alike. No reference counts: kernels never allocate.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True, "no_rewrites": True}


def inline(function: Function) -> Function:
    """Compiles a function into each of its callers."""
    return numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)


def routine(function: Function) -> Function:
    """Compiles a function that is too large to repeat in each of its callers."""
    return numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function)


def kernel(function: Function) -> Function:
    """Compiles a function that Python calls. It releases the GIL, and is cached on disk where that is possible."""
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # raised when the folder cannot be written
        dispatcher._cache = _Cache(function)
    return dispatcher


@functools.cache
def _source_digest() -> str:
    sources = sorted(Path(__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()[:16]


class _Locator(caching.InTreeCacheLocator):
    """Numba's own locators miss a change to any file but the kernel's."""

    def get_cache_path(self) -> str:
        return str(cache_dir("kernels") / _source_digest())


class _CacheImpl(caching.CompileResultCacheImpl):
    _locator_classes = (_Locator,)  # type: ignore[assignment]


class _Cache(caching.FunctionCache):
    _impl_class = _CacheImpl

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        with suppress(Exception):  # a damaged file is only a miss
            return super().load_overload(sig, target_context)
        with suppress(OSError):
            self.flush()
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):
            super().save_overload(sig, data)
