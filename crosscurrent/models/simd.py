"""Sixteen float32s as one value, for kernels. LLVM maps them to whatever vector registers the processor has.

Its own vectoriser does not serve here: the loops are a few steps long, and it cannot tell that the arrays are distinct.
Nothing is bounds-checked, so arrays are padded to whole lanes.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

from crosscurrent.models.jit import kernel_part

LANES = 16
ZERO, ONE = np.float32(0), np.float32(1)
_LOG_SERIES = tuple(map(np.float32, (0.9974442, -0.4712839, 0.2256685, -0.0587527)))  # ln(1 + x) / x on [0, 1]
intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic
_FLOATS, _INTEGERS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(ir.IntType(32), LANES)


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__("lanes")


@extending.register_model(_Lanes)
class _Model(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: _Lanes) -> None:
        super().__init__(manager, numba_type, _FLOATS)


_LANES = _Lanes()


def _lanes(numbers: Iterable[int]) -> ir.Constant:
    return _INTEGERS(list(numbers))


def _repeated(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
    first = builder.insert_element(ir.VectorType(value.type, LANES)(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _INTEGERS(None))


def _spread(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    """Return the arguments as lanes: a number fills all of them."""
    spread = []
    for kind, value in zip(signature.args, arguments, strict=True):
        if kind != _LANES:
            value = _repeated(builder, context.cast(builder, value, kind, types.float32))
        spread.append(value)
    return spread


def _element(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return builder.gep(context.make_array(signature.args[0])(context, builder, arguments[0]).data, [arguments[1]])


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    element = _element(context, builder, signature, arguments)
    return builder.bitcast(element, ir.VectorType(context.get_data_type(signature.args[0].dtype), LANES).as_pointer())


@intrinsic
def load(typing: Any, array: Any, start: Any) -> Any:
    """Load lanes from an array of float32 or uint8."""

    def emit(context: Any, builder: Any, *call: Any) -> Any:
        values = builder.load(_address(context, builder, *call), align=1)
        return builder.uitofp(values, _FLOATS) if array.dtype == types.uint8 else values

    return _LANES(array, types.intp), emit


@intrinsic
def store(typing: Any, array: Any, start: Any, values: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=1)

    return types.none(array, types.intp, _LANES), emit


@intrinsic
def prefetch(typing: Any, array: Any, start: Any) -> Any:
    """Have the processor fetch this part of an array, which is soon to be read. Any place is harmless."""

    def emit(context: Any, builder: Any, *call: Any) -> None:
        address, flag = builder.bitcast(_element(context, builder, *call), ir.IntType(8).as_pointer()), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, flag, flag, flag])
        builder.call(
            cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), [address, *map(flag, (0, 3, 1))]
        )

    return types.none(array, types.intp), emit


@intrinsic
def above(typing: Any, values: Any, limit: Any) -> Any:
    """Return an integer with a bit set for each lane that passes the limit."""

    def emit(context: Any, builder: Any, *call: Any) -> Any:
        passes = builder.fcmp_ordered(">", *_spread(context, builder, *call))
        return builder.zext(builder.bitcast(passes, ir.IntType(LANES)), ir.IntType(64))

    return types.int64(values, limit), emit


@intrinsic
def first_lane(typing: Any, bits: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(0))

    return types.int64(types.int64), emit


@intrinsic
def at_least(typing: Any, values: Any, limit: Any) -> Any:
    def emit(context: Any, builder: Any, *call: Any) -> Any:
        left, right = _spread(context, builder, *call)
        return builder.select(builder.fcmp_ordered(">", left, right), left, right)

    return _LANES(values, limit), emit


@intrinsic
def total(typing: Any, values: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.FloatType(), [ir.FloatType(), _FLOATS])
        reduce = cgutils.get_or_insert_function(builder.module, kind, f"llvm.vector.reduce.fadd.v{LANES}f32")
        return builder.call(reduce, [ir.FloatType()(0), *arguments], fastmath=["fast"])

    return types.float32(values), emit


@intrinsic
def unpack(typing: Any, value: Any) -> Any:
    """Return the exponent of a positive float32, and its mantissa in [1, 2). Takes lanes too."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        floats, integers = arguments[0].type, _INTEGERS if value == _LANES else ir.IntType(32)
        bits = builder.bitcast(arguments[0], integers)
        exponent = builder.sitofp(builder.sub(builder.ashr(bits, integers(23)), integers(127)), floats)
        mantissa = builder.bitcast(builder.or_(builder.and_(bits, integers(0x7FFFFF)), integers(0x3F800000)), floats)
        return context.make_tuple(builder, signature.return_type, [exponent, mantissa])

    kind = _LANES if value == _LANES else types.float32
    return types.UniTuple(kind, 2)(kind), emit


@kernel_part
def fast_log(value: Any) -> Any:
    """Return ln of a positive float32, or of lanes, to within 1e-4. Unlike C's, a loop over it is vectorised."""
    exponent, mantissa = unpack(value)
    x = mantissa - ONE
    a, b, c, d = _LOG_SERIES
    return exponent * np.float32(0.69314718) + x * (a + x * (b + x * (c + x * d)))


@intrinsic
def weigh_row(typing: Any, row: Any, factors: Any, sums: Any, beta: Any, skipped: Any) -> Any:
    """Return the sum of (row + beta) * factors but for one topic.

    Topic k is in lane k % LANES. `sums` gets the running sum down each lane, then that across the lanes' totals.
    """

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> ir.Value:
        row, factors, sums = (context.make_array(signature.args[i])(context, builder, values[i]) for i in range(3))
        zeros = _FLOATS(None)

        def block(array: Any, index: ir.Value) -> ir.Value:
            return builder.gep(
                builder.bitcast(array.data, ir.VectorType(array.data.type.pointee, LANES).as_pointer()), [index]
            )

        blocks = builder.udiv(row.nitems, row.nitems.type(LANES))
        total, topics = (cgutils.alloca_once_value(builder, start) for start in (zeros, _lanes(range(LANES))))
        with cgutils.for_range(builder, blocks) as loop:
            counts = builder.uitofp(builder.load(block(row, loop.index), align=2), zeros.type)
            smoothed = builder.fadd(counts, _repeated(builder, values[3]))
            weights = builder.fmul(smoothed, builder.load(block(factors, loop.index), align=4))
            is_skipped = builder.icmp_unsigned("==", builder.load(topics), _repeated(builder, values[4]))
            builder.store(builder.fadd(builder.load(total), builder.select(is_skipped, zeros, weights)), total)
            builder.store(builder.load(total), block(sums, loop.index), align=4)
            builder.store(builder.add(builder.load(topics), _lanes([LANES] * LANES)), topics)
        across = builder.load(total)
        for shift in (1, 2, 4, 8):
            shifted = builder.shuffle_vector(zeros, across, _lanes(range(LANES - shift, 2 * LANES - shift)))
            across = builder.fadd(across, shifted)
        builder.store(across, block(sums, blocks), align=4)
        return builder.extract_element(across, ir.IntType(32)(LANES - 1))

    return types.float32(row, factors, sums, types.float32, types.uint32), emit


def _define(operation: Callable[..., Any], instruction: str) -> None:
    """Define arithmetic between lanes, or between lanes and a number."""

    @extending.type_callable(operation)
    def type_of(typing: Any) -> Any:
        return lambda left, right: _LANES if _LANES in (left, right) else None

    def emit(context: Any, builder: Any, *call: Any) -> Any:
        return getattr(builder, instruction)(*_spread(context, builder, *call))

    for pair in ((_Lanes, _Lanes), (_Lanes, types.Number), (types.Number, _Lanes)):
        extending.lower_builtin(operation, *pair)(emit)


for _name in ("add", "sub", "mul"):
    _define(getattr(operator, _name), f"f{_name}")
    _define(getattr(operator, f"i{_name}"), f"f{_name}")
