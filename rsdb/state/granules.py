"""The table `granules`: the distinct points. Equal objects share a granule, and with it their counts."""

from dataclasses import dataclass
from functools import cached_property
from string.templatelib import Template

import numpy as np
import pyarrow as pa

from rsdb.db import arrow
from rsdb.db.batch import Batch
from rsdb.db.sql_text import Sql, joined
from rsdb.kernels import grouping
from rsdb.state.model_state import ModelState

MOST_LISTED = 200  # So few values go as constants, by each of which DuckDB's min-max index can skip.
_GRANULES_PER_BOX = 5_000  # Planning one more box costs about as much as reading this many granules.
_MOST_BOXES = 32
_WORTH_A_FILTER = 3  # To read a third of the granules, it is as quick to read them all.
_ROWS_PER_INSERT = 8 * 122_880  # Whole row groups, which DuckDB writes once.
_PACKINGS = (np.uint8, np.float32, np.float64)


@dataclass(frozen=True)
class Granules:
    """Some of a model's granules. A tally that goes with them has a row for each."""

    ids: np.ndarray
    digests: np.ndarray
    points: np.ndarray

    def __len__(self) -> int:
        return len(self.ids)

    def __add__(self, other: Granules) -> Granules:
        if len(self) == 0 or len(other) == 0:
            return self if len(self) else other
        return Granules(*(np.concatenate(pair) for pair in zip(self._fields, other._fields, strict=True)))

    def take(self, rows: np.ndarray | slice) -> Granules:
        if isinstance(rows, slice):
            return Granules(*(field[rows] for field in self._fields))
        if len(rows) == len(self) and (rows == np.arange(len(rows))).all():
            return self
        return Granules(*(field.take(rows, axis=0) for field in self._fields))

    def find(self, others: Granules) -> np.ndarray:
        """Return the row of each of the others' points among these, or -1."""
        return grouping.locate(self.points, self.digests, others.points, others.digests)

    def including(self, others: Granules) -> tuple[Granules, np.ndarray]:
        """Return these followed by the others that are new, and the row of each of the others in that."""
        rows = self.find(others)
        new = np.flatnonzero(rows < 0)
        rows[new] = len(self) + np.arange(len(new))
        return self + others.take(new), rows

    def rows_of(self, ids: np.ndarray) -> np.ndarray:
        """Return the row of each id among these granules, or -1."""
        if len(ids) == 0 or len(self) == 0:
            return np.full(len(ids), -1)
        first, last = self.ids.min(), self.ids.max()
        if last - first > 8 * (len(self) + len(ids)):
            rows = self._sorter.take(np.searchsorted(self.ids, ids, sorter=self._sorter), mode="clip")
            return np.where(self.ids[rows] == ids, rows, -1)
        rows = np.full(last - first + 3, -1)
        rows[self.ids - (first - 1)] = np.arange(len(self))
        return rows.take(ids - (first - 1), mode="clip")

    @property
    def _fields(self) -> tuple[np.ndarray, ...]:
        return self.ids, self.digests, self.points

    @cached_property
    def _sorter(self) -> np.ndarray:
        return np.argsort(self.ids, kind="stable")


def of_points(points: np.ndarray) -> tuple[Granules, np.ndarray]:
    """Return the distinct points as granules with no ids yet, and the row of each point among them."""
    granules = Granules(np.zeros(len(points), np.int64), grouping.digests(points), points)
    first, rows = grouping.distinct(points, granules.digests)
    return granules.take(first), rows


def none(state: ModelState) -> Granules:
    return Granules(np.empty(0, np.int64), np.empty(0, np.int64), np.empty((0, state.definition.space.width)))


def without_points(ids: np.ndarray) -> Granules:
    return Granules(ids, np.zeros(len(ids), np.int64), np.empty((len(ids), 0)))


def read_all(state: ModelState) -> Granules:
    return _read(state, t"true")


def read_ids(state: ModelState) -> Granules:
    """Return all the granules, without their points."""
    if state.totals.granules == 0:
        return none(state)
    return without_points(arrow.to_numpy(state.session.arrow(t"SELECT granule FROM {state.table('granules')}")[0]))


def read_by_id(state: ModelState, ids: np.ndarray) -> Granules:
    """Return those of the granules that exist, in any order."""
    if 0 < state.totals.granules <= _WORTH_A_FILTER * len(ids):
        everything = read_all(state)
        rows = everything.rows_of(ids)
        return everything.take(rows[rows >= 0])
    return _read(state, among(Sql("granule"), ids)) if len(ids) else none(state)


def read_near(state: ModelState, others: Granules, times: float = 1) -> Granules:
    """Return at least the granules that are related to any of the others, at so many `times` the radius."""
    space, points = state.definition.space, others.points
    if len(others) == 0:
        return none(state)
    if space.relation.partitions and state.totals.granules > _WORTH_A_FILTER * len(others):
        return _read(state, among(Sql("digest"), others.digests))
    if not space.indexed:
        return read_all(state)
    corners = points[:, : space.indexed]
    apart = len(points) <= min(_MOST_BOXES, 2 + state.totals.granules // _GRANULES_PER_BOX)
    lows, highs = (corners, corners) if apart else (corners.min(axis=0)[None], corners.max(axis=0)[None])
    boxes = (f"({_box(state, low, high, times)})" for low, high in zip(lows, highs, strict=True))
    return _read(state, t"{joined(boxes, ' OR ')}")


def append(state: ModelState, batch: Batch, granules: Granules) -> None:
    """Append a block at a time, which bounds the memory."""
    for start in range(0, len(granules), _ROWS_PER_INSERT):
        _append(state, batch, granules.take(slice(start, start + _ROWS_PER_INSERT)))


def _append(state: ModelState, batch: Batch, granules: Granules) -> None:
    indexed, gaps = {}, state.totals.gaps
    with np.errstate(over="ignore", invalid="ignore"):
        columns = granules.points[:, : state.definition.space.indexed].T.astype(np.float32, order="C")
        missing = np.isnan(columns)
        for coordinate, has_gap in enumerate(missing.any(axis=1).tolist()):
            indexed[f"x{coordinate}"] = arrow.from_numpy(columns[coordinate], missing[coordinate] if has_gap else None)
            if has_gap and coordinate not in gaps:
                gaps.append(coordinate)
        rows = arrow.table(granule=granules.ids, digest=granules.digests, point=_pack(granules.points), **indexed)
    batch.append(state.table("granules"), rows)


def delete(state: ModelState, batch: Batch, ids: np.ndarray) -> None:
    if len(ids):
        table = state.table("granules")
        batch.add(table, t"DELETE FROM {table} WHERE {among(Sql('granule'), ids)}", len(ids))


def among(column: Sql, values: np.ndarray) -> Template:
    """Return the condition that a column of integers has one of the values."""
    if 0 < len(values) <= MOST_LISTED:
        return t"{column} IN ({joined(map(str, values.tolist()))})"
    return t"{column} IN (FROM {arrow.table(value=values)})"


def _read(state: ModelState, where: Template) -> Granules:
    if state.totals.granules == 0:
        return none(state)
    found = state.session.arrow(t"SELECT granule, digest, point FROM {state.table('granules')} WHERE {where}")
    points = _unpack(found["point"], state.definition.space.width)
    return Granules(arrow.to_numpy(found["granule"]), arrow.to_numpy(found["digest"]), points)


def _box(state: ModelState, low: np.ndarray, high: np.ndarray, times: float) -> str:
    """Return the condition for a box. Rounding to FLOAT keeps order, so its rounded sides lose no point."""
    reach = np.asarray(state.definition.space.reach)[: len(low)] * times * (1 + 1e-6)
    with np.errstate(over="ignore"):
        low, high = (low - reach).astype(np.float32), (high + reach).astype(np.float32)
    sides = []
    for coordinate in np.flatnonzero(~np.isnan(low)):
        side = f"x{coordinate} BETWEEN '{low[coordinate]}' AND '{high[coordinate]}'"
        sides.append(f"({side} OR x{coordinate} IS NULL)" if coordinate in state.totals.gaps else side)
    return " AND ".join(sides) or "true"


def _pack(points: np.ndarray) -> pa.Array:
    """Return each point as a blob, in the narrowest type that loses nothing. Its length tells which type."""
    for packing in _PACKINGS[:-1]:
        if np.array_equal(points[:8].astype(packing), points[:8], equal_nan=True):
            packed = points.astype(packing)
            if (packed == points).all() or np.array_equal(packed, points, equal_nan=True):
                return arrow.from_matrix(packed)
    return arrow.from_matrix(points)


def _unpack(blobs: pa.ChunkedArray, width: int) -> np.ndarray:
    points, done = np.empty((len(blobs), width)), 0
    for chunk in filter(len, blobs.chunks):
        offsets, data = arrow.blob_parts(chunk)
        data, lengths = data[offsets[0] : offsets[-1]], np.diff(offsets)
        block, done = points[done : done + len(chunk)], done + len(chunk)
        for packing in _PACKINGS:
            packed = lengths == width * np.dtype(packing).itemsize
            if packed.all():
                block[:] = data.view(packing).reshape(-1, width)
            elif packed.any():
                block[packed] = data[np.repeat(packed, lengths)].view(packing).reshape(-1, width)
    return points
