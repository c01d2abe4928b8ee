"""The kernel of the radius search.

It takes one leaf of 64 targets at a time, and walks down the sources' tree: branches, then leaves, then
points. At each level, one vector pass bounds the penalty between the targets' box and 64 boxes. A box
that is out of reach is skipped, and a leaf that is wholly within reach adds its summed weights at once.
Each remaining source is compared with all 64 targets, on the grid if that settles it and otherwise in
floating point. The result is a mask of targets, to which the source's weights are added. The same mask
gives the converse sums, by counting bits.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from rsdb.kernels.compiler import kernel
from rsdb.kernels.prefilters import BATCH, Grid, loose_limit, tight_limit, within_limits
from rsdb.kernels.rule import Penalty, or_zero
from rsdb.kernels.simd import (
    WIDTH,
    add_where,
    bits,
    count_bits,
    larger,
    load_strip,
    low_bits,
    lowest_bit,
    strip_width,
    zero_strip,
)
from rsdb.kernels.tally import CompressedRows
from rsdb.kernels.tree import BRANCH, LEAF, Tree

_CHECK_EVERY = 16  # After so many attributes, a comparison ends if every lane is over budget.
_FEWEST_PAST_BOXES = 64  # In so many attributes a box rules out too few points to be worth reading their doubles.


class Converse(NamedTuple):
    """The targets' weights and their sums for each source, which count each pair the other way too."""

    weights: CompressedRows
    sums: np.ndarray  # [source in the tree's order and then leaf, column]. Empty if they are not wanted.
    is_self_join: bool  # Whether each pair of leaves is taken in only one direction.


@register_jitable
def _bit_planes(weights: CompressedRows, first: int, stop: int, masks: np.ndarray, used: np.ndarray) -> int:
    """Set `masks[32 * column + bit]` to the rows whose weight has that bit, and list those that are `used`.

    The weight of any set of the rows then takes one count of bits per plane.
    """
    count = 0
    for row in range(first, stop):
        for entry in range(weights.starts[row], weights.starts[row + 1]):
            weight = np.int64(weights.counts[entry]) & 0xFFFFFFFF
            while weight:
                plane = 32 * weights.columns[entry] + lowest_bit(weight)
                weight &= weight - 1
                used[count] = plane
                count += masks[plane] == 0
                masks[plane] |= 1 << row - first
    return count


@cache
def traversal(penalty: Penalty) -> Any:
    """Return the kernel with one penalty compiled into it.

    `weights` has a row for each source in the tree's order, followed by one for each leaf.
    The kernel adds the weights of each target's neighbours to `sums[leaf - first_leaf, column, lane]`, and
    lists the pairs while they fit in `pairs`. It returns their number, whether they did or not.
    A self-join lists a pair in only one direction, and no point with itself.
    """
    register_jitable(penalty)

    def traverse(
        targets: Tree,
        first_leaf: int,
        sources: Tree,
        grid: Grid,
        weights: CompressedRows,
        parameters: np.ndarray,
        budget: float,
        converse: Converse,
        sums: np.ndarray,
        pairs: np.ndarray,
    ) -> int:
        width, size, found = len(parameters), len(sources.order), 0
        starts, columns, counts = weights
        xs, ys, leaves, branches = targets.points, sources.points, sources.leaves, sources.branches
        low, high = np.empty(width, xs.dtype), np.empty(width, xs.dtype)  # The box around the leaf of targets.
        x_grid, y_grid = grid.targets, grid.sources
        has_grid = len(y_grid) > 0
        batch, maybe, surely = np.empty(BATCH, np.int64), np.empty(BATCH, np.int64), np.empty(BATCH, np.int64)
        loose = np.full(LEAF, loose_limit(grid, np.sqrt(budget)), np.int32)
        tight = np.full(LEAF, tight_limit(grid, np.sqrt(budget)), np.int32)
        settled = np.empty(LEAF, np.int64)  # For each source of a leaf: its targets, or 0 if only `compare` can tell.
        strip, strips = strip_width(xs), WIDTH // strip_width(xs)
        back_weights, back, is_self_join = converse
        masks, planes = np.zeros(32 * back.shape[1], np.int64), np.empty(32 * back.shape[1] + 1, np.int64)

        def classify(lows: np.ndarray, highs: np.ndarray, block: int, count: int) -> tuple[int, int]:
            """Return the boxes of a block that may hold a neighbour, and those within reach of every target."""
            near, whole = 0, 0
            for part in range(strips):
                least, most, first = zero_strip(xs), zero_strip(xs), block * width * strips + part
                for j in range(width):
                    gap = or_zero(load_strip(lows, first + j * strips) - high[j])
                    gap = gap - or_zero(low[j] - load_strip(highs, first + j * strips))
                    least = least + penalty(gap, parameters[j])
                if not bits(least <= budget):
                    continue
                near |= bits(least <= budget) << part * strip
                for j in range(width):
                    below = penalty(load_strip(lows, first + j * strips) - high[j], parameters[j])
                    most = most + larger(below, penalty(load_strip(highs, first + j * strips) - low[j], parameters[j]))
                    if j % 4 == 3 and not bits(most <= budget):
                        break
                whole |= bits(most <= budget) << part * strip
            return near & low_bits(count), near & low_bits(count) & whole

        def compare(leaf: int, source_leaf: int, lane: int) -> int:
            """Return the targets of a leaf that have one source as a neighbour. Sums run in attribute order."""
            chosen = 0
            for part in range(strips):
                total, first = zero_strip(xs), leaf * width * strips + part
                for j in range(width):
                    gap = ys[source_leaf, j, lane] - load_strip(xs, first + j * strips)
                    total = total + penalty(gap, parameters[j])
                    if j % _CHECK_EVERY == _CHECK_EVERY - 1 and not bits(total <= budget):
                        break
                chosen |= bits(total <= budget) << part * strip
            return chosen

        def prefilter(leaf: int, source_leaf: int, near: int) -> int:
            """Return the `near` sources that the grid cannot rule out, and note those that it has `settled`."""
            left = 0
            while near:
                for i in range(BATCH):  # A short batch repeats its first lane.
                    batch[i] = lowest_bit(near) if near else batch[0]
                    near &= near - 1
                within_limits(y_grid, source_leaf, batch, x_grid, leaf, loose, maybe)
                if maybe[0] | maybe[1] | maybe[2] | maybe[3]:
                    within_limits(y_grid, source_leaf, batch, x_grid, leaf, tight, surely)
                    for i in range(BATCH):
                        left |= (maybe[i] != 0) << batch[i]
                        settled[batch[i]] = surely[i] if surely[i] == maybe[i] else 0
            return left

        def add_weights(offset: int, chosen: int, row: int, plane_count: int) -> None:
            for entry in range(starts[row], starts[row + 1]):
                add_where(sums, offset * sums.shape[1] + columns[entry], chosen, counts[entry])
            for i in range(plane_count):
                back[row, planes[i] >> 5] += count_bits(chosen & masks[planes[i]]) << (planes[i] & 31)

        for offset in range(len(sums)):
            leaf = first_leaf + offset
            everyone = low_bits(len(targets.order) - leaf * LEAF)
            for j in range(width):
                low[j] = targets.leaves.low[leaf // WIDTH, j, leaf % WIDTH]
                high[j] = targets.leaves.high[leaf // WIDTH, j, leaf % WIDTH]
            stop = min(leaf * LEAF + LEAF, len(targets.order))
            plane_count = _bit_planes(back_weights, leaf * LEAF, stop, masks, planes) if len(back) else 0
            near_branches, first_branch = 0, leaf // WIDTH if is_self_join else 0
            for branch in range(first_branch, (size + BRANCH - 1) // BRANCH):
                if branch % WIDTH == 0 or branch == first_branch:
                    near_branches, _ = classify(branches.low, branches.high, branch // WIDTH, WIDTH)
                if not near_branches >> branch % WIDTH & 1:
                    continue
                near_leaves, whole_leaves = classify(leaves.low, leaves.high, branch, len(ys) - branch * WIDTH)
                if is_self_join and branch == first_branch:
                    near_leaves &= ~low_bits(leaf % WIDTH)
                while near_leaves:
                    position = lowest_bit(near_leaves)
                    near_leaves &= near_leaves - 1
                    source_leaf, listing = branch * WIDTH + position, found < len(pairs)
                    is_own = is_self_join and source_leaf == leaf
                    planes_used = 0 if is_own else plane_count
                    if whole_leaves >> position & 1 and not (listing or is_own):
                        add_weights(offset, everyone, size + source_leaf, planes_used)
                        found += count_bits(everyone) * min(LEAF, size - source_leaf * LEAF)
                        continue
                    near, whole = low_bits(size - source_leaf * LEAF), 0
                    if width < _FEWEST_PAST_BOXES or not has_grid:
                        near, whole = classify(ys, ys, source_leaf, size - source_leaf * LEAF)
                    if has_grid:
                        near = whole | prefilter(leaf, source_leaf, near & ~whole)
                    while near:
                        lane = lowest_bit(near)
                        near &= near - 1
                        chosen = -1 if whole >> lane & 1 else settled[lane] if has_grid else 0
                        chosen = everyone & (chosen if chosen else compare(leaf, source_leaf, lane))
                        if chosen:
                            add_weights(offset, chosen, source_leaf * LEAF + lane, planes_used)
                        chosen &= low_bits(lane) if is_own else -1
                        while chosen and found < len(pairs):
                            pairs[found, 0] = targets.order[leaf * LEAF + lowest_bit(chosen)]
                            pairs[found, 1] = sources.order[source_leaf * LEAF + lane]
                            chosen &= chosen - 1
                            found += 1
                        found += count_bits(chosen)
            for i in range(plane_count):
                masks[planes[i]] = 0
        return found

    return kernel(traverse, penalty)
