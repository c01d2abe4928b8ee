"""A quick test that settles most pairs under the Euclidean distance, for many attributes.

Points are rounded to a grid of 16-bit integers, where `|x - y|² = |x|² + |y|² - 2 x·y` is exact, and one
instruction takes 32 of its products. Rounding moves a distance by at most the `slack`, which is allowed for.
A pair that this leaves in doubt is measured in doubles.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, register_jitable

from rsdb.kernels.compiler import kernel, ready
from rsdb.kernels.simd import WIDTH, broadcast, least, load, store, zeros
from rsdb.kernels.tree import Tree, new_blocks

GROUP = 4  # Targets that share each load of the sources.
FEWEST_ATTRIBUTES = 5
_LONGEST = 32_000  # Steps from the centre. No sum then overflows 32 bits.
_FINEST_LEAF = 30  # In slacks. A coarser grid would settle little.
_SAMPLE = 100
_ROUNDING = 1e-9  # Far more than doubles lose, as a share of a distance.
_INT16, _INT32, _INDEX = ir.IntType(16), ir.IntType(32), ir.IntType(64)


class Screen(NamedTuple):
    """Points on the grid, as [leaf, row, lane]. A row has two attributes, and the last half the squared length."""

    targets: np.ndarray
    sources: np.ndarray
    steps_per_unit: float
    slack: float  # In steps.
    has_outliers: bool  # They are pulled in to the grid's edge, which can only shorten a distance.


NO_SCREEN = Screen(np.empty((0, 0, 0), np.int32), np.empty((0, 0, 0), np.int32), 0.0, 0.0, False)


def prepare(targets: Tree, sources: Tree, is_euclidean: bool) -> Screen:
    """No screen, unless all coordinates are numbers of a moderate size."""
    width, trees = targets.points.shape[1], [sources] if targets is sources else [targets, sources]
    sides = (side for tree in trees for side in tree.branches)
    if not (is_euclidean and width >= FEWEST_ATTRIBUTES and all((abs(side) < 1e15).all() for side in sides)):
        return NO_SCREEN
    larger = max(trees, key=lambda tree: len(tree.order))
    centre = np.median(larger.points[:: len(larger.points) // _SAMPLE + 1, :, 0], axis=0)
    reaches = np.concatenate([ready(_reaches, tree.points, centre)(tree.points, centre) for tree in trees])
    diagonals = np.linalg.norm(larger.leaves.high - larger.leaves.low, axis=1).ravel()[: len(larger.points)]
    coarsest = np.median(diagonals) * _LONGEST / (_FINEST_LEAF * width**0.5)
    longest = float(reaches.max() if reaches.max() <= coarsest else 2 * np.median(reaches))
    if not 1e-100 < longest <= coarsest:
        return NO_SCREEN
    grids, scale = [new_blocks(len(tree.order), (width + 1) // 2 + 1, np.int32) for tree in trees], _LONGEST / longest
    jobs = [(tree.points, centre, scale, grid) for tree, grid in zip(trees, grids, strict=True)]
    moved = [ready(_round, *job)(*job) for job in jobs]
    return Screen(grids[0], grids[-1], scale, moved[0] + moved[-1] + 0.01, bool(longest < reaches.max()))


@register_jitable
def loose_limit(screen: Screen, distance: float) -> int:
    """The limit under which every pair within that distance passes."""
    steps = min(max(distance, 0.0) * screen.steps_per_unit * (1 + _ROUNDING) + screen.slack, 2.0**16 - 1)
    return int(steps * steps / 2)


@register_jitable
def tight_limit(screen: Screen, distance: float) -> int:
    """The limit under which only such pairs pass. Two halved lengths have lost up to 1 between them."""
    steps = min(distance * screen.steps_per_unit * (1 - _ROUNDING) - screen.slack, 2.0**16 - 1)
    return int(steps * steps / 2) - 1 if steps > 0 and not screen.has_outliers else -2


@kernel
def _reaches(blocks: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """How far each leaf's farthest point is from the centre."""
    reaches = np.empty(len(blocks))
    for leaf in range(len(blocks)):
        reaches[leaf] = np.sqrt(-least(0.0 - _squares(blocks, leaf, centre)))
    return reaches


@register_jitable
def _squares(blocks: np.ndarray, leaf: int, centre: np.ndarray) -> Any:
    squares = zeros()
    for j in range(len(centre)):
        gap = load(blocks, leaf * len(centre) + j) - centre[j]
        squares = squares + gap * gap
    return squares


@kernel
def _round(blocks: np.ndarray, centre: np.ndarray, scale: float, grid: np.ndarray) -> float:
    """Fill the grid. Returns the farthest that rounding has moved a point."""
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
    """In each lane, the dot product of two pairs of 16-bit integers. LLVM makes one instruction of this."""
    count = a.type.count
    halves, widened = ir.VectorType(_INT16, 2 * count), ir.VectorType(_INT32, 2 * count)
    products = builder.mul(*(builder.sext(builder.bitcast(each, halves), widened) for each in (a, b)))
    picks = (ir.Constant(a.type, list(range(first, 2 * count, 2))) for first in (0, 1))
    return builder.add(*(builder.shuffle_vector(products, products, pick) for pick in picks))


@intrinsic
def passing(_: Any, targets: Any, leaf: Any, group: Any, sources: Any, source_leaf: Any, limits: Any, out: Any) -> Any:
    """For each lane `group[i]` of a leaf: in `out[i]`, the sources that are within that lane's limit."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        xs, group, ys, limits, out = (
            context.make_array(signature.args[i])(context, builder, values[i]) for i in (0, 2, 3, 5, 6)
        )
        rows = builder.extract_value(ys.shape, 1)
        last = builder.sub(rows, _INDEX(1))
        lanes = [builder.load(builder.gep(group.data, [_INDEX(i)])) for i in range(GROUP)]
        # So many sources at a time that the group's sums fill half of the registers.
        size, registers = (16, 4) if "+avx512bw" in context.codegen().magic_tuple()[2] else (8, 2)
        register = ir.VectorType(_INT32, size)

        def cell(array: Any, block: Any, j: Any, lane: Any) -> Any:
            row = builder.mul(builder.add(builder.mul(block, rows), j), _INDEX(WIDTH))
            return builder.gep(array.data, [builder.add(row, lane)])

        def target(j: Any, lane: Any) -> Any:
            return builder.load(cell(xs, values[1], j, lane))

        def source(j: Any, first: Any) -> Any:
            return builder.load(builder.bitcast(cell(ys, values[4], j, first), register.as_pointer()), align=4)

        masks = [cgutils.alloca_once_value(builder, _INDEX(0)) for _ in lanes]
        rooms = [builder.sub(target(last, lane), builder.load(builder.gep(limits.data, [lane]))) for lane in lanes]
        with cgutils.for_range_slice(builder, _INDEX(0), _INDEX(WIDTH), _INDEX(size * registers)) as (start, _):
            firsts = [builder.add(start, _INDEX(size * part)) for part in range(registers)]
            begun = [builder.sub(ir.Constant(register, None), source(last, first)) for first in firsts]
            sums = [[cgutils.alloca_once_value(builder, each) for each in begun] for _ in lanes]
            with cgutils.for_range(builder, last) as loop:
                columns = [source(loop.index, first) for first in firsts]
                for lane, totals in zip(lanes, sums, strict=True):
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

    return types.none(targets, types.int64, group, sources, types.int64, limits, out), generate
