"""Sixteen numbers, doubles or singles, that a kernel treats as one.

LLVM spreads them over as many registers as the processor needs. `+ - * /` work between lanes, and
with a plain number on the right. Most functions here also take plain numbers, so that one formula
serves both a pair of rows and sixteen pairs. Offsets count elements of the flattened array.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from workings.engines.instructions import INT32, INT64, Lowering, address_of

WIDTH = 16

Lanes = Any


class _LanesType(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(name=f"{dtype}x{WIDTH}")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _LanesType) -> None:
        super().__init__(manager, kind, ir.VectorType(manager[kind.dtype].get_value_type(), WIDTH))


def _converted(context: Any, builder: Any, value: Any, source: Any, target: Any) -> Any:
    """A number is copied to every lane."""
    if source == target:
        return value
    if not isinstance(target, _LanesType):
        return context.cast(builder, value, source, target)
    number = context.cast(builder, value, source, target.dtype)
    first = builder.insert_element(context.get_value_type(target)(ir.Undefined), number, INT32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(INT32, WIDTH)(None))


def _like_first(action: Callable[..., Any]) -> Callable[..., Any]:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pairs = zip(args, signature.args, strict=True)
        return action(
            builder, *(_converted(context, builder, *p, signature.args[0]) for p in pairs)
        )

    return emit


def _define_operator(symbol: Callable[..., Any], action: Callable[..., Any]) -> None:
    @type_callable(symbol)
    def result_type(context: Any) -> Callable[[Any, Any], Any]:
        return lambda left, right: left if isinstance(left, _LanesType) else None

    for right in (_LanesType, types.Number):
        lower_builtin(symbol, _LanesType, right)(_like_first(action))


_define_operator(operator.add, ir.IRBuilder.fadd)
_define_operator(operator.sub, ir.IRBuilder.fsub)
_define_operator(operator.mul, ir.IRBuilder.fmul)
_define_operator(operator.truediv, ir.IRBuilder.fdiv)


def _llvm_function(name: str) -> Callable[..., Any]:
    def action(builder: Any, *args: Any) -> Any:
        kind = args[0].type
        is_lanes = isinstance(kind, ir.VectorType)
        suffix = f"v{WIDTH}{kind.element.intrinsic_name}" if is_lanes else kind.intrinsic_name
        shape = ir.FunctionType(kind, [kind] * len(args))
        function = cgutils.get_or_insert_function(builder.module, shape, f"llvm.{name}.{suffix}")
        return builder.call(function, args)

    return _like_first(action)


def _second_if(comparison: str) -> Callable[..., Any]:
    return _like_first(lambda ops, a, b: ops.select(ops.fcmp_ordered(comparison, b, a), b, a))


@intrinsic
def zeros(typing: Any, array: Any) -> Lowering:
    """Lanes of the array's precision."""
    kind = _LanesType(array.dtype)
    return kind(array), lambda context, builder, _, args: context.get_value_type(kind)(None)


@intrinsic
def filled(typing: Any, like: Any, value: Any) -> Lowering:
    return like(like, value), _like_first(lambda builder, _, value: value)


@intrinsic
def load(typing: Any, array: Any, offset: Any, like: Any) -> Lowering:
    """Lanes, or one number, according to `like`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        length = INT64(WIDTH if isinstance(like, _LanesType) else 1)
        address = address_of(context, builder, signature, args, args[2].type, length)
        return builder.load(address, align=array.dtype.bitwidth // 8)

    return like(array, types.intp, like), emit


@intrinsic
def store(typing: Any, array: Any, offset: Any, lanes: Any) -> Lowering:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = address_of(context, builder, signature, args, args[2].type, INT64(WIDTH))
        builder.store(args[2], address, align=array.dtype.bitwidth // 8)

    return types.void(array, types.intp, lanes), emit


@intrinsic
def magnitude(typing: Any, value: Any) -> Lowering:
    return value(value), _llvm_function("fabs")


@intrinsic
def root(typing: Any, value: Any) -> Lowering:
    return value(value), _llvm_function("sqrt")


@intrinsic
def power(typing: Any, base: Any, exponent: Any) -> Lowering:
    return base(base, exponent), _llvm_function("pow")


@intrinsic
def smaller(typing: Any, a: Any, b: Any) -> Lowering:
    """`a` if either is NaN."""
    return a(a, b), _second_if("<")


@intrinsic
def larger(typing: Any, a: Any, b: Any) -> Lowering:
    """`a` if either is NaN."""
    return a(a, b), _second_if(">")


@intrinsic
def where_known(typing: Any, test: Any, known: Any, missing: Any) -> Lowering:
    """`missing` where `test` is NaN, and elsewhere `known`."""

    def action(builder: Any, test: Any, known: Any, missing: Any) -> Any:
        return builder.select(builder.fcmp_ordered("ord", test, test), known, missing)

    return test(test, known, missing), _like_first(action)


@intrinsic
def at_most(typing: Any, lanes: Any, bound: Any) -> Lowering:
    """A bit for each lane that is no more than the bound."""

    def action(builder: Any, lanes: Any, bound: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<=", lanes, bound), ir.IntType(WIDTH))
        return builder.zext(bits, INT64)

    return types.int64(lanes, bound), _like_first(action)


@intrinsic
def only(typing: Any, lanes: Any, bits: Any) -> Lowering:
    """NaN in each lane whose bit is 0."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        flags = ir.VectorType(ir.IntType(1), WIDTH)
        wanted = builder.bitcast(builder.trunc(args[1], ir.IntType(WIDTH)), flags)
        return builder.select(wanted, args[0], args[0].type([math.nan] * WIDTH))

    return lanes(lanes, types.int64), emit


@intrinsic
def least(typing: Any, lanes: Any) -> Lowering:
    """The smallest of lanes that hold no NaN."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        rest = args[0]
        while (half := rest.type.count // 2) > 0:
            picks = (ir.VectorType(INT32, half)(list(range(at, at + half))) for at in (0, half))
            low, high = (builder.shuffle_vector(rest, rest, pick) for pick in picks)
            rest = builder.select(builder.fcmp_ordered("<", high, low), high, low)
        return builder.extract_element(rest, INT32(0))

    return lanes.dtype(lanes), emit


@intrinsic
def count_bits(typing: Any, bits: Any) -> Lowering:
    return types.int64(types.int64), lambda context, builder, _, args: builder.ctpop(args[0])
