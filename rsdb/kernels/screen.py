"""A quick test that rules out most far pairs under the Euclidean distance, for many attributes.

`|x - y|² = |x|² + |y|² - 2 x·y` takes one single-precision multiply-add per attribute. Its rounding
is allowed for, so that no near pair is ever ruled out, and a pair that it leaves in doubt is measured in doubles.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, register_jitable

from rsdb.kernels.lanes import WIDTH, broadcast
from rsdb.kernels.tree import Tree, new_blocks

GROUP = 4  # Targets that share each load of the sources.
FEWEST_ATTRIBUTES = 5


class Screen(NamedTuple):
    """Centred points as [leaf, attribute, lane], with one more row: -1/2 the squared length, less its `margin`."""

    targets: np.ndarray
    sources: np.ndarray
    margin: float
    doubt: float  # The most by which a squared distance can be above what the screen makes of it.


def prepare(targets: Tree, sources: Tree, is_euclidean: bool) -> Screen:
    """An empty screen, unless all coordinates are numbers whose squares single precision holds."""
    width, boxes = targets.points.shape[1], [*targets.branches, *sources.branches]
    if not (is_euclidean and width >= FEWEST_ATTRIBUTES and all((abs(side) < 1e15).all() for side in boxes)):
        return Screen(np.empty((0, 0, 0), np.float32), np.empty((0, 0, 0), np.float32), 0.0, 0.0)
    centre = sources.points[:, :, 0].mean(axis=0)[:, None]
    margin = 4 * (width + 8) * 2.0**-24  # Twice what the roundings can come to, as a share of the squares.
    ys = _singles(sources.points, centre, margin)
    xs = ys if targets is sources else _singles(targets.points, centre, margin)
    return Screen(xs, ys, margin, -4 * margin * (float(xs[:, -1].min()) + float(ys[:, -1].min())) + 1e-30)


@register_jitable
def limit_for(square: float, margin: float) -> float:
    """The limit under which no pair within that squared distance is ruled out."""
    return square * (1 + 1e-11 + margin) + 1e-30  # Smaller squares are lost in single precision.


def _singles(blocks: np.ndarray, centre: np.ndarray, margin: float) -> np.ndarray:
    leaves, width, _ = blocks.shape
    singles = new_blocks(leaves * WIDTH, width + 1, np.float32)
    centred = np.subtract(blocks, centre, out=singles[:, :-1], casting="same_kind")
    singles[:, -1] = np.einsum("bjl,bjl->bl", centred, centred) * np.float32(1 - margin) * np.float32(-0.5)
    return singles


@intrinsic
def passing(_: Any, targets: Any, leaf: Any, group: Any, sources: Any, source_leaf: Any, limits: Any, out: Any) -> Any:
    """For each lane `group[i]` of a leaf: in `out[i]`, the sources whose squared distance may be within its limit."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        xs, group, ys, limits, out = (
            context.make_array(signature.args[i])(context, builder, values[i]) for i in (0, 2, 3, 5, 6)
        )
        index, rows = ir.IntType(64), builder.extract_value(ys.shape, 1)
        width = builder.sub(rows, index(1))
        lanes = [builder.load(builder.gep(group.data, [index(i)])) for i in range(GROUP)]

        def row(array: Any, block: Any, j: Any) -> Any:
            return builder.gep(array.data, [builder.mul(builder.add(builder.mul(block, rows), j), index(WIDTH))])

        def target(j: Any, lane: Any) -> Any:
            return builder.load(builder.gep(row(xs, values[1], j), [lane]))

        # So many sources at a time that the group's sums fill half of the registers.
        strip = WIDTH if "+avx512f" in context.codegen().magic_tuple()[2] else WIDTH // 4
        singles = ir.VectorType(ir.FloatType(), strip)
        kind = ir.FunctionType(singles, [singles] * 3)
        multiply_add = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{strip}f32")
        masks = [cgutils.alloca_once_value(builder, index(0)) for _ in lanes]
        bounds = (builder.fptrunc(builder.load(builder.gep(limits.data, [lane])), ir.FloatType()) for lane in lanes)
        # Both sides are multiplied by -1/2, which is exact, and lets a tree serve as either.
        bounds = (builder.fmul(bound, ir.FloatType()(-0.5)) for bound in bounds)
        rooms = [builder.fsub(bound, target(width, lane)) for bound, lane in zip(bounds, lanes, strict=True)]

        def source(j: Any, first: Any) -> Any:
            address = builder.gep(row(ys, values[4], j), [first])
            return builder.load(builder.bitcast(address, singles.as_pointer()), align=4)

        with cgutils.for_range_slice(builder, index(0), index(WIDTH), index(strip)) as (first, _):
            sums = [cgutils.alloca_once_value(builder, source(width, first)) for _ in lanes]
            with cgutils.for_range(builder, width) as loop:
                column = source(loop.index, first)
                for lane, total in zip(lanes, sums, strict=True):
                    factor = broadcast(builder, target(loop.index, lane), strip)
                    builder.store(builder.call(multiply_add, [factor, column, builder.load(total)]), total)
            for total, room, mask in zip(sums, rooms, masks, strict=True):
                passes = builder.fcmp_ordered(">=", builder.load(total), broadcast(builder, room, strip))
                passes = builder.shl(builder.zext(builder.bitcast(passes, ir.IntType(strip)), index), first)
                builder.store(builder.or_(builder.load(mask), passes), mask)
        for i, mask in enumerate(masks):
            builder.store(builder.load(mask), builder.gep(out.data, [index(i)]))

    return types.none(targets, types.int64, group, sources, types.int64, limits, out), generate
