"""Writing to several of rsdb's own tables in one statement, because each statement has a fixed cost."""

from string.templatelib import Template

lazy import pyarrow as pa

from rsdb.db.session import Session
from rsdb.db.sql_text import Parameter, Sql, cells_of, chained, joined, literal, one_row

_MOST_ROWS = 2_000  # DuckDB runs a larger write faster by itself.
_MOST_AS_LISTS = 500  # Up to so many rows, one text for each column is quickest to plan.


class Batch:
    """Writes to one table keep their order. Writes to different tables may run in any order."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._writes: dict[Sql, Template] = {}
        self._appends: dict[Sql, Template] = {}
        """These run last, as a prepared statement. DuckDB would plan one anew each time if it scanned a table."""

    def add(self, table: Sql, write: Template, rows: int = 1) -> None:
        """Add an INSERT, UPDATE or DELETE that affects about so many rows of a table."""
        if rows and (table in self._writes or table in self._appends):
            self.run()
        if rows > _MOST_ROWS:
            self._session.run(write)
        elif rows:
            self._writes[table] = write

    def append(self, table: Sql, rows: pa.Table) -> None:
        """Add an insert of rows whose columns are in the table's order."""
        if table not in self._appends and (parameters := _as_parameters(rows)):
            self._appends[table] = t"INSERT INTO {table} {parameters}"
        else:
            self.add(table, insertion(table, rows), len(rows))

    def run(self) -> None:
        groups, self._writes, self._appends = (self._writes, self._appends), {}, {}
        for *earlier, last in (group.values() for group in groups if group):
            named = chained(t"{f'_rsdb_{number}':name} AS ({write})" for number, write in enumerate(earlier))
            self._session.run(t"WITH {named} {last}" if earlier else last)


def insertion(table: Sql, rows: pa.Table) -> Template:
    """Return the statement that appends rows whose columns are in the table's order."""
    if parameters := _as_parameters(rows):
        return t"INSERT INTO {table} {parameters}"
    if cells := cells_of(rows):
        return t"INSERT INTO {table} VALUES {joined(f'({joined(row)})' for row in cells)}"
    return t"INSERT INTO {table} FROM {rows}"


def _as_parameters(rows: pa.Table) -> Template | None:
    if 0 < len(rows) <= _MOST_AS_LISTS and all(map(_holds_integers, rows.columns)):
        texts = (Parameter(literal(str(column.to_pylist())), "VARCHAR") for column in rows.columns)
        return t"SELECT {chained(t'unnest({text}::BIGINT[])' for text in texts)}"
    return one_row(rows)


def _holds_integers(column: pa.ChunkedArray) -> bool:
    return pa.types.is_signed_integer(column.type) and column.null_count == 0
