"""The compiled nearest-neighbour kernel: each leaf of targets against a tree of sources.

A target first visits a leaf close to it, which makes its bound nearly final. Then the
64 targets sweep the tree together. Vector tests only rule pairs out; `measure` alone decides.
"""

from typing import Any, NamedTuple

import numpy as np

from rsdb.kernels.compiler import kernel
from rsdb.kernels.marks import MOST_COUNTED, matching
from rsdb.kernels.screen import GROUP, Screen, loose_limit, passing
from rsdb.kernels.simd import WIDTH, bits, count_bits, larger, least, lesser, load, lowest_bit, zeros
from rsdb.kernels.tally import Tally
from rsdb.kernels.traversal import first_lanes
from rsdb.kernels.tree import LEAF, Tree

_ROUNDING = 1 + 1e-11
_UNDERFLOW = 1e-300
_BISECTIONS = 6
_CHEAPER_TO_MEASURE = 3  # So many pairs, one at a time, cost what a vector test of a whole leaf does.


class Job(NamedTuple):
    caps: np.ndarray
    mismatch: float
    p: float
    spared: int
    slack: float
    radii: np.ndarray
    starts: np.ndarray  # The sources' weights, as compressed rows in the tree's order.
    columns: np.ndarray
    counts: np.ndarray


def compressed(weights: Tally | None, order: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    height = len(order)
    if weights is None:
        return np.arange(height + 1), np.zeros(height, np.int16), np.ones(height, np.int32)
    weights = weights.take(order)
    return weights.starts(height), weights.columns.astype(np.int16), weights.counts.astype(np.int32)


@kernel
def sweep(
    targets: Tree,
    sources: Tree,
    screen: Screen,
    marks: tuple[np.ndarray, np.ndarray],
    job: Job,
    first_leaf: int,
    heaps: np.ndarray,
    sums: np.ndarray,
    noted: np.ndarray,
    noted_distances: np.ndarray,
) -> bool:
    """Fill each target's max-heap of its smallest distances, and its `sums[ring, target, column]`.

    Pairs that may be among the nearest wait in `noted`. Returns False if that is too short.
    """
    caps, mismatch, p, spared, slack, radii, starts, columns, counts = job
    xs, ys, leaves, branches, y_order = targets.points, sources.points, sources.leaves, sources.branches, sources.order
    x_grid, y_grid, (x_marks, y_marks) = screen.targets, screen.sources, marks
    width, count, floor = len(caps), heaps.shape[1], radii[-1] if len(radii) else -1.0
    bounds, limits = np.empty(LEAF), np.zeros(LEAF)  # A limit is a bound in the units of the vector tests.
    grid_limits = np.zeros(LEAF, np.int32)
    allowed = np.zeros(LEAF, np.int64)  # The nominal mismatches that a bound has room for.
    group, masks, gaps = np.empty(GROUP, np.int64), np.empty(GROUP, np.int64), np.empty(width)
    point = np.empty(width)
    visited, homes = np.zeros(len(ys), np.int64), np.empty(LEAF, np.int64)
    # The vector tests take a norm that is never above that of order p: they sum gaps or squares, or count gaps.
    squares, counting = 1 < p <= 2, p > 2

    def aim(leaf: int, lane: int) -> None:
        """Make one target the `point`."""
        for j in range(width):
            point[j] = xs[leaf, j, lane]

    def grown(total: Any, gap: Any, j: int, limit: Any) -> Any:
        size = lesser(larger(gap, 0.0), caps[j])
        return total + size * size if squares else total + (size > limit) if counting else total + size

    def within(total: Any, limit: Any) -> int:
        return bits(total <= spared) if counting else bits(total <= limit)

    def near_box(leaf: int, lows: np.ndarray, highs: np.ndarray, box: int) -> int:
        """The targets of a leaf that may have a near source in a box."""
        total, limit, block, place = zeros(), load(limits, 0), box // WIDTH, box % WIDTH
        for j in range(width):
            x, low, high = load(xs, leaf * width + j), lows[block, j, place], highs[block, j, place]
            total = grown(total, larger(low - x, x - high), j, limit)
        return within(total, limit) & first_lanes(len(targets.order) - leaf * LEAF)

    def gaps_to(lows: np.ndarray, highs: np.ndarray, block: int, is_to_centre: bool) -> Any:
        """The point's summed gaps to each box of a block."""
        total = zeros()
        for j in range(width):
            below, above = load(lows, block * width + j) - point[j], point[j] - load(highs, block * width + j)
            # An unbounded box has no centre, and counts as far.
            gap = lesser(abs(below - above) * 0.5, abs(point[j]) + 1) if is_to_centre else larger(below, above)
            total = total + lesser(larger(gap, 0.0), caps[j])
        return total

    def home() -> int:
        """In the branches closest to the point, the leaf with the closest centre. A wide one holds any point."""
        best, shortest, to_branch = 0, np.inf, np.inf
        for block in range(len(branches.low)):
            total = gaps_to(branches.low, branches.high, block, False)
            to_branch = min(to_branch, least(total))
            closest = bits(total <= to_branch) & first_lanes(len(leaves.low) - block * WIDTH)
            while closest:
                branch, closest = block * WIDTH + lowest_bit(closest), closest & closest - 1
                total = gaps_to(leaves.low, leaves.high, branch, True)
                if least(total) < shortest:
                    best, shortest = branch * WIDTH + lowest_bit(bits(total <= least(total))), least(total)
        return best

    def near_points(source_leaf: int, limit: float) -> int:
        total = zeros()
        for j in range(width):
            total = grown(total, abs(load(ys, source_leaf * width + j) - point[j]), j, limit)
            if j % 8 == 7 and not within(total, limit):
                break
        return within(total, limit)

    def first_bound(source_leaf: int) -> float:
        """By bisection, a distance that takes in about `count` sources of a leaf, and no fewer."""
        total, present = zeros(), first_lanes(len(y_order) - source_leaf * LEAF)
        if not (p in (1, 2) and 0 < count < count_bits(present)):
            return np.inf
        for j in range(width):
            total = grown(total, abs(load(ys, source_leaf * width + j) - point[j]), j, 0.0)
        low, high = least(total), -least(0.0 - total)
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            is_enough = count_bits(bits(total <= middle) & present) >= count
            low, high = low if is_enough else middle, middle if is_enough else high
        return (np.sqrt(high) if squares else high) * _ROUNDING

    def measure(source_leaf: int, source_lane: int) -> float:
        total = 0.0
        for j in range(width):
            gap = abs(ys[source_leaf, j, source_lane] - point[j])
            gap = min(gap, caps[j]) if gap == gap else 0.0
            gaps[j] = gap
            total = total + gap * gap if p == 2 else total + gap if p == 1 else max(total, gap)
        return np.sqrt(total) if p == 2 else total if p == 1 else _from_largest(gaps, total, p, spared)

    def tighten(target: int, lane: int) -> None:
        bound = max(heaps[target, 0] * slack if count else -1.0, floor)
        bounds[lane] = bound
        limits[lane] = bound * bound * _ROUNDING + _UNDERFLOW if squares else bound * _ROUNDING
        grid_limits[lane] = loose_limit(screen, bound)
        if y_marks.shape[1]:
            room = limits[lane] / (mismatch * mismatch if squares else mismatch)
            allowed[lane] = min((spared if room < 1 else np.inf) if counting else room, MOST_COUNTED)

    def push(target: int, distance: float) -> None:
        """Replace the largest of a heap."""
        place = 0
        while 2 * place + 1 < count:
            child = 2 * place + 1
            child += child + 1 < count and heaps[target, min(child + 1, count - 1)] > heaps[target, child]
            if heaps[target, child] <= distance:
                break
            heaps[target, place], place = heaps[target, child], child
        heaps[target, place] = distance

    def credit(ring: int, target: int, source: int) -> None:
        for entry in range(starts[source], starts[source + 1]):
            sums[ring, target, columns[entry]] += counts[entry]

    for first in range(0, len(heaps), LEAF):
        leaf, lanes, notes = first_leaf + first // LEAF, min(LEAF, len(heaps) - first), 0
        for lane in range(lanes):
            aim(leaf, lane)
            homes[lane] = home()
            visited[homes[lane]] |= 1 << lane
            start = first_bound(homes[lane])
            for place in range(count):
                heaps[first + lane, place] = min(heaps[first + lane, place], start)
            tighten(first + lane, lane)
        step = -lanes  # Below 0, each target visits its home; from there on, steps are leaves.
        while step < len(ys):
            if step < 0:
                source_leaf, chosen = homes[step + lanes], 1 << step + lanes
            elif step % WIDTH == 0 and not near_box(leaf, branches.low, branches.high, step // WIDTH):
                step += WIDTH
                continue
            else:
                source_leaf = step
                chosen = near_box(leaf, leaves.low, leaves.high, step) & ~visited[step]
            step += 1
            while chosen:
                taken = 0
                for i in range(GROUP):  # A short group repeats its first lane.
                    group[i] = lowest_bit(chosen) if chosen else group[0]
                    taken += chosen != 0
                    chosen &= chosen - 1
                if len(y_grid):
                    passing(x_grid, leaf, group, y_grid, source_leaf, grid_limits, masks)
                    if not masks[0] | masks[1] | masks[2] | masks[3]:
                        continue
                for i in range(taken):
                    lane = group[i]
                    target = first + lane
                    near = masks[i] if len(y_grid) else -1
                    if y_marks.shape[1]:
                        near = matching(x_marks, leaf, lane, y_marks, source_leaf, allowed[lane])
                    if not near:
                        continue
                    aim(leaf, lane)
                    if not len(y_grid) and count_bits(near) > _CHEAPER_TO_MEASURE:
                        near = near_points(source_leaf, limits[lane])
                    near &= first_lanes(len(y_order) - source_leaf * LEAF)
                    while near:
                        source, distance = source_leaf * LEAF + lowest_bit(near), measure(source_leaf, lowest_bit(near))
                        near &= near - 1
                        if distance > bounds[lane]:
                            continue
                        if distance <= floor:
                            ring = 0
                            for radius in radii:
                                ring += radius < distance
                            credit(ring, target, source)
                        elif len(sums):
                            if notes == len(noted):
                                return False
                            noted[notes], noted_distances[notes] = source * LEAF + lane, distance
                            notes += 1
                        if count and distance < heaps[target, 0] and heaps[target, 0] * slack > floor:
                            for entry in range(starts[source], starts[source + 1]):
                                for _ in range(min(counts[entry], count)):
                                    if distance < heaps[target, 0]:
                                        push(target, distance)
                            tighten(target, lane)
        for note in range(notes):
            if noted_distances[note] <= bounds[noted[note] % LEAF]:
                credit(len(radii), first + noted[note] % LEAF, noted[note] // LEAF)
        for lane in range(lanes):
            visited[homes[lane]] = 0
    return True


@kernel
def _from_largest(gaps: np.ndarray, largest: float, p: float, spared: int) -> float:
    """The distance for the orders that start from the largest gap, as in `Metric.lengths`."""
    for _ in range(spared):
        spare, largest = largest, 0.0
        for j in range(len(gaps)):  # Not `argmax`, whose cached code would import SciPy.
            if gaps[j] == spare:
                gaps[j], spare = 0.0, -1.0
            largest = max(largest, gaps[j])
    if p == np.inf or largest == 0:
        return largest
    total = 0.0
    for gap in gaps:
        total += (gap / largest) ** p
    return largest * total ** (1 / p)
