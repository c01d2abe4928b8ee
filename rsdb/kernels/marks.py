"""A quick test that rules out pairs with too many nominal mismatches, at one byte for each value.

A value is one bit of its byte, and a missing one all eight. Values whose bytes share no bit differ.
Others may too, so the count is never too high, and what passes is measured.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from rsdb.kernels.simd import WIDTH, broadcast
from rsdb.kernels.tree import Tree

FEWEST_ATTRIBUTES = 6
MOST_COUNTED = 255  # What a byte holds.
_BYTES = ir.VectorType(ir.IntType(8), WIDTH)


def prepare(tree: Tree, caps: np.ndarray) -> np.ndarray:
    """The nominal coordinates, which are those with a cap, as [leaf, attribute, lane]. None, if they are few."""
    nominal = np.flatnonzero(caps < np.inf)[:MOST_COUNTED]
    marks = np.empty((len(tree.points), len(nominal) if len(nominal) >= FEWEST_ATTRIBUTES else 0, WIDTH), np.uint8)
    for number in range(marks.shape[1]):
        codes = tree.points[:, nominal[number]] / caps[nominal[number]]
        missing = np.isnan(codes)
        marks[:, number] = np.where(missing, 0xFF, 1 << (np.where(missing, 0, codes).astype(np.int64) & 7))
    return marks


@intrinsic
def matching(_: Any, targets: Any, leaf: Any, lane: Any, sources: Any, source_leaf: Any, allowed: Any) -> Any:
    """The sources of a leaf that may have no more than `allowed` mismatches with one target."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        xs, ys = (context.make_array(signature.args[i])(context, builder, values[i]) for i in (0, 3))
        index, width, none = ir.IntType(64), builder.extract_value(ys.shape, 1), ir.Constant(_BYTES, None)

        def row(array: Any, block: Any, j: Any) -> Any:
            return builder.gep(array.data, [builder.mul(builder.add(builder.mul(block, width), j), index(WIDTH))])

        total = cgutils.alloca_once_value(builder, none)
        with cgutils.for_range(builder, width) as loop:
            x = broadcast(builder, builder.load(builder.gep(row(xs, values[1], loop.index), [values[2]])))
            y = builder.load(builder.bitcast(row(ys, values[4], loop.index), _BYTES.as_pointer()), align=1)
            differs = builder.icmp_unsigned("==", builder.and_(x, y), none)
            builder.store(builder.add(builder.load(total), builder.zext(differs, _BYTES)), total)
        limit = broadcast(builder, builder.trunc(values[5], ir.IntType(8)))
        return builder.bitcast(builder.icmp_unsigned("<=", builder.load(total), limit), index)

    return types.int64(targets, types.int64, types.int64, sources, types.int64, types.int64), generate
