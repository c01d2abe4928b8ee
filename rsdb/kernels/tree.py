"""A tree of fan-out 64 over points in k-d order: 64 points make a leaf, and 64 leaves a branch.

Every level is stored in blocks of [attribute, lane], so that one vector operation tests 64 siblings.
"""

from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from rsdb.kernels.compiler import call, kernel
from rsdb.kernels.simd import WIDTH

LEAF = WIDTH
BRANCH = WIDTH * WIDTH
_SAMPLE = 48
_MOST_MISSING_CUTS = 16
_FEWEST_TIED = 256
_FEWEST_APART = 1024  # Fewer points with the same missing values would lie too far apart to make tight leaves.


class Boxes(NamedTuple):
    """Bounds of one level, as [block, attribute, lane]. A box with a NaN in it is unbounded there."""

    low: np.ndarray
    high: np.ndarray


class Tree(NamedTuple):
    """Points in leaves, with a box around each leaf and each branch. A level's last block repeats its last lane."""

    order: np.ndarray  # The row of each point, leaf by leaf.
    points: np.ndarray
    leaves: Boxes
    branches: Boxes

    def positions(self) -> np.ndarray:
        """Return each row's position in the tree's order."""
        positions = np.empty_like(self.order)
        positions[self.order] = np.arange(len(positions))
        return positions

    def mirrored(self) -> Tree:
        """Return the tree of the negated points."""
        return Tree(self.order, -self.points, *(Boxes(-high, -low) for low, high in (self.leaves, self.branches)))

    def leaf_bounds(self) -> list[np.ndarray]:
        """Return the leaves' lower and upper bounds, each as [leaf, attribute]."""
        return [np.concatenate(side.transpose(0, 2, 1))[: len(self.points)] for side in self.leaves]

    def split(self, most_leaves: int) -> tuple[list[np.ndarray], np.ndarray, np.ndarray]:
        """Cut the points into blocks along the k-d cuts. Return the blocks' rows, lower bounds and upper bounds."""

        def starts(start: int, stop: int) -> list[int]:
            middle = _middle(start, stop)
            return [start] if stop - start <= most_leaves * LEAF else starts(start, middle) + starts(middle, stop)

        cuts, (lows, highs) = np.array(starts(0, len(self.order))), self.leaf_bounds()
        firsts = cuts // LEAF
        return np.split(self.order, cuts[1:]), np.minimum.reduceat(lows, firsts), np.maximum.reduceat(highs, firsts)


def build(points: np.ndarray, sort: bool = True) -> Tree:
    """Build the tree of some points. Without `sort` they keep their order: quick to build, but slower to search."""
    points = np.require(points, np.float64, ["C", "W"])
    order, blocks = kd_order(points) if sort else np.arange(len(points)), new_blocks(*points.shape)
    call(_copy_rows, points, order, blocks)
    return _with_boxes(order, blocks)


def of_columns(columns: np.ndarray, used: np.ndarray, order: np.ndarray) -> Tree:
    """Build a tree in a given order, from the `used` attributes of points that are held as [attribute, point]."""
    blocks = new_blocks(len(order), len(used))
    call(_copy_columns, columns, used, order, blocks)
    return _with_boxes(order, blocks)


def kd_order(points: np.ndarray) -> np.ndarray:
    """Return the rows in an order that keeps near points together."""
    order = np.arange(len(points))
    call(_sort, np.require(points, np.float64, ["C", "W"]), order)
    return order


def in_singles(tree: Tree) -> Tree:
    """Convert a tree of whole numbers below 2**24 to single precision, where a vector compares twice as many."""

    def narrowed(blocks: np.ndarray) -> np.ndarray:
        singles = new_blocks(len(blocks) * WIDTH, blocks.shape[1], np.float32)
        singles[:] = blocks
        return singles

    boxes = (Boxes(*map(narrowed, level)) for level in (tree.leaves, tree.branches))
    return Tree(tree.order, narrowed(tree.points), *boxes)


def new_blocks(count: int, width: int, dtype: type = np.float64) -> np.ndarray:
    """Allocate blocks for `count` points. They start on a cache line, so that no vector load straddles two."""
    blocks = -(-count // WIDTH)
    size = blocks * width * WIDTH
    spare: np.ndarray = np.empty(size + 16, dtype)
    start = -spare.ctypes.data % 64 // spare.itemsize
    return spare[start : start + size].reshape(blocks, width, WIDTH)


def _with_boxes(order: np.ndarray, blocks: np.ndarray) -> Tree:
    leaves = _enclosing(Boxes(blocks, blocks))
    return Tree(order, blocks, leaves, _enclosing(leaves))


def _enclosing(boxes: Boxes) -> Boxes:
    """Return the level above, which has one box around each block."""
    count, width, _ = boxes.low.shape
    above = Boxes(new_blocks(count, width), new_blocks(count, width))
    call(_enclose, boxes, above)
    return above


@kernel
def _enclose(boxes: Boxes, above: Boxes) -> None:
    for box in range(len(above.low) * WIDTH):
        block = min(box, len(boxes.low) - 1)
        for j in range(boxes.low.shape[1]):
            low, high, missing = np.inf, -np.inf, False
            for lane in range(WIDTH):
                least, most = boxes.low[block, j, lane], boxes.high[block, j, lane]
                low, high = least if least < low else low, most if most > high else high
                missing |= least != least
            above.low[box // WIDTH, j, box % WIDTH] = -np.inf if missing else low
            above.high[box // WIDTH, j, box % WIDTH] = np.inf if missing else high


@kernel
def _copy_rows(points: np.ndarray, order: np.ndarray, blocks: np.ndarray) -> None:
    for i in range(len(blocks) * LEAF):
        row = order[min(i, len(points) - 1)]
        for j in range(points.shape[1]):
            blocks[i // LEAF, j, i % LEAF] = points[row, j]


@kernel
def _copy_columns(columns: np.ndarray, used: np.ndarray, order: np.ndarray, blocks: np.ndarray) -> None:
    for j in range(len(used)):
        for i in range(len(blocks) * LEAF):
            blocks[i // LEAF, j, i % LEAF] = columns[used[j], order[min(i, len(order) - 1)]]


@register_jitable
def _middle(start: int, stop: int) -> int:
    """Return the boundary of a branch, or within a branch that of a leaf, which halves a range of points."""
    unit = BRANCH if stop - start > BRANCH else LEAF
    return (start // unit + (stop + unit - 1) // unit) // 2 * unit


@kernel
def _sort(points: np.ndarray, order: np.ndarray) -> None:
    """Put `order` in k-d order, by halving the points again and again along their widest attribute.

    One NaN would leave its box unbounded, so the first cuts separate the missing values from the others.
    A cut goes beside a long run of equal values, since two halves of the run would each span the same space.
    """
    keys, low, high = np.empty(len(points)), np.empty(points.shape[1]), np.empty(points.shape[1])
    pending = [(0, len(points), _MOST_MISSING_CUTS)]
    while pending:
        start, stop, missing_cuts = pending.pop()
        middle = _middle(start, stop)
        if middle <= start:  # Within one leaf.
            continue
        axis, present = _most_mixed(points, order, start, stop, low) if missing_cuts else (-1, 0)
        if axis >= 0:
            middle, missing_cuts = start + present, missing_cuts - 1
        else:
            axis, missing_cuts = _widest(points, order, start, stop, low, high), 0
        for i in range(start, stop):
            value = points[order[i], axis]
            keys[i] = value if value == value else np.inf
        first, last = _select(keys, order, start, stop, middle)
        if last - first >= _FEWEST_TIED and last - first < stop - start:
            middle = last if first == start or (last < stop and last - middle < middle - first) else first
        pending.append((middle, stop, missing_cuts))
        pending.append((start, middle, missing_cuts))


@kernel
def _most_mixed(points: np.ndarray, order: np.ndarray, start: int, stop: int, present: np.ndarray) -> tuple[int, int]:
    """Return the attribute with most of both values and NaNs, or -1 if none has enough, and its number of values."""
    for j in range(len(present)):
        present[j] = 0
    for i in range(start, stop):
        point = points[order[i]]
        for j in range(len(present)):
            present[j] += point[j] == point[j]
    axis, most = -1, _FEWEST_APART - 1.0
    for j in range(len(present)):
        if min(present[j], stop - start - present[j]) > most:
            axis, most = j, min(present[j], stop - start - present[j])
    return axis, int(present[axis])


@kernel
def _widest(points: np.ndarray, order: np.ndarray, start: int, stop: int, low: np.ndarray, high: np.ndarray) -> int:
    """Return the attribute over which a sample of the points is spread most. `low` and `high` are scratch."""
    for j in range(len(low)):
        low[j], high[j] = np.inf, -np.inf
    for i in range(start, stop, (stop - start) // _SAMPLE + 1):
        point = points[order[i]]
        for j in range(len(low)):
            low[j] = point[j] if point[j] < low[j] else low[j]
            high[j] = point[j] if point[j] > high[j] else high[j]
    axis, widest = 0, 0.0
    for j in range(len(low)):
        if high[j] - low[j] > widest:
            axis, widest = j, high[j] - low[j]
    return axis


@kernel
def _select(keys: np.ndarray, order: np.ndarray, start: int, stop: int, middle: int) -> tuple[int, int]:
    """Quickselect: no key before `middle` ends up above any key from it on. Return the run of equal keys there."""
    while stop - start > 1:
        a, b, c = keys[start], keys[(start + stop) // 2], keys[stop - 1]
        pivot = max(min(a, b), min(max(a, b), c))
        split = _partition(keys, order, start, stop, pivot, False)
        if split > middle:
            stop = split
        elif split > start:
            start = split
        else:  # The pivot is the least key, so its equals go first.
            start = _partition(keys, order, start, stop, pivot, True)
            if start >= middle:
                return split, start
    return middle, middle


@kernel
def _partition(keys: np.ndarray, order: np.ndarray, start: int, stop: int, pivot: float, equal: bool) -> int:
    """Move the keys below the pivot to the front. Every key is swapped, since a branch would often be mispredicted."""
    split = np.uint64(start)
    for i in range(np.uint64(start), np.uint64(stop)):
        key, row = keys[i], order[i]
        keys[i], order[i] = keys[split], order[split]
        keys[split], order[split] = key, row
        split += np.uint64((key < pivot) | (equal & (key == pivot)))
    return np.int64(split)  # type: ignore[return-value]
