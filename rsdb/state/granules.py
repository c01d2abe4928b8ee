"""Reading and writing granules: the distinct points, which equal objects share along with their counts."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pyarrow as pa

from rsdb.db import arrow
from rsdb.db.appending import append
from rsdb.db.session import frame
from rsdb.db.sql_text import Sql, joined
from rsdb.kernels import grouping
from rsdb.kernels.tally import Tally
from rsdb.state.classes import Classes
from rsdb.state.model_state import ModelState

_EVERY = Sql("true")
_GRANULES_PER_BOX = 5_000  # Planning one more box costs about as much as reading this many granules.
_GRANULES_PER_JOIN = 20_000  # And planning a join, as much as reading the counts of this many.
_MOST_BOXES = 32
_MOST_LISTED = 40  # So few values go as constants, by each of which the min-max index can skip.
_WORTH_A_FILTER = 3  # To read a third of the granules, it is as quick to read them all.
_PACKINGS = (np.uint8, np.float32, np.float64)


@dataclass(frozen=True)
class Granules:
    """Some of a model's granules. Tallies that go with them have a row for each."""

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
        """The row of each of the others' points among these, or -1."""
        return grouping.locate(self.points, self.digests, others.points, others.digests)

    def including(self, others: Granules) -> tuple[Granules, np.ndarray]:
        """These followed by the others that are new, and the row of each of the others in that."""
        rows = self.find(others)
        new = np.flatnonzero(rows < 0)
        rows[new] = len(self) + np.arange(len(new))
        return self + others.take(new), rows

    def rows_of(self, ids: np.ndarray) -> np.ndarray:
        """The rows of granules that are among these."""
        if len(ids) == 0:
            return np.empty(0, np.int64)
        first, span = self.ids.min(), np.ptp(self.ids) + 1
        if span > 8 * (len(self) + len(ids)):
            return self._sorter[np.searchsorted(self.ids, ids, sorter=self._sorter)]
        rows = np.empty(span, np.int64)
        rows[self.ids - first] = np.arange(len(self))
        return rows[ids - first]

    @property
    def _fields(self) -> tuple[np.ndarray, ...]:
        return self.ids, self.digests, self.points

    @cached_property
    def _sorter(self) -> np.ndarray:
        return np.argsort(self.ids, kind="stable")


def of_points(points: np.ndarray) -> tuple[Granules, np.ndarray]:
    """The distinct points, as granules with no ids yet, and the row of each point among them."""
    granules = Granules(np.zeros(len(points), np.int64), grouping.digests(points), points)
    first, rows = grouping.distinct(points, granules.digests)
    return granules.take(first), rows


def none(state: ModelState) -> Granules:
    return Granules(np.empty(0, np.int64), np.empty(0, np.int64), np.empty((0, state.definition.space.width)))


def without_points(ids: np.ndarray) -> Granules:
    return Granules(ids, np.zeros(len(ids), np.int64), np.empty((len(ids), 0)))


def read_all(state: ModelState) -> Granules:
    return _read(state, _EVERY)


def read_by_id(state: ModelState, ids: np.ndarray) -> Granules:
    if 0 < state.totals.granules <= _WORTH_A_FILTER * len(ids):
        everything = read_all(state)
        return everything.take(everything.rows_of(ids))
    return _read(state, **_among("granule", ids)) if len(ids) else none(state)


def read_near(state: ModelState, others: Granules, times: float = 1) -> Granules:
    """At least the granules related to any of the others, at so many `times` the radius, by DuckDB's indexes."""
    space, points = state.definition.space, others.points
    if len(others) == 0:
        return none(state)
    if space.relation.partitions and state.totals.granules > _WORTH_A_FILTER * len(others):
        return _read(state, **_among("digest", others.digests))
    if not space.indexed:
        return read_all(state)
    corners = points[:, : space.indexed]
    apart = len(points) <= min(_MOST_BOXES, 2 + state.totals.granules // _GRANULES_PER_BOX)
    lows, highs = (corners, corners) if apart else (corners.min(axis=0)[None], corners.max(axis=0)[None])
    boxes = (f"({_box(state, low, high, times)})" for low, high in zip(lows, highs, strict=True))
    return _read(state, joined(boxes, " OR "))


def write(state: ModelState, granules: Granules) -> None:
    indexed, totals = {}, state.totals
    with np.errstate(over="ignore", invalid="ignore"):
        for coordinate in range(state.definition.space.indexed):
            values = granules.points[:, coordinate].astype(np.float32)
            missing = np.isnan(values)
            indexed[f"x{coordinate}"] = arrow.from_numpy(values, missing if missing.any() else None)
            if missing.any() and coordinate not in totals.gaps:
                totals.gaps.append(coordinate)
        rows = arrow.table(granule=granules.ids, digest=granules.digests, point=_pack(granules.points), **indexed)
    append(state.session, state.table("granules"), rows)


def remove(state: ModelState, part: str, ids: np.ndarray, column: str = "granule") -> None:
    """Delete the given granules' rows from one of the model's tables."""
    if len(ids):
        state.session.run("tables/delete_where", table=state.table(part), **_among(column, ids))


def read_counts(state: ModelState, granules: Granules, classes: Classes) -> tuple[Tally, tuple[Tally, ...]]:
    """By class: the granules' members, and their neighbours in each cone."""
    ids, codes, cone, members, neighbors = _read_counts(state, granules.ids)
    rows, places = granules.rows_of(ids), classes.index_of_code[codes]
    cones = range(state.definition.relation.targets.cones)
    by_cone = [neighbors * (cone == number) for number in cones] if len(cones) > 1 else [neighbors]
    return Tally.of(rows, places, members), tuple(Tally.of(rows, places, each) for each in by_cone)


def read_memberships(state: ModelState, ids: np.ndarray, cone: int) -> np.ndarray:
    """The stored pairs of granule ids (x, y) with `y` among the ids and in that cone of `x`."""
    is_symmetric = state.definition.relation.targets.cones == 1
    x, y = map(Sql, ("neighbor", "granule") if cone or is_symmetric else ("granule", "neighbor"))
    table = state.table("memberships")
    return np.column_stack(state.session.arrays("state/read_memberships", table=table, x=x, y=y, **_among(y, ids)))


def write_memberships(state: ModelState, pairs: np.ndarray) -> None:
    if len(pairs):
        rows = arrow.table(granule=pairs[:, 0], neighbor=pairs[:, 1])
        append(state.session, state.table("memberships"), rows)


def listed(column: str, values: np.ndarray) -> Sql | None:
    """The condition that the column has one of the values, unless they are too many to write out."""
    return Sql(f"{column} IN ({joined(map(str, values.tolist()))})") if len(values) <= _MOST_LISTED else None


def _read_counts(state: ModelState, ids: np.ndarray) -> list[np.ndarray]:
    if len(ids) == 0:
        return [np.empty(0, np.int64)] * 5
    read = partial(state.session.arrays, "state/read_counts", counts=state.table("counts"))
    if len(ids) == state.totals.granules:
        return read(where=_EVERY)
    first, last = int(ids.min()), int(ids.max())
    if len(ids) <= _MOST_LISTED or last - first > _WORTH_A_FILTER * len(ids) + _GRANULES_PER_JOIN:
        return read(**_among("granule", ids))
    found = read(where=Sql(f"granule BETWEEN {first} AND {last}"))
    kept = np.flatnonzero(np.isin(found[0], ids, kind="table"))
    return [column.take(kept) for column in found]


def _among(column: str, values: np.ndarray) -> dict[str, Any]:
    """The parts of a step whose `$where` is that the column has one of the values."""
    if where := listed(column, values):
        return {"where": where}
    return {"where": Sql(f"{column} IN (FROM {frame('among')})"), "among": arrow.table(value=values)}


def _read(state: ModelState, where: Sql, **parts: pa.Table) -> Granules:
    if state.totals.granules == 0:
        return none(state)
    found = state.session.arrow("state/read_granules", granules=state.table("granules"), where=where, **parts)
    points = _unpack(found["point"], state.definition.space.width)
    return Granules(arrow.to_numpy(found["granule"]), arrow.to_numpy(found["digest"]), points)


def _box(state: ModelState, low: np.ndarray, high: np.ndarray, times: float) -> str:
    """Rounding to FLOAT keeps order, so a box with rounded sides loses no point."""
    reach = np.asarray(state.definition.space.reach)[: len(low)] * times * (1 + 1e-6)
    with np.errstate(over="ignore"):
        low, high = (low - reach).astype(np.float32), (high + reach).astype(np.float32)
    sides = []
    for coordinate in np.flatnonzero(~np.isnan(low)):
        side = f"x{coordinate} BETWEEN '{low[coordinate]}' AND '{high[coordinate]}'"
        sides.append(f"({side} OR x{coordinate} IS NULL)" if coordinate in state.totals.gaps else side)
    return " AND ".join(sides) or "true"


def _pack(points: np.ndarray) -> pa.Array:
    """Each point as a blob, in the narrowest type that loses nothing. Its length tells which."""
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
