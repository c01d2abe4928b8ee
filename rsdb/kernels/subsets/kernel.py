"""The kernel that counts under a family of subsets.

It takes one leaf of 64 targets at a time. Box tests over the base attributes skip the leaves and sources
that no variant can relate to them. GroupTree hold mostly one class, so a leaf whose class no target counts is
skipped too. For each remaining source, the penalties over the base are summed once for all 64 targets.
Each variant then costs one more penalty, which is added to that sum or taken out of it.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload, register_jitable

from rsdb.kernels.compiler import kernel
from rsdb.kernels.rule import Penalty, or_zero
from rsdb.kernels.simd import WIDTH, add_where, bits, larger, lesser, load, low_bits, lowest_bit, zeros
from rsdb.kernels.subsets.inputs import UNCOUNTED, CountPlan, greater, related_without, smaller, with_penalty
from rsdb.kernels.tree import Tree

overload(smaller)(lambda a, b: lambda a, b: lesser(a, b))
overload(greater)(lambda a, b: lambda a, b: larger(a, b))
register_jitable(with_penalty)
register_jitable(related_without)


class GroupTree(NamedTuple):
    """A tree of groups, with their classes and weights in the tree's order."""

    tree: Tree
    class_indexes: np.ndarray
    weights: np.ndarray


@register_jitable
def bucket_masks(targets: GroupTree, leaf: int, buckets: np.ndarray, in_bucket: np.ndarray, in_any: np.ndarray) -> None:
    """For each class of source, set the bits of the leaf's targets that count it in each bucket, and in any."""
    for class_index in range(len(buckets)):
        in_any[class_index] = 0
        for bucket in range(in_bucket.shape[1]):
            in_bucket[class_index, bucket] = 0
        for lane in range(min(WIDTH, len(targets.weights) - leaf * WIDTH)):
            bucket = buckets[targets.class_indexes[leaf * WIDTH + lane], class_index]
            if bucket != UNCOUNTED:
                in_bucket[class_index, bucket] |= 1 << lane
                in_any[class_index] |= 1 << lane


@cache
def subset_sweep(penalty: Penalty) -> Any:
    """Return the kernel for one penalty. It adds to `sums[leaf - first_leaf, variant, bucket, lane]`."""
    register_jitable(penalty)

    def sweep(
        targets: GroupTree, first_leaf: int, sources: GroupTree, plan: CountPlan, buckets: np.ndarray, sums: np.ndarray
    ) -> None:
        base, toggled, dropping, parameters, budget, exempt_budget = plan
        xs, ys, width = targets.tree.points, sources.tree.points, len(parameters)
        leaves = sources.tree.leaves
        _, variants, bucket_count, _ = sums.shape
        low, high = np.empty(width), np.empty(width)  # The box around the leaf of targets.
        in_bucket, in_any = np.empty((len(buckets), bucket_count), np.int64), np.empty(len(buckets), np.int64)

        def near(lows: np.ndarray, highs: np.ndarray, block: int, count: int) -> int:
            """Return the boxes of a block that may hold a neighbour of some target, in some variant."""
            rest, most = zeros(), zeros()
            for done in range(len(base)):
                j = base[done]
                gap = or_zero(load(lows, block * width + j) - high[j])
                least = penalty(gap - or_zero(low[j] - load(highs, block * width + j)), parameters[j])
                rest, most = with_penalty(rest, most, least) if dropping else (rest + least, most)
                if done % 4 == 3 and not bits(rest <= budget):
                    break
            return bits(rest <= budget) & low_bits(count)

        def penalties(leaf: int, source_leaf: int, lane: int, j: int) -> Any:
            return penalty(ys[source_leaf, j, lane] - load(xs, leaf * width + j), parameters[j])

        def compare(offset: int, source_leaf: int, lane: int) -> None:
            """Count one source for the targets of a leaf."""
            leaf, source = first_leaf + offset, source_leaf * WIDTH + lane
            class_index, weight = sources.class_indexes[source], sources.weights[source]
            rest, most, chosen, exempt = zeros(), zeros(), in_any[class_index], 0
            for done in range(len(base)):
                each = penalties(leaf, source_leaf, lane, base[done])
                rest, most = with_penalty(rest, most, each) if dropping else (rest + each, most)
                if done % 4 == 3 and not chosen & bits(rest <= budget):
                    break
            chosen &= bits(rest <= budget)
            if chosen and exempt_budget >= 0:
                total = zeros()
                for j in range(width):
                    total = total + penalties(leaf, source_leaf, lane, j)
                exempt = chosen & bits(total <= exempt_budget)
            for bucket in range(bucket_count):
                counted = chosen & in_bucket[class_index, bucket] & ~exempt | (0 if bucket else exempt)
                if not counted:
                    continue
                run = offset * variants * bucket_count + bucket
                add_where(sums, run, counted & bits(rest + most <= budget), weight)
                for j in toggled:
                    each, run = penalties(leaf, source_leaf, lane, j), run + bucket_count
                    related = related_without(rest, most, each, budget) if dropping else rest + each <= budget
                    add_where(sums, run, counted & bits(related), weight)

        for offset in range(len(sums)):
            leaf = first_leaf + offset
            for j in base:
                low[j] = targets.tree.leaves.low[leaf // WIDTH, j, leaf % WIDTH]
                high[j] = targets.tree.leaves.high[leaf // WIDTH, j, leaf % WIDTH]
            bucket_masks(targets, leaf, buckets, in_bucket, in_any)
            for branch in range(len(leaves.low)):
                near_leaves = near(leaves.low, leaves.high, branch, len(ys) - branch * WIDTH)
                while near_leaves:
                    source_leaf = branch * WIDTH + lowest_bit(near_leaves)
                    near_leaves &= near_leaves - 1
                    first, count = source_leaf * WIDTH, min(WIDTH, len(sources.weights) - source_leaf * WIDTH)
                    class_index = sources.class_indexes[first]
                    if class_index == sources.class_indexes[first + count - 1] and not in_any[class_index]:
                        continue
                    near_sources = near(ys, ys, source_leaf, count)
                    while near_sources:
                        compare(offset, source_leaf, lowest_bit(near_sources))
                        near_sources &= near_sources - 1

    return kernel(sweep, penalty)
