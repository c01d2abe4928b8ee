"""64 doubles as one Numba value, which stays in vector registers.

Left to itself, the compiler vectorises a loop over a leaf only some of the time. With `Lanes` the
kernel says so outright, and a penalty that was written for NumPy arrays compiles unchanged.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from rsdb.kernels.rule import or_zero

WIDTH = 64
_DOUBLES, _FLAGS = ir.VectorType(ir.DoubleType(), WIDTH), ir.VectorType(ir.IntType(1), WIDTH)
_ZEROS = ir.Constant(_DOUBLES, None)


class Vector(types.Type):
    """`Lanes`, or the `Mask` that comparing them gives. In arithmetic a mask counts as 0 or 1."""


Lanes, Mask = Vector("Lanes"), Vector("Mask")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        super().__init__(manager, kind, _DOUBLES if kind == Lanes else _FLAGS)


def broadcast(builder: Any, value: Any) -> Any:
    empty, lane = ir.Constant(ir.VectorType(value.type, WIDTH), None), ir.IntType(32)
    first = builder.insert_element(empty, value, lane(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(lane, WIDTH), None))


def _operation(result: Vector, build: Callable[..., Any]) -> Any:
    """An intrinsic of two operands, each of them lanes, a mask or a number for every lane."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def as_lanes(value: Any, kind: Any) -> Any:
            if kind == Mask:
                return builder.select(value, broadcast(builder, ir.DoubleType()(1)), _ZEROS)
            if kind == Lanes:
                return value
            return broadcast(builder, context.cast(builder, value, kind, types.float64))

        return build(builder, *map(as_lanes, values, signature.args))

    return intrinsic(lambda _, a, b: (result(a, b), generate))


def _call(builder: Any, name: str, *values: Any) -> Any:
    signature = ir.FunctionType(_DOUBLES, [_DOUBLES] * len(values))
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.v{WIDTH}f64")
    return builder.call(function, values)


def _define(symbol: Any, operation: Any) -> None:
    @overload(symbol)
    def on_vectors(a, b):  # type: ignore[no-untyped-def]
        return (lambda a, b: operation(a, b)) if isinstance(a, Vector) or isinstance(b, Vector) else None


larger = _operation(Lanes, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
"""In each lane `a` if it is above `b`, else `b`."""
lesser = _operation(Lanes, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
_absolute = _operation(Lanes, lambda builder, a, _: _call(builder, "fabs", a))
_either = intrinsic(lambda _, a, b: (Mask(Mask, Mask), lambda _, builder, __, values: builder.or_(*values)))

_define(operator.add, _operation(Lanes, ir.IRBuilder.fadd))
_define(operator.sub, _operation(Lanes, ir.IRBuilder.fsub))
_define(operator.mul, _operation(Lanes, ir.IRBuilder.fmul))
_define(operator.pow, _operation(Lanes, lambda builder, a, b: _call(builder, "pow", a, b)))
_define(operator.lt, _operation(Mask, lambda builder, a, b: builder.fcmp_ordered("<", a, b)))
_define(operator.le, _operation(Mask, lambda builder, a, b: builder.fcmp_ordered("<=", a, b)))
_define(operator.gt, _operation(Mask, lambda builder, a, b: builder.fcmp_ordered(">", a, b)))
_define(operator.or_, _either)
overload(abs)(lambda a: (lambda a: _absolute(a, 0.0)) if a == Lanes else None)
overload(or_zero)(lambda size: lambda size: larger(size, 0.0))


def _address(context: Any, builder: Any, signature: Any, values: Any, element: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.gep(builder.bitcast(data, ir.VectorType(element, WIDTH).as_pointer()), [values[1]])


@intrinsic
def zeros(_: Any) -> Any:
    return Lanes(), lambda *_: _ZEROS


@intrinsic
def load(_: Any, array: Any, run: Any) -> Any:
    """The `run`-th 64 doubles of a contiguous array."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values, ir.DoubleType()), align=8)

    return Lanes(array, types.int64), generate


@intrinsic
def add_where(_: Any, array: Any, run: Any, chosen: Any, amount: Any) -> Any:
    """Add `amount` to those of the `run`-th 64 int32s of an array whose bit in `chosen` is set."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, signature, values, ir.IntType(32))
        before = builder.load(address, align=4)
        after = builder.add(before, broadcast(builder, values[3]))
        builder.store(builder.select(builder.bitcast(values[2], _FLAGS), after, before), address, align=4)

    return types.none(array, types.int64, types.int64, types.int32), generate


@intrinsic
def bits(_: Any, mask: Any) -> Any:
    """A mask as an integer, with lane 0 in the lowest bit."""
    return types.int64(Mask), lambda _, builder, __, values: builder.bitcast(values[0], ir.IntType(WIDTH))


@intrinsic
def least(_: Any, lanes: Any) -> Any:
    """The smallest lane."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind, name = ir.FunctionType(ir.DoubleType(), [_DOUBLES]), f"llvm.vector.reduce.fmin.v{WIDTH}f64"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values, fastmath=("nnan",))

    return types.float64(Lanes), generate


@intrinsic
def lowest_bit(_: Any, chosen: Any) -> Any:
    return types.int64(types.int64), lambda _, builder, __, values: builder.cttz(values[0], ir.IntType(1)(0))


@intrinsic
def count_bits(_: Any, chosen: Any) -> Any:
    return types.int64(types.int64), lambda _, builder, __, values: builder.ctpop(values[0])
