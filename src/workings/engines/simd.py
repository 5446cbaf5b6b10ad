"""Explicit, portable vectors of four doubles, for kernels.

LLVM lowers them to AVX, SSE or NEON. They suit loops that are too short for its own vectoriser,
such as one over the classes. Offsets count elements of the flattened, contiguous array.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from workings.engines.instructions import INT32, INT64, Lowering, address_of

LANES = 4
MARKS_PER_WORD = 64

_DOUBLES = ir.VectorType(ir.DoubleType(), LANES)


def padded(width: int) -> int:
    """The least whole number of vectors' lanes that holds `width` numbers."""
    return -(-width // LANES) * LANES


class _VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="float64x4")


_vector = _VectorType()


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _DOUBLES)


def _define_operator(symbol: Callable[..., Any], instruction: str) -> None:
    @type_callable(symbol)
    def result_type(context: Any) -> Callable[[Any, Any], Any]:
        return lambda left, right: _vector if left == right == _vector else None

    @lower_builtin(symbol, _VectorType, _VectorType)
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return getattr(builder, instruction)(*args)


_define_operator(operator.add, "fadd")
_define_operator(operator.iadd, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.isub, "fsub")
_define_operator(operator.mul, "fmul")


def _broadcast(builder: Any, value: Any) -> Any:
    empty = ir.VectorType(value.type, LANES)(ir.Undefined)
    first = builder.insert_element(empty, value, INT32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(INT32, LANES)(None))


@intrinsic
def load(typing: Any, array: Any, offset: Any) -> Lowering:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = address_of(context, builder, signature, args, _DOUBLES, INT64(LANES))
        return builder.load(address, align=8)

    return _vector(array, types.intp), emit


@intrinsic
def load_up_to(typing: Any, array: Any, offset: Any, count: Any) -> Lowering:
    """Load at most `count` numbers. The other lanes are 0, and their memory is not read."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes = ir.VectorType(INT64, LANES)(list(range(LANES)))
        wanted = builder.icmp_signed("<", lanes, _broadcast(builder, args[2]))
        address = address_of(context, builder, signature, args, _DOUBLES, INT64(1))
        operands = [address, INT32(8), wanted, _DOUBLES(None)]
        kind = ir.FunctionType(_DOUBLES, [operand.type for operand in operands])
        masked = cgutils.get_or_insert_function(builder.module, kind, "llvm.masked.load.v4f64.p0")
        return builder.call(masked, operands)

    return _vector(array, types.intp, types.intp), emit


@intrinsic
def store(typing: Any, array: Any, offset: Any, vector: Any) -> Lowering:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = address_of(context, builder, signature, args, _DOUBLES, INT64(LANES))
        builder.store(args[2], address, align=8)

    return types.void(array, types.intp, _vector), emit


@intrinsic
def splat(typing: Any, value: Any) -> Lowering:
    """The same number in every lane."""
    return _vector(types.float64), lambda context, builder, _, args: _broadcast(builder, args[0])


@intrinsic
def sum_lanes(typing: Any, vector: Any) -> Lowering:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        a, b, c, d = (builder.extract_element(args[0], INT32(lane)) for lane in range(LANES))
        return builder.fadd(builder.fadd(a, c), builder.fadd(b, d))

    return types.float64(_vector), emit


@intrinsic
def sum_each(typing: Any, a: Any, b: Any, c: Any, d: Any) -> Lowering:
    """The sums of four vectors, in about the time that one takes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def fold(first: Any, second: Any, *picks: list[int]) -> Any:
            masks = (ir.VectorType(INT32, LANES)(pick) for pick in picks)
            return builder.fadd(*(builder.shuffle_vector(first, second, mask) for mask in masks))

        pairs = [fold(*two, [0, 4, 2, 6], [1, 5, 3, 7]) for two in (args[:2], args[2:])]
        sums = fold(*pairs, [0, 1, 4, 5], [2, 3, 6, 7])
        lanes = [builder.extract_element(sums, INT32(lane)) for lane in range(LANES)]
        return context.make_tuple(builder, signature.return_type, lanes)

    return types.UniTuple(types.float64, LANES)(*[_vector] * LANES), emit


@intrinsic
def where_known(typing: Any, test: Any, known: Any, missing: Any) -> Lowering:
    """In each lane, `missing` if `test` is NaN and otherwise `known`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered("ord", args[0], args[0]), args[1], args[2])

    return _vector(_vector, _vector, _vector), emit


@intrinsic
def where_greater(typing: Any, left: Any, right: Any, if_so: Any, if_not: Any) -> Lowering:
    """In each lane, `if_so` if left > right and otherwise `if_not`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", args[0], args[1]), args[2], args[3])

    return left(left, left, left, left), emit


@intrinsic
def divide(typing: Any, top: Any, bottom: Any) -> Lowering:
    return top(top, top), lambda context, builder, _, args: builder.fdiv(*args)


@intrinsic
def lane_of(typing: Any, vector: Any, lane: Any) -> Lowering:
    signature = types.float64(vector, types.intp)
    return signature, lambda context, builder, _, args: builder.extract_element(*args)


@intrinsic
def lanes_below(typing: Any, left: Any, right: Any) -> Lowering:
    """A bit for each lane in which left < right."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<", *args), ir.IntType(LANES))
        return builder.zext(bits, INT64)

    return types.int64(left, left), emit


@intrinsic
def take_marks(typing: Any, marks: Any, offset: Any) -> Lowering:
    """A bit for each of 64 bytes whose top bit is set. The bytes are cleared."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.VectorType(ir.IntType(8), MARKS_PER_WORD)
        address = address_of(context, builder, signature, args, kind, INT64(MARKS_PER_WORD))
        marked = builder.icmp_signed("<", builder.load(address, align=1), kind(None))
        builder.store(kind(None), address, align=1)
        return builder.bitcast(marked, INT64)

    return types.int64(marks, types.intp), emit
