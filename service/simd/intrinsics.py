"""Intrinsics for `Vector`. An index is an unchecked tuple that names the first element in a C-contiguous array."""

from collections.abc import Callable
from itertools import batched
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from service.simd.vector import (
    BLOCK,
    I1,
    I8,
    I16,
    I32,
    I64,
    LANES,
    PAIR_OF_ROW,
    WORD,
    BinaryEmitter,
    Vector,
    emit_add,
    emit_broadcast,
    emit_call,
    emit_float_call,
    emit_max,
    emit_min,
    emit_shuffle,
    emit_splat,
)

# Undoes the factor of `load_pairs_as_floats`.
CODE_FACTOR = 2.0**-24

Intrinsic = tuple[Any, Callable[[Any, ir.IRBuilder, Any, Any], Any]]


def _emit_address(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any, pointee: ir.Type) -> Any:
    """Emit the address of the element that the first two arguments, an array and an index, name."""
    array, index = signature.args[:2]
    parts = zip(cgutils.unpack_tuple(builder, arguments[1]), index, strict=True)
    indices = [context.cast(builder, value, kind, types.intp) for value, kind in parts]
    view = context.make_array(array)(context, builder, arguments[0])
    return builder.bitcast(cgutils.get_item_pointer(context, builder, array, view, indices), pointee.as_pointer())


def _emit_load(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any, kind: ir.Type) -> Any:
    return builder.load(_emit_address(context, builder, signature, arguments, kind), align=1)


def _emit_bits(builder: ir.IRBuilder, flags: Any) -> Any:
    return builder.trunc(flags, ir.VectorType(I1, flags.type.count))


def _define_splat(lanes: int) -> Any:
    def splat(typer: Any, scalar: Any) -> Intrinsic:
        vector = Vector(scalar, lanes)
        return vector(scalar), lambda context, builder, signature, values: emit_splat(builder, values[0], vector.lanes)

    return intrinsic(splat)


def _define_load(lanes: int) -> Any:
    def load(typer: Any, array: Any, index: Any) -> Intrinsic:
        def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> Any:
            return _emit_load(context, builder, signature, arguments, context.get_value_type(signature.return_type))

        return Vector(array.dtype, lanes)(array, index), emit

    return intrinsic(load)


def _emit_fold(builder: ir.IRBuilder, combine: BinaryEmitter, value: Any, lanes: int) -> Any:
    """Combine the two halves of a vector until it has `lanes` lanes."""
    while (half := value.type.count // 2) >= lanes:
        value = combine(builder, *(emit_shuffle(builder, value, value, range(i, i + half)) for i in (0, half)))
    return value


def _define_reduction(combine: BinaryEmitter) -> Any:
    def reduce(typer: Any, vector: Any) -> Intrinsic:
        def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> Any:
            return builder.extract_element(_emit_fold(builder, combine, arguments[0], 1), I32(0))

        return vector.element(vector), emit

    return intrinsic(reduce)


splat, splat_eight, splat_word = (_define_splat(lanes) for lanes in (0, 8, WORD))
load, load_eight, load_block, load_word = (_define_load(lanes) for lanes in (0, 8, BLOCK, WORD))
reduce_sum, reduce_min, reduce_max = (_define_reduction(combine) for combine in (emit_add, emit_min, emit_max))


@intrinsic
def load_rows(typer: Any, matrix: Any, rows: Any, column: Any, flags: Any) -> Intrinsic:
    """Load LANES float64 cells from `column` on, of each row in the tuple `rows`, as one vector, row after row.

    A column whose flag is false is 0, and may be outside the matrix.
    """

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> Any:
        view, kind = context.make_array(matrix)(context, builder, arguments[0]), ir.VectorType(ir.DoubleType(), LANES)
        first, mask, parts = (
            context.cast(builder, arguments[2], column, types.intp),
            _emit_bits(builder, arguments[3]),
            [],
        )
        for row in cgutils.unpack_tuple(builder, arguments[1]):
            indices = [context.cast(builder, row, rows.dtype, types.intp), first]
            address = cgutils.get_item_pointer(context, builder, matrix, view, indices)
            parts.append(
                emit_call(builder, f"llvm.masked.load.v{LANES}f64.p0", kind, address, I32(1), mask, kind(None))
            )
        while len(parts) > 1:
            parts = [emit_shuffle(builder, x, y, range(2 * x.type.count)) for x, y in batched(parts, 2, strict=True)]
        return parts[0]

    return Vector(types.float64, len(rows) * LANES)(matrix, rows, column, flags), emit


@intrinsic
def flag_first_lanes(typer: Any, count: Any) -> Intrinsic:
    """Return LANES flags, of which the first `count` are true."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> Any:
        counts = emit_splat(builder, arguments[0], LANES)
        flags = builder.icmp_signed("<", ir.Constant(counts.type, list(range(LANES))), counts)
        return builder.sext(flags, ir.VectorType(I32, LANES))

    return Vector(types.boolean, LANES)(types.int64), emit


@intrinsic
def split_columns(typer: Any, rows: Any) -> Intrinsic:
    """Return the columns of four rows from `load_rows`, as a tuple of vectors with a lane for each row."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> Any:
        a, b, c, d = (emit_shuffle(builder, arguments[0], arguments[0], range(i, i + 4)) for i in range(0, 16, 4))
        pairs = [[emit_shuffle(builder, x, y, [i, i + 4, i + 2, i + 6]) for x, y in ((a, b), (c, d))] for i in (0, 1)]
        columns = [emit_shuffle(builder, x, y, [i, i + 1, i + 4, i + 5]) for i in (0, 2) for x, y in pairs]
        return context.make_tuple(builder, signature.return_type, columns)

    return types.UniTuple(Vector(types.float64), LANES)(rows), emit


@intrinsic
def fill_rows(typer: Any, values: Any) -> Intrinsic:
    """Return rows as `load_rows` does, in which every cell of row i is lane i of `values`."""
    lanes = [lane for lane in range(values.lanes) for _ in range(LANES)]
    vector = Vector(values.element, len(lanes))
    return vector(values), lambda context, builder, signature, both: emit_shuffle(builder, both[0], both[0], lanes)


@intrinsic
def store(typer: Any, array: Any, index: Any, vector: Any) -> Intrinsic:
    """Store the lanes, each rounded to the nearest value of the array's type, which must hold it."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        value, kind = arguments[2], ir.VectorType(context.get_value_type(array.dtype), vector.lanes)
        if value.type != kind and isinstance(array.dtype, types.Integer):
            rounded = builder.fptosi(emit_float_call(builder, "rint", value), ir.VectorType(I32, vector.lanes))
            value = builder.trunc(rounded, kind)
        elif value.type != kind:
            value = builder.fptrunc(value, kind)
        builder.store(value, _emit_address(context, builder, signature, arguments, kind), align=1)

    return types.void(array, index, vector), emit


@intrinsic
def prefetch(typer: Any, array: Any, index: Any) -> Intrinsic:
    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        address = _emit_address(context, builder, signature, arguments, I8)
        emit_call(builder, "llvm.prefetch.p0", ir.VoidType(), address, I32(0), I32(3), I32(1))

    return types.void(array, index), emit


@intrinsic
def sqrt(typer: Any, vector: Any) -> Intrinsic:
    return vector(vector), lambda context, builder, signature, arguments: emit_float_call(builder, "sqrt", *arguments)


@intrinsic
def round_lanes(typer: Any, vector: Any) -> Intrinsic:
    return vector(vector), lambda context, builder, signature, arguments: emit_float_call(builder, "rint", *arguments)


@intrinsic
def multiply_add(typer: Any, left: Any, right: Any, addend: Any) -> Intrinsic:
    """Compute `left * right + addend`, rounded once or twice as the processor prefers."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> Any:
        others = (emit_broadcast(context, builder, arguments[i], signature.args[i], left) for i in (1, 2))
        return emit_float_call(builder, "fmuladd", arguments[0], *others)

    return left(left, right, addend), emit


@intrinsic
def select(typer: Any, flags: Any, if_true: Any, if_false: Any) -> Intrinsic:
    """Choose each lane by its flag. One of the two choices may be a scalar."""
    vector = if_true if isinstance(if_true, Vector) else if_false

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> Any:
        choices = (emit_broadcast(context, builder, arguments[i], signature.args[i], vector) for i in (1, 2))
        return builder.select(_emit_bits(builder, arguments[0]), *choices)

    return vector(flags, if_true, if_false), emit


@intrinsic
def pack_flags(typer: Any, flags: Any) -> Intrinsic:
    """Return an integer whose bit i is lane i's flag."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> Any:
        return builder.zext(builder.bitcast(_emit_bits(builder, arguments[0]), ir.IntType(flags.lanes)), I64)

    return types.int64(flags), emit


@intrinsic
def are_all_above(typer: Any, vector: Any, threshold: Any) -> Intrinsic:
    """Return `reduce_min(vector) > threshold` for float32 lanes, without the slow steps within one register."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> Any:
        minimums = _emit_fold(builder, emit_min, arguments[0], BLOCK // 2)
        flags = builder.fcmp_ordered(">", minimums, emit_splat(builder, arguments[1], BLOCK // 2))
        return emit_call(builder, f"llvm.vector.reduce.and.v{BLOCK // 2}i1", I1, flags)

    return types.boolean(vector, types.float32), emit


@intrinsic
def unpack_flags(typer: Any, mask: Any) -> Intrinsic:
    """Return the lowest BLOCK bits of `mask` as flags."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> Any:
        bits = builder.bitcast(builder.trunc(arguments[0], ir.IntType(BLOCK)), ir.VectorType(I1, BLOCK))
        return builder.sext(bits, ir.VectorType(I32, BLOCK))

    return Vector(types.boolean, BLOCK)(mask), emit


@intrinsic
def count_bits(typer: Any, mask: Any) -> Intrinsic:
    return mask(mask), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


@intrinsic
def pop_lowest_bit(typer: Any, mask: Any) -> Intrinsic:
    """Return the bit's index and the mask without it. numba's `mask - 1` is undefined if only the sign bit is set."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> Any:
        rest = builder.and_(arguments[0], builder.sub(arguments[0], I64(1)))
        return context.make_tuple(builder, signature.return_type, [builder.cttz(arguments[0], I1(0)), rest])

    return types.UniTuple(mask, 2)(mask), emit


@intrinsic
def load_pairs(typer: Any, array: Any, index: Any) -> Intrinsic:
    """Load BLOCK pairs of uint8, in the order of their rows, widened to int16."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> Any:
        codes = _emit_load(context, builder, signature, arguments, ir.VectorType(I8, 2 * BLOCK))
        lanes = [lane for pair in PAIR_OF_ROW for lane in (2 * pair, 2 * BLOCK, 2 * pair + 1, 2 * BLOCK)]
        return builder.bitcast(emit_shuffle(builder, codes, codes.type(0), lanes), ir.VectorType(I16, 2 * BLOCK))

    return Vector(types.int16, 2 * BLOCK)(array, index), emit


@intrinsic
def load_pairs_as_floats(typer: Any, array: Any, index: Any) -> Intrinsic:
    """Load BLOCK pairs of uint8 as two float32 vectors, the first elements and the second, each as (u - 128)·2²⁴."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> Any:
        narrow, wide = ir.VectorType(I8, 2 * BLOCK), ir.VectorType(I32, BLOCK)
        codes, halves = builder.xor(_emit_load(context, builder, signature, arguments, narrow), narrow(0x80)), []
        for first in (0, 1):
            # One byte shuffle puts each code above three zeros, in a little-endian int32.
            lanes = [lane for pair in PAIR_OF_ROW for lane in (*[2 * BLOCK] * 3, 2 * pair + first)]
            integers = builder.bitcast(emit_shuffle(builder, codes, narrow(0), lanes), wide)
            halves.append(builder.sitofp(integers, ir.VectorType(ir.FloatType(), BLOCK)))
        return context.make_tuple(builder, signature.return_type, halves)

    return types.UniTuple(Vector(types.float32), 2)(array, index), emit


@intrinsic
def repeat_pair(typer: Any, array: Any, index: Any) -> Intrinsic:
    """Load an int32, which holds one pair of bytes twice, repeated as BLOCK int16 lanes."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> Any:
        repeated = emit_splat(builder, _emit_load(context, builder, signature, arguments, I32), BLOCK // 2)
        return builder.bitcast(repeated, ir.VectorType(I16, BLOCK))

    return Vector(types.int16)(array, index), emit


@intrinsic
def add_pair_products(typer: Any, array: Any, index: Any, pairs: Any, sums: Any) -> Intrinsic:
    """Add to each lane of `sums` the dot product of its pair with the one pair of int16 at `index`.

    LLVM lowers this pattern to one x86 instruction, `vpmaddwd` or `vpdpwssd`.
    """

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> Any:
        pair = _emit_load(context, builder, signature, arguments, I32)
        repeated = builder.bitcast(emit_splat(builder, pair, BLOCK), arguments[2].type)
        wide = ir.VectorType(I32, 2 * BLOCK)
        products = builder.mul(builder.sext(arguments[2], wide), builder.sext(repeated, wide))
        even, odd = (emit_shuffle(builder, products, products, range(first, 2 * BLOCK, 2)) for first in (0, 1))
        return builder.add(arguments[3], builder.add(even, odd))

    return sums(array, index, pairs, sums), emit


@intrinsic
def to_float32(typer: Any, integers: Any) -> Intrinsic:
    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> Any:
        return builder.sitofp(arguments[0], ir.VectorType(ir.FloatType(), integers.lanes))

    return Vector(types.float32, integers.lanes)(integers), emit


@intrinsic
def multiply_byte_pairs(typer: Any, unsigned: Any, signed: Any) -> Intrinsic:
    """Return the dot product of each pair of bytes, which is one int16 lane of an argument. Requires AVX2."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> Any:
        factors = (builder.bitcast(argument, ir.VectorType(I8, 2 * BLOCK)) for argument in arguments)
        return emit_call(builder, "llvm.x86.avx2.pmadd.ub.sw", arguments[0].type, *factors)

    return signed(unsigned, signed), emit


@intrinsic
def shift_right(typer: Any, sums: Any, count: Any) -> Intrinsic:
    """Shift int16 lanes. Requires AVX2: for a generic shift, LLVM moves `count` to a register at every use."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> Any:
        counts = builder.bitcast(emit_splat(builder, arguments[1], 2), ir.VectorType(I16, 8))
        return emit_call(builder, "llvm.x86.avx2.psra.w", arguments[0].type, arguments[0], counts)

    return sums(sums, types.int64), emit


@intrinsic
def widen_pair_sums(typer: Any, sums: Any) -> Intrinsic:
    """Return an int16 for each of BLOCK pairs as an int32, times 2¹⁶, in the order of the pairs' rows."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> Any:
        lanes = [lane for pair in PAIR_OF_ROW for lane in (BLOCK, pair)]
        return builder.bitcast(
            emit_shuffle(builder, arguments[0], arguments[0].type(0), lanes), ir.VectorType(I32, BLOCK)
        )

    return Vector(types.int32)(sums), emit


@intrinsic
def load_as_float64(typer: Any, array: Any, index: Any) -> Intrinsic:
    """Load LANES float32, widened."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> Any:
        narrow = _emit_load(context, builder, signature, arguments, ir.VectorType(ir.FloatType(), LANES))
        return builder.fpext(narrow, context.get_value_type(signature.return_type))

    return Vector(types.float64)(array, index), emit
