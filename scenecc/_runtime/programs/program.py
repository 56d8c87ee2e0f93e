"""A stand-in for `jax.jit` that looks on disk before it traces."""

import functools
import hashlib
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import jax
from jax._src.config import trace_context
from jax._src.core import trace_state_clean

from scenecc import _sources
from scenecc._cache import cache_dir
from scenecc._devices import default_device
from scenecc._link.compiled import Compiled
from scenecc._progress import announced
from scenecc._runtime.jax_setup import caching_quick_compilations
from scenecc._runtime.programs import entries
from scenecc._runtime.programs.announcing import expect_compilation
from scenecc._runtime.programs.dispatch import Miss, dispatcher, miss_of
from scenecc._runtime.programs.host_calls import HostCalls

Settings = tuple[Any, ...] | None
"""Values that a trace depends on, each told by its `repr`. With None, the program is never kept."""

_config: Any = jax.config
_OPTIONS = [name for name in sorted(_config.values) if "cache" not in name]  # now, since later imports add others
_ADDRESS = re.compile(r" at 0x\w+")


class Programs:
    """Makes the jitted functions of one engine or observer."""

    def __init__(self, compiled: Compiled, settings: Settings, **owners: Callable[[], Any]) -> None:
        """`settings` must be None if a user's code is traced. `owners` give the objects that have `calls_host`."""
        self._compiled = compiled
        self.settings = settings
        self.host_calls = HostCalls(**owners)

    def jit(self, function: Callable[..., Any], name: str, settings: Settings = ()) -> "Program":
        """The name and the settings must tell it from every other. Its arguments go by position, and none is static."""
        return Program(self, function, name, settings)

    @functools.cached_property
    def identity(self) -> str:
        """The XML and the program name each asset by its hash. The fingerprint misses a change of sensors."""
        compiled = self._compiled
        return _hash((compiled.fingerprint, compiled.xml, compiled.program, self.settings))


class Program:
    """Only a call outside every transformation is served from disk. Inside one, this is `jax.jit(function)`."""

    def __init__(self, family: Programs, function: Callable[..., Any], name: str, settings: Settings) -> None:
        @functools.wraps(function)
        def traced(*arguments: Any) -> Any:
            with family.host_calls.noting(), announced(f"tracing {name}"):
                result = function(*arguments)
            expect_compilation()
            return result

        traced.__name__ = traced.__qualname__ = name
        self._family = family
        self._identity = name, settings
        self._may_keep = family.settings is not None and settings is not None
        self._jitted = jax.jit(traced)
        self._by_signature: dict[Any, Miss] = {}
        self._dispatch = dispatcher(name, self._miss)
        self.lower = self._jitted.lower

    def __call__(self, *arguments: Any) -> Any:
        if not trace_state_clean():
            expect_compilation()
            return self._jitted(*arguments)
        if not self._may_keep or _config.jax_disable_jit or _config.jax_debug_nans or _config.jax_debug_infs:
            return self._jitted(*arguments)
        return self._dispatch(*arguments)

    def _miss(self, *arguments: Any) -> Any:
        signature = _signature(arguments)
        if signature not in self._by_signature:
            path = self._path(arguments)
            self._by_signature[signature] = miss_of(self._through(path, arguments) if path else self._jitted)
        return self._by_signature[signature](*arguments)

    def compile(self, *arguments: Any) -> jax.stages.Compiled:
        """As `lower(*arguments).compile()`."""
        path = self._path(arguments)
        return self._through(path, arguments) if path else self.lower(*arguments).compile()

    def _through(self, path: Path, arguments: Sequence[Any]) -> jax.stages.Compiled:
        host_calls = self._family.host_calls
        devices = _devices(arguments)
        lowered = entries.load(path, devices, host_calls)
        if lowered is None:
            lowered = self.lower(*arguments)
            if _sources.digest():  # again, since tracing imports more code
                entries.save(path, devices, host_calls, lowered)
        expect_compilation()
        with caching_quick_compilations():
            return lowered.compile()

    def _path(self, arguments: Sequence[Any]) -> Path | None:
        """None if the program is not to be kept."""
        has_cache = _config.jax_enable_compilation_cache and _config.jax_compilation_cache_dir
        if not (self._may_keep and has_cache and _is_for_one_device(arguments)):
            return None
        code = _sources.digest()
        if code is None:
            return None
        options = _config.values
        devices = _devices(arguments)
        key = (
            code,
            self._family.identity,
            self._identity,
            _ADDRESS.sub("", repr(_signature(arguments))),
            [options[name] for name in _OPTIONS],
            jax.default_backend(),
            [(devices.index(each), each.id, each.device_kind, each.client.platform_version) for each in devices],
        )
        return cache_dir("programs") / _hash(key)


def _signature(arguments: Sequence[Any]) -> tuple[Any, ...]:
    """What `jax.jit` tells calls apart by."""
    leaves, structure = jax.tree.flatten(arguments)
    places = [getattr(leaf, "committed", False) and getattr(leaf, "format", leaf.sharding) for leaf in leaves]
    return structure, trace_context(), *map(jax.typeof, leaves), *places


def _committed(arguments: Sequence[Any]) -> list[Any]:
    return [leaf for leaf in jax.tree.leaves(arguments) if getattr(leaf, "committed", False)]


def _devices(arguments: Sequence[Any]) -> list[Any]:
    return [default_device(), *(device for leaf in _committed(arguments) for device in leaf.devices())]


def _is_for_one_device(arguments: Sequence[Any]) -> bool:
    if jax.process_count() > 1 or not jax.sharding.get_abstract_mesh().empty:
        return False
    return all(len(leaf.devices()) == 1 and leaf.aval.sharding.mesh.empty for leaf in _committed(arguments))


def _hash(value: Any) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()
