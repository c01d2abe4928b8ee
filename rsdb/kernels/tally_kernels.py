"""The operations on large sparse tallies that take NumPy a sort, a search or many passes.

Each function returns the rows, columns and counts of a tally. NumPy allocates them, because it asks for huge pages.
"""

import numpy as np

from rsdb.kernels.compiler import call, kernel
from rsdb.kernels.simd import WIDTH, lowest_bit

type Entries = tuple[np.ndarray, np.ndarray, np.ndarray]


def summed(entries: Entries, height: int, width: int) -> Entries:
    """Sum entries that may come in any order, and repeat. Those that are in order at the start need no sort."""
    rows, columns, counts = entries = _as_arguments(entries)
    start = call(_count_in_order, rows, columns)
    rest = _room(len(rows) - start)
    call(_group_by_row, rows[start:], columns[start:], counts[start:], np.zeros(height + 1, np.int64), rest)
    size = call(_sum_rows, rest, np.zeros(width, np.int64), np.zeros(width // WIDTH + 1, np.int64))
    return merged(_first(start, entries), _first(size, rest))


def merged(a: Entries, b: Entries) -> Entries:
    """Return the sum of two tallies. Entries of 0 are dropped."""
    out = _room(len(a[0]) + len(b[0]))
    return _first(call(_merge, _as_arguments(a), _as_arguments(b), out), out)


def gathered(starts: np.ndarray, columns: np.ndarray, counts: np.ndarray, rows: np.ndarray) -> Entries:
    """Return the given rows of a tally whose row `i` runs from `starts[i]` to `starts[i + 1]`."""
    out = _room(int(np.diff(starts).take(rows).sum()))
    call(_gather, starts, *_as_arguments((columns, counts, rows)), out)
    return out


def of_leaves(sums: np.ndarray) -> Entries:
    """List a table that is held as [leaf, column, lane]. Its rows are the lanes of one leaf after another."""
    out = _room(int(np.count_nonzero(sums)))
    call(_list_leaves, sums, out)
    return out


def _room(size: int) -> Entries:
    return np.empty(size, np.int64), np.empty(size, np.int64), np.empty(size, np.int64)


def _first(size: int, entries: Entries) -> Entries:
    return entries[0][:size], entries[1][:size], entries[2][:size]


def _as_arguments(arrays: Entries) -> Entries:
    """Give all arrays one type, so that each kernel is compiled once."""
    a, b, c = (np.require(array, np.int64, ["C", "W"]) for array in arrays)
    return a, b, c


@kernel
def _count_in_order(rows: np.ndarray, columns: np.ndarray) -> int:
    for entry in range(1, len(rows)):
        if (rows[entry] << 16) + columns[entry] <= (rows[entry - 1] << 16) + columns[entry - 1]:
            return entry
    return len(rows)


@kernel
def _group_by_row(rows: np.ndarray, columns: np.ndarray, counts: np.ndarray, next_of: np.ndarray, out: Entries) -> None:
    """Sort the entries by row, by counting."""
    for row in rows:
        next_of[row + 1] += 1
    for row in range(1, len(next_of)):
        next_of[row] += next_of[row - 1]
    for entry, row in enumerate(rows):
        at = next_of[row]
        out[0][at], out[1][at], out[2][at], next_of[row] = row, columns[entry], counts[entry], at + 1


@kernel
def _sum_rows(entries: Entries, sums: np.ndarray, used: np.ndarray) -> int:
    """Sum and sort each row's entries, in place. `used` has a bit for each column that the row has touched."""
    rows, columns, counts = entries
    size = 0
    for entry in range(len(rows)):
        row, column = rows[entry], columns[entry]
        sums[column] += counts[entry]
        used[column >> 6] |= 1 << (column & 63)
        if entry + 1 < len(rows) and rows[entry + 1] == row:
            continue
        for word in range(len(used)):
            mask, used[word] = used[word], 0
            while mask:
                column = word * WIDTH + lowest_bit(mask)
                mask &= mask - 1
                rows[size], columns[size], counts[size] = row, column, sums[column]
                size += sums[column] != 0
                sums[column] = 0
    return size


@kernel
def _merge(a: Entries, b: Entries, out: Entries) -> int:
    """The first loop has no branch, since which side comes next is hard to predict."""
    i, j, size = 0, 0, 0
    while i < len(a[0]) and j < len(b[0]):
        x, y = (a[0][i] << 16) + a[1][i], (b[0][j] << 16) + b[1][j]
        cell, count = min(x, y), a[2][i] * (x <= y) + b[2][j] * (y <= x)
        out[0][size], out[1][size], out[2][size] = cell >> 16, cell & 0xFFFF, count
        i, j, size = i + (x <= y), j + (y <= x), size + (count != 0)
    for rest, first in ((a, i), (b, j)):
        for entry in range(first, len(rest[0])):
            out[0][size], out[1][size], out[2][size] = rest[0][entry], rest[1][entry], rest[2][entry]
            size += rest[2][entry] != 0
    return size


@kernel
def _gather(starts: np.ndarray, columns: np.ndarray, counts: np.ndarray, rows: np.ndarray, out: Entries) -> None:
    size = 0
    for taken, row in enumerate(rows):
        for entry in range(starts[row], starts[row + 1]):
            out[0][size], out[1][size], out[2][size] = taken, columns[entry], counts[entry]
            size += 1


@kernel
def _list_leaves(sums: np.ndarray, out: Entries) -> None:
    next_of, masks, size = np.empty(WIDTH, np.int64), np.empty(sums.shape[1], np.int64), 0
    for leaf in range(len(sums)):
        next_of[:] = 0
        for column in range(len(masks)):
            mask, lanes = np.int64(0), sums[leaf, column]
            for lane in range(WIDTH):
                mask |= np.int64(lanes[lane] != 0) << lane
                next_of[lane] += lanes[lane] != 0
            masks[column] = mask
        for lane in range(WIDTH):
            next_of[lane], size = size, size + next_of[lane]
        for column in range(len(masks)):
            mask = masks[column]
            while mask:
                lane = lowest_bit(mask)
                mask &= mask - 1
                at = next_of[lane]
                out[0][at], out[1][at], out[2][at] = leaf * WIDTH + lane, column, sums[leaf, column, lane]
                next_of[lane] = at + 1
