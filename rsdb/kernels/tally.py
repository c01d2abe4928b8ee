"""Integer counts by row and class: sparse, or as a plain table where the classes are few or most cells are in use."""

from collections.abc import Sequence
from functools import cached_property, partial, reduce
from typing import NamedTuple

import numpy as np

from rsdb.kernels import dispatch
lazy import rsdb.kernels.tally_kernels as compiled

_COLUMN_BITS = 11  # Room for the most classes before an update and as many new ones.
LAST_COLUMN = (1 << _COLUMN_BITS) - 1
FEW_COLUMNS = 8
_SLACK = 1 << 14  # A table of so few cells is cheap, however empty.
_CELLS_PER_ENTRY = 4  # An entry costs about as much as so many cells of a table.
_MOST_MERGED = 4  # More tallies are summed faster by sorting their entries.
_WORK_PER_ENTRY = 50  # What a kernel saves on one operation,
_EXPECTED_WORK_PER_ENTRY = 1_000  # and on all those of an update.

Index = np.ndarray | int


class CompressedRows(NamedTuple):
    """A tally in the form that kernels read. The entries of row `i` run from `starts[i]` to `starts[i + 1]`."""

    starts: np.ndarray
    columns: np.ndarray
    counts: np.ndarray


class Tally:
    """A sparse matrix of counts. Entries are sorted by row, then column, and none is zero."""

    def __init__(self, rows: np.ndarray, columns: np.ndarray, counts: np.ndarray) -> None:
        self.rows, self.columns, self.counts = rows, columns, counts

    @staticmethod
    def of(rows: np.ndarray, columns: np.ndarray, counts: Index = 1) -> Tally:
        """Sum entries that may come in any order, and repeat."""
        if len(rows) == 0:
            return EMPTY
        rows, height, width = rows.astype(np.int64, copy=False), int(rows.max()) + 1, int(columns.max()) + 1
        if height * width <= 4 * len(rows) + _SLACK:
            weights = None if np.ndim(counts) == 0 else counts
            sums = np.bincount(columns * np.int64(height) + rows, weights, height * width).reshape(width, height)
            return Tally.dense((sums if weights is not None or counts == 1 else sums * counts).T)
        counts = np.broadcast_to(counts, rows.shape)
        if _is_large(len(rows)) and height <= 4 * len(rows):
            return Tally(*compiled.summed((rows, columns, counts), height, width))
        cells = _cells(rows, columns)
        order = np.argsort(cells, kind="stable")
        cells = cells.take(order)
        starts = run_starts(cells)
        cells, counts = cells.take(starts), np.add.reduceat(counts[order], starts, dtype=np.int64)
        return Tally(cells >> _COLUMN_BITS, cells & LAST_COLUMN, counts).where(counts != 0)

    @staticmethod
    def dense(table: np.ndarray) -> Tally:
        """Wrap a [row, column] table, which must not change afterwards."""
        if table.size and (table.shape[1] <= FEW_COLUMNS or _is_full(np.count_nonzero(table), table.size)):
            return _Table(np.ascontiguousarray(table.T, np.int32))
        return Tally(*_entries(table))

    @staticmethod
    def sum(parts: Sequence[Tally]) -> Tally:
        parts = [part for part in parts if part is not EMPTY]
        if len(parts) <= 1:
            return parts[0] if parts else EMPTY
        if shape := _table_shape(parts):
            table = np.zeros(shape[::-1], np.int32)
            for part in parts:
                part.add_to(table.T)
            return _Table(table)
        if len(parts) <= _MOST_MERGED and _is_large(sum(map(len, parts))):
            return Tally(*reduce(compiled.merged, (part.entries for part in sorted(parts, key=len))))
        return Tally.of(*Tally.stack(parts).entries)

    @staticmethod
    def stack(parts: Sequence[Tally]) -> Tally:
        """Join tallies whose rows follow one another."""
        return Tally(*map(np.concatenate, zip(*(part.entries for part in parts), strict=True)))

    @staticmethod
    def of_blocks(blocks: Sequence[Tally], height: int) -> Tally:
        """Join tallies of so many rows each, which are all numbered from 0."""
        tables = [block._up_to(height) for block in blocks if isinstance(block, _Table)]
        if len(tables) == len(blocks) and len(set(map(len, tables))) == 1:
            return _Table(np.concatenate(tables, axis=1))
        return Tally.stack([block.shifted(number * height) for number, block in enumerate(blocks)])

    @staticmethod
    def aligned(parts: Sequence[Tally]) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
        """Return the rows and columns in which any of the tallies has an entry, and each one's counts there."""
        if shape := _table_shape(parts):
            tables = np.zeros((len(parts), *shape), np.int32)
            for part, table in zip(parts, tables, strict=True):
                part.add_to(table)
            cells = np.flatnonzero(tables.any(axis=0))
            rows = cells // shape[1]
            return rows, cells - rows * shape[1], [table.take(cells) for table in tables]
        # Each tally sets its own bit in the cells that it has.
        union = Tally.sum([Tally(p.rows, p.columns, np.full(len(p), 1 << bit)) for bit, p in enumerate(parts)])
        values = [np.zeros(len(union), np.int32) for _ in parts]
        for bit, (part, counts) in enumerate(zip(parts, values, strict=True)):
            counts[np.flatnonzero((union.counts & (1 << bit)) != 0)] = part.counts
        return union.rows, union.columns, values

    @property
    def entries(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.rows, self.columns, self.counts

    @cached_property
    def shape(self) -> tuple[int, int]:
        """A height and a width within which all entries lie."""
        return (int(self.rows[-1]) + 1, int(self.columns.max()) + 1) if len(self) else (0, 0)

    def __len__(self) -> int:
        return len(self.rows)

    def __neg__(self) -> Tally:
        return Tally(self.rows, self.columns, -self.counts) if len(self) else EMPTY

    def __add__(self, other: Tally) -> Tally:
        return Tally.sum([self, other])

    def __sub__(self, other: Tally) -> Tally:
        return self + -other

    def where(self, kept: np.ndarray) -> Tally:
        """Return the entries that a mask over the entries keeps."""
        if kept.all():
            return self
        entries = np.flatnonzero(kept)
        return Tally(self.rows.take(entries), self.columns.take(entries), self.counts.take(entries))

    def only(self, kept: np.ndarray) -> Tally:
        """Return the entries that a mask over the rows keeps."""
        return self.where(kept[self.rows]) if kept.any() else EMPTY

    def take(self, rows: np.ndarray) -> Tally:
        """Return the tally whose row `i` is this one's `rows[i]`."""
        starts = self.starts(int(rows.max(initial=0)) + 1)
        if _is_large(min(len(self), len(rows) * len(self) // len(starts))):
            return Tally(*compiled.gathered(starts, self.columns, self.counts, rows))
        lengths = starts[rows + 1] - starts[rows]
        taken = np.repeat(np.arange(len(rows)), lengths)
        entries = np.arange(len(taken)) + (starts[rows] - (np.cumsum(lengths) - lengths))[taken]
        return Tally(taken, self.columns[entries], self.counts[entries])

    def spread(self, rows: np.ndarray) -> Tally:
        """Return the tally whose row `rows[i]` is this one's `i`. `rows` must ascend."""
        if len(rows) == 0 or rows[-1] == len(rows) - 1 or self is EMPTY:
            return self
        return Tally(rows[self.rows], self.columns, self.counts)

    def renumbered(self, columns: np.ndarray) -> Tally:
        """Return the tally whose column `columns[j]` is this one's `j`. Columns that map to -1 are left out."""
        kept = columns[columns >= 0]
        if len(kept) == 0 or self is EMPTY:
            return EMPTY
        if (columns == np.arange(len(columns))).all():
            return self
        moved = Tally(self.rows, columns.take(self.columns), self.counts)
        moved = moved.where(moved.columns >= 0)
        return moved if (kept[1:] > kept[:-1]).all() else Tally.of(*moved.entries)

    def slice(self, start: int, stop: int) -> Tally:
        """Return the rows from `start` up to `stop`, numbered from 0."""
        first, last = np.searchsorted(self.rows, [start, stop])
        if start == 0 and last == len(self):
            return self
        return Tally(self.rows[first:last] - start, self.columns[first:last], self.counts[first:last])

    def rows_per(self, entries: int) -> int:
        """Return how many rows hold about so many entries."""
        return entries * max(self.shape[0], 1) // (len(self) + 1) + 1

    def shifted(self, rows: int) -> Tally:
        return Tally(self.rows + rows, self.columns, self.counts)

    def packed(self) -> Tally:
        """Return the same counts in the form that costs less."""
        height, width = self.shape
        if not _is_full(len(self), height * width):
            return self
        table = np.zeros((width, height), np.int32)
        table[self.columns, self.rows] = self.counts
        return _Table(table)

    def compact(self) -> tuple[np.ndarray, Tally]:
        """Return the rows that have an entry, and the tally of just those."""
        starts = run_starts(self.rows)
        rows = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(self)))
        return self.rows[starts], Tally(rows, self.columns, self.counts)

    def add_to(self, table: np.ndarray) -> None:
        table[self.rows, self.columns] += self.counts.astype(table.dtype)

    def across(self, pairs: np.ndarray) -> Tally:
        """For each `x`, sum the rows `y` over the pairs `(x, y)`."""
        taken = self.take(pairs[:, 1])
        return Tally.of(pairs[taken.rows, 0], taken.columns, taken.counts)

    def starts(self, height: int) -> np.ndarray:
        """Return where the entries of each row begin, and where the last row's end."""
        starts = np.bincount(self.rows + 1, minlength=height + 1)
        return np.cumsum(starts, out=starts)

    def compressed(self, height: int) -> CompressedRows:
        return CompressedRows(self.starts(height), self.columns.astype(np.int16), self.counts.astype(np.int32))

    def totals(self, height: int, first: int = 0) -> np.ndarray:
        """Return each row's sum, from the column `first` on."""
        totals = np.zeros(max(height, len(self._row_sums)), np.int64)
        totals[: len(self._row_sums)] = self._row_sums
        if first and len(skipped := np.flatnonzero(self.columns < first)):
            np.subtract.at(totals, self.rows[skipped], self.counts[skipped])
        return totals

    def occupied(self) -> np.ndarray:
        """Return the rows that have an entry."""
        return self.rows[run_starts(self.rows)]

    def at(self, cells: Tally) -> np.ndarray:
        """Return the counts in the cells of another tally."""
        if len(self) * 2 >= len(cells):
            return self.between(cells.rows, cells.columns, cells.columns)
        counts = np.zeros(len(cells), np.int64)  # Looking for the fewer among the more is quicker.
        entries, is_found = cells._find(self._keys)
        counts[entries[is_found]] = self.counts[is_found]
        return counts

    def between(self, rows: np.ndarray, first: Index, last: Index) -> np.ndarray:
        """For each of `rows`, sum its columns from `first` to `last`."""
        starts = _cells(rows.astype(np.int64, copy=False), first)
        if len(self) == 0 or not np.array_equal(first, last):
            before = partial(np.searchsorted, self._keys)
            return self._running[before(starts + (last - first + 1))] - self._running[before(starts)]
        if np.array_equal(starts, self._keys):
            return self.counts
        entries, is_found = self._find(starts)
        return self.counts[entries] * is_found

    def _find(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return an entry for each cell, and whether it is that cell's."""
        entries = np.searchsorted(self._keys[:-1], keys)
        return entries, self._keys[entries] == keys

    @cached_property
    def _keys(self) -> np.ndarray:
        return _cells(self.rows, self.columns)

    @cached_property
    def _row_sums(self) -> np.ndarray:
        return np.bincount(self.rows, self.counts)

    @cached_property
    def _running(self) -> np.ndarray:
        return np.concatenate([[0], np.cumsum(self.counts)])


class _Table(Tally):
    """A tally held as [column, row], on which most operations need neither a sort nor a search.

    Its cells have 32 bits, like the stored counts. What it returns has 64.
    """

    def __init__(self, table: np.ndarray) -> None:
        self._table = table

    def __getattr__(self, name: str) -> np.ndarray:
        if name not in ("rows", "columns", "counts"):
            raise AttributeError(name)
        self.rows, self.columns, self.counts = _entries(self._table.T)  # Listed when first asked for.
        return getattr(self, name)

    @cached_property
    def shape(self) -> tuple[int, int]:
        return self._table.shape[1], len(self._table)

    def __len__(self) -> int:
        return int(np.count_nonzero(self._table))

    def __neg__(self) -> Tally:
        return _Table(-self._table)

    def only(self, kept: np.ndarray) -> Tally:
        if not (count := np.count_nonzero(kept)):
            return EMPTY
        return self if count == len(kept) else _Table(self._up_to(len(kept)) * kept)

    def take(self, rows: np.ndarray) -> Tally:
        return _Table(self._reaching(rows).take(rows, axis=1)) if len(rows) else EMPTY

    def spread(self, rows: np.ndarray) -> Tally:
        if len(rows) == 0 or rows[-1] == len(rows) - 1:
            return self
        table = np.zeros((len(self._table), rows[-1] + 1), np.int32)
        for spread, column in zip(table, self._up_to(len(rows)), strict=True):
            spread[rows] = column
        return _Table(table)

    def renumbered(self, columns: np.ndarray) -> Tally:
        width = int(columns[: len(self._table)].max(initial=-1)) + 1
        if width == 0:
            return EMPTY
        if columns[: len(self._table)].tolist() == list(range(len(self._table))):
            return self
        if width > len(self._table) + FEW_COLUMNS:
            return super().renumbered(columns)
        table = np.zeros((width, self.shape[0]), np.int32)
        for number, column in zip(columns.tolist(), self._table, strict=False):
            if number >= 0:
                table[number] += column
        return _Table(table)

    def slice(self, start: int, stop: int) -> Tally:
        return self if start == 0 and stop >= self.shape[0] else _Table(self._table[:, start:stop])

    def add_to(self, table: np.ndarray) -> None:
        height, width = map(min, self.shape, table.shape, strict=True)
        table.T[:width, :height] += self._table[:width, :height].astype(table.dtype, copy=False)

    def across(self, pairs: np.ndarray) -> Tally:
        if len(pairs) == 0 or len(self._table) > FEW_COLUMNS or pairs[:, 0].max() > 4 * len(pairs) + _SLACK:
            return super().across(pairs)
        x, y = np.ascontiguousarray(pairs.T)
        return _Table(np.array([np.bincount(x, column.take(y)) for column in self._reaching(y)], np.int32))

    def totals(self, height: int, first: int = 0) -> np.ndarray:
        return self._up_to(height)[first:].sum(axis=0, dtype=np.int64)

    def occupied(self) -> np.ndarray:
        return np.flatnonzero(self._table.any(axis=0))

    def at(self, cells: Tally) -> np.ndarray:
        return self.between(cells.rows, cells.columns, cells.columns)

    def between(self, rows: np.ndarray, first: Index, last: Index) -> np.ndarray:
        table, width = self._reaching(rows), len(self._table)
        if np.ndim(first) == np.ndim(last) == 0:
            return table[first : last + 1].take(rows, axis=1).sum(axis=0, dtype=np.int64)
        if (first is last or np.array_equal(first, last)) and np.max(last, initial=0) < width:
            return table.take(np.multiply(first, table.shape[1], dtype=np.int64) + rows).astype(np.int64)
        running = np.zeros((width + 1, table.shape[1]), np.int64)
        np.cumsum(table, axis=0, out=running[1:])
        return running[np.minimum(last + 1, width), rows] - running[np.minimum(first, width), rows]

    def _reaching(self, rows: np.ndarray) -> np.ndarray:
        return self._up_to(max(int(rows.max(initial=0)) + 1, self.shape[0]))

    def _up_to(self, height: int) -> np.ndarray:
        """Return the table, cut or padded to exactly so many rows."""
        width, stored = self._table.shape
        if height <= stored:
            return self._table[:, :height]
        return np.concatenate([self._table, np.zeros((width, height - stored), np.int32)], axis=1)


EMPTY = Tally(*np.empty((3, 0), np.int64))


def _is_large(entries: int) -> bool:
    return dispatch.use_compiled("tally", entries * _WORK_PER_ENTRY, entries * _EXPECTED_WORK_PER_ENTRY)


def _is_full(entries: int | np.integer, cells: int) -> bool:
    return bool(entries * _CELLS_PER_ENTRY > cells)


def _table_shape(parts: Sequence[Tally]) -> tuple[int, int] | None:
    """Return the shape of a table that holds all the tallies, if some are tables and it would not be far larger."""
    if not (cells := sum(part._table.size for part in parts if isinstance(part, _Table))):
        return None
    heights, widths = zip(*(part.shape for part in parts), strict=True)
    height, width = max(heights), max(widths)
    return (height, width) if width <= FEW_COLUMNS or _is_full(cells, height * width) else None


def _entries(table: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    flat = table.ravel()
    cells = np.flatnonzero(flat != 0)
    rows = cells // max(table.shape[1], 1)
    counts = flat[cells].astype(np.int64, copy=False)
    cells -= rows * table.shape[1]
    return rows, cells, counts


def _cells(rows: np.ndarray, columns: Index) -> np.ndarray:
    return (rows << _COLUMN_BITS) + columns


def run_starts(values: np.ndarray) -> np.ndarray:
    """Return where each run of equal values begins."""
    first = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=first[1:])
    return np.flatnonzero(first)


def distinct_sorted(values: np.ndarray) -> np.ndarray:
    """Return the distinct values in order. `np.unique` hashes integers, which takes several times as long."""
    values = np.sort(values)
    return values[run_starts(values)]
