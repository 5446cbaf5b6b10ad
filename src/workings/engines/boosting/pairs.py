"""Machine instructions for pairs of whole numbers: a slope and a tally. Offsets count pairs."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from workings.engines.instructions import DOUBLE, INT32, INT64, Lowering, address_of
from workings.engines.simd import LANES

# Adding it to a double below 2⁵¹ rounds that to a whole number, which lands in the lowest bits.
ROUNDER = 1.5 * 2.0**52

Pair = tuple[int, int]

_PAIR = ir.VectorType(INT64, 2)
_PAIR_TYPE = types.UniTuple(types.int64, 2)


def _address(context: Any, builder: Any, signature: Any, args: Any, n_pairs: int) -> Any:
    place, kind = (args[0], builder.shl(args[1], INT64(1))), ir.VectorType(INT64, 2 * n_pairs)
    return address_of(context, builder, signature, place, kind, INT64(2 * n_pairs))


def _as_vector(builder: Any, pair: Any) -> Any:
    vector = _PAIR(ir.Undefined)
    for half in (0, 1):
        vector = builder.insert_element(vector, builder.extract_value(pair, half), INT32(half))
    return vector


def _as_tuple(context: Any, builder: Any, vector: Any) -> Any:
    halves = [builder.extract_element(vector, INT32(half)) for half in (0, 1)]
    return context.make_tuple(builder, _PAIR_TYPE, halves)


@intrinsic
def load_pair(typing: Any, array: Any, offset: Any) -> Lowering:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, signature, args, 1)
        return _as_tuple(context, builder, builder.load(address, align=8))

    return _PAIR_TYPE(array, types.intp), emit


@intrinsic
def store_pair(typing: Any, array: Any, offset: Any, pair: Any) -> Lowering:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(context, builder, signature, args, 1)
        builder.store(_as_vector(builder, args[2]), address, align=8)

    return types.void(array, types.intp, _PAIR_TYPE), emit


@intrinsic
def add_pair(typing: Any, array: Any, offset: Any, pair: Any) -> Lowering:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(context, builder, signature, args, 1)
        total = builder.add(builder.load(address, align=8), _as_vector(builder, args[2]))
        builder.store(total, address, align=8)

    return types.void(array, types.intp, _PAIR_TYPE), emit


@intrinsic
def plus(typing: Any, pair: Any, other: Any, times: Any) -> Lowering:
    """pair + other·times"""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        factor = builder.insert_element(_PAIR(ir.Undefined), args[2], INT32(0))
        factor = builder.insert_element(factor, args[2], INT32(1))
        term = builder.mul(_as_vector(builder, args[1]), factor)
        return _as_tuple(context, builder, builder.add(_as_vector(builder, args[0]), term))

    return _PAIR_TYPE(_PAIR_TYPE, _PAIR_TYPE, types.int64), emit


@intrinsic
def load_sums(typing: Any, array: Any, offset: Any, size_bits: Any, like: Any) -> Lowering:
    """The slopes and the curvatures of four pairs, as two vectors like `like`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pairs = builder.load(_address(context, builder, signature, args, LANES), align=8)
        picks = (ir.VectorType(INT32, LANES)(list(range(half, 2 * LANES, 2))) for half in (0, 1))
        slopes, tallies = (builder.shuffle_vector(pairs, pairs, pick) for pick in picks)
        shifts = slopes.type(ir.Undefined)
        for lane in range(LANES):
            shifts = builder.insert_element(shifts, args[2], INT32(lane))
        rounder = ir.VectorType(DOUBLE, LANES)([ROUNDER] * LANES)
        bits = builder.bitcast(rounder, slopes.type)
        doubles = [
            builder.fsub(builder.bitcast(builder.add(whole, bits), rounder.type), rounder)
            for whole in (slopes, builder.lshr(tallies, shifts))
        ]
        return context.make_tuple(builder, signature.return_type, doubles)

    return types.UniTuple(like, 2)(array, types.intp, types.int64, like), emit


@intrinsic
def add_in_any_order(typing: Any, total: Any, term: Any) -> Lowering:
    """Lets LLVM vectorise a running sum. The order is still the same on every run."""
    signature = types.float64(types.float64, types.float64)
    return signature, lambda context, builder, _, args: builder.fadd(*args, flags=["reassoc"])
