"""Numba types that are LLVM vectors of 16 lanes, and their operators. LLVM splits them to fit narrower hardware.

A scalar that meets a vector is repeated in every lane, and an operation on a `Vec` applies to each of its components.
"""

import functools
import operator
from collections.abc import Callable
from typing import Annotated, Any, TypeAlias

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.datamodel import default_manager
from numba.core.typing import templates
from numba.extending import lower_builtin, lower_getattr, models, register_model

LANES = 16

BIT, I8, I32, I64, F32 = ir.IntType(1), ir.IntType(8), ir.IntType(32), ir.IntType(64), ir.FloatType()
FLOATS, INTS, MASK = (ir.VectorType(element, LANES) for element in (F32, I32, BIT))
VEC = ir.ArrayType(FLOATS, 3)

Floats: TypeAlias = Annotated[Any, "a float32 for each ray"]
Ints: TypeAlias = Annotated[Any, "an int32 for each ray"]
Mask: TypeAlias = Annotated[Any, "a truth value for each ray"]
Vec: TypeAlias = Annotated[Any, "a 3-vector for each ray, with components x, y and z"]


class _Wide(types.Type):
    def __init__(self, name: str, llvm: ir.Type) -> None:
        super().__init__(name)
        self.llvm = llvm


@register_model(_Wide)
class _WideModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Wide) -> None:
        super().__init__(manager, kind, kind.llvm)


NUMBA_TYPES: dict[ir.Type, Any] = {
    FLOATS: _Wide("Floats", FLOATS),
    INTS: _Wide("Ints", INTS),
    MASK: _Wide("Mask", MASK),
    VEC: _Wide("Vec", VEC),
    BIT: types.boolean,
    I32: types.int32,
    I64: types.int64,
    F32: types.float32,
    F32.as_pointer(): types.CPointer(types.float32),
    I32.as_pointer(): types.CPointer(types.int32),
}


def _declare(function: Any, emit: Callable[..., Any], applies: Callable[[Any], bool]) -> Callable[..., Any]:
    """Types calls of `function` by seeing what `emit` returns for such arguments, and returns their lowering."""

    @functools.cache
    def result_type(arguments: tuple[Any, ...]) -> Any:
        signature = ir.FunctionType(ir.VoidType(), [default_manager[kind].get_value_type() for kind in arguments])
        trial = ir.Function(ir.Module(), signature, "trial")
        result = emit(ir.IRBuilder(trial.append_basic_block()), *trial.args)
        return types.none if result is None else next(v for k, v in NUMBA_TYPES.items() if str(k) == str(result.type))

    class Template(templates.AbstractTemplate):
        key = staticmethod(function)

        def generic(self, args: Any, kws: Any) -> Any:
            arguments = tuple(types.unliteral(argument) for argument in args)
            return result_type(arguments)(*arguments) if applies(arguments) else None

    templates.infer_global(function, types.Function(Template))

    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> Any:
        result = emit(builder, *values)
        return context.get_dummy_value() if result is None else result

    return lower


def operation(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Turns `emit(builder, *llvm_values)` into a function that kernels can call."""

    @functools.wraps(emit)
    def stub(*arguments: Any) -> Any:
        raise TypeError(f"{emit.__name__} exists only inside kernels")

    lower_builtin(stub, types.VarArg(types.Any))(_declare(stub, emit, lambda arguments: True))
    return stub


def is_float(value: ir.Value) -> bool:
    return isinstance(getattr(value.type, "element", value.type), ir.FloatType | ir.DoubleType)


def shuffle(builder: ir.IRBuilder, first: ir.Value, second: ir.Value, order: Any) -> ir.Value:
    indices = [I32(index) for index in order]
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(I32, len(indices)), indices))


def widen(builder: ir.IRBuilder, value: ir.Value, as_float: bool = False) -> ir.Value:
    """Repeats a scalar in every lane."""
    if isinstance(value.type, ir.VectorType):
        return builder.sitofp(value, FLOATS) if as_float and value.type == INTS else value
    if is_float(value):
        value = builder.fptrunc(value, F32)
    elif value.type != BIT:
        value = builder.sitofp(value, F32) if as_float else builder.trunc(value, I32)
    empty = ir.VectorType(value.type, LANES)(ir.Undefined)
    return shuffle(builder, builder.insert_element(empty, value, I32(0)), empty, [0] * LANES)


def components(builder: ir.IRBuilder, value: ir.Value) -> list[ir.Value]:
    return [builder.extract_value(value, axis) if value.type == VEC else value for axis in range(3)]


def assemble(builder: ir.IRBuilder, bvhs: Any) -> ir.Value:
    return cgutils.pack_array(builder, [widen(builder, part, as_float=True) for part in bvhs], FLOATS)


def lanewise(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Extends an emitter for vectors of one type to scalars and to `Vec`."""

    @functools.wraps(emit)
    def general(builder: ir.IRBuilder, *values: ir.Value) -> ir.Value:
        if any(value.type == VEC for value in values):
            columns = zip(*(components(builder, value) for value in values), strict=True)
            return assemble(builder, [general(builder, *column) for column in columns])
        as_float = any(is_float(value) for value in values)
        return emit(builder, *(widen(builder, value, as_float) for value in values))

    return general


def call(builder: ir.IRBuilder, name: str, result: ir.Type, *values: ir.Value) -> ir.Value:
    """Calls one of LLVM's intrinsics."""
    signature = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}"), values)


def compare(builder: ir.IRBuilder, left: ir.Value, right: ir.Value, *, sign: str) -> ir.Value:
    return (builder.fcmp_ordered if is_float(left) else builder.icmp_signed)(sign, left, right)


def _instruction(builder: ir.IRBuilder, *values: ir.Value, on_floats: str, on_ints: str) -> ir.Value:
    return getattr(builder, on_floats if is_float(values[0]) else on_ints)(*values)


def _define_operator(name: str, emit: Callable[..., Any]) -> None:
    unary = name in ("neg", "invert")
    signatures = [(_Wide,)] if unary else [(_Wide, _Wide), (_Wide, types.Number), (types.Number, _Wide)]
    for function in filter(None, (getattr(operator, name), getattr(operator, "i" + name.rstrip("_"), None))):
        lower = _declare(function, lanewise(emit), lambda kinds: any(isinstance(kind, _Wide) for kind in kinds))
        for signature in signatures:
            lower_builtin(function, *signature)(lower)


for _name, _on_floats, _on_ints in (
    ("add", "fadd", "add"),
    ("sub", "fsub", "sub"),
    ("mul", "fmul", "mul"),
    ("truediv", "fdiv", ""),
    ("neg", "fneg", "neg"),
    ("and_", "", "and_"),
    ("or_", "", "or_"),
    ("invert", "", "not_"),
    ("lshift", "", "shl"),
    ("rshift", "", "ashr"),
):
    _define_operator(_name, functools.partial(_instruction, on_floats=_on_floats, on_ints=_on_ints))
for _name, _sign in (("lt", "<"), ("le", "<="), ("gt", ">"), ("ge", ">="), ("eq", "=="), ("ne", "!=")):
    _define_operator(_name, functools.partial(compare, sign=_sign))


@templates.infer_getattr
class _Components(templates.AttributeTemplate):
    key = NUMBA_TYPES[VEC]

    def generic_resolve(self, kind: Any, name: str) -> Any:  # type: ignore[override]
        return NUMBA_TYPES[FLOATS] if name in ("x", "y", "z") else None


for _axis, _name in enumerate("xyz"):
    lower_getattr(_Wide, _name)(lambda context, builder, kind, value, axis=_axis: builder.extract_value(value, axis))
