"""Single-precision operations on the vectors of `simd`."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from workings.engines.instructions import INT32, INT64, Lowering, address_of
from workings.engines.simd import LANES

_SINGLES = ir.VectorType(ir.FloatType(), 2 * LANES)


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


@intrinsic
def store_columns(typing: Any, singles: Any, offset: Any, step: Any, vectors: Any) -> Lowering:
    """Take four vectors as the rows of a square, and store its columns as singles, `step` apart."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        kind = ir.VectorType(ir.FloatType(), LANES)

        def pick(first: Any, second: Any, lanes: list[int]) -> Any:
            return builder.shuffle_vector(first, second, ir.VectorType(INT32, LANES)(lanes))

        a, b, c, d = (
            builder.fptrunc(builder.extract_value(args[3], at), kind) for at in range(LANES)
        )
        for column in range(LANES):
            woven = [0, 4, 1, 5] if column < 2 else [2, 6, 3, 7]
            half = [2, 3, 6, 7] if column % 2 else [0, 1, 4, 5]
            at = builder.add(args[1], builder.mul(args[2], INT64(column)))
            address = address_of(context, builder, signature, (args[0], at), kind, INT64(LANES))
            builder.store(pick(pick(a, b, woven), pick(c, d, woven), half), address, align=4)

    return types.void(singles, types.intp, types.intp, vectors), emit
