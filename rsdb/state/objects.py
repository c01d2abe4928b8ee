"""The table `objects`: the key, hash, class and granule of each row of the user's table."""

from string.templatelib import Template

import pyarrow as pa

from rsdb.db import arrow
from rsdb.db.batch import Batch
from rsdb.db.sql_text import Sql, cells_of, joined, render
from rsdb.state.model_state import ModelState

_MOST_LISTED = 40  # So few keys go as constants, by each of which DuckDB's min-max index can skip.
_ID = Sql("id")


def has_key(state: ModelState, keys: pa.Array | pa.ChunkedArray, column: Sql = _ID) -> Template:
    """Return the condition that a column holds one of the keys."""
    key_type, table = state.definition.key_type, arrow.table(id=keys)
    if len(keys) <= _MOST_LISTED and (cells := cells_of(table)):
        constants = joined(render(t"({Sql(cell)})::{key_type}") for (cell,) in cells)
        return t"{column} IN ({constants})"
    return t"{column} IN (SELECT id::{key_type} FROM {table})"


def delete(state: ModelState, batch: Batch, keys: pa.ChunkedArray) -> None:
    if len(keys):
        table = state.table("objects")
        batch.add(table, t"DELETE FROM {table} WHERE {has_key(state, keys)}", len(keys))


def evict(state: ModelState, batch: Batch, keys: pa.ChunkedArray) -> None:
    """Take objects out of the window. Their hashes stay, as their rows do."""
    if len(keys):
        table = state.table("objects")
        batch.add(table, t"UPDATE {table} SET granule = NULL, class = 0 WHERE {has_key(state, keys)}", len(keys))
