"""Records that NumPy writes and kernels read by field name."""

import collections
import functools
import operator
from dataclasses import dataclass
from typing import Any, Generic, TypeVar, cast, dataclass_transform

import numpy as np
from llvmlite import ir
from numba.core import types
from numba.core.typing import templates
from numba.extending import intrinsic, lower_builtin, lower_getattr_generic, models, register_model

from .lanes import F32, I8, I32, I64, NUMBA_TYPES, VEC, Vec, assemble, components

Class = TypeVar("Class", bound=type)
Element = TypeVar("Element")


@dataclass(frozen=True)
class _TableOf:
    element: type


class Table(Any, Generic[Element]):
    """`Table[T]` annotates a flat array of `int`, `float`, `bytes` or a struct."""

    def __class_getitem__(cls, element: type) -> _TableOf:
        return _TableOf(element)


@dataclass_transform()
def struct(cls: Class) -> Class:
    """Makes a value type. Where its fields are `int`, `float`, `Vec` or structs, a `Table` can hold it."""
    record = cast(Any, collections.namedtuple)(cls.__name__, cls.__annotations__, module=cls.__module__)
    record.__annotations__, record.__doc__ = cls.__annotations__, cls.__doc__
    return record


@functools.cache
def dtype_of(kind: Any) -> np.dtype:
    """How a field or a table's element is held in memory. A table is held as its address."""
    if isinstance(kind, _TableOf):
        return np.dtype(np.int64)
    if plain := {int: "i4", float: "f4", bytes: "u1", Vec: "3f4"}.get(kind):
        return np.dtype(plain)
    return np.dtype([(name, dtype_of(field)) for name, field in kind.__annotations__.items()], align=True)


class _Pointer(types.Type):
    def __init__(self, record: type) -> None:
        super().__init__(f"{type(self).__name__}({record.__name__})")
        self.record = record


class _Rows(_Pointer):
    """A table of structs."""


class _Reference(_Pointer):
    """A struct that stays in memory and does not change while a kernel runs."""


register_model(_Rows)(models.OpaqueModel)
register_model(_Reference)(models.OpaqueModel)

_ELEMENTS = {int: (types.int32, I32), float: (types.float32, F32), bytes: (types.uint8, I8)}


def _numba_type(kind: Any) -> Any:
    if isinstance(kind, _TableOf):
        return types.CPointer(_ELEMENTS[kind.element][0]) if kind.element in _ELEMENTS else _Rows(kind.element)
    if plain := {int: types.int64, float: types.float32, Vec: NUMBA_TYPES[VEC]}.get(kind):
        return plain
    return types.BaseTuple.from_types([_numba_type(field) for field in kind.__annotations__.values()], kind)


def _field(builder: ir.IRBuilder, address: ir.Value, record: Any, name: str) -> ir.Value:
    return builder.gep(address, [I64(dtype_of(record).fields[name][1])])  # type: ignore[index]


def _read(context: Any, builder: ir.IRBuilder, address: ir.Value, kind: Any, constant: bool = False) -> ir.Value:
    def word(llvm: ir.Type, index: int = 0) -> ir.Value:
        value = builder.load(builder.gep(builder.bitcast(address, llvm.as_pointer()), [I64(index)]))
        if constant:
            value.set_metadata("invariant.load", builder.module.add_metadata([]))
        return value

    if kind is int:
        return builder.sext(word(I32), I64)
    if kind is Vec:
        return assemble(builder, [word(F32, axis) for axis in range(3)])
    if kind is float or isinstance(kind, _TableOf):
        return word(context.get_value_type(_numba_type(kind)))
    fields = kind.__annotations__.items()
    values = [_read(context, builder, _field(builder, address, kind, name), field, constant) for name, field in fields]
    return context.make_tuple(builder, _numba_type(kind), values)


def _row(builder: ir.IRBuilder, rows: _Rows, table: ir.Value, index: ir.Value) -> ir.Value:
    return builder.gep(table, [builder.mul(index, I64(dtype_of(rows.record).itemsize))])


@templates.infer_global(operator.getitem)
class _GetRow(templates.AbstractTemplate):
    def generic(self, args: Any, kws: Any) -> Any:
        return _numba_type(args[0].record)(args[0], types.int64) if isinstance(args[0], _Rows) else None


@lower_builtin(operator.getitem, _Rows, types.Integer)
def _get_row(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
    rows = signature.args[0]
    return _read(context, builder, _row(builder, rows, *values), rows.record)


@templates.infer_global(operator.setitem)
class _SetRow(templates.AbstractTemplate):
    def generic(self, args: Any, kws: Any) -> Any:
        return types.none(args[0], types.int64, _numba_type(args[0].record)) if isinstance(args[0], _Rows) else None


@lower_builtin(operator.setitem, _Rows, types.Integer, types.BaseTuple)
def _set_row(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
    """Stores the first lane of a struct whose fields are all `Vec`."""
    rows, (table, index, record) = signature.args[0], values
    words = builder.bitcast(_row(builder, rows, table, index), F32.as_pointer())
    for field in range(len(rows.record._fields)):
        for axis, part in enumerate(components(builder, builder.extract_value(record, field))):
            builder.store(builder.extract_element(part, I32(0)), builder.gep(words, [I64(3 * field + axis)]))
    return context.get_dummy_value()


@templates.infer_getattr
class _Fields(templates.AttributeTemplate):
    key = _Reference

    def generic_resolve(self, reference: _Reference, name: str) -> Any:  # type: ignore[override]
        kind = reference.record.__annotations__.get(name)
        return None if kind is None else _numba_type(kind)


@lower_getattr_generic(_Reference)
def _get_field(context: Any, builder: ir.IRBuilder, reference: _Reference, address: ir.Value, name: str) -> ir.Value:
    record = reference.record
    return _read(context, builder, _field(builder, address, record, name), record.__annotations__[name], constant=True)


def _reference(typing_context: Any, record: Any, address: Any) -> Any:
    """The struct of class `record` at an address. Its fields are read when they are used."""

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        return builder.inttoptr(values[1], I8.as_pointer())

    return _Reference(record.instance_class)(record, types.int64), lower


reference: Any = intrinsic(_reference)
