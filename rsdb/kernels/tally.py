"""Sparse integer counts by row and class."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

_COLUMN_BITS = 11  # Room for the most classes before an update and as many new ones.
_DENSE_SLACK = 1 << 14


class Tally:
    """A sparse matrix of counts. Entries are sorted by row, then column, and none is zero."""

    def __init__(self, rows: np.ndarray, columns: np.ndarray, counts: np.ndarray) -> None:
        self.rows, self.columns, self.counts = rows, columns, counts

    @classmethod
    def of(cls, rows: np.ndarray, columns: np.ndarray, counts: np.ndarray | int = 1) -> "Tally":
        """The sums of entries that may come in any order, and repeat."""
        if len(rows) == 0:
            return EMPTY
        rows, counts = rows.astype(np.int64, copy=False), np.broadcast_to(counts, rows.shape)
        height, width = int(rows.max()) + 1, int(columns.max()) + 1
        if height * width <= 4 * len(rows) + _DENSE_SLACK:
            return cls.dense(np.bincount(rows * width + columns, counts, height * width).reshape(height, width))
        cells = _cells(rows, columns)
        order = np.argsort(cells, kind="stable")
        starts = run_starts(cells[order])
        sums = np.add.reduceat(counts[order].astype(np.int64), starts)
        kept = order[starts[sums != 0]]
        return cls(rows[kept], columns[kept].astype(np.int64), sums[sums != 0])

    @classmethod
    def dense(cls, table: np.ndarray) -> "Tally":
        """The entries of a [row, column] table."""
        flat = table.ravel()
        cells = np.flatnonzero(flat != 0)
        rows = cells // table.shape[1]
        return cls(rows, cells - rows * table.shape[1], flat[cells].astype(np.int64))

    @classmethod
    def sum(cls, parts: Sequence["Tally"]) -> "Tally":
        parts = [part for part in parts if len(part)]
        if len(parts) <= 1:
            return parts[0] if parts else EMPTY
        stacked = cls.stack(parts)
        return cls.of(stacked.rows, stacked.columns, stacked.counts)

    @classmethod
    def stack(cls, parts: Sequence["Tally"]) -> "Tally":
        """The sum of tallies whose rows follow one another."""
        fields = zip(*((part.rows, part.columns, part.counts) for part in parts), strict=True)
        return cls(*map(np.concatenate, fields))

    def __len__(self) -> int:
        return len(self.rows)

    def __add__(self, other: "Tally") -> "Tally":
        return Tally.sum([self, other])

    def __sub__(self, other: "Tally") -> "Tally":
        return self + Tally(other.rows, other.columns, -other.counts)

    def where(self, kept: np.ndarray) -> "Tally":
        """The entries that a mask over the entries keeps."""
        return self if kept.all() else Tally(self.rows[kept], self.columns[kept], self.counts[kept])

    def take(self, rows: np.ndarray) -> "Tally":
        """The tally whose row `i` is this one's `rows[i]`."""
        starts = self.starts(int(rows.max(initial=0)) + 1)
        lengths = starts[rows + 1] - starts[rows]
        taken = np.repeat(np.arange(len(rows)), lengths)
        entries = np.arange(len(taken)) + (starts[rows] - (np.cumsum(lengths) - lengths))[taken]
        return Tally(taken, self.columns[entries], self.counts[entries])

    def spread(self, rows: np.ndarray) -> "Tally":
        """The tally whose row `rows[i]` is this one's `i`. `rows` must ascend."""
        return Tally(rows[self.rows], self.columns, self.counts)

    def compact(self) -> tuple[np.ndarray, "Tally"]:
        """The rows that have an entry, and the tally of just those."""
        starts = run_starts(self.rows)
        rows = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(self)))
        return self.rows[starts], Tally(rows, self.columns, self.counts)

    def add_to(self, table: np.ndarray) -> None:
        table[self.rows, self.columns] += self.counts.astype(table.dtype)

    def across(self, pairs: np.ndarray) -> "Tally":
        """For each `x`, the sum of the rows `y` over the pairs `(x, y)`."""
        taken = self.take(pairs[:, 1])
        return Tally.of(pairs[taken.rows, 0], taken.columns, taken.counts)

    def starts(self, height: int) -> np.ndarray:
        """Where the entries of each row begin, and where the last row's end."""
        return np.concatenate([[0], np.cumsum(np.bincount(self.rows, minlength=height))])

    def totals(self, height: int) -> np.ndarray:
        return np.bincount(self.rows, self.counts, height).astype(np.int64)

    def occupied(self) -> np.ndarray:
        """The rows that have an entry."""
        return self.rows[run_starts(self.rows)]

    def without(self, other: "Tally") -> "Tally":
        """The entries in whose cells the other has none."""
        if len(self) == len(other) and (self.rows == other.rows).all() and (self.columns == other.columns).all():
            return EMPTY
        return self.where(other.at(self) == 0)

    def at(self, cells: "Tally") -> np.ndarray:
        """The counts in the cells of another tally."""
        return self.between(cells.rows, cells.columns, cells.columns)

    def between(self, rows: np.ndarray, first: np.ndarray | int, last: np.ndarray | int) -> np.ndarray:
        """For each of `rows`, the sum of its columns from `first` to `last`."""
        return self._before(rows, last + 1) - self._before(rows, first)

    def _before(self, rows: np.ndarray, column: np.ndarray | int) -> np.ndarray:
        if (dense := self._dense_running) is not None:
            height, width = dense.shape
            return dense.ravel()[np.minimum(rows, height - 1) * width + np.minimum(column, width - 1)]
        cells, running = self._sparse_running
        return running[np.searchsorted(cells, (rows.astype(np.int64) << _COLUMN_BITS) + column)]

    @cached_property
    def _dense_running(self) -> np.ndarray | None:
        """Running sums as a table, where that is hardly larger than the entries. Its last row is empty."""
        height, width = int(self.rows.max(initial=0)) + 2, int(self.columns.max(initial=0)) + 2
        if height * width > 6 * len(self) + _DENSE_SLACK:
            return None
        cells = np.zeros(height * width, np.int64)
        cells[self.rows * width + self.columns + 1] = self.counts
        return np.cumsum(cells, out=cells).reshape(height, width)

    @cached_property
    def _sparse_running(self) -> tuple[np.ndarray, np.ndarray]:
        return _cells(self.rows, self.columns), np.concatenate([[0], np.cumsum(self.counts)])


EMPTY = Tally(*np.empty((3, 0), np.int64))
LAST_COLUMN = (1 << _COLUMN_BITS) - 1


def _cells(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return (rows << _COLUMN_BITS) + columns


def run_starts(values: np.ndarray) -> np.ndarray:
    """Where each run of equal values begins."""
    first = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=first[1:])
    return np.flatnonzero(first)
