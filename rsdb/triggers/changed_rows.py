"""Finding the changed rows of a write that has not told its keys, by comparing hashes."""

from string.templatelib import Template
from typing import NamedTuple

lazy import pyarrow as pa

from rsdb.db.sql_text import Sql, joined
from rsdb.db.tables import Table
from rsdb.settings.definition import Definition
from rsdb.state.model_state import ModelState
lazy from rsdb.maintenance import row_images
lazy from rsdb.maintenance.row_images import EVERY

_BUCKETS = 1024
_FEWEST_ROWS_FOR_BUCKETS = 50_000  # Below this, comparing every hash costs no more.


class Scan(NamedTuple):
    checksum: int
    rows: int


def scan(state: ModelState) -> Scan:
    """Sum the hashes of the table's rows. A lost table or column raises, but does not abort the transaction."""
    query = state.session.bound(
        t"SELECT coalesce(sum({state.definition.row_hash_sql}), 0), count(*) FROM {state.source}"
    )
    return Scan(*state.session.guarded(query.fetchall)[0])


def newest_keys(state: ModelState, table: Table, count: int) -> pa.ChunkedArray | None:
    """Return the keys of the rows that were stored last. They are a good guess after rows have been appended."""
    if table.is_view or table.find("rowid") or not 0 < count < state.totals.rows:
        return None
    last = t"SELECT min(rowid) FROM (SELECT rowid FROM {state.source} ORDER BY rowid DESC LIMIT {count})"
    key = row_images.key_sql(state.definition)
    return state.session.arrow(t"SELECT {key} AS id FROM {state.source} WHERE rowid >= ({last})")["id"]


def by_hashes(state: ModelState, table: Table) -> pa.Table:
    """Return the images of the changed rows, wherever they are."""
    source, objects = _differing_buckets(state) if state.totals.rows >= _FEWEST_ROWS_FOR_BUCKETS else (EVERY, EVERY)
    row_images.check_keys(state, table, source)
    return row_images.changed(state, source, objects)


def _differing_buckets(state: ModelState) -> tuple[Template, Template]:
    """Return conditions on the table and on the objects that keep the buckets of keys whose checksums differ."""
    definition = state.definition
    source, objects = (_bucket(definition, key) for key in (definition.key_sql, Sql("id")))
    found = state.session.rows(
        "triggers/changed_buckets",
        source=state.source,
        objects=state.table("objects"),
        source_bucket=source,
        objects_bucket=objects,
        row_hash=definition.row_hash_sql,
    )
    if len(found) >= _BUCKETS // 4:
        return EVERY, EVERY
    buckets = joined(t"{bucket}" for (bucket,) in found or [(None,)])
    return t"{source} IN ({buckets})", t"{objects} IN ({buckets})"


def _bucket(definition: Definition, key: Sql) -> Template:
    value = t"encode({key})" if definition.key.type == "VARCHAR" else t"{key}"
    return t"(hash({value}) & {_BUCKETS - 1})"
