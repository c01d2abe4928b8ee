"""Writing counts with their region labels, and the targets that they are labels for."""

import numpy as np
import pyarrow as pa

from rsdb.kernels.tally import Tally
from rsdb.state.classes import Classes
from rsdb.state.regions import Regions, every
from rsdb.state.store import Store
from rsdb.storage import arrow
from rsdb.storage.quoting import joined, literal


def counts_table(ids: np.ndarray, chosen: np.ndarray, members: Tally, regions: Regions, classes: Classes) -> pa.Table:
    """The rows of the counts table for the granules that the mask `chosen` picks."""
    parts = []
    for cone, neighbors in enumerate(regions.cones):
        cells = neighbors = neighbors.where(chosen[neighbors.rows])
        counts, target_at = cells.counts, regions.target_at(cone)
        if len(regions.cones) == 2:  # A union can have support where its own class has none.
            cells += Tally.of(*every(np.flatnonzero(chosen), np.flatnonzero(target_at >= 0)))
            counts = neighbors.between(cells.rows, cells.columns, cells.columns)
        targets = target_at[cells.columns]
        labelled = slice(None) if (targets >= 0).all() else np.flatnonzero(targets >= 0)
        support, region = np.zeros(len(cells), np.int32), np.zeros(len(cells), np.int8)
        support[labelled], _, region[labelled] = regions.at(cells.rows[labelled], targets[labelled])
        own = members.between(cells.rows, cells.columns, cells.columns) if cone == 0 else np.zeros(len(cells))
        parts.append(
            arrow.table(
                granule=ids[cells.rows],
                code=classes.code_at[cells.columns],
                cone=np.full(len(cells), cone, np.int8),
                members=own.astype(np.int32),
                neighbors=counts.astype(np.int32),
                support=support,
                size=regions.sizes[cone][cells.rows].astype(np.int32),
                region=region,
            )
        )
    return pa.concat_tables(parts)


def target_rows(regions: Regions, classes: Classes) -> list[tuple[object, ...]]:
    """The rows of the targets table."""
    rows: list[tuple[object, ...]] = []
    codes = classes.code_at.tolist()
    for rank, (target, blank) in enumerate(zip(regions.targets, regions.blank.tolist(), strict=True)):
        places = range(target.first, min(target.last + 1, len(codes)))
        inside = [codes[place] for place in places if place in classes.present]
        rows.append((target.name, rank, codes[target.place], target.cone, blank, inside))
    return rows


def write_targets(store: Store, regions: Regions, classes: Classes) -> None:
    store.session.run("tables/delete_all", table=store.table("targets"))
    # A list is quicker to parse from text than from an expression.
    rows = [f"({joined(map(literal, (*row, str(inside))))})" for *row, inside in target_rows(regions, classes)]
    if rows:
        store.session.run("tables/append_values", table=store.table("targets"), values=joined(rows))
