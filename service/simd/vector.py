"""A SIMD vector type for compiled code, as generic LLVM operations that each processor lowers to its instructions.

By default a vector of 64-bit elements has LANES lanes, and one of narrower elements has BLOCK. Arithmetic, comparisons,
`min`, `max` and `abs` work lane by lane, and a scalar or a shorter vector on the right is repeated. With a NaN, `min`
and `max` return their right operand.
"""

import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from service.jit import get_cpu_features

LANES = 4
# The rows that are bounded at a time. A tile of four queries keeps their 32-bit sums in eight registers.
BLOCK = 32 if "avx512bw" in get_cpu_features() else 16
# The rows in one word of a bitset.
WORD = 64
# Where a block stores each row's pair of codes. x86 widens the low halves of a register's 128-bit parts in one
# instruction, and the high halves in another, which puts this order back into that of the rows.
PAIR_OF_ROW = tuple(half + part + i for half in (0, 4) for part in range(0, BLOCK, 8) for i in range(4))

I1, I8, I16, I32, I64 = (ir.IntType(bits) for bits in (1, 8, 16, 32, 64))
BinaryEmitter = Callable[[ir.IRBuilder, Any, Any], Any]


class Vector(types.Type):
    def __init__(self, element: types.Type, lanes: int = 0) -> None:
        self.element, self.lanes = element, lanes or (LANES if element.bitwidth == 64 else BLOCK)
        super().__init__(f"Vector({element}, {self.lanes})")

    def can_repeat(self, other: types.Type) -> bool:
        return isinstance(other, Vector) and other.element == self.element and self.lanes % other.lanes == 0


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        # Flags are 32-bit between functions, as numba cannot return packed bits. Inlining removes the conversion.
        element = I32 if vector.element == types.boolean else manager.lookup(vector.element).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def emit_shuffle(builder: ir.IRBuilder, first: Any, second: Any, lanes: Sequence[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(I32, len(lanes)), list(lanes)))


def emit_splat(builder: ir.IRBuilder, scalar: Any, lanes: int) -> Any:
    single = builder.insert_element(ir.VectorType(scalar.type, 1)(None), scalar, I32(0))
    return emit_shuffle(builder, single, single, [0] * lanes)


def emit_broadcast(context: Any, builder: ir.IRBuilder, value: Any, source: types.Type, target: Vector) -> Any:
    """Emit `value`, which is a scalar or a vector of the same elements, repeated to fill a `target`."""
    if source == target:
        return value
    if isinstance(source, Vector):
        return emit_shuffle(builder, value, value, [lane % source.lanes for lane in range(target.lanes)])
    return emit_splat(builder, context.cast(builder, value, source, target.element), target.lanes)


def emit_call(builder: ir.IRBuilder, name: str, result: ir.Type, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def emit_float_call(builder: ir.IRBuilder, name: str, *vectors: Any) -> Any:
    kind = vectors[0].type
    return emit_call(builder, f"llvm.{name}.v{kind.count}{kind.element.intrinsic_name}", kind, *vectors)


def emit_add(builder: ir.IRBuilder, left: Any, right: Any) -> Any:
    return builder.add(left, right) if isinstance(left.type.element, ir.IntType) else builder.fadd(left, right)


def emit_compare(symbol: str, builder: ir.IRBuilder, left: Any, right: Any) -> Any:
    if isinstance(left.type.element, ir.IntType):
        return builder.icmp_signed(symbol, left, right)
    return builder.fcmp_ordered(symbol, left, right)


def emit_min(builder: ir.IRBuilder, left: Any, right: Any) -> Any:
    return builder.select(emit_compare("<", builder, left, right), left, right)


def emit_max(builder: ir.IRBuilder, left: Any, right: Any) -> Any:
    return builder.select(emit_compare(">", builder, left, right), left, right)


def _register_operator(function: Any, emit: BinaryEmitter, returns_flags: bool = False) -> None:
    def infer_type(left, right):  # type: ignore[no-untyped-def]  # numba compares this signature with the call's
        if isinstance(left, Vector) and (isinstance(right, types.Number) or left.can_repeat(right)):
            return Vector(types.boolean, left.lanes) if returns_flags else left
        return None

    def lower_call(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> Any:
        left, right = signature.args
        result = emit(builder, arguments[0], emit_broadcast(context, builder, arguments[1], right, left))
        return builder.sext(result, ir.VectorType(I32, left.lanes)) if returns_flags else result

    type_callable(function)(lambda context: infer_type)
    lower_builtin(function, Vector, Vector)(lower_call)
    lower_builtin(function, Vector, types.Number)(lower_call)


_register_operator(operator.add, emit_add)
_register_operator(operator.sub, ir.IRBuilder.fsub)
_register_operator(operator.mul, ir.IRBuilder.fmul)
_register_operator(operator.truediv, ir.IRBuilder.fdiv)
_register_operator(operator.or_, ir.IRBuilder.or_)
_register_operator(min, emit_min)
_register_operator(max, emit_max)
for _function, _symbol in ((operator.lt, "<"), (operator.le, "<="), (operator.gt, ">"), (operator.eq, "==")):
    _register_operator(_function, partial(emit_compare, _symbol), returns_flags=True)
type_callable(abs)(lambda context: lambda vector: vector if isinstance(vector, Vector) else None)
lower_builtin(abs, Vector)(lambda context, builder, signature, arguments: emit_float_call(builder, "fabs", *arguments))
