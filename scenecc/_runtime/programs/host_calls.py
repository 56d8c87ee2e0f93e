"""Makes again, without tracing a program, the host functions that it calls.

Tracing makes them: the C engine's runners and the tracer's plans. So the few methods that do are noted with the shapes
of their arguments, and a later process traces those methods alone.
"""

import contextlib
import functools
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from typing import Any, NamedTuple, TypeVar, cast

import jax

Method = TypeVar("Method", bound=Callable[..., Any])


class HostCall(NamedTuple):
    owner: str
    method: str
    structure: Any
    types: tuple[tuple[tuple[int, ...], Any], ...]
    """The shape and dtype of each array."""
    settings: tuple[Any, ...]


_noted: ContextVar[set[HostCall] | None] = ContextVar("noted", default=None)


def calls_host(owner: str) -> Callable[[Method], Method]:
    """For a method that takes a pytree of arrays, and then settings that can be hashed and pickled.

    `owner` is the name under which `HostCalls` is given the method's object.
    """

    def decorate(method: Method) -> Method:
        @functools.wraps(method)
        def run(self: Any, arrays: Any, *settings: Any) -> Any:
            result = method(self, arrays, *settings)
            if (noted := _noted.get()) is not None:
                leaves, structure = jax.tree.flatten(arrays)
                types = tuple((each.shape, each.dtype) for each in map(jax.typeof, leaves))
                noted.add(HostCall(owner, method.__name__, structure, types, settings))
            return result

        return cast(Method, run)

    return decorate


class HostCalls:
    """Those of all the programs of one engine or observer, since these share traces."""

    def __init__(self, **owners: Callable[[], Any]) -> None:
        self._owners = owners
        self.noted: set[HostCall] = set()
        self._repeated: dict[HostCall, Any] = {}
        """Each jaxpr keeps its host functions alive."""

    @contextlib.contextmanager
    def noting(self) -> Iterator[None]:
        token = _noted.set(self.noted)
        try:
            yield
        finally:
            _noted.reset(token)

    def repeat(self, calls: Iterable[HostCall]) -> None:
        for call in calls:
            if call not in self._repeated:
                self._repeated[call] = self._trace(call)

    def _trace(self, call: HostCall) -> Any:
        method = getattr(self._owners[call.owner](), call.method)
        shapes = call.structure.unflatten([jax.ShapeDtypeStruct(*each) for each in call.types])
        return jax.make_jaxpr(lambda arrays: method(arrays, *call.settings))(shapes)
