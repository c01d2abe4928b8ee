"""The one executor: runs the named steps of `sql/steps` and owns the transaction."""

import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from string import Template
from typing import Any

import duckdb
import pyarrow as pa

from rsdb.errors import Error
from rsdb.resources import ROOT
from rsdb.storage.quoting import Sql, literal

log = logging.getLogger("rsdb.sql")


@cache
def _template(step: str) -> Template:
    text = (ROOT / "sql" / "steps" / f"{step}.sql").read_text(encoding="utf-8")
    return Template(re.sub(r"(?m)^\s*--.*\n", "", text).strip())


def render(step: str, /, **parts: object) -> Sql:
    """A step's SQL, with each `$part` filled in: as it is if `Sql`, else as a literal."""
    return Sql(_template(step).substitute({key: literal(part) for key, part in parts.items()}))


def frame(part: str) -> Sql:
    """Stands for the Arrow table that is a step's `part`, inside its other parts. No name or literal holds a NUL."""
    return Sql(f"\0{part}\0")


class _Stream:
    """An Arrow table as a bare stream. Given the table, DuckDB would import pyarrow.dataset and pandas."""

    def __init__(self, table: pa.Table) -> None:
        self.table = table

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.table.to_reader(max_chunksize=122_880).__arrow_c_stream__(requested_schema)


class Session:
    """One DuckDB connection. An Arrow table may be passed as any `$part` of a step that names a table."""

    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self.connection = connection
        self.catalog, self.read_only = self.rows("catalog/current_catalog")[0]
        self.in_transaction = False
        self.has_catalog = False  # Whether the schema `_rsdb` is known to be there for good.
        self._failure: BaseException | None = None
        self._after_commit: list[Callable[[], None]] = []

    def run(self, step: str, /, **parts: object) -> None:
        self._perform(step, parts, lambda sql: self.connection.execute(sql))

    def rows(self, step: str, /, **parts: object) -> list[tuple[Any, ...]]:
        return self._perform(step, parts, lambda sql: self.connection.execute(sql).fetchall())

    def arrow(self, step: str, /, **parts: object) -> pa.Table:
        return self._perform(step, parts, lambda sql: self.connection.sql(sql).to_arrow_table())

    def relation(self, step: str, /, **parts: object) -> duckdb.DuckDBPyRelation:
        """A query that runs when it is fetched, so its parts cannot be Arrow tables."""
        return self._perform(step, parts, self.connection.sql)

    def as_relation(self, table: pa.Table) -> duckdb.DuckDBPyRelation:
        """A result that was computed in Python, in the form in which users get every table."""
        return self.connection.from_arrow(table)

    def _perform(self, step: str, parts: dict[str, object], action: Callable[[str], Any]) -> Any:
        with self.translating_errors():
            # Not `register`, whose temporary view costs a millisecond. A source lives as long as its relation.
            sources = {
                key: self.connection.from_arrow(_Stream(part))
                for key, part in parts.items()
                if isinstance(part, pa.Table)
            }
            sql: str = render(step, **parts | {key: frame(key) for key in sources})
            for key, source in sources.items():
                sql = sql.replace(frame(key), f"({source.sql_query()})")
            log.debug("%s: %s", step, sql)
            return action(sql)

    @contextmanager
    def translating_errors(self) -> Iterator[None]:
        """Turn DuckDB's errors into rsdb's, and remember that they have aborted the transaction."""
        try:
            yield
        except duckdb.Error as error:
            self._failure = self._failure or error
            raise Error(str(error).partition("\n\nLINE ")[0].strip()) from error

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Commit the block whole or not at all. Inside an open transaction, join that one."""
        if self.in_transaction:
            try:
                yield
            except BaseException as error:  # DuckDB has no savepoints to undo just this block.
                self._failure = self._failure or error
                raise
            return
        self.begin()
        try:
            yield
        except BaseException:
            self.rollback()
            raise
        self.commit()

    def begin(self) -> None:
        with self.translating_errors():
            self.connection.begin()
        self.in_transaction, self._failure = True, None

    def commit(self) -> None:
        if failure := self._failure:
            self.rollback()
            raise Error(
                f"The transaction was rolled back, because a step in it failed: {failure}\n"
                "Run it again without that step."
            ) from failure
        callbacks, self._after_commit, self.in_transaction = self._after_commit, [], False
        with self.translating_errors():
            self.connection.commit()
        for callback in callbacks:
            callback()

    def rollback(self) -> None:
        self._after_commit, self.in_transaction = [], False
        with suppress(duckdb.Error):  # The error that led here matters more.
            self.connection.rollback()

    def after_commit(self, callback: Callable[[], None]) -> None:
        """Call back once the open transaction has committed; never, if it is rolled back."""
        self._after_commit.append(callback)
