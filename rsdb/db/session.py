"""One open database: the frame around every public call, and the one executor of SQL."""

import logging
import os
import random
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import partial, wraps
from typing import Any, NamedTuple, cast

import duckdb
lazy import numpy as np
lazy import pyarrow as pa

from rsdb.db.connections import Connections, Transaction
from rsdb.db.failures import translated
from rsdb.db.forks import fork_error
from rsdb.db.isolated import _rsdb_call
from rsdb.db.locking import Locks, run_callbacks
from rsdb.db.sql_text import Parameter, Query, Sql, joined, literal, render_with, values_of
from rsdb.db.transactions import Transactions
from rsdb.db.write_detector import WriteDetector
from rsdb.errors import ConflictError, Error, ReadOnlyError
from rsdb.kernels import cluster
lazy from rsdb.db import arrow

log = logging.getLogger("rsdb.sql")

TIMEOUT = 10.0  # Seconds.
FEW_ROWS = 40  # So few reach Arrow sooner as tuples than by the second statement that DuckDB would run for them.
_WRITING = ("ALTER", "CREATE", "DELETE", "DROP", "INSERT", "MERGE", "TRUNCATE", "UPDATE")
_FIND_HOME = "SELECT database_name, readonly, path FROM duckdb_databases() WHERE database_name = current_database()"


class Home(NamedTuple):
    """The database that holds the models, whichever a later `USE` selects."""

    catalog: str
    read_only: bool
    path: str | None


class Session:
    """The methods that run SQL take a query as `render` does. An Arrow table may stand wherever a table can."""

    def __init__(
        self,
        connection: duckdb.DuckDBPyConnection,
        is_lent: bool = False,
        timeout: float = TIMEOUT,
        home: Home | None = None,
    ) -> None:
        self.home = home or Home(*connection.execute(_FIND_HOME).fetchall()[0])
        self.catalog, self.read_only, self.path = self.home
        self.is_lent, self.timeout, self.is_closed, self.calls = is_lent, timeout, False, 0
        self.cluster: cluster.Cluster | None = None
        self.connections, self._locks = Connections(connection, is_lent), Locks(timeout)
        self.detector = WriteDetector(self.connections, self.catalog, self.path)
        self.transactions = Transactions(self.connections, self._locks, self.detector)
        self.caches: dict[int, Any] = {}
        """What is kept in memory about each model, by its id."""
        self._process = os.getpid()

    @property
    def connection(self) -> duckdb.DuckDBPyConnection:
        return self.connections.channel.connection

    @property
    def is_forked(self) -> bool:
        return os.getpid() != self._process

    def call[**P, T](self, function: Callable[P, T], /, *arguments: P.args, **keywords: P.kwargs) -> T:
        """Run a public call while no other thread runs one. Its callbacks run afterwards, outside the lock.

        This is no context manager, because Ctrl-C can strike between such a block and its clean-up.
        """
        if self.is_forked:
            raise fork_error(self.path or self.catalog)
        channel, outer_cluster = None, cluster.current.get()
        try:
            with self._locks.call:
                if self.is_closed:
                    raise Error("The database is closed. Connect to it again.")
                if self.is_lent:
                    self._locks.wait_for_writer()
                if self.connections.channel.is_in_call:
                    return function(*arguments, **keywords)
                channel = self.connections.channel
                try:
                    channel.is_in_call = True
                    self._enter_call()
                    return self._call_with_users_rows(function, arguments, keywords)
                finally:
                    channel.is_in_call = False
                    self.transactions.end_abandoned()
        except Exception as error:
            if (result := translated(error)) is error:
                raise
            raise result from result.__cause__
        finally:
            cluster.current.set(outer_cluster)
            if channel and channel.callbacks:
                run_callbacks(channel)

    def close(self) -> None:
        """Roll back what rsdb began, and refuse further calls. Whoever opened the connection closes it."""
        try:
            if self.is_lent and self.transactions.current:
                with suppress(Error):
                    self.call(lambda: None)  # To learn whether the lender has ended the transaction.
        finally:
            with self._locks.call:
                transaction = self.transactions.current
                if transaction and transaction.is_ended_by_rsdb:
                    self.transactions.rollback(transaction)
                self.is_closed = True
                self.caches.clear()

    def require_writable(self) -> None:
        if self.read_only:
            raise ReadOnlyError(
                f'Database "{self.catalog}" cannot be changed, because the connection is read-only.\n'
                "Connect for writing."
            )

    def transaction(self) -> AbstractContextManager[Transaction]:
        """Commit the block whole or not at all. Inside an open transaction, join that one."""
        return self.transactions.block()

    def snapshot(self) -> AbstractContextManager[Transaction]:
        """Let the reads in the block agree with each other."""
        return self.transactions.block(read_only=True)

    @contextmanager
    def users_block(self, begin: Callable[[], object]) -> Iterator[None]:
        """Like `transaction`, for a block of the user's code. Other threads' calls may run between its calls."""
        transactions, outer = self.transactions, self.call(lambda: self.transactions.current)
        transaction, writes = outer, outer.writes if outer else 0
        try:
            if not outer:
                self.call(begin)
                transaction = transactions.current
            yield
            if not outer:
                self.call(self._commit_own, transaction)
        except BaseException as error:
            if not outer and not self.is_forked:
                transactions.rollback(transaction or transactions.current)
            elif outer and outer.writes != writes:
                transactions.abort(outer, error)
            raise

    def finish_commit(self, transaction: Transaction) -> None:
        """End a transaction that the lender has committed after `prepare_commit`, and run its callbacks."""
        with self._locks.call:
            self.transactions.finish_commit(transaction)
        run_callbacks(self.connections.channel)

    def attempts(self) -> Iterator[AbstractContextManager[None]]:
        """Yield a context for each attempt at a transaction, until one does not lose to another connection's.

        Inside the user's transaction there is one attempt, since only the user can start that again.
        """
        deadline, pause = time.monotonic() + (0 if self.transactions.current else self.timeout), 0.002
        while True:
            self._locks.wait_for_writer()
            attempt = _Attempt(may_fail=time.monotonic() < deadline)
            yield attempt
            if not attempt.has_failed:
                return
            # The rival's thread may need the lock to finish. A lent connection cannot be let go in mid-call.
            (time.sleep if self.is_lent else self._locks.pause)(pause * random.random())
            pause = min(2 * pause, 0.1)

    def run(self, query: Query, /, **parts: object) -> None:
        """Run a write."""
        if transaction := self.transactions.current:
            transaction.writes += 1
        self._perform(query, parts, self._execute)

    def rows(self, query: Query, /, **parts: object) -> list[tuple[Any, ...]]:
        return self._perform(query, parts, lambda sql: self._execute(sql).fetchall())

    def arrays(self, query: Query, /, **parts: object) -> list[np.ndarray]:
        """Return the columns of a result that holds only numbers, and no NULL."""
        return list(self._perform(query, parts, lambda sql: self._execute(sql).fetchnumpy()).values())

    def arrow(self, query: Query, /, **parts: object) -> pa.Table:
        """Return a result that may be large."""
        return self._perform(query, parts, lambda sql: self._bind(sql).to_arrow_table())

    def small_arrow(self, query: Query, are_few: bool = False, /, **parts: object) -> pa.Table:
        """Like `arrow`, but the query is planned once and its rows are copied, which suits a write or a few rows."""
        return self._perform(query, parts, lambda sql: self._execute_for_arrow(sql, None, are_few))

    def arrow_in_order(self, query: Query, /, **parts: object) -> pa.Table:
        """Return the rows of a `RETURNING` in their order, even where `preserve_insertion_order` is off."""
        returned = self._perform(query, parts, self._bind)
        rows = returned.project("*, row_number() OVER () AS _rsdb_row").to_arrow_table()
        return arrow.take(rows.drop_columns("_rsdb_row"), arrow.to_numpy(rows["_rsdb_row"]).argsort(kind="stable"))

    def users_rows(self, statement: duckdb.Statement, parameters: Any) -> list[tuple[Any, ...]]:
        return self.guarded(lambda: self._execute(statement, parameters).fetchall())

    def users_arrow(self, sql: str, parameters: Any, are_few: bool) -> pa.Table:
        return self.guarded(self._execute_for_arrow, sql, parameters, are_few)

    def bound(self, query: Query, /, **parts: object) -> duckdb.DuckDBPyRelation:
        """Bind a query for rsdb's own use. A table or column that it lacks does not abort the transaction."""
        return self._perform(query, parts, self._bind)

    def relation(self, query: Query, /, **parts: object) -> duckdb.DuckDBPyRelation:
        """Return a live result for the user, which runs each time that it is fetched. It can hold no Arrow table."""
        return self._perform(query, parts, self.user_relation)

    def fixed_relation(self, query: Query, /, **parts: object) -> duckdb.DuckDBPyRelation:
        """Run a query now, and return its rows for the user."""
        return self._perform(query, parts, lambda sql: self.user_relation(sql, is_fixed=True))

    def as_relation(self, table: pa.Table, **types: Sql) -> duckdb.DuckDBPyRelation:
        """Return rows that were computed in Python as a relation, with the named columns cast to those types."""
        relation = self._on_results(lambda connection: connection.from_arrow(table))
        casts = joined(t"{column:name}::{kind} AS {column:name}" for column, kind in types.items())
        return relation.project(f"* REPLACE ({casts})") if types else relation  # It takes only a plain str as SQL.

    def user_relation(self, sql: str | duckdb.Statement, is_fixed: bool = False) -> duckdb.DuckDBPyRelation:
        """Return the result of a query for the user. One that only this connection can answer is run now."""
        transaction = self.transactions.current
        if self.is_lent:
            relation = self._bind(sql)
            return relation.materialize() if is_fixed and relation is not None else relation
        if not (is_fixed or (transaction and transaction.is_users)):
            return self._on_results(lambda connection: _rsdb_call(connection.sql, sql))
        if (relation := self._bind(sql)) is None:
            return relation
        rows = relation.materialize()
        return self._on_results(lambda connection: connection.from_arrow(rows).materialize())

    def guarded[T](self, action: Callable[..., T], /, *arguments: object) -> T:
        """Call DuckDB. Translate its error, and note whether that has aborted the transaction."""
        try:
            result = _rsdb_call(action, *arguments)
        except BaseException as error:
            if (raised := self.transactions.note_failure(translated(error))) is error:
                raise
            raise raised from raised.__cause__
        return result

    def _commit_own(self, transaction: Transaction | None) -> None:
        if transaction is not self.transactions.current:
            raise Error("The block's transaction was ended inside it, or by another task. Let the block end it.")
        self.transactions.commit()

    def _enter_call(self) -> None:
        self.calls += 1
        cluster.current.set(self.cluster)
        self.transactions.end_abandoned()
        if self.is_lent:
            self.transactions.follow_lender()

    def _call_with_users_rows[T](
        self, function: Callable[..., T], arguments: tuple[Any, ...], keywords: dict[str, Any]
    ) -> T:
        """Allow for rows that are computed only as they are read: a relation's, or an iterator's."""
        try:
            return function(*map(self._joined, arguments), **{key: self._joined(it) for key, it in keywords.items()})
        finally:
            if self.is_lent and any(isinstance(each, Iterator) for each in (*arguments, *keywords.values())):
                self.detector.doubt()  # Its code may have written on the connection, inside rsdb's own transaction.

    def _joined(self, argument: Any) -> Any:
        """Bind one of rsdb's live results anew inside the open transaction, so that it sees the writes there."""
        is_relation = isinstance(argument, duckdb.DuckDBPyRelation)
        if is_relation and self.transactions.current and self.connections.has_made(argument):
            return self.guarded(self._bind, argument.sql_query())
        return argument

    def _execute(self, sql: str | duckdb.Statement, parameters: Any = None) -> duckdb.DuckDBPyConnection:
        return _rsdb_call(self.connection.execute, sql, parameters)

    def _execute_for_arrow(self, sql: str, parameters: Any, are_few: bool) -> pa.Table:
        result = self._execute(sql, parameters)
        if are_few and (kinds := arrow.kinds_of(result.description)):
            return arrow.from_rows(kinds, result.fetchall())
        # The filter stays in place, because restoring filters is not safe among threads.
        warnings.filterwarnings("ignore", "Arrow output on a DB-API result", module=__name__)
        return result.to_arrow_table()

    def _bind(self, sql: str | duckdb.Statement) -> duckdb.DuckDBPyRelation:
        return _rsdb_call(self.connection.sql, sql)

    def _on_results[T](self, make: Callable[[duckdb.DuckDBPyConnection], T]) -> T:
        try:
            return make(self.connections.for_results())
        except duckdb.ResourceInUseException:  # Another thread is fetching an earlier result.
            self.connections.forget_results()
            return make(self.connections.for_results())

    def _perform[T](self, query: Query, parts: dict[str, object], action: Callable[[str], T]) -> T:
        sources = []  # DuckDB can read an Arrow table for as long as its relation lives.
        parameters: list[Parameter] = []

        def constant(value: object) -> str:
            if isinstance(value, Parameter):
                if self.is_lent:  # rsdb leaves no prepared statements on the user's connection.
                    return value.constant
                parameters.append(value)
                return f"${len(parameters)}::{value.type}"
            if not hasattr(value, "__arrow_c_stream__"):  # A test for `pa.Table` would import pyarrow.
                return literal(value)
            if few := values_of(value):
                return few
            sources.append(self.guarded(self.connection.from_arrow, arrow.Stream(value)))
            return f"({sources[-1].sql_query()})"

        sql = render_with(constant, query, parts)
        if sql.lstrip().startswith(_WRITING) and (transaction := self.transactions.current):
            transaction.writes += 1
        log.debug("%s: %s", query if isinstance(query, str) else "inline", sql)
        if parameters:
            sql = Sql(self.connections.channel.prepared.call(sql, parameters, partial(self.guarded, self._execute)))
            log.debug("%s: %s", "prepared", sql)
        return self.guarded(action, sql)


class _Attempt(AbstractContextManager[None]):
    def __init__(self, may_fail: bool) -> None:
        self.may_fail, self.has_failed = may_fail, False

    def __exit__(self, _: object, error: BaseException | None, __: object) -> bool:
        self.has_failed = self.may_fail and error is not None and isinstance(translated(error), ConflictError)
        return self.has_failed


def public[F: Callable[..., Any]](method: F) -> F:
    """Run a method of an object that has a `_session` through `Session.call`."""

    @wraps(method)
    def call(self: Any, /, *arguments: Any, **keywords: Any) -> Any:
        return self._session.call(method, self, *arguments, **keywords)

    return cast(F, call)
