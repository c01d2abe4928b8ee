"""What DuckDB's catalog says about a user's table or view."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from rsdb.db.session import Session
from rsdb.db.sql_text import Sql, joined, name
from rsdb.errors import Error, listed

_AGGREGATES_AT_A_TIME = 100


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    default: str | None = None
    in_primary_key: bool = False


@dataclass(frozen=True)
class Table:
    catalog: str
    schema: str
    name: str
    is_view: bool
    columns: tuple[Column, ...]

    @property
    def sql(self) -> Sql:
        """The full name, which no temporary table can shadow."""
        return name(self.catalog, self.schema, self.name)

    @property
    def primary_key(self) -> str | None:
        """The primary key, if it is one column."""
        keys = [column.name for column in self.columns if column.in_primary_key]
        return keys[0] if len(keys) == 1 else None

    @cached_property
    def _by_name(self) -> dict[str, Column]:
        return {column.name.lower(): column for column in self.columns} | {c.name: c for c in self.columns}

    def find(self, column: str) -> Column | None:
        """Return the column of that name, in any letter case, as in SQL."""
        return self._by_name.get(str(column)) or self._by_name.get(str(column).lower())

    def column(self, column: str) -> Column:
        if found := self.find(column):
            return found
        names = listed(column.name for column in self.columns)
        raise Error(f'Table "{self.name}" has no column "{column}". Its columns are {names}.')

    def names(self, columns: Iterable[str]) -> list[str]:
        """Return the names as the table spells them."""
        return [self.column(column).name for column in columns]


def describe(session: Session, schema: str, table: str, catalog: str | None = None) -> Table | None:
    """Return the table or view of that name in the session's database, if there is one."""
    found = session.rows("catalog/find_table", catalog=catalog or session.catalog, schema=schema, table=table)
    if not found:
        return None
    schema, table, is_view = found[0]
    return read_columns(session, schema, table, is_view, catalog)


def exists(session: Session, schema: str, table: str) -> bool:
    return bool(session.rows("catalog/find_table", catalog=session.catalog, schema=schema, table=table))


def read_columns(session: Session, schema: str, table: str, is_view: bool, catalog: str | None = None) -> Table:
    """Like `describe`, in one statement, for a table that is known to exist."""
    catalog = catalog or session.catalog
    source = name(catalog, schema, table)
    if is_view:  # The catalog keeps the columns that a view had once, not those that its files have today.
        bound = session.bound(t"FROM {source}")
        columns: list[tuple[Any, ...]] = list(zip(bound.columns, map(str, bound.types), strict=True))
    else:
        columns = session.rows(t"SELECT name, type, dflt_value, pk FROM pragma_table_info({str(source)})")
    return Table(catalog, schema, table, is_view, tuple(Column(*column) for column in columns))


def aggregate(session: Session, table: Sql, aggregates: Iterable[str]) -> list[Any]:
    """Return the number of rows, then each aggregate. They go in batches, because planning time grows as a square."""
    wanted = ["count(*)", *aggregates]
    found: list[Any] = []
    for start in range(0, len(wanted), _AGGREGATES_AT_A_TIME):
        batch = joined(wanted[start : start + _AGGREGATES_AT_A_TIME])
        found += session.rows(t"SELECT {batch} FROM {table}")[0]
    return found


def split_name(session: Session, table: str) -> tuple[str, str]:
    """Split `schema.table`. A name with a dot stays whole unless it starts with the name of a schema."""
    schema, dot, rest = str(table).partition(".")
    if dot and session.rows(
        t"FROM duckdb_schemas() WHERE database_name = {session.catalog} AND lower(schema_name) = lower({schema})"
    ):
        return schema, rest
    return "main", str(table)


def require(session: Session, table: str) -> Table:
    """Return the table that a user named, or raise an error that lists those there are."""
    if found := describe(session, *split_name(session, table)):
        return found
    names = listed(row[0] for row in session.rows("catalog/list_tables", catalog=session.catalog))
    raise Error(
        f'The database has no table or view "{table}". It has {names}.\n'
        "Load the table first. To watch one in an attached database, create a view of it here."
    )
