"""The vector operations that a search for the largest key needs, beyond those in `simd`."""

from typing import Any

from numba import types
from numba.extending import intrinsic

from workings.engines.instructions import Lowering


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
