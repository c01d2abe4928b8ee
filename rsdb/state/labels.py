"""Writing counts with their region labels, and the targets that they are labels for."""

import numpy as np
import pyarrow as pa

from rsdb.db import arrow
from rsdb.db.appending import append
from rsdb.db.sql_text import Sql, joined, literal
from rsdb.kernels.tally import Tally
from rsdb.state import granules
from rsdb.state.classes import Classes
from rsdb.state.model_state import ModelState
from rsdb.state.regions import Regions, every

_COUNTS = ("members", "neighbors", "support", "size")
_MOST_MERGED = 5_000  # Deleting and inserting more rows is quicker than updating them.
_GONE = -1  # As a size, marks a row that is to be deleted.


def write_counts(
    state: ModelState,
    ids: np.ndarray,
    chosen: np.ndarray,
    members: Tally,
    before: Regions,
    after: Regions,
    classes: Classes,
) -> None:
    """Bring the counts table from `before` to `after`, for the granules that the mask `chosen` picks."""
    rows = counts_table(ids, chosen, members, after, classes)
    if len(rows) > _MOST_MERGED or not any(before.cones):
        stored = before.cones[0].occupied()
        granules.remove(state, "counts", ids[stored[chosen[stored]]])
        append(state.session, state.table("counts"), rows)
        return
    for cone in range(len(after.cones)):
        gone = _cells(before, cone, chosen).without(_cells(after, cone, chosen))
        if len(gone):
            nothing = np.zeros(len(gone))
            rows = pa.concat_tables([rows, _rows(ids, gone, cone, classes, *[nothing] * 3, nothing + _GONE, nothing)])
    if len(rows):
        near = granules.listed("stored.granule", ids[chosen]) or Sql("true")
        state.session.run("state/merge_counts", counts=state.table("counts"), rows=rows, near=near)


def counts_table(ids: np.ndarray, chosen: np.ndarray, members: Tally, regions: Regions, classes: Classes) -> pa.Table:
    """The rows of the counts table for the granules that the mask `chosen` picks."""
    parts = []
    for cone, neighbors in enumerate(regions.cones):
        cells = _cells(regions, cone, chosen)
        labelled, _, found = regions.in_cells(cone, cells)
        support, region = np.zeros(len(cells), np.int32), np.zeros(len(cells), np.int8)
        support[labelled], region[labelled] = found.support, found.region
        own = members.at(cells) if cone == 0 else np.zeros(len(cells))
        counts = neighbors.at(cells) if len(regions.cones) == 2 else cells.counts
        parts.append(_rows(ids, cells, cone, classes, own, counts, support, regions.sizes[cone][cells.rows], region))
    return pa.concat_tables(parts)


def _cells(regions: Regions, cone: int, chosen: np.ndarray) -> Tally:
    """The (granule, class) that have a row: those with neighbours, and under dominance every union's."""
    cells = regions.cones[cone].only(chosen)
    if len(regions.cones) == 1:
        return cells
    return cells + Tally.of(*every(cells.occupied(), regions.class_index[regions.cone == cone]))


def _rows(ids: np.ndarray, cells: Tally, cone: int, classes: Classes, *values: np.ndarray) -> pa.Table:
    *counts, region = values
    return arrow.table(
        granule=ids[cells.rows],
        **{"class": classes.code_at[cells.columns]},
        cone=np.full(len(cells), cone, np.int8),
        **{name: each.astype(np.int32) for name, each in zip(_COUNTS, counts, strict=True)},
        region=region.astype(np.int8),
    )


def target_rows(regions: Regions, classes: Classes) -> list[tuple[object, ...]]:
    """The rows of the targets table."""
    rows: list[tuple[object, ...]] = []
    codes = classes.code_at.tolist()
    for rank, (target, blank) in enumerate(zip(regions.targets, regions.blank.tolist(), strict=True)):
        places = range(target.first, min(target.last + 1, len(codes)))
        inside = [codes[place] for place in places if place in classes.present]
        rows.append((target.name, rank, codes[target.class_index], target.cone, blank, inside))
    return rows


def write_targets(state: ModelState, regions: Regions, classes: Classes) -> None:
    state.session.run("tables/delete_all", table=state.table("targets"))
    # A list is quicker to parse from text than from an expression.
    rows = [f"({joined(map(literal, (*row, str(inside))))})" for *row, inside in target_rows(regions, classes)]
    if rows:
        state.session.run("tables/append_values", table=state.table("targets"), values=joined(rows))
