"""Two quick tests in small integers, which rule out most pairs before they are measured in doubles.

The *grid* serves the Euclidean distance over many attributes. Points are rounded to 16-bit integers, where
`|x - y|² = |x|² + |y|² - 2 x·y` is exact, and one instruction takes 32 of its products. Rounding moves a
distance by at most the grid's `slack`, which the limits allow for.

*Nominal bytes* bound the number of nominal mismatches. A value sets one bit of a byte, and a missing
value all eight. Values whose bytes share no bit differ. Others may differ too, so the count is never too high.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, register_jitable

from rsdb.kernels.compiler import call, kernel
from rsdb.kernels.simd import WIDTH, broadcast, least, load, store, zeros
from rsdb.kernels.tree import Tree, new_blocks

BATCH = 4  # So many points share each load of the other side's leaf.
MOST_COUNTED = 255  # A byte holds no more mismatches.
_FEWEST_NUMERIC = 5
_FEWEST_NOMINAL = 6
_LONGEST = 32_000  # Steps from the centre. No sum then overflows 32 bits.
_FINEST_LEAF = 30  # In slacks. A coarser grid would settle little.
_SAMPLE = 100
_ROUNDING = 1e-9  # Far more than doubles lose, as a share of a distance.
_INT16, _INT32, _INDEX = ir.IntType(16), ir.IntType(32), ir.IntType(64)
_BYTES = ir.VectorType(ir.IntType(8), WIDTH)


class Grid(NamedTuple):
    """Points on the grid, as [leaf, row, lane]. A row has two attributes, and the last half the squared length."""

    targets: np.ndarray
    sources: np.ndarray
    steps_per_unit: float
    slack: float  # In steps.
    has_outliers: bool  # They are pulled in to the grid's edge, which can only shorten a distance.


NO_GRID = Grid(np.empty((0, 0, 0), np.int32), np.empty((0, 0, 0), np.int32), 0.0, 0.0, False)


def quantize(targets: Tree, sources: Tree, is_euclidean: bool) -> Grid:
    """Put both trees on a grid. Return `NO_GRID` unless all coordinates are numbers of a moderate size."""
    width, trees = targets.points.shape[1], [sources] if targets is sources else [targets, sources]
    sides = (side for tree in trees for side in tree.branches)
    if not (is_euclidean and width >= _FEWEST_NUMERIC and all((abs(side) < 1e15).all() for side in sides)):
        return NO_GRID
    larger = max(trees, key=lambda tree: len(tree.order))
    centre = np.median(larger.points[:: len(larger.points) // _SAMPLE + 1, :, 0], axis=0)
    distances = np.concatenate([call(_farthest, tree.points, centre) for tree in trees])
    diagonals = np.linalg.norm(larger.leaves.high - larger.leaves.low, axis=1).ravel()[: len(larger.points)]
    coarsest = np.median(diagonals) * _LONGEST / (_FINEST_LEAF * width**0.5)
    longest = float(distances.max() if distances.max() <= coarsest else 2 * np.median(distances))
    if not 1e-100 < longest <= coarsest:
        return NO_GRID
    grids, scale = [new_blocks(len(tree.order), (width + 1) // 2 + 1, np.int32) for tree in trees], _LONGEST / longest
    moved = [call(_round, tree.points, centre, scale, grid) for tree, grid in zip(trees, grids, strict=True)]
    return Grid(grids[0], grids[-1], scale, moved[0] + moved[-1] + 0.01, bool(longest < distances.max()))


@register_jitable
def loose_limit(grid: Grid, distance: float) -> int:
    """Return the limit under which every pair within that distance passes."""
    steps = min(max(distance, 0.0) * grid.steps_per_unit * (1 + _ROUNDING) + grid.slack, 2.0**16 - 1)
    return int(steps * steps / 2)


@register_jitable
def tight_limit(grid: Grid, distance: float) -> int:
    """Return the limit under which only pairs within that distance pass. Halving two lengths loses up to 1."""
    steps = min(distance * grid.steps_per_unit * (1 - _ROUNDING) - grid.slack, 2.0**16 - 1)
    return int(steps * steps / 2) - 1 if steps > 0 and not grid.has_outliers else -2


@kernel
def _farthest(blocks: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """Return how far each leaf's farthest point is from the centre."""
    distances = np.empty(len(blocks))
    for leaf in range(len(blocks)):
        distances[leaf] = np.sqrt(-least(0.0 - _squares(blocks, leaf, centre)))
    return distances


@register_jitable
def _squares(blocks: np.ndarray, leaf: int, centre: np.ndarray) -> Any:
    squares = zeros()
    for j in range(len(centre)):
        gap = load(blocks, leaf * len(centre) + j) - centre[j]
        squares = squares + gap * gap
    return squares


@kernel
def _round(blocks: np.ndarray, centre: np.ndarray, scale: float, grid: np.ndarray) -> float:
    """Fill the grid, and return the farthest that rounding has moved a point."""
    scales, squares, errors, most = np.empty(WIDTH), np.empty(WIDTH), np.empty(WIDTH), 0.0
    for leaf in range(len(blocks)):
        store(squares, 0, _squares(blocks, leaf, centre))
        for lane in range(WIDTH):
            scales[lane] = min(scale, _LONGEST / np.sqrt(squares[lane]))
        grid[leaf], squares[:], errors[:] = 0, 0.0, 0.0
        for j in range(len(centre)):
            values, row, middle, shift = blocks[leaf, j], grid[leaf, j // 2], centre[j], j % 2 * 16
            for lane in range(WIDTH):
                exact = (values[lane] - middle) * scales[lane]
                steps = np.rint(exact)
                row[lane] |= (np.int32(steps) & 0xFFFF) << shift
                squares[lane] += steps * steps
                errors[lane] += (exact - steps) * (exact - steps)
        for lane in range(WIDTH):
            grid[leaf, -1, lane], most = np.int32(squares[lane] / 2), max(most, errors[lane])
    return np.sqrt(most)


def _paired_products(builder: Any, a: Any, b: Any) -> Any:
    """In each lane, take the dot product of two pairs of 16-bit integers. LLVM makes one instruction of this."""
    count = a.type.count
    halves, widened = ir.VectorType(_INT16, 2 * count), ir.VectorType(_INT32, 2 * count)
    products = builder.mul(*(builder.sext(builder.bitcast(each, halves), widened) for each in (a, b)))
    picks = (ir.Constant(a.type, list(range(first, 2 * count, 2))) for first in (0, 1))
    return builder.add(*(builder.shuffle_vector(products, products, pick) for pick in picks))


@intrinsic
def within_limits(
    _: Any, targets: Any, leaf: Any, batch: Any, sources: Any, source_leaf: Any, limits: Any, out: Any
) -> Any:
    """For each lane `batch[i]` of a leaf, set `out[i]` to the points of another leaf that are within its limit."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        xs, batch, ys, limits, out = (
            context.make_array(signature.args[i])(context, builder, values[i]) for i in (0, 2, 3, 5, 6)
        )
        rows = builder.extract_value(ys.shape, 1)
        last = builder.sub(rows, _INDEX(1))
        members = [builder.load(builder.gep(batch.data, [_INDEX(i)])) for i in range(BATCH)]
        # So many sources at a time that the batch's sums fill half of the registers.
        size, registers = (16, 4) if "+avx512bw" in context.codegen().magic_tuple()[2] else (8, 2)
        register = ir.VectorType(_INT32, size)

        def cell(array: Any, block: Any, j: Any, lane: Any) -> Any:
            row = builder.mul(builder.add(builder.mul(block, rows), j), _INDEX(WIDTH))
            return builder.gep(array.data, [builder.add(row, lane)])

        def target(j: Any, lane: Any) -> Any:
            return builder.load(cell(xs, values[1], j, lane))

        def source(j: Any, first: Any) -> Any:
            return builder.load(builder.bitcast(cell(ys, values[4], j, first), register.as_pointer()), align=4)

        masks = [cgutils.alloca_once_value(builder, _INDEX(0)) for _ in members]
        rooms = [builder.sub(target(last, lane), builder.load(builder.gep(limits.data, [lane]))) for lane in members]
        with cgutils.for_range_slice(builder, _INDEX(0), _INDEX(WIDTH), _INDEX(size * registers)) as (start, _):
            firsts = [builder.add(start, _INDEX(size * part)) for part in range(registers)]
            begun = [builder.sub(ir.Constant(register, None), source(last, first)) for first in firsts]
            sums = [[cgutils.alloca_once_value(builder, each) for each in begun] for _ in members]
            with cgutils.for_range(builder, last) as loop:
                columns = [source(loop.index, first) for first in firsts]
                for lane, totals in zip(members, sums, strict=True):
                    factor = broadcast(builder, target(loop.index, lane), size)
                    for column, total in zip(columns, totals, strict=True):
                        builder.store(
                            builder.add(builder.load(total), _paired_products(builder, factor, column)), total
                        )
            for totals, room, mask in zip(sums, rooms, masks, strict=True):
                for first, total in zip(firsts, totals, strict=True):
                    passes = builder.icmp_signed(">=", builder.load(total), broadcast(builder, room, size))
                    passes = builder.shl(builder.zext(builder.bitcast(passes, ir.IntType(size)), _INDEX), first)
                    builder.store(builder.or_(builder.load(mask), passes), mask)
        for i, mask in enumerate(masks):
            builder.store(builder.load(mask), builder.gep(out.data, [_INDEX(i)]))

    return types.none(targets, types.int64, batch, sources, types.int64, limits, out), generate


def nominal_bytes(tree: Tree, caps: np.ndarray) -> np.ndarray:
    """Pack the nominal coordinates, which have a cap, as [leaf, attribute, lane]. If they are few, pack none."""
    nominal = np.flatnonzero(caps < np.inf)[:MOST_COUNTED]
    packed = np.empty((len(tree.points), len(nominal) if len(nominal) >= _FEWEST_NOMINAL else 0, WIDTH), np.uint8)
    for number in range(packed.shape[1]):
        codes = tree.points[:, nominal[number]] / caps[nominal[number]]
        missing = np.isnan(codes)
        packed[:, number] = np.where(missing, 0xFF, 1 << (np.where(missing, 0, codes).astype(np.int64) & 7))
    return packed


@intrinsic
def within_mismatches(_: Any, targets: Any, leaf: Any, lane: Any, sources: Any, source_leaf: Any, allowed: Any) -> Any:
    """Return the sources of a leaf that may have no more than `allowed` mismatches with one target."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        xs, ys = (context.make_array(signature.args[i])(context, builder, values[i]) for i in (0, 3))
        width, none = builder.extract_value(ys.shape, 1), ir.Constant(_BYTES, None)

        def row(array: Any, block: Any, j: Any) -> Any:
            return builder.gep(array.data, [builder.mul(builder.add(builder.mul(block, width), j), _INDEX(WIDTH))])

        total = cgutils.alloca_once_value(builder, none)
        with cgutils.for_range(builder, width) as loop:
            x = broadcast(builder, builder.load(builder.gep(row(xs, values[1], loop.index), [values[2]])))
            y = builder.load(builder.bitcast(row(ys, values[4], loop.index), _BYTES.as_pointer()), align=1)
            differs = builder.icmp_unsigned("==", builder.and_(x, y), none)
            builder.store(builder.add(builder.load(total), builder.zext(differs, _BYTES)), total)
        limit = broadcast(builder, builder.trunc(values[5], ir.IntType(8)))
        return builder.bitcast(builder.icmp_unsigned("<=", builder.load(total), limit), _INDEX)

    return types.int64(targets, types.int64, types.int64, sources, types.int64, types.int64), generate
