"""Sixteen floats as one value in numba code.

LLVM maps them to the processor's vector registers, whichever it has. Each lane's arithmetic is the
same wherever it stands, so no result depends on what else is in the batch. Nothing checks bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_model

from .machine import LANES

_VECTOR, _WHOLE = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(ir.IntType(32), LANES)
intrinsic: Any = extending.intrinsic  # Callers leave out the first argument, which numba gives.
_FUSED = ("contract",)  # A product and a sum may become one instruction.


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Lanes) -> None:
        super().__init__(manager, kind, _VECTOR)


def _as_lanes(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    """A number fills every lane."""
    if isinstance(kind, _Lanes):
        return value
    number = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(_VECTOR(None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _WHOLE(None))


def _address(context: Any, builder: Any, signature: Any, values: list[Any]) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.gep(data, [context.cast(builder, values[1], signature.args[1], types.intp)])


def _is_flat(array: Any) -> bool:
    return array.dtype in (types.float32, types.int32) and array.layout == "C"


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    """The floats from this place of the flattened array."""

    def emit(context: Any, builder: Any, signature: Any, values: list[Any]) -> Any:
        address = _address(context, builder, signature, values)
        return builder.load(builder.bitcast(address, _VECTOR.as_pointer()), align=4)

    return (_Lanes()(array, offset), emit) if _is_flat(array) else None


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Have the processor fetch what `load` will soon read."""

    def emit(context: Any, builder: Any, signature: Any, values: list[Any]) -> None:
        address = _address(context, builder, signature, values)
        whole = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, whole, whole, whole])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, whole(0), whole(2), whole(1)])  # data, to be read

    return (types.none(array, offset), emit) if _is_flat(array) else None


@intrinsic
def spread(_: Any, array: Any, offset: Any) -> Any:
    """One float of the flattened array, in every lane."""

    def emit(context: Any, builder: Any, signature: Any, values: list[Any]) -> Any:
        number = builder.load(_address(context, builder, signature, values))
        return _as_lanes(context, builder, number, types.float32)

    return (_Lanes()(array, offset), emit) if _is_flat(array) else None


@intrinsic
def store(_: Any, array: Any, offset: Any, lanes: Any) -> Any:
    """Write the lanes, or one number in all of them, at this place of the flattened array."""

    def emit(context: Any, builder: Any, signature: Any, values: list[Any]) -> None:
        address = builder.bitcast(
            _address(context, builder, signature, values), _VECTOR.as_pointer()
        )
        builder.store(_as_lanes(context, builder, values[2], lanes), address, align=4)

    return (types.none(array, offset, lanes), emit) if _is_flat(array) else None


@intrinsic
def filled(_: Any, number: Any) -> Any:
    """One number in every lane."""
    return _Lanes()(number), lambda c, builder, _, values: _as_lanes(c, builder, values[0], number)


@intrinsic
def is_rounded(_: Any, matrix: Any) -> Any:
    """Whether each of its lanes holds two 16-bit integers, and not one float."""
    return types.boolean(matrix), lambda *_: ir.IntType(1)(matrix.dtype == types.int32)


@intrinsic
def store_rounded(_: Any, array: Any, offset: Any, lanes: Any) -> Any:
    """As 16-bit integers, which take the place of half as many floats."""

    def emit(context: Any, builder: Any, signature: Any, values: list[Any]) -> None:
        # The sum has no fraction left, and its low bits are the rounded value's.
        bits = builder.bitcast(builder.fadd(values[2], _VECTOR([1.5 * 2**23] * LANES)), _WHOLE)
        short = builder.trunc(bits, ir.VectorType(ir.IntType(16), LANES))
        address = _address(context, builder, signature, values)
        builder.store(short, builder.bitcast(address, short.type.as_pointer()), align=4)

    return types.none(array, offset, lanes), emit


@intrinsic
def add_product(_: Any, matrix: Any, sums: Any, a: Any, b: Any) -> Any:
    """If `matrix` is rounded, a lane of `sums` is an integer, and gets both of its products."""

    def emit(context: Any, builder: Any, signature: Any, values: list[Any]) -> Any:
        if matrix.dtype == types.float32:
            return builder.fadd(values[1], builder.fmul(*values[2:], flags=_FUSED), flags=_FUSED)
        short, wide = (ir.VectorType(ir.IntType(bits), 2 * LANES) for bits in (16, 32))
        both = builder.mul(*(builder.sext(builder.bitcast(v, short), wide) for v in values[2:]))
        halves = (_WHOLE(list(range(first, 2 * LANES, 2))) for first in (0, 1))
        pairs = builder.add(*(builder.shuffle_vector(both, both, half) for half in halves))
        return builder.bitcast(builder.add(builder.bitcast(values[1], _WHOLE), pairs), _VECTOR)

    return sums(matrix, sums, a, b), emit


@intrinsic
def summed(_: Any, matrix: Any, sums: Any) -> Any:
    """The result of `add_product` as floats."""

    def emit(context: Any, builder: Any, signature: Any, values: list[Any]) -> Any:
        if matrix.dtype == types.float32:
            return values[1]
        return builder.sitofp(builder.bitcast(values[1], _WHOLE), _VECTOR)

    return sums(matrix, sums), emit


def _define(function: Callable, instruction: Callable[[Any, Any, Any], Any]) -> None:
    """Let a function of two arguments take lanes, or lanes and a number."""

    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: list[Any]) -> Any:
            pairs = zip(values, signature.args, strict=True)
            return instruction(builder, *(_as_lanes(context, builder, *pair) for pair in pairs))

        return _Lanes()(a, b), emit

    @overload(function)
    def choose(a, b):  # type: ignore[no-untyped-def]  # numba wants the signature of the result
        return (lambda a, b: apply(a, b)) if _Lanes() in (a, b) else None


_define(operator.add, lambda builder, a, b: builder.fadd(a, b, flags=_FUSED))
_define(operator.sub, lambda builder, a, b: builder.fsub(a, b, flags=_FUSED))
_define(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=_FUSED))
_define(operator.truediv, lambda builder, a, b: builder.fdiv(a, b))
_define(min, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), b, a))
_define(max, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), b, a))
