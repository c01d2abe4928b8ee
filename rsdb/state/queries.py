"""The reads of a fresh model's regions and neighbours."""

from typing import Any

from duckdb import DuckDBPyRelation
lazy import numpy as np

from rsdb.arguments import choice
from rsdb.db.sql_text import Sql, joined
from rsdb.db.tables import Table
from rsdb.errors import Error
from rsdb.state import naming, views
from rsdb.state.model_state import ModelState
lazy from rsdb.db import arrow
lazy from rsdb.state import neighbors, objects
lazy from rsdb.state.keys import read_keys
lazy from rsdb.state.regions import NAMES


def regions(state: ModelState, cls: Any, region: str | None) -> DuckDBPyRelation:
    conditions = [t"true"]
    if cls is not None:
        conditions.append(t'class = {naming.target(state, cls)} COLLATE "binary"')
    if region is not None:
        choice(str(region).upper(), "region", *NAMES)
        conditions.append(t"region = {region.upper()}")
    return state.session.relation(
        t"""FROM {views.guarded(state, "regions")} WHERE {joined(conditions, " AND ")}
        ORDER BY id ASC, list_position({naming.targets(state)}::VARCHAR[], class) ASC"""
    )


def keys_in(state: ModelState, cls: Any, *wanted: str) -> list[Any]:
    """Return the sorted keys of the objects in some regions of a class."""
    ((keys,),) = state.session.rows(
        t"""SELECT list(id::{_returned_type(state)} ORDER BY id ASC) FROM {views.unguarded(state, "regions")}
        WHERE class = {naming.target(state, cls)} COLLATE "binary" AND region IN {wanted}"""
    )
    return keys or []


def summary(state: ModelState) -> DuckDBPyRelation:
    """The totals hold every figure, so no table is read."""
    rows = [
        t"({name}, {joined(map(str, row))})"
        for name, row in zip(naming.targets(state), state.totals.regions, strict=True)
    ]
    values = joined(rows or [t"('', 0, 0, 0, 0)"])
    return state.session.relation(
        t"""SELECT class, members::BIGINT AS members, pos::BIGINT AS pos, bnd::BIGINT AS bnd, neg::BIGINT AS neg,
            pos::DOUBLE / nullif(pos + bnd, 0) AS accuracy
        FROM (VALUES {values}) AS summary (class, members, pos, bnd, neg) LIMIT {len(rows)}"""
    )


def dependency(state: ModelState) -> float:
    labelled = state.totals.labelled
    return state.totals.certain / labelled if labelled else 1.0


def find_object(state: ModelState, table: Table, key: Any) -> tuple[int, bool]:
    """Return the granule of the object with a key, and whether the object is labelled."""
    definition, has_key = state.definition, objects.has_key(state, read_keys(state, table, [key]))
    for found in state.session.rows(
        t"SELECT granule, class > 0 FROM {state.table('objects')} WHERE granule IS NOT NULL AND {has_key}"
    ):
        return found
    where = " in its window" if definition.window else ""
    raise Error(f'Model "{definition.name}" has no object with {definition.key.name} {key}{where}. Check the key.')


def neighbor_keys(state: ModelState, table: Table, key: Any) -> list[Any]:
    ids = np.array([find_object(state, table, key)[0]])
    if not state.definition.relation.partitions:
        neighbors.index_of(state)
        ids = neighbors.related(state, neighbors.by_id(state, ids), cones=[0]).ids
    # The objects are in key order, so they are all scanned, and a join does that sooner than a list of constants.
    among = t"granule IN (FROM {arrow.table(value=ids)})"
    query = t"SELECT id::{_returned_type(state)} AS given FROM {state.table('objects')} WHERE {among} ORDER BY id ASC"
    return [key for (key,) in state.session.rows(query)]


def _returned_type(state: ModelState) -> Sql:
    """Keys are returned as text where a Python value would not name the same row again."""
    kind = state.definition.key_type
    return Sql("VARCHAR") if kind.endswith("_NS") or kind == "TIME WITH TIME ZONE" else kind
