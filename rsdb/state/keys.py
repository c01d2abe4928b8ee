"""The keys that a user gives: one, a list, or a column of a frame."""

from typing import Any

import duckdb
import pyarrow as pa

from rsdb import io
from rsdb.db.tables import Table
from rsdb.errors import Error, listed
from rsdb.state.model_state import ModelState


def read_keys(state: ModelState, table: Table, keys: Any) -> pa.Array | pa.ChunkedArray:
    """Return the keys in a form that DuckDB casts to the key's type exactly."""
    key = table.column(state.definition.key.name).name
    if hasattr(keys, "columns"):
        keys = _key_column(table, key, keys)
    elif isinstance(keys, str | bytes) or not hasattr(keys, "__iter__"):
        keys = [] if keys is None else [keys]
    elif not hasattr(keys, "__array__"):
        keys = [each[0] if isinstance(each, tuple) and len(each) == 1 else each for each in keys]  # As from `execute`.
    if len(keys) == 0:
        return pa.nulls(0)
    try:
        return io.conform(state.session, {key: keys}, table, required=[key])[key]
    except Error as error:  # Its advice, to widen the column, is for new rows.
        reason = str(error).partition("\n")[0].replace("of the given rows", "of the keys")
        raise Error(f'{reason}\nGive keys that table "{table.name}" could have.') from error.__cause__


def _key_column(table: Table, key: str, rows: Any) -> Any:
    """Return a frame's key column, or else its only column, or else the `id` of a model's own results."""
    rows = rows.to_arrow_table() if isinstance(rows, duckdb.DuckDBPyRelation) else rows
    names = {str(column).lower(): column for column in getattr(rows, "column_names", rows.columns)}
    for candidate in (key.lower(), *(names if len(names) == 1 else [] if table.find("id") else ["id"])):
        if candidate in names:
            return rows[names[candidate]]
    raise Error(
        f'The keys are a table with the columns {listed(names.values())}. Give one column, or name one "{key}".'
    )
