"""A probe in a compiled kernel, for large jobs: 64 targets at a time against the sources near them."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload, register_jitable

from rsdb.kernels import threads
from rsdb.kernels.compiler import kernel, ready
from rsdb.kernels.point_set import PointSet
from rsdb.kernels.rule import Penalty, or_zero
from rsdb.kernels.simd import WIDTH, add_where, bits, larger, lesser, load, lowest_bit, zeros
from rsdb.kernels.tally import run_starts
from rsdb.kernels.traversal import first_lanes
from rsdb.reducts.cases import Cases
from rsdb.reducts.probe import UNCOUNTED, Plan, greater, related_without, smaller, with_penalty

_FEWEST_TO_SORT = 1_000  # Against fewer cases, putting near ones together costs more than it spares.
_WORK_PER_TASK = 4_000_000_000  # Keeps Ctrl-C lively.
_LEAST_WORK_PER_TASK = 50_000_000
_CELLS_PER_COPY = 1 << 15
_MOST_SORTED_BY = 16

overload(smaller)(lambda a, b: lambda a, b: lesser(a, b))
overload(greater)(lambda a, b: lambda a, b: larger(a, b))
register_jitable(with_penalty)
register_jitable(related_without)


class Leaves(NamedTuple):
    """Cases in leaves of 64, class by class. Blocks are [block, attribute, lane], padded with the last lane."""

    order: np.ndarray
    places: np.ndarray
    weights: np.ndarray
    points: np.ndarray
    low: np.ndarray  # The box around each leaf, which is unbounded where it holds a NaN.
    high: np.ndarray

    def mirrored(self) -> Leaves:
        return self._replace(points=-self.points, low=-self.high, high=-self.low)


def count(penalty: Penalty, plan: Plan, targets: Cases, sources: Cases, bands: np.ndarray, counts: np.ndarray) -> None:
    """Fill `counts[variant, cone, band, target]`."""
    sort_by = plan.base[:_MOST_SORTED_BY] if min(len(targets), len(sources)) >= _FEWEST_TO_SORT else plan.base[:0]
    used = np.arange(len(plan.parameters)) if plan.excusing_budget >= 0 else np.union1d(plan.base, plan.toggled)
    xs = arranged(targets, used, sort_by)
    ys = xs if sources is targets else arranged(sources, used, sort_by)
    base, toggled = np.searchsorted(used, plan.base), np.searchsorted(used, plan.toggled)
    plan = plan._replace(base=base, toggled=toggled, parameters=plan.parameters[used])
    sides = [(xs.mirrored(), ys.mirrored()) if cone else (xs, ys) for cone in range(len(bands))]
    sweep = ready(_sweep(penalty), xs, 0, ys, plan, bands[0], np.empty((0, 0, 0, 0), np.int32))
    variants, _, width, _ = counts.shape

    def run(task: tuple[int, range]) -> np.ndarray:
        cone, leaves = task
        sums = np.zeros((len(leaves), variants, width, WIDTH), np.int32)
        sweep(sides[cone][0], leaves.start, sides[cone][1], plan, bands[cone], sums)
        return sums

    work, leaves = len(targets) * len(sources) * (len(used) + 1), len(xs.points)
    step = -(-leaves // max(min(8 * threads.COUNT, work // _LEAST_WORK_PER_TASK), work // _WORK_PER_TASK, 1))
    shares = [range(first, min(first + step, leaves)) for first in range(0, leaves, step)]
    tasks = [(cone, share) for cone in range(len(bands)) for share in shares]
    for (cone, share), sums in zip(tasks, threads.in_threads(run, tasks), strict=True):
        rows = xs.order[share.start * WIDTH : share.stop * WIDTH]
        counts[:, cone][..., rows] = sums.transpose(1, 2, 0, 3).reshape(variants, width, -1)[..., : len(rows)]


def arranged(cases: Cases, used: np.ndarray, sort_by: np.ndarray) -> Leaves:
    order = np.argsort(cases.places.astype(np.int16), kind="stable")
    if len(sort_by):
        starts = run_starts(cases.places[order])
        for start, rows in zip(starts, np.split(order, starts[1:]), strict=True):
            if len(rows) > WIDTH:  # Rolled, so that the tree's leaves fall on these, and none straddles two.
                rows[:] = np.roll(rows[PointSet(cases.columns[sort_by[:, None], rows].T).tree.order], -start % WIDTH)
    points = _blocks(cases.columns, used, order)
    low, high = np.full((2, len(used), len(points)), np.nan)
    if len(sort_by):  # Otherwise a box would hold nearly everything anyway.
        low, high = points.min(axis=2).T, points.max(axis=2).T
    low, high = np.where(np.isnan(low), -np.inf, low), np.where(np.isnan(high), np.inf, high)
    boxes = (_blocks(side, np.arange(len(used)), np.arange(len(points))) for side in (low, high))
    return Leaves(order, cases.places[order], cases.weights[order].astype(np.int32), points, *boxes)


def _blocks(columns: np.ndarray, used: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Starting on a cache line, so that no vector load straddles two."""
    lanes = np.append(order, np.full(-len(order) % WIDTH, order[-1])).reshape(-1, WIDTH)
    spare = np.empty(lanes.size * len(used) + 8)
    start = -spare.ctypes.data % 64 // 8
    blocks = spare[start : start + len(spare) - 8].reshape(len(lanes), len(used), WIDTH)
    step = _CELLS_PER_COPY // lanes.size + 1
    for first in range(0, len(used), step):
        blocks[:, first : first + step] = columns[used[first : first + step]].take(lanes, axis=1).swapaxes(0, 1)
    return blocks


@register_jitable
def sort_lanes(targets: Leaves, leaf: int, bands: np.ndarray, in_band: np.ndarray, in_any: np.ndarray) -> None:
    """By a source's place: the bits of a leaf's targets that count it in each band, and in any."""
    for place in range(len(bands)):
        in_any[place] = 0
        for band in range(in_band.shape[1]):
            in_band[place, band] = 0
        for lane in range(min(WIDTH, len(targets.order) - leaf * WIDTH)):
            band = bands[targets.places[leaf * WIDTH + lane], place]
            if band != UNCOUNTED:
                in_band[place, band] |= 1 << lane
                in_any[place] |= 1 << lane


@cache
def _sweep(penalty: Penalty) -> Any:
    """The kernel with one penalty compiled into it. It adds to `sums[leaf - first_leaf, variant, band, lane]`."""
    register_jitable(penalty)

    def sweep(
        targets: Leaves, first_leaf: int, sources: Leaves, plan: Plan, bands: np.ndarray, sums: np.ndarray
    ) -> None:
        base, toggled, dropping, parameters, budget, excusing_budget = plan
        xs, ys, width = targets.points, sources.points, len(parameters)
        _, variants, band_count, _ = sums.shape
        low, high = np.empty(width), np.empty(width)  # The box around the leaf of targets.
        in_band, in_any = np.empty((len(bands), band_count), np.int64), np.empty(len(bands), np.int64)

        def near(lows: np.ndarray, highs: np.ndarray, block: int, count: int) -> int:
            """Which boxes of a block may hold a neighbour of some target, in some variant."""
            rest, most = zeros(), zeros()
            for done in range(len(base)):
                j = base[done]
                gap = or_zero(load(lows, block * width + j) - high[j])
                least = penalty(gap - or_zero(low[j] - load(highs, block * width + j)), parameters[j])
                rest, most = with_penalty(rest, most, least) if dropping else (rest + least, most)
                if done % 4 == 3 and not bits(rest <= budget):
                    break
            return bits(rest <= budget) & first_lanes(count)

        def penalties(leaf: int, source_leaf: int, lane: int, j: int) -> Any:
            return penalty(ys[source_leaf, j, lane] - load(xs, leaf * width + j), parameters[j])

        def compare(offset: int, source_leaf: int, lane: int) -> None:
            """Count one source for the targets of a leaf."""
            leaf, source = first_leaf + offset, source_leaf * WIDTH + lane
            place, weight = sources.places[source], sources.weights[source]
            rest, most, chosen, excused = zeros(), zeros(), in_any[place], 0
            for done in range(len(base)):
                each = penalties(leaf, source_leaf, lane, base[done])
                rest, most = with_penalty(rest, most, each) if dropping else (rest + each, most)
                if done % 4 == 3 and not chosen & bits(rest <= budget):
                    break
            chosen &= bits(rest <= budget)
            if chosen and excusing_budget >= 0:
                total = zeros()
                for j in range(width):
                    total = total + penalties(leaf, source_leaf, lane, j)
                excused = chosen & bits(total <= excusing_budget)
            for band in range(band_count):
                lanes = chosen & in_band[place, band] & ~excused | (0 if band else excused)
                if not lanes:
                    continue
                run = offset * variants * band_count + band
                add_where(sums, run, lanes & bits(rest + most <= budget), weight)
                for j in toggled:
                    each, run = penalties(leaf, source_leaf, lane, j), run + band_count
                    related = related_without(rest, most, each, budget) if dropping else rest + each <= budget
                    add_where(sums, run, lanes & bits(related), weight)

        for offset in range(len(sums)):
            leaf = first_leaf + offset
            for j in base:
                low[j] = targets.low[leaf // WIDTH, j, leaf % WIDTH]
                high[j] = targets.high[leaf // WIDTH, j, leaf % WIDTH]
            sort_lanes(targets, leaf, bands, in_band, in_any)
            for branch in range(len(sources.low)):
                near_leaves = near(sources.low, sources.high, branch, len(ys) - branch * WIDTH)
                while near_leaves:
                    source_leaf = branch * WIDTH + lowest_bit(near_leaves)
                    near_leaves &= near_leaves - 1
                    first, count = source_leaf * WIDTH, min(WIDTH, len(sources.order) - source_leaf * WIDTH)
                    place = sources.places[first]
                    if place == sources.places[first + count - 1] and not in_any[place]:
                        continue
                    near_sources = near(ys, ys, source_leaf, count)
                    while near_sources:
                        compare(offset, source_leaf, lowest_bit(near_sources))
                        near_sources &= near_sources - 1

    return kernel(sweep, penalty, with_penalty)
