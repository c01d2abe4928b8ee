"""The table `counts`: each granule's members, neighbours and region, by class and cone.

An update only appends signed differences, so a cell's value is the sum of its rows. That holds for
the region's code too. Once the table has doubled, it is rewritten with one row for each cell.
"""

from string.templatelib import Template
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from rsdb.db import arrow
from rsdb.db.batch import Batch
from rsdb.db.sql_text import Sql, render
from rsdb.kernels.tally import EMPTY, LAST_COLUMN, Tally
from rsdb.state.classes import Classes
from rsdb.state.granules import MOST_LISTED, Granules, among
from rsdb.state.labels import Labels
from rsdb.state.model_state import ModelState
from rsdb.state.regions import Regions

_ROWS_PER_JOIN = 50_000  # Planning a join costs as much as reading so many rows.
_WORTH_A_JOIN = 1.5  # To read two thirds of a range of granules, it is as quick to read them all.
_ROWS_PER_INSERT = 1 << 20
_MOST_FOR_NUMPY = 1_000  # Granules. DuckDB hands over a larger result several times as fast in Arrow.
_SLACK = 50_000  # Rows. A table this small is not worth compacting.


class Counts(NamedTuple):
    """The members of some granules, and their neighbours in each cone. All are by row and class index."""

    members: Tally
    cones: tuple[Tally, ...]

    def take(self, rows: np.ndarray) -> Counts:
        return Counts(self.members.take(rows), tuple(cone.take(rows) for cone in self.cones))

    def pairs(self, height: int) -> int:
        """Return the number of related pairs of objects that start in these granules."""
        return int(self.members.totals(height) @ self.cones[0].totals(height))


def read(state: ModelState, granules: Granules, classes: Classes) -> Counts:
    return _summed(state, *_read_cells(state, granules, classes, Sql("members, neighbors")))


def read_labelled(state: ModelState, granules: Granules, classes: Classes, height: int = 0) -> tuple[Counts, Labels]:
    """Return the granules' counts and their stored labels. With a `height`, empty rows follow theirs."""
    *cells, codes = _read_cells(state, granules, classes, Sql("members, neighbors, region"))
    counts, (rows, indexes, cone, *_) = _summed(state, *cells), cells
    regions = Regions(state.definition, classes.present, counts.cones, height or len(granules))
    held = np.flatnonzero(codes != 0)
    targets = regions.target_numbers.take(cone.take(held).astype(np.int64) * LAST_COLUMN + indexes.take(held))
    # A target that is gone can have left rows behind. They sum to nothing, so they can count for the first one.
    return counts, Labels.stored(regions, Tally.of(rows.take(held), np.maximum(targets, 0), codes.take(held)))


def read_members(state: ModelState, granules: Granules, classes: Classes) -> Tally:
    rows, indexes, _, members = _read_cells(state, granules, classes, Sql("members"), Sql("members <> 0"))
    return Tally.of(rows, indexes, members)


def append(
    state: ModelState, batch: Batch, ids: np.ndarray, counts: Counts, regions: tuple[Tally, ...], classes: Classes
) -> None:
    """Append what `as_rows` takes, a block of granules at a time, which bounds the memory."""
    totals, was_empty = state.totals, state.totals.count_rows == 0
    step = counts.cones[0].rows_per(_ROWS_PER_INSERT // len(counts.cones))
    for start in range(0, len(ids), step):
        members, *cones = (tally.slice(start, start + step) for tally in (counts.members, *counts.cones))
        codes = tuple(tally.slice(start, start + step) for tally in regions)
        rows = as_rows(ids[start : start + step], Counts(members, tuple(cones)), codes, classes)
        batch.append(state.table("counts"), rows)
        totals.count_rows += len(rows)
    if was_empty:
        totals.compacted_count_rows = totals.count_rows


def as_rows(ids: np.ndarray, counts: Counts, regions: tuple[Tally, ...], classes: Classes) -> pa.Table:
    """Return counts and region codes, or differences of them, as rows of the table. `regions` has a tally per cone."""
    parts = []
    for cone, (neighbors, codes) in enumerate(zip(counts.cones, regions, strict=True)):
        members = counts.members if cone == 0 else EMPTY
        rows, indexes, values = Tally.aligned([members, neighbors, codes])
        parts.append(
            arrow.table(
                granule=ids[rows],
                **{"class": classes.code_at[indexes]},
                cone=np.full(len(rows), cone, np.int8),
                members=values[0].astype(np.int32),
                neighbors=values[1].astype(np.int32),
                region=values[2].astype(np.int8),
            )
        )
    return parts[0] if len(parts) == 1 else pa.concat_tables(parts)


def summed_sql(state: ModelState) -> Sql:
    """Return a subquery with one row for each cell."""
    return render(t"({_cells_query(state, t'true')})")


def needs_compacting(state: ModelState, more_rows: int) -> bool:
    totals = state.totals
    return totals.count_rows > 0 and totals.count_rows + more_rows > 2 * totals.compacted_count_rows + _SLACK


def compact(state: ModelState, without: np.ndarray) -> None:
    """Rewrite the table in the order of the granules, which DuckDB's min-max index then follows again.

    The granules with the ids `without` are left out, since the caller has their sums at hand.
    """
    table, totals = state.table("counts"), state.totals
    kept = t"false" if len(without) == totals.granules else t"NOT ({among(Sql('granule'), without)})"
    rewrite = t"CREATE OR REPLACE TABLE {table} AS {_cells_query(state, kept)} ORDER BY granule ASC"
    ((totals.count_rows,),) = state.session.rows(rewrite)


def _cells_query(state: ModelState, condition: Template) -> Template:
    return t"""SELECT granule, class, cone, sum(counts.members)::INTEGER AS members,
        sum(counts.neighbors)::INTEGER AS neighbors, sum(counts.region)::TINYINT AS region
    FROM {state.table("counts")} AS counts WHERE {condition}
    GROUP BY granule, class, cone
    HAVING sum(counts.neighbors) <> 0 OR sum(counts.region) <> 0 OR sum(counts.members) <> 0"""


def _summed(
    state: ModelState,
    rows: np.ndarray,
    indexes: np.ndarray,
    cone: np.ndarray,
    members: np.ndarray,
    neighbors: np.ndarray,
) -> Counts:
    cones = range(state.definition.relation.targets.cones)
    by_cone = [np.flatnonzero(cone == number) for number in cones] if len(cones) > 1 else [slice(None)]
    held = np.flatnonzero(members != 0)
    return Counts(
        Tally.of(rows[held], indexes[held], members[held]),
        tuple(Tally.of(rows[some], indexes[some], neighbors[some]) for some in by_cone),
    )


def _read_cells(
    state: ModelState, granules: Granules, classes: Classes, values: Sql, condition: Sql | None = None
) -> list[np.ndarray]:
    """Return the stored rows of some granules: the row among those, the class index, the cone and the `values`."""
    if len(granules) == 0:
        return [np.empty(0, np.int64)] * (4 + values.count(","))
    where = t"{_covering(state, granules.ids)} AND {condition}" if condition else _covering(state, granules.ids)
    query, session = t"SELECT granule, class, cone, {values} FROM {state.table('counts')} WHERE {where}", state.session
    is_few = len(granules) <= _MOST_FOR_NUMPY
    ids, codes, *rest = session.arrays(query) if is_few else map(arrow.to_numpy, session.arrow(query).columns)
    # The rows of a class that is gone sum to nothing, so they can count for the unlabelled.
    columns = [granules.rows_of(ids), np.append(classes.index_of_code, 0).take(codes, mode="clip"), *rest]
    if columns[0].min(initial=0) >= 0:
        return columns
    kept = np.flatnonzero(columns[0] >= 0)
    return [column.take(kept) for column in columns]


def _covering(state: ModelState, ids: np.ndarray) -> Template:
    """Return the cheapest condition that holds at least for those granules."""
    if len(ids) >= state.totals.granules:
        return t"true"
    first, last = int(ids.min()), int(ids.max())
    spared = (last - first - _WORTH_A_JOIN * len(ids)) * state.totals.count_rows / state.totals.granules
    if len(ids) <= MOST_LISTED or spared > _ROWS_PER_JOIN:
        return among(Sql("granule"), ids)
    return t"granule BETWEEN {first} AND {last}"
