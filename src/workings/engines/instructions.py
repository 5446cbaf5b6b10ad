"""Single machine instructions that Numba has no name for."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic

INT32, INT64, DOUBLE = ir.IntType(32), ir.IntType(64), ir.DoubleType()

Lowering = tuple[Any, Callable[..., Any]]  # A signature, and the function that emits its code.


def address_of(
    context: Any, builder: Any, signature: Any, args: Any, kind: Any, length: Any
) -> Any:
    """A pointer to `length` elements of the array args[0], from the offset args[1]."""
    array = context.make_array(signature.args[0])(context, builder, args[0])
    if config.BOUNDSCHECK:
        last = builder.sub(builder.add(args[1], length), INT64(1))
        cgutils.do_boundscheck(context, builder, args[1], array.nitems)
        cgutils.do_boundscheck(context, builder, last, array.nitems)
    return builder.bitcast(builder.gep(array.data, [args[1]]), kind.as_pointer())


@intrinsic
def element(typing: Any, array: Any, offset: Any) -> Lowering:
    """One number of a flattened, contiguous array of doubles."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(address_of(context, builder, signature, args, DOUBLE, INT64(1)))

    return types.float64(array, types.intp), emit


@intrinsic
def set_element(typing: Any, array: Any, offset: Any, value: Any) -> Lowering:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], address_of(context, builder, signature, args, DOUBLE, INT64(1)))

    return types.void(array, types.intp, types.float64), emit


@intrinsic
def fma(typing: Any, a: Any, b: Any, c: Any) -> Lowering:
    """a·b + c, in one instruction where the processor has it. For doubles, or for vectors."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = args[0].type
        is_vector = isinstance(kind, ir.VectorType)
        name = f"v{kind.count}{kind.element.intrinsic_name}" if is_vector else kind.intrinsic_name
        function = ir.FunctionType(kind, [kind] * 3)
        return builder.call(
            cgutils.get_or_insert_function(builder.module, function, f"llvm.fmuladd.{name}"), args
        )

    return a(a, a, a), emit


@intrinsic
def load_word(typing: Any, buffer: Any, offset: Any) -> Lowering:
    """The four bytes at any offset of a byte buffer, as a number."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = address_of(context, builder, signature, args, INT32, INT64(4))
        return builder.zext(builder.load(address, align=1), INT64)

    return types.int64(buffer, types.intp), emit


@intrinsic
def prefetch(typing: Any, array: Any, offset: Any) -> Lowering:
    """Start fetching an element into the cache. An offset out of range is harmless."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        address = builder.bitcast(builder.gep(data, [args[1]]), cgutils.voidptr_t)
        operands = [address, INT32(0), INT32(3), INT32(1)]  # Read, keep close, data.
        kind = ir.FunctionType(ir.VoidType(), [operand.type for operand in operands])
        builder.call(
            cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), operands
        )

    return types.void(array, types.intp), emit


@intrinsic
def copy_record(typing: Any, target: Any, source: Any) -> Lowering:
    """Numba's own assignment of a record copies it a byte at a time."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        cgutils.raw_memmove(builder, args[0], args[1], INT64(source.size), 1)

    return types.void(target, source), emit


@intrinsic
def bits_of(typing: Any, value: Any) -> Lowering:
    return types.int64(types.float64), lambda context, builder, _, args: builder.bitcast(
        args[0], INT64
    )


@intrinsic
def from_bits(typing: Any, bits: Any) -> Lowering:
    return types.float64(types.int64), lambda context, builder, _, args: builder.bitcast(
        args[0], DOUBLE
    )


@intrinsic
def trailing_zeros(typing: Any, bits: Any) -> Lowering:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], ir.IntType(1)(0))

    return types.int64(types.int64), emit


@intrinsic
def bit_length(typing: Any, bits: Any) -> Lowering:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.sub(INT64(64), builder.ctlz(args[0], ir.IntType(1)(0)))

    return types.int64(types.int64), emit


@intrinsic
def select(typing: Any, condition: Any, if_true: Any, if_false: Any) -> Lowering:
    """A choice made without a jump, for conditions that the processor cannot predict."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        choice = builder.select(*args)
        choice.set_metadata("unpredictable", builder.module.add_metadata([]))
        return choice

    kind = types.float64 if isinstance(if_true, types.Float) else types.int64
    return kind(types.boolean, kind, kind), emit
