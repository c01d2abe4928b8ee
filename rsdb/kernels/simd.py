"""64 numbers as one Numba value, which stays in vector registers.

Left to itself, the compiler vectorises a loop over a leaf only some of the time. With a `Vector` the
kernel says so outright, and a penalty that was written for NumPy arrays compiles unchanged.
64 doubles would fill all of AVX2's registers, so the hottest loops take them a *strip* at a time.
A *lane* is one position in a vector. A set of lanes is held as the bits of an integer.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_jitable, register_model

from rsdb.kernels.rule import or_zero

WIDTH = 64
STRIP_BYTES = 256
_DOUBLES, _FLAGS = ir.VectorType(ir.DoubleType(), WIDTH), ir.VectorType(ir.IntType(1), WIDTH)


class Vector(types.Type):
    """A vector of floating-point numbers, or the mask that comparing two gives. In sums, a mask counts as 0 or 1."""

    def __init__(self, number: Any, is_mask: bool = False, width: int = WIDTH) -> None:
        self.number, self.is_mask, self.width = number, is_mask, width
        super().__init__(f"{'Mask' if is_mask else 'Vector'}[{number}, {width}]")


_DOUBLE_VECTOR = Vector(types.float64)


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        element = ir.IntType(1) if kind.is_mask else manager.lookup(kind.number).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, kind.width))


def broadcast(builder: Any, value: Any, width: int = WIDTH) -> Any:
    empty, lane = ir.Constant(ir.VectorType(value.type, width), None), ir.IntType(32)
    first = builder.insert_element(empty, value, lane(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(lane, width), None))


def _operation(build: Callable[..., Any], gives_mask: bool = False) -> Any:
    """Make an intrinsic of two operands. Each is a vector, a mask, or one number for all lanes."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def everywhere(value: Any, kind: Any) -> Any:
            result = signature.return_type
            return broadcast(builder, context.cast(builder, value, kind, result.number), result.width)

        def as_vector(value: Any, kind: Any) -> Any:
            if not isinstance(kind, Vector):
                return everywhere(value, kind)
            # A sum with -0.0 is the other operand whatever that is, so adding a mask becomes one masked add.
            off, on = (everywhere(ir.DoubleType()(number), types.float64) for number in (-0.0, 1.0))
            return builder.select(value, on, off) if kind.is_mask else value

        return build(builder, *map(as_vector, values, signature.args, strict=False))

    def typed(_: Any, a: Any, b: Any) -> Any:
        vector = a if isinstance(a, Vector) else b
        return Vector(vector.number, gives_mask, vector.width)(a, b), generate

    return intrinsic(typed)


def _call(builder: Any, name: str, *values: Any) -> Any:
    vector = values[0].type
    signature, suffix = (
        ir.FunctionType(vector, [vector] * len(values)),
        f"v{vector.count}{vector.element.intrinsic_name}",
    )
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}"), values)


def _define(symbol: Any, operation: Any) -> None:
    @overload(symbol)
    def on_vectors(a, b):  # type: ignore[no-untyped-def]
        return (lambda a, b: operation(a, b)) if isinstance(a, Vector) or isinstance(b, Vector) else None


larger = _operation(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
"""In each lane `a` if it is above `b`, else `b`."""
lesser = _operation(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))
_absolute = _operation(lambda builder, a, _: _call(builder, "fabs", a))
_either = intrinsic(lambda _, a, b: (a(a, b), lambda _, builder, __, values: builder.or_(*values)))

_define(operator.add, _operation(ir.IRBuilder.fadd))
_define(operator.sub, _operation(ir.IRBuilder.fsub))
_define(operator.mul, _operation(ir.IRBuilder.fmul))
_define(operator.pow, _operation(lambda builder, a, b: _call(builder, "pow", a, b)))
_define(operator.lt, _operation(lambda builder, a, b: builder.fcmp_ordered("<", a, b), gives_mask=True))
_define(operator.le, _operation(lambda builder, a, b: builder.fcmp_ordered("<=", a, b), gives_mask=True))
_define(operator.gt, _operation(lambda builder, a, b: builder.fcmp_ordered(">", a, b), gives_mask=True))
_define(operator.or_, _either)
overload(abs)(lambda a: (lambda a: _absolute(a, 0.0)) if isinstance(a, Vector) else None)
overload(or_zero)(lambda size: lambda size: larger(size, 0.0))


def _address(context: Any, builder: Any, signature: Any, values: Any, vector: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.gep(builder.bitcast(data, vector.as_pointer()), [values[1]])


def _zeros(context: Any, _: Any, signature: Any, __: Any) -> Any:
    return ir.Constant(context.get_value_type(signature.return_type), None)


def _load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    vector = context.get_value_type(signature.return_type)
    return builder.load(_address(context, builder, signature, values, vector), align=4)


def _strip(array: Any) -> Vector:
    return Vector(array.dtype, width=8 * STRIP_BYTES // array.dtype.bitwidth)


@intrinsic
def zeros(_: Any) -> Any:
    return _DOUBLE_VECTOR(), _zeros


@intrinsic
def load(_: Any, array: Any, run: Any) -> Any:
    """Return the `run`-th 64 numbers of a contiguous array."""
    return Vector(array.dtype)(array, types.int64), _load


@intrinsic
def zero_strip(_: Any, array: Any) -> Any:
    return _strip(array)(array), _zeros


@intrinsic
def load_strip(_: Any, array: Any, run: Any) -> Any:
    """Return the `run`-th strip of a contiguous array."""
    return _strip(array)(array, types.int64), _load


@intrinsic
def strip_width(_: Any, array: Any) -> Any:
    return types.int64(array), lambda *_: ir.IntType(64)(_strip(array).width)


@intrinsic
def store(_: Any, array: Any, run: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, signature, values, _DOUBLES), align=8)

    return types.none(array, types.int64, _DOUBLE_VECTOR), generate


@intrinsic
def add_where(_: Any, array: Any, run: Any, chosen: Any, amount: Any) -> Any:
    """Add `amount` to those of the `run`-th 64 int32s of an array whose bit in `chosen` is set."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        amounts = broadcast(builder, values[3])
        address = _address(context, builder, signature, values, amounts.type)
        # Not a masked store, which is slow on many processors.
        amounts = builder.select(builder.bitcast(values[2], _FLAGS), amounts, ir.Constant(amounts.type, None))
        builder.store(builder.add(builder.load(address, align=4), amounts), address, align=4)

    return types.none(array, types.int64, types.int64, types.int32), generate


@intrinsic
def bits(_: Any, mask: Any) -> Any:
    """Return a mask as an integer, with lane 0 in the lowest bit."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.zext(builder.bitcast(values[0], ir.IntType(mask.width)), ir.IntType(WIDTH))

    return types.int64(mask), generate


@intrinsic
def least(_: Any, vector: Any) -> Any:
    """Return the smallest number of a vector."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind, name = ir.FunctionType(ir.DoubleType(), [_DOUBLES]), f"llvm.vector.reduce.fmin.v{WIDTH}f64"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values, fastmath=("nnan",))

    return types.float64(_DOUBLE_VECTOR), generate


@intrinsic
def lowest_bit(_: Any, chosen: Any) -> Any:
    return types.int64(types.int64), lambda _, builder, __, values: builder.cttz(values[0], ir.IntType(1)(0))


@intrinsic
def count_bits(_: Any, chosen: Any) -> Any:
    return types.int64(types.int64), lambda _, builder, __, values: builder.ctpop(values[0])


@register_jitable
def low_bits(count: int) -> int:
    """Return an integer with its lowest `count` bits set, or all 64. They are the lanes in use in a partial block."""
    return -1 if count >= WIDTH else (1 << count) - 1
