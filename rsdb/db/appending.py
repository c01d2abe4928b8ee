"""Adding rows to one of rsdb's own tables."""

import pyarrow as pa

from rsdb.db.session import Session
from rsdb.db.sql_text import Sql, joined, literal

_MOST_CELLS_AS_TEXT = 32  # So few constants are quicker to plan than a scan of an Arrow table.
_PLAIN_TYPES = {pa.bool_(), pa.int8(), pa.int16(), pa.int32(), pa.int64(), pa.float32(), pa.string(), pa.large_binary()}


def append(session: Session, table: Sql, rows: pa.Table) -> None:
    """The rows' columns are in the table's order."""
    if len(rows) * rows.num_columns > _MOST_CELLS_AS_TEXT or not _PLAIN_TYPES.issuperset(rows.schema.types):
        session.run("tables/append", table=table, rows=rows)
    elif len(rows):
        cells = zip(*(column.to_pylist() for column in rows.columns), strict=True)
        values = joined(f"({joined(map(_constant, row))})" for row in cells)
        session.run("tables/append_values", table=table, values=values)


def _constant(value: object) -> str:
    if isinstance(value, bytes):
        return f"from_hex('{value.hex()}')"
    return f"'{value!r}'" if isinstance(value, float) else literal(value)
