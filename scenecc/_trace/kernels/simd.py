"""Functions on lanes: arithmetic, reductions across lanes, and memory access."""

from typing import Any

from llvmlite import ir
from llvmlite.ir import IRBuilder, Value
from numba.core import cgutils

from .lanes import (
    BIT,
    F32,
    FLOATS,
    I8,
    I32,
    I64,
    INTS,
    LANES,
    MASK,
    VEC,
    assemble,
    call,
    compare,
    components,
    is_float,
    lanewise,
    operation,
    shuffle,
    widen,
)

SCRATCH_WORDS = 1024

_BITS = ir.IntType(LANES)


def _multiply_add(builder: IRBuilder, a: Value, b: Value, c: Value) -> Value:
    return call(builder, "fmuladd.v16f32", FLOATS, a, b, c)


def _smaller(builder: IRBuilder, a: Value, b: Value) -> Value:
    return builder.select(compare(builder, a, b, sign="<"), a, b)


def _larger(builder: IRBuilder, a: Value, b: Value) -> Value:
    return builder.select(compare(builder, a, b, sign=">"), a, b)


def _reduce(builder: IRBuilder, value: Value, combine: Any) -> Value:
    for step in (8, 4, 2, 1):
        value = combine(builder, value, shuffle(builder, value, value, [lane ^ step for lane in range(LANES)]))
    return value


# `minimum` and `maximum` give their second argument when either is NaN.
minimum = operation(lanewise(_smaller))
maximum = operation(lanewise(_larger))
multiply_add = operation(lanewise(_multiply_add))
absolute = operation(lanewise(lambda builder, x: call(builder, "fabs.v16f32", FLOATS, x)))
sqrt = operation(lanewise(lambda builder, x: call(builder, "sqrt.v16f32", FLOATS, x)))
floor = operation(lanewise(lambda builder, x: call(builder, "floor.v16f32", FLOATS, x)))
where = operation(lanewise(lambda builder, mask, a, b: builder.select(mask, a, b)))
spread = operation(lambda builder, scalar: widen(builder, scalar))
vec = operation(lambda builder, x, y, z: assemble(builder, (x, y, z)))
to_floats = operation(lambda builder, x: widen(builder, x, as_float=True))
float_bits = operation(lambda builder, x: builder.bitcast(x, INTS))
bits_float = operation(lambda builder, x: builder.bitcast(x, FLOATS))

# Reductions leave their result in every lane.
least = operation(lambda builder, x: _reduce(builder, x, _smaller))
greatest = operation(lambda builder, x: _reduce(builder, x, _larger))
first = operation(lambda builder, x: builder.extract_element(x, I32(0)))
lane = operation(lambda builder, x, index: builder.extract_element(x, index))
one_lane = operation(
    lambda builder, v, index: assemble(builder, [builder.extract_element(x, index) for x in components(builder, v)])
)
lane_numbers = operation(lambda builder: INTS(list(range(LANES))))

# A mask as a whole number, with one bit for each lane.
to_bits = operation(lambda builder, mask: builder.zext(builder.bitcast(mask, _BITS), I64))
to_mask = operation(lambda builder, bits: builder.bitcast(builder.trunc(bits, _BITS), MASK))
lowest_bit = operation(lambda builder, bits: builder.cttz(bits, BIT(1)))
bit_count = operation(lambda builder, bits: builder.ctpop(bits))
any_lane = operation(lambda builder, mask: builder.icmp_unsigned("!=", builder.bitcast(mask, _BITS), _BITS(0)))

scratch_floats = operation(lambda builder: builder.bitcast(_scratch(builder), F32.as_pointer()))
scratch_ints = operation(lambda builder: builder.bitcast(_scratch(builder), I32.as_pointer()))
floats_at = operation(lambda builder, address: builder.inttoptr(address, F32.as_pointer()))
ints_at = operation(lambda builder, address: builder.inttoptr(address, I32.as_pointer()))
as_ints = operation(lambda builder, table: builder.bitcast(table, I32.as_pointer()))
advanced = operation(lambda builder, table, words: builder.gep(table, [words]))
take_ticket = operation(
    lambda builder, table, at: builder.atomic_rmw("add", builder.gep(table, [at]), I32(1), "monotonic")
)


def _scratch(builder: IRBuilder) -> Value:
    return cgutils.alloca_once(builder, FLOATS, size=SCRATCH_WORDS // LANES)


@operation
def to_ints(builder: IRBuilder, x: Value) -> Value:
    """Truncates. The argument is clamped first, because LLVM leaves the result for NaN and overflow undefined."""
    limit = float(1 << 30)
    clamped = _smaller(builder, _larger(builder, x, FLOATS([-limit] * LANES)), FLOATS([limit] * LANES))
    return builder.fptosi(clamped, INTS)


@operation
def flip_sign(builder: IRBuilder, x: Value, by: Value) -> Value:
    """`x`, negated where `by` is negative."""
    signs = builder.and_(builder.bitcast(by, INTS), INTS([-(1 << 31)] * LANES))
    return builder.bitcast(builder.xor(builder.bitcast(x, INTS), signs), FLOATS)


@operation
def dot(builder: IRBuilder, a: Value, b: Value) -> Value:
    (ax, ay, az), (bx, by, bz) = components(builder, a), components(builder, b)
    return _multiply_add(builder, az, bz, _multiply_add(builder, ay, by, builder.fmul(ax, bx)))


@operation
def cross(builder: IRBuilder, a: Value, b: Value) -> Value:
    p, q = components(builder, a), components(builder, b)
    pairs = ((1, 2), (2, 0), (0, 1))
    return assemble(
        builder, [_multiply_add(builder, p[i], q[j], builder.fneg(builder.fmul(p[j], q[i]))) for i, j in pairs]
    )


def _vector_pointer(builder: IRBuilder, table: Value, at: Value, count: int = LANES) -> Value:
    return builder.bitcast(builder.gep(table, [at]), ir.VectorType(table.type.pointee, count).as_pointer())


@operation
def load(builder: IRBuilder, table: Value, at: Value) -> Value:
    """Consecutive entries, one for each lane."""
    return builder.load(_vector_pointer(builder, table, at), align=4)


@operation
def store(builder: IRBuilder, table: Value, at: Value, value: Value) -> None:
    """The reverse of `load`. The components of a `Vec` follow one another."""
    for row, part in enumerate(components(builder, value) if value.type == VEC else [value]):
        builder.store(part, _vector_pointer(builder, table, builder.add(at, at.type(row * LANES))), align=4)


def _rows(builder: IRBuilder, at: Value) -> list[Value]:
    return [builder.add(at, at.type(row * LANES)) for row in range(3)]


@operation
def load_vec(builder: IRBuilder, table: Value, at: Value) -> Value:
    return assemble(
        builder, [builder.load(_vector_pointer(builder, table, row), align=4) for row in _rows(builder, at)]
    )


@operation
def spread_vec(builder: IRBuilder, table: Value, at: Value) -> Value:
    """One lane of a stored `Vec`, in every lane."""
    return assemble(builder, [builder.load(builder.gep(table, [row])) for row in _rows(builder, at)])


@operation
def store_lane(builder: IRBuilder, table: Value, at: Value, value: Value) -> None:
    """The reverse of `spread_vec`, from the first lane."""
    for row, part in zip(_rows(builder, at), components(builder, value), strict=True):
        builder.store(builder.extract_element(part, I32(0)), builder.gep(table, [row]))


def _set_bits(builder: IRBuilder) -> Value:
    """A table that lists the set bits of each byte, in the bytes of a word."""
    module = builder.module
    if "set_bits" not in module.globals:
        lists = (bytes(bit for bit in range(8) if byte >> bit & 1) for byte in range(256))
        words = ir.ArrayType(I64, 256)([int.from_bytes(each, "little") for each in lists])
        cgutils.global_constant(module, "set_bits", words)
    return module.globals["set_bits"]


@operation
def append_lanes(builder: IRBuilder, table: Value, length: Value, base: Value, bits: Value) -> Value:
    """Appends `base` plus the number of each set bit to a list, and returns its length. It may write 8 more words."""
    eight = ir.VectorType(I32, 8)
    bases = shuffle(builder, widen(builder, base), widen(builder, base), range(8))
    for start in (0, 8):
        byte = builder.and_(builder.lshr(builder.zext(bits, I64), I64(start)), I64(255))
        listed = builder.bitcast(builder.load(builder.gep(_set_bits(builder), [I64(0), byte])), ir.VectorType(I8, 8))
        numbers = builder.add(builder.zext(listed, eight), builder.add(bases, eight([start] * 8)))
        builder.store(numbers, _vector_pointer(builder, table, length, 8), align=4)
        length = builder.add(length, builder.ctpop(byte))
    return length


@operation
def gather(builder: IRBuilder, table: Value, indices: Value) -> Value:
    """`table[index]` for each lane. Every index must be valid, whether or not its lane matters."""
    result = ir.VectorType(table.type.pointee, LANES)(ir.Undefined)
    for number in range(LANES):
        index = builder.zext(builder.extract_element(indices, I32(number)), I64)
        result = builder.insert_element(result, builder.load(builder.gep(table, [index])), I32(number))
    return result


@operation
def gather_vec(builder: IRBuilder, table: Value, indices: Value) -> Value:
    """Like `gather`, for three consecutive floats. It reads four."""
    blocks = []
    for start in range(4):  # every fourth lane side by side, so that `mix` stays within 128 bits
        addresses = (builder.zext(builder.extract_element(indices, I32(start + 4 * k)), I64) for k in range(4))
        a, b, c, d = (builder.load(_vector_pointer(builder, table, at, 4), align=4) for at in addresses)
        halves = shuffle(builder, a, b, range(8)), shuffle(builder, c, d, range(8))
        blocks.append(shuffle(builder, *halves, range(LANES)))

    def mix(a: Value, b: Value, picks: tuple[int, ...]) -> Value:
        return shuffle(builder, a, b, [quad + pick for quad in range(0, LANES, 4) for pick in picks])

    xy = [mix(blocks[k], blocks[k + 1], (0, 16, 1, 17)) for k in (0, 2)]
    zw = [mix(blocks[k], blocks[k + 1], (2, 18, 3, 19)) for k in (0, 2)]
    fronts, backs = (0, 1, 16, 17), (2, 3, 18, 19)
    return assemble(builder, [mix(xy[0], xy[1], fronts), mix(xy[0], xy[1], backs), mix(zw[0], zw[1], fronts)])


@operation
def prefetch(builder: IRBuilder, table: Value, at: Value) -> None:
    address = builder.bitcast(builder.gep(table, [at]), I8.as_pointer())
    call(builder, "prefetch.p0", ir.VoidType(), address, I32(0), I32(3), I32(1))


@operation
def put(builder: IRBuilder, table: Value, at: Value, stride: Value, lanes: Value, value: Value, live: Value) -> None:
    """Writes four runs of four pixels, `stride` pixels apart. A byte table takes the three low bytes of each lane."""
    if value.type == VEC:
        x, y, z = components(builder, value)
        data = (shuffle(builder, x, y, range(2 * LANES)), shuffle(builder, z, z, range(2 * LANES)))
        order = [[pixel + LANES * axis for axis in range(3)] for pixel in range(LANES)]
    elif table.type.pointee == I8:
        data = (builder.bitcast(value, ir.VectorType(I8, 4 * LANES)),) * 2
        order = [[4 * pixel + byte for byte in range(3)] for pixel in range(LANES)]
    else:
        data, order = (value, value), [[pixel] for pixel in range(LANES)]
    depth = len(order[0])
    suffix = f"v{4 * depth}" + ("f32" if is_float(data[0]) else str(table.type.pointee))
    runs = []
    for run in range(4):
        pixels = range(4 * run, 4 * run + 4)
        start = builder.mul(builder.add(at, builder.mul(stride, I64(run))), I64(depth))
        values = shuffle(builder, *data, [index for pixel in pixels for index in order[pixel]])
        mask = shuffle(builder, live, live, [pixel for pixel in pixels for _ in range(depth)])
        runs.append((values, _vector_pointer(builder, table, start, 4 * depth), mask))
    with builder.if_else(builder.icmp_signed("==", builder.bitcast(live, _BITS), _BITS(-1))) as (whole, partial):
        with whole:
            for values, pointer, _ in runs:
                builder.store(values, pointer, align=1)
        with partial:
            for values, pointer, mask in runs:
                call(builder, f"masked.store.{suffix}.p0", ir.VoidType(), values, pointer, I32(1), mask)
