"""Makes the tables that `predict` and `decide` return."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
from duckdb import DuckDBPyRelation

from rsdb.db import arrow
from rsdb.db.sql_text import Sql
from rsdb.decisions import evidence, verdicts
from rsdb.decisions.verdicts import NO_EVIDENCE, REASONS
from rsdb.state.classes import Classes
from rsdb.state.granules import Granules
from rsdb.state.model_state import ModelState
from rsdb.state.regions import Regions, every


class Candidates(NamedTuple):
    """Rows that a model is asked about. Equal rows share one point, which is judged once."""

    keys: pa.ChunkedArray
    key_type: Sql
    distinct: Granules
    rows: np.ndarray
    """For each key, the row of its point in `distinct`."""


def predict(state: ModelState, given: Candidates) -> DuckDBPyRelation:
    found, _ = evidence.gather(state, given.distinct, 0)
    height, cones = len(given.rows), [cone.take(given.rows) for cone in found.cones]
    regions = Regions(state.definition, Classes.of(state).present, cones, height)
    cells = every(np.arange(height), np.arange(len(regions.targets)))
    table = regions.table(given.keys, np.zeros(height, bool), *cells)
    return state.session.as_relation(table, id=given.key_type)


def decide(state: ModelState, given: Candidates, min_neighbors: int | None, details: bool) -> DuckDBPyRelation:
    found, _ = evidence.gather(state, given.distinct, evidence.chosen_min_neighbors(state, min_neighbors))
    classes = Classes.of(state).present
    judged = verdicts.judge(state.definition, classes, found).take(given.rows)
    names = arrow.from_texts([classes.get(index, "") for index in range(max(classes, default=0) + 1)])
    is_blind = judged.reason == NO_EVIDENCE
    columns = {
        "id": given.keys,
        "decision": names.take(arrow.from_numpy(judged.decision, missing=judged.decision == 0)),
        "probability": arrow.from_numpy(judged.probability, missing=is_blind),
        "size": judged.size,
        "reason": arrow.take(arrow.from_texts(REASONS), judged.reason),
        "widened": judged.widened.view(np.uint8),
    }
    if details:
        columns["likeliest"] = names.take(arrow.from_numpy(judged.likeliest, missing=is_blind))
    if details and not state.definition.relation.targets.is_ordered:
        cells = found.cones[0].take(given.rows).only(~is_blind)
        offsets = np.searchsorted(cells.rows, np.arange(len(given.rows) + 1)).astype(np.int32)
        texts, counts = names.take(arrow.from_numpy(cells.columns)), arrow.from_numpy(cells.counts.astype(np.int64))
        columns["supports"] = pa.MapArray.from_arrays(arrow.from_numpy(offsets), texts, counts)
    return state.session.as_relation(arrow.table(**columns), id=given.key_type, widened=Sql("BOOLEAN"))
