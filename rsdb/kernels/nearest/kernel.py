"""The kernel of the nearest search.

It takes one leaf of 64 targets at a time. Each target keeps a max-heap of its smallest distances, whose
top is its *bound*. A target first visits its *home*, a leaf of sources close to it, which makes the bound
nearly final. Then the 64 targets sweep the tree together, and skip each box that is beyond all their bounds.
The prefilters and vector tests only rule pairs out; `measure` alone decides. A source within the largest
radius is added to its ring at once. Any other is a *candidate*, and is added after the sweep if it is
within the final bound, so that all ties for the last rank count.
"""

from typing import Any, NamedTuple

import numpy as np

from rsdb.kernels.compiler import kernel
from rsdb.kernels.prefilters import BATCH, MOST_COUNTED, Grid, loose_limit, within_limits, within_mismatches
from rsdb.kernels.simd import WIDTH, bits, count_bits, larger, least, lesser, load, low_bits, lowest_bit, zeros
from rsdb.kernels.tally import CompressedRows
from rsdb.kernels.tree import LEAF, Tree

_ROUNDING = 1 + 1e-11
_UNDERFLOW = 1e-300
_BISECTIONS = 6
_CHEAPER_TO_MEASURE = 3  # So many pairs, one at a time, cost what a vector test of a whole leaf does.


class SweepSettings(NamedTuple):
    """The numbers of a metric and a query."""

    caps: np.ndarray
    mismatch: float
    p: float
    spared: int
    slack: float
    radii: np.ndarray


@kernel
def sweep(
    targets: Tree,
    sources: Tree,
    weights: CompressedRows,
    grid: Grid,
    nominal: tuple[np.ndarray, np.ndarray],
    settings: SweepSettings,
    first_leaf: int,
    heaps: np.ndarray,
    sums: np.ndarray,
    candidates: np.ndarray,
    distances: np.ndarray,
) -> bool:
    """Fill each target's max-heap of its smallest distances, and its `sums[ring, target, column]`.

    Return False if there is not enough room in `candidates`.
    """
    caps, mismatch, p, spared, slack, radii = settings
    starts, columns, counts = weights
    xs, ys, leaves, branches, y_order = targets.points, sources.points, sources.leaves, sources.branches, sources.order
    x_grid, y_grid, (x_bytes, y_bytes) = grid.targets, grid.sources, nominal
    width, count, floor = len(caps), heaps.shape[1], radii[-1] if len(radii) else -1.0
    bounds, limits = np.empty(LEAF), np.zeros(LEAF)  # A limit is a bound in the units of the vector tests.
    grid_limits = np.zeros(LEAF, np.int32)
    allowed = np.zeros(LEAF, np.int64)  # The nominal mismatches that a bound has room for.
    batch, masks, gaps = np.empty(BATCH, np.int64), np.empty(BATCH, np.int64), np.empty(width)
    point = np.empty(width)
    visited, homes = np.zeros(len(ys), np.int64), np.empty(LEAF, np.int64)
    # The vector tests take a norm that is never above that of order p: they sum gaps or squares, or count gaps.
    squares, counting = 1 < p <= 2, p > 2

    def load_point(leaf: int, lane: int) -> None:
        """Make one target the `point`."""
        for j in range(width):
            point[j] = xs[leaf, j, lane]

    def plus_gap(total: Any, gap: Any, j: int, limit: Any) -> Any:
        size = lesser(larger(gap, 0.0), caps[j])
        return total + size * size if squares else total + (size > limit) if counting else total + size

    def within(total: Any, limit: Any) -> int:
        return bits(total <= spared) if counting else bits(total <= limit)

    def near_box(leaf: int, lows: np.ndarray, highs: np.ndarray, box: int) -> int:
        """Return the targets of a leaf that may have a near source in a box."""
        total, limit, block, position = zeros(), load(limits, 0), box // WIDTH, box % WIDTH
        for j in range(width):
            x, low, high = load(xs, leaf * width + j), lows[block, j, position], highs[block, j, position]
            total = plus_gap(total, larger(low - x, x - high), j, limit)
        return within(total, limit) & low_bits(len(targets.order) - leaf * LEAF)

    def gaps_to(lows: np.ndarray, highs: np.ndarray, block: int, is_to_centre: bool) -> Any:
        """Return the point's summed gaps to each box of a block."""
        total = zeros()
        for j in range(width):
            below, above = load(lows, block * width + j) - point[j], point[j] - load(highs, block * width + j)
            # An unbounded box has no centre, and counts as far.
            gap = lesser(abs(below - above) * 0.5, abs(point[j]) + 1) if is_to_centre else larger(below, above)
            total = total + lesser(larger(gap, 0.0), caps[j])
        return total

    def home() -> int:
        """Return the leaf with the closest centre, in the closest branches. Bounds would favour wide leaves."""
        best, shortest, to_branch = 0, np.inf, np.inf
        for block in range(len(branches.low)):
            total = gaps_to(branches.low, branches.high, block, False)
            to_branch = min(to_branch, least(total))
            closest = bits(total <= to_branch) & low_bits(len(leaves.low) - block * WIDTH)
            while closest:
                branch, closest = block * WIDTH + lowest_bit(closest), closest & closest - 1
                total = gaps_to(leaves.low, leaves.high, branch, True)
                if least(total) < shortest:
                    best, shortest = branch * WIDTH + lowest_bit(bits(total <= least(total))), least(total)
        return best

    def near_points(source_leaf: int, limit: float) -> int:
        total = zeros()
        for j in range(width):
            total = plus_gap(total, abs(load(ys, source_leaf * width + j) - point[j]), j, limit)
            if j % 8 == 7 and not within(total, limit):
                break
        return within(total, limit)

    def first_bound(source_leaf: int) -> float:
        """Find by bisection a distance that takes in about `count` sources of a leaf, and no fewer."""
        total, present = zeros(), low_bits(len(y_order) - source_leaf * LEAF)
        if not (p in (1, 2) and 0 < count < count_bits(present)):
            return np.inf
        for j in range(width):
            total = plus_gap(total, abs(load(ys, source_leaf * width + j) - point[j]), j, 0.0)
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
        grid_limits[lane] = loose_limit(grid, bound)
        if y_bytes.shape[1]:
            room = limits[lane] / (mismatch * mismatch if squares else mismatch)
            allowed[lane] = min((spared if room < 1 else np.inf) if counting else room, MOST_COUNTED)

    def push(target: int, distance: float) -> None:
        """Replace the largest distance in a target's heap."""
        position = 0
        while 2 * position + 1 < count:
            child = 2 * position + 1
            child += child + 1 < count and heaps[target, min(child + 1, count - 1)] > heaps[target, child]
            if heaps[target, child] <= distance:
                break
            heaps[target, position], position = heaps[target, child], child
        heaps[target, position] = distance

    def add_weights(ring: int, target: int, source: int) -> None:
        for entry in range(starts[source], starts[source + 1]):
            sums[ring, target, columns[entry]] += counts[entry]

    for first in range(0, len(heaps), LEAF):
        leaf, height, waiting = first_leaf + first // LEAF, min(LEAF, len(heaps) - first), 0
        for lane in range(height):
            load_point(leaf, lane)
            homes[lane] = home()
            visited[homes[lane]] |= 1 << lane
            start = first_bound(homes[lane])
            for position in range(count):
                heaps[first + lane, position] = min(heaps[first + lane, position], start)
            tighten(first + lane, lane)
        step = -height  # Below 0, each target visits its home; from there on, steps are leaves.
        while step < len(ys):
            if step < 0:
                source_leaf, chosen = homes[step + height], 1 << step + height
            elif step % WIDTH == 0 and not near_box(leaf, branches.low, branches.high, step // WIDTH):
                step += WIDTH
                continue
            else:
                source_leaf = step
                chosen = near_box(leaf, leaves.low, leaves.high, step) & ~visited[step]
            step += 1
            while chosen:
                taken = 0
                for i in range(BATCH):  # A short batch repeats its first lane.
                    batch[i] = lowest_bit(chosen) if chosen else batch[0]
                    taken += chosen != 0
                    chosen &= chosen - 1
                if len(y_grid):
                    within_limits(x_grid, leaf, batch, y_grid, source_leaf, grid_limits, masks)
                    if not masks[0] | masks[1] | masks[2] | masks[3]:
                        continue
                for i in range(taken):
                    lane = batch[i]
                    target = first + lane
                    near = masks[i] if len(y_grid) else -1
                    if y_bytes.shape[1]:
                        near = within_mismatches(x_bytes, leaf, lane, y_bytes, source_leaf, allowed[lane])
                    if not near:
                        continue
                    load_point(leaf, lane)
                    if not len(y_grid) and count_bits(near) > _CHEAPER_TO_MEASURE:
                        near = near_points(source_leaf, limits[lane])
                    near &= low_bits(len(y_order) - source_leaf * LEAF)
                    while near:
                        source = source_leaf * LEAF + lowest_bit(near)
                        distance = measure(source_leaf, lowest_bit(near))
                        near &= near - 1
                        if distance > bounds[lane]:
                            continue
                        if distance <= floor:
                            ring = 0
                            for radius in radii:
                                ring += radius < distance
                            add_weights(ring, target, source)
                        elif len(sums):
                            if waiting == len(candidates):
                                return False
                            candidates[waiting], distances[waiting] = source * LEAF + lane, distance
                            waiting += 1
                        if count and distance < heaps[target, 0] and heaps[target, 0] * slack > floor:
                            for entry in range(starts[source], starts[source + 1]):
                                for _ in range(min(counts[entry], count)):
                                    if distance < heaps[target, 0]:
                                        push(target, distance)
                            tighten(target, lane)
        for candidate in range(waiting):
            if distances[candidate] <= bounds[candidates[candidate] % LEAF]:
                add_weights(len(radii), first + candidates[candidate] % LEAF, candidates[candidate] // LEAF)
        for lane in range(height):
            visited[homes[lane]] = 0
    return True


@kernel
def _from_largest(gaps: np.ndarray, largest: float, p: float, spared: int) -> float:
    """Return the distance for the orders that start from the largest gap, as in `Metric.lengths`."""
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
