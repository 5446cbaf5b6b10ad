"""More operations on the vectors of `simd`: for finding the largest key, and on singles."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from workings.engines.instructions import INT32, Lowering
from workings.engines.simd import LANES

_SINGLES = ir.VectorType(ir.FloatType(), 2 * LANES)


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
def fma_singles(typing: Any, a: Any, b: Any, c: Any) -> Lowering:
    """a·b + c, where the bits of each lane are two single-precision numbers."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        a, b, c = (builder.bitcast(vector, _SINGLES) for vector in args)
        total = builder.fadd(builder.fmul(a, b, flags=["contract"]), c, flags=["contract"])
        return builder.bitcast(total, args[0].type)

    return a(a, a, a), emit


@intrinsic
def add_singles(typing: Any, vector: Any) -> Lowering:
    """The sum of each lane's two singles, as a double."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        singles = builder.bitcast(args[0], _SINGLES)
        masks = (ir.VectorType(INT32, LANES)(list(range(half, 2 * LANES, 2))) for half in (0, 1))
        total = builder.fadd(*(builder.shuffle_vector(singles, singles, mask) for mask in masks))
        return builder.fpext(total, args[0].type)

    return vector(vector), emit
