"""Writing to several of rsdb's own tables in one statement, because each statement has a fixed cost."""

from string.templatelib import Template

lazy import pyarrow as pa

from rsdb.db.session import Session
from rsdb.db.sql_text import Sql, cells_of, joined, name

_MOST_ROWS = 2_000  # DuckDB runs a larger write faster by itself.
_FEWEST_AS_LISTS, _MOST_AS_LISTS = 5, 500  # For so many rows, one text for each column is quickest to plan.


class Batch:
    """Writes to one table keep their order. Writes to different tables may run in any order."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._writes: dict[Sql, Template] = {}

    def add(self, table: Sql, write: Template, rows: int = 1) -> None:
        """Add an INSERT, UPDATE or DELETE that affects about so many rows of a table."""
        if rows and table in self._writes:
            self.run()
        if rows > _MOST_ROWS:
            self._session.run(write)
        elif rows:
            self._writes[table] = write

    def append(self, table: Sql, rows: pa.Table) -> None:
        """Add an insert of rows whose columns are in the table's order."""
        self.add(table, insertion(table, rows), len(rows))

    def run(self) -> None:
        writes, self._writes = list(self._writes.values()), {}
        if writes:
            statement, start = t"", Sql("WITH ")
            for number, write in enumerate(writes[:-1]):
                statement, start = t"{statement}{start}{name(f'_rsdb_{number}')} AS ({write})", Sql(", ")
            self._session.run(t"{statement} {writes[-1]}")


def insertion(table: Sql, rows: pa.Table) -> Template:
    """Return the statement that appends rows whose columns are in the table's order."""
    if _FEWEST_AS_LISTS <= len(rows) <= _MOST_AS_LISTS and all(map(_holds_integers, rows.columns)):
        lists = (t"unnest({str(column.to_pylist())}::BIGINT[])" for column in rows.columns)
        return t"INSERT INTO {table} SELECT {joined(lists)}"
    if cells := cells_of(rows):
        return t"INSERT INTO {table} VALUES {joined(f'({joined(row)})' for row in cells)}"
    return t"INSERT INTO {table} FROM {rows}"


def _holds_integers(column: pa.ChunkedArray) -> bool:
    return pa.types.is_signed_integer(column.type) and column.null_count == 0
