"""How Numba compiles the kernels, and where it keeps them."""

import functools
import hashlib
import pickle
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core import caching, codegen, compiler, registry, serialize, types
from numba.core.typing import templates
from numba.extending import lower_builtin

from scenecc import _lenses
from scenecc._cache import cache_dir, read_entry, write_entry
from scenecc._ir import userdata
from scenecc._progress import announced

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compiles a function that Python calls. It releases the GIL, and is cached on disk where that is possible."""
    # No fast-math: every copy of an inlined expression must round alike. No reference counts: kernels never allocate.
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
    dispatcher: Any = numba.njit(**options)(function)
    dispatcher.compile = announced(f"compiling the ray tracer's {function.__name__} with Numba")(dispatcher.compile)
    with suppress(RuntimeError):  # raised when the folder cannot be written
        dispatcher._cache = _Cache(function)
    return dispatcher


def inline(function: Function) -> Function:
    """Lets kernels call a function, which is compiled into each of its callers."""
    return _subroutine(function, always_inline=True)


def routine(function: Function) -> Function:
    """Lets kernels call a function that is too large to repeat in each of its callers."""
    return _subroutine(function, always_inline=False)


class _DeferredLibrary(codegen.JITCodeLibrary):
    """Code that is only ever linked into a kernel.

    With `njit`, each function is optimized and turned into machine code together with all that it calls, which for a
    deep call tree takes several times as long as doing so once, in the kernel.
    """

    def _optimize_functions(self, ll_module: Any) -> None:
        ll_module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        return

    def _finalize_final_module(self) -> None:
        self._finalized = True


def _subroutine(function: Function, always_inline: bool) -> Function:
    @functools.cache
    def compiled(arguments: tuple[Any, ...]) -> Any:
        flags: Any = compiler.Flags()
        flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = flags.no_rewrites = True
        flags.error_model = "numpy"
        flags.nrt = False
        flags.forceinline = always_inline
        target = registry.cpu_target
        library = _DeferredLibrary(target.target_context.codegen(), function.__name__)
        return compiler.compile_extra(
            target.typing_context,
            target.target_context,
            function,
            arguments,
            return_type=None,
            flags=flags,
            locals={},
            library=library,
        )

    class Template(templates.AbstractTemplate):
        key = staticmethod(function)

        def generic(self, args: Any, kws: Any) -> Any:
            return compiled(tuple(types.unliteral(argument) for argument in args)).signature

    templates.infer_global(function, types.Function(Template))

    @lower_builtin(function, types.VarArg(types.Any))
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        result = compiled(signature.args)
        context.add_linking_libs([result.library])
        return context.call_internal_no_propagate(builder, result.fndesc, signature, values)[1]  # none can raise

    return function


@functools.cache
def _source_digest() -> str:
    """Covers every file whose code or constants are compiled into a kernel."""
    sources = [*sorted(Path(__file__).parent.glob("*.py")), Path(userdata.__file__), Path(_lenses.__file__)]
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()[:16]


class _Locator(caching.InTreeCacheLocator):
    """Numba's own locators miss a change to any file but the kernel's."""

    def get_cache_path(self) -> str:
        return str(cache_dir("kernels") / _source_digest())


class _CacheImpl(caching.CompileResultCacheImpl):
    _locator_classes = (_Locator,)  # type: ignore[assignment]


class _Entries:
    """In place of Numba's index and data files, which have no checksums."""

    def __init__(self, folder: Path, stem: str) -> None:
        self._folder = folder
        self._stem = stem

    def _path(self, key: Any) -> Path:
        """The key holds the signature, the processor's features and a hash of the function's bytecode."""
        name = hashlib.sha256(repr((numba.__version__, key)).encode()).hexdigest()[:16]
        return self._folder / f"{self._stem}.{name}.nbc"

    def load(self, key: Any) -> Any:
        entry = read_entry(self._path(key))
        return pickle.loads(entry) if entry else None

    def save(self, key: Any, data: Any) -> None:
        write_entry(self._path(key), serialize.dumps(data))


class _Cache(caching.FunctionCache):
    _impl_class = _CacheImpl

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file: Any = _Entries(Path(self.cache_path), self._impl.filename_base)

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Numba's own first loads all that it could compile, SciPy included, which takes half a second."""
        with suppress(Exception):  # an entry that other versions of the libraries wrote is only a miss
            return self._load_overload(sig, target_context)  # type: ignore[attr-defined]
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):
            super().save_overload(sig, data)
