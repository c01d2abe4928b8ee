"""A tree of fan-out 64 over points in k-d order: 64 points make a leaf, and 64 leaves a branch.

Every level is stored in blocks of [attribute, lane], so that one vector operation tests 64 siblings.
"""

from typing import NamedTuple

import numpy as np

from rsdb.kernels.compiler import kernel, ready
from rsdb.kernels.simd import WIDTH

LEAF = WIDTH
BRANCH = WIDTH * WIDTH
_SAMPLE = 48
_MOST_CUTS_AT_GAPS = 16
_FEWEST_TIED = 256
_FEWEST_APART = 1024  # Fewer points with one pattern of gaps would lie too far apart to make tight leaves.


class Boxes(NamedTuple):
    """Bounds of one level, as [block, attribute, lane]. A box with a NaN in it is unbounded there."""

    low: np.ndarray
    high: np.ndarray


class Tree(NamedTuple):
    """The last block of each level repeats its last lane."""

    order: np.ndarray  # The row of each point, leaf by leaf.
    points: np.ndarray
    leaves: Boxes
    branches: Boxes


def build(points: np.ndarray, sort: bool = True) -> Tree:
    """Without `sort`, the points stay in their order: quick to build, but slower to search."""
    points = np.require(points, np.float64, ["C", "W"])
    order, blocks = np.arange(len(points)), new_blocks(len(points), points.shape[1])
    ready(_arrange, points, order, blocks, sort)(points, order, blocks, sort)
    leaves = _enclosing(Boxes(blocks, blocks))
    return Tree(order, blocks, leaves, _enclosing(leaves))


def in_singles(tree: Tree) -> Tree:
    """The tree in single precision, which compares twice as many at a time. For whole numbers below 2**24."""

    def narrowed(blocks: np.ndarray) -> np.ndarray:
        singles = new_blocks(len(blocks) * WIDTH, blocks.shape[1], np.float32)
        singles[:] = blocks
        return singles

    boxes = (Boxes(*map(narrowed, level)) for level in (tree.leaves, tree.branches))
    return Tree(tree.order, narrowed(tree.points), *boxes)


def new_blocks(count: int, width: int, dtype: type = np.float64) -> np.ndarray:
    """Room for `count` lanes, starting on a cache line so that no vector load straddles two."""
    size = -(-count // WIDTH) * width * WIDTH
    spare: np.ndarray = np.empty(size + 16, dtype)
    start = -spare.ctypes.data % 64 // spare.itemsize
    return spare[start : start + size].reshape(-1, width, WIDTH)


def _enclosing(boxes: Boxes) -> Boxes:
    """The level above: one box around each block."""
    count, width, _ = boxes.low.shape
    above = Boxes(new_blocks(count, width), new_blocks(count, width))
    ready(_enclose, boxes, above)(boxes, above)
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
def _arrange(points: np.ndarray, order: np.ndarray, blocks: np.ndarray, sort: bool) -> None:
    """Halve the points again and again along their widest attribute, then copy them into blocks.

    One NaN would leave its box unbounded, so the first cuts part the missing values from the others.
    A cut passes beside many equal values, since halves of them at random would each span the same space.
    """
    keys, low, high = np.empty(len(points)), np.empty(points.shape[1]), np.empty(points.shape[1])
    pending = [(0, len(points), _MOST_CUTS_AT_GAPS)]
    while sort and pending:
        start, stop, cuts_at_gaps = pending.pop()
        unit = BRANCH if stop - start > BRANCH else LEAF
        middle = (start // unit + (stop + unit - 1) // unit) // 2 * unit
        if middle <= start:  # Within one leaf.
            continue
        axis, present = _most_mixed(points, order, start, stop, low) if cuts_at_gaps else (-1, 0)
        if axis >= 0:
            middle, cuts_at_gaps = start + present, cuts_at_gaps - 1
        else:
            axis, cuts_at_gaps = _widest(points, order, start, stop, low, high), 0
        for i in range(start, stop):
            value = points[order[i], axis]
            keys[i] = value if value == value else np.inf
        first, last = _select(keys, order, start, stop, middle)
        if last - first >= _FEWEST_TIED and last - first < stop - start:
            middle = last if first == start or (last < stop and last - middle < middle - first) else first
        pending.append((middle, stop, cuts_at_gaps))
        pending.append((start, middle, cuts_at_gaps))
    for i in range(len(blocks) * LEAF):
        row = order[min(i, len(points) - 1)]
        for j in range(points.shape[1]):
            blocks[i // LEAF, j, i % LEAF] = points[row, j]


@kernel
def _most_mixed(points: np.ndarray, order: np.ndarray, start: int, stop: int, present: np.ndarray) -> tuple[int, int]:
    """The attribute with most of both values and NaNs, and how many values; -1 if none has enough of each."""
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
    """The attribute over which a sample of the points is spread most. `low` and `high` are scratch."""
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
    """Quickselect: no key before `middle` ends up above any key from it on. Returns the run of equal keys there."""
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
    """Swaps every key, needed or not: a branch here would be mispredicted half the time."""
    split = np.uint64(start)
    for i in range(np.uint64(start), np.uint64(stop)):
        key, row = keys[i], order[i]
        keys[i], order[i] = keys[split], order[split]
        keys[split], order[split] = key, row
        split += np.uint64((key < pivot) | (equal & (key == pivot)))
    return np.int64(split)  # type: ignore[return-value]
