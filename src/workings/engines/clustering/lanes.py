"""More operations on the vectors of `simd`: comparisons, and eight singles to a vector."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from workings.engines.instructions import INT32, INT64, Lowering
from workings.engines.simd import LANES, _vector

SINGLE_LANES = 2 * LANES

_SINGLES = ir.VectorType(ir.FloatType(), SINGLE_LANES)


@intrinsic
def lanes_below(typing: Any, left: Any, right: Any) -> Lowering:
    """A bit for each lane in which left < right."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<", *args), ir.IntType(LANES))
        return builder.zext(bits, INT64)

    return types.int64(left, left), emit


@intrinsic
def splat_single(typing: Any, value: Any) -> Lowering:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = builder.insert_element(_SINGLES(ir.Undefined), args[0], INT32(0))
        every = builder.shuffle_vector(first, first, ir.VectorType(INT32, SINGLE_LANES)(None))
        return builder.bitcast(every, context.get_value_type(_vector))

    return _vector(types.float32), emit


@intrinsic
def where_single_below(typing: Any, left: Any, right: Any, if_so: Any, if_not: Any) -> Lowering:
    """For each of eight singles, `if_so` if left < right and otherwise `if_not`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        a, b, yes, no = (builder.bitcast(vector, _SINGLES) for vector in args)
        chosen = builder.select(builder.fcmp_ordered("<", a, b), yes, no)
        return builder.bitcast(chosen, args[0].type)

    return left(left, left, left, left), emit
