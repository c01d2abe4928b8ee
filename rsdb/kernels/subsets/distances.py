"""Counts under subsets on a wide table whose penalties add up, where a reduct can take hundreds of attributes.

Summing them all again at each step would be the whole cost. So each pair's sum over the base is kept from
one pass to the next, and moves only by the attributes that joined or left the base. Each pair's largest
penalty is kept too. A candidate attribute is tried only on the pairs that this penalty could take across the
budget. Penalties are capped, so the sums drift by about 1e-12 of the budget, far below the tie rule's 1e-9.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from rsdb.kernels.compiler import call, kernel
from rsdb.kernels.rule import Penalty, Rule
from rsdb.kernels.simd import WIDTH, add_where, bits, larger, lesser, load, low_bits, lowest_bit, store
from rsdb.kernels.subsets.compiled import group_tree
from rsdb.kernels.subsets.inputs import Buckets, Groups, SubsetFamily
from rsdb.kernels.subsets.kernel import GroupTree, bucket_masks


class _PairSums(NamedTuple):
    """What is kept between passes. A pair is kept once: a leaf and one later group make a vector of pairs."""

    leaves: GroupTree
    rows: np.ndarray  # [group, attribute], in the leaves' order, and padded to whole vectors.
    parameters: np.ndarray
    budget: float
    buckets: np.ndarray
    totals: np.ndarray  # A pair's penalties over the base,
    peaks: np.ndarray  # and its largest over all attributes.
    counts: np.ndarray  # [group, bucket], under the base.


class Distances:
    """The kept sums of some groups, under a symmetric rule with a budget above 0."""

    def __init__(self, rule: Rule, buckets: Buckets, groups: Groups) -> None:
        width, padded = len(rule.parameters), -(-len(rule.parameters) // WIDTH) * WIDTH
        leaves, rows = group_tree(groups, np.arange(width), np.arange(0)), np.zeros((len(groups), padded))
        rows[:, :width] = groups.columns.T[leaves.tree.order]
        members = np.bincount(groups.class_indexes, groups.weights, len(buckets.of[0]))
        by_class = [(buckets.of[0] == bucket) @ members for bucket in range(buckets.size)]
        everyone = np.array(by_class, np.int32).T[groups.class_indexes]
        totals, peaks = np.zeros((2, sum(range(len(groups), 0, -WIDTH)), WIDTH))
        constants = np.resize(rule.parameters, padded).astype(float), float(rule.budget), buckets.of[0]
        self._state = _PairSums(leaves, rows, *constants, totals, peaks, np.ascontiguousarray(everyone))
        self._advance, self._in_base, self._is_first = _advance(rule.penalty), np.zeros(padded), True

    def count(self, family: SubsetFamily) -> np.ndarray:
        """Count all the groups among themselves, as `SubsetCounter.count` does."""
        in_base, is_toggled = np.zeros((2, len(self._in_base)))
        in_base[list(family.base)] = is_toggled[list(family.toggled)] = 1
        changed, runs = np.flatnonzero(in_base - self._in_base), np.flatnonzero(is_toggled.reshape(-1, WIDTH).any(1))
        sign = 0.0 if not family.toggled else -1.0 if family.dropping else 1.0
        flips = np.zeros((*self._state.counts.shape, len(in_base) if sign else 1), np.int32)
        arguments = self._state, self._is_first, changed, (in_base - self._in_base)[changed], sign, runs, flips
        call(self._advance, *arguments)
        self._in_base, self._is_first = in_base, False
        counts = flips.take([0, *family.toggled], axis=2)
        counts[..., 0] = 0
        counts += self._state.counts[..., None]
        return counts.T[:, None]


@cache
def _advance(penalty: Penalty) -> Any:
    """Return the kernel that moves the sums and counts by the `changed` attributes, each with its sign.

    `flips[group, bucket, attribute]` gets the neighbours gained by adding (`sign` 1) or removing (-1) each
    attribute in the given runs of 64.
    """
    register_jitable(penalty)

    def advance(
        state: _PairSums,
        is_first: bool,
        changed: np.ndarray,
        signs: np.ndarray,
        sign: float,
        runs: np.ndarray,
        flips: np.ndarray,
    ) -> None:
        leaves, rows, parameters, budget, buckets, totals, peaks, counts = state
        (order, points, _, _), classes, weights = leaves
        width, row_runs, bucket_count = points.shape[1], rows.shape[1] // WIDTH, counts.shape[1]
        in_bucket, in_any = np.empty((len(buckets), bucket_count), np.int64), np.empty(len(buckets), np.int64)

        def capped(gap: Any, parameter: Any) -> Any:
            """Return the penalty, capped so that it is still beyond the budget but small enough to subtract."""
            return lesser(penalty(gap, parameter), 2 * budget)

        def try_each(x: int, y: int, total: float) -> None:
            bucket = buckets[classes[x], classes[y]]
            for run in runs:
                each = capped(load(rows, y * row_runs + run) - load(rows, x * row_runs + run), load(parameters, run))
                related = bits(total + sign * each <= budget)
                if flipped := ~related if sign > 0 else related:
                    for group, other in ((x, y), (y, x)):
                        first = (order[group] * bucket_count + bucket) * row_runs
                        add_where(flips, first + run, flipped, np.int32(-sign * weights[other]))

        cell = -1
        for leaf in range(len(points)):
            bucket_masks(leaves, leaf, buckets, in_bucket, in_any)
            for y in range(leaf * WIDTH + 1, len(rows)):
                counted = in_any[classes[y]] & low_bits(y - leaf * WIDTH)
                if not counted:
                    continue
                cell += 1
                total, peak = load(totals, cell), load(peaks, cell)
                was_related = bits(total <= budget)
                if is_first:
                    for j in range(width):
                        peak = larger(peak, capped(rows[y, j] - load(points, leaf * width + j), parameters[j]))
                    store(peaks, cell, peak)
                for done, j in enumerate(changed):
                    total = total + signs[done] * capped(rows[y, j] - load(points, leaf * width + j), parameters[j])
                store(totals, cell, total)
                related = bits(total <= budget)
                moved = counted & (related ^ was_related)
                borderline = counted & (related ^ bits(total + sign * peak <= budget))
                while moved:
                    lane, moved = lowest_bit(moved), moved & moved - 1
                    x, step = leaf * WIDTH + lane, 1 if related >> lane & 1 else -1
                    counts[order[x], buckets[classes[x], classes[y]]] += step * weights[y]
                    counts[order[y], buckets[classes[x], classes[y]]] += step * weights[x]
                while borderline:
                    lane, borderline = lowest_bit(borderline), borderline & borderline - 1
                    try_each(leaf * WIDTH + lane, y, totals[cell, lane])

    return kernel(advance, penalty)
