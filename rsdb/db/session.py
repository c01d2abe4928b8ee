"""The one executor: runs the named steps of `sql/steps`."""

import logging
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import duckdb
import numpy as np
import pyarrow as pa

from rsdb.db.arrow import take, to_numpy
from rsdb.db.sql_text import Query, Sql, literal, render_with
from rsdb.db.steps import unseen
from rsdb.db.transactions import Transactions
from rsdb.errors import ReadOnlyError

log = logging.getLogger("rsdb.sql")

TIMEOUT = 10.0  # Seconds.
_WRITING = ("ALTER", "CREATE", "DELETE", "DROP", "INSERT", "MERGE", "TRUNCATE", "UPDATE")


def frame(part: str) -> Sql:
    """Stands for the Arrow table that is a step's `part`, inside its other parts. No name or literal holds a NUL."""
    return Sql(f"\0{part}\0")


class _Stream:
    """An Arrow table as a bare stream. Given the table, DuckDB would import pyarrow.dataset and pandas."""

    def __init__(self, table: pa.Table) -> None:
        self.table = table

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.table.to_reader(max_chunksize=122_880).__arrow_c_stream__(requested_schema)


class Home(NamedTuple):
    """The database that holds the models, whichever a later `USE` selects."""

    catalog: str
    read_only: bool
    path: str | None


class Session(Transactions):
    """One DuckDB database. An Arrow table may be passed as any `$part` of a step that names a table."""

    def __init__(
        self,
        connection: duckdb.DuckDBPyConnection,
        is_lent: bool = False,
        timeout: float = TIMEOUT,
        home: Home | None = None,
    ) -> None:
        super().__init__(connection, is_lent, timeout)
        self.home = home or Home(*self.rows("catalog/current_catalog")[0])
        self.catalog, self.read_only, self.path = self.home
        self.has_catalog = False  # Whether the schema `_rsdb` is known to be there for good.

    def require_writable(self) -> None:
        if self.read_only:
            raise ReadOnlyError(
                f'Database "{self.catalog}" cannot be changed, because the connection is read-only.\n'
                "Connect for writing."
            )

    def run(self, step: Query, /, **parts: object) -> None:
        self._perform(step, parts, lambda sql: unseen(self.connection.execute, sql))

    def rows(self, step: Query, /, **parts: object) -> list[tuple[Any, ...]]:
        return self._perform(step, parts, lambda sql: unseen(self.connection.execute, sql).fetchall())

    def arrow(self, step: Query, /, **parts: object) -> pa.Table:
        def fetch(sql: str) -> pa.Table:
            if not sql.startswith(_WRITING):
                return unseen(self.connection.sql, sql).to_arrow_table()
            warnings.filterwarnings("ignore", "Arrow output on a DB-API result", module=__name__)
            return unseen(self.connection.execute, sql).to_arrow_table()

        return self._perform(step, parts, fetch)

    def arrays(self, step: Query, /, **parts: object) -> list[np.ndarray]:
        """The columns of a result that holds only numbers, and no NULL."""
        return list(self._perform(step, parts, lambda sql: unseen(self.connection.execute, sql).fetchnumpy()).values())

    def arrow_in_order(self, step: Query, /, **parts: object) -> pa.Table:
        """For `RETURNING`, whose chunks are fetched in any order where `preserve_insertion_order` is off."""
        returned = self._perform(step, parts, lambda sql: unseen(self.connection.sql, sql))
        rows = returned.project("*, row_number() OVER () AS _rsdb_place").to_arrow_table()
        return take(rows.drop_columns("_rsdb_place"), to_numpy(rows["_rsdb_place"]).argsort(kind="stable"))

    def relation(self, step: Query, /, **parts: object) -> duckdb.DuckDBPyRelation:
        """A query that runs when it is fetched, so its parts cannot be Arrow tables."""
        return self._perform(step, parts, lambda sql: unseen(self.connection.sql, sql))

    def as_relation(self, table: pa.Table) -> duckdb.DuckDBPyRelation:
        """A result that was computed in Python, in the form in which users get every table."""
        return self.connection.from_arrow(table)

    def _perform(self, step: Query, parts: dict[str, object], action: Callable[[str], Any]) -> Any:
        with self.turn(), self.translating_errors():
            sources = []  # A source lives as long as its relation.

            def constant(value: object) -> str:
                if not isinstance(value, pa.Table):
                    return literal(value)
                sources.append(self.connection.from_arrow(_Stream(value)))
                return f"({sources[-1].sql_query()})"

            sql: str = render_with(constant, step, parts)
            for key, part in parts.items():
                if isinstance(part, pa.Table) and frame(key) in sql:
                    sql = sql.replace(frame(key), constant(part))
            if sql.startswith(_WRITING) and self.current:
                self.current.writes += 1
            log.debug("%s: %s", step if isinstance(step, str) else "inline", sql)
            return action(sql)
