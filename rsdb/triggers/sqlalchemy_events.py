"""Triggers on a SQLAlchemy engine. They fire in the engine's own transaction, before it reads or commits.

They wrap the methods of the engine's dialect instead of listening to its events. The `commit` event
comes before other listeners can veto the commit, and listeners cannot be added or removed safely
while other threads use the engine.
"""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import duckdb
import sqlalchemy
from sqlalchemy.engine import ExecutionContext

from rsdb.db.connections import Transaction
from rsdb.db.session import Session
from rsdb.errors import Error
from rsdb.triggers import raw_sql
from rsdb.triggers.maintainer import Maintainer, every_model, no_model
from rsdb.triggers.statement_analysis import Statement, parse

_attached: WeakKeyDictionary[sqlalchemy.Dialect, list[Maintainer]] = WeakKeyDictionary()


@contextmanager
def own_connection(engine: sqlalchemy.Engine) -> Iterator[duckdb.DuckDBPyConnection]:
    """Open a connection to the engine's database that takes no place in its pool."""
    if engine.dialect.name != "duckdb":
        raise Error(f"The engine is one for {engine.dialect.name}. Give one for DuckDB: duckdb:///FILE.")
    try:
        pooled = engine.raw_connection()
    except sqlalchemy.exc.DBAPIError as error:
        raise Error(f"The engine cannot connect. {error.orig}") from error
    with closing(pooled), pooled.dbapi_connection.duplicate() as connection:  # type: ignore[union-attr]
        if isinstance(engine.pool, sqlalchemy.SingletonThreadPool | sqlalchemy.StaticPool):
            pooled.close()  # These keep it open, and a database in memory is the engine's only through it.
        else:
            pooled.detach()  # Otherwise the pool might close it, and its duplicate with it.
        yield connection


@contextmanager
def attached(engine: sqlalchemy.Engine, maintainer: Maintainer) -> Iterator[None]:
    """Fire a database's triggers for the engine's writes. If several databases are attached, the first one does."""
    dialect, new = engine.dialect, list[Maintainer]()
    if (leaders := _attached.setdefault(dialect, new)) is new:
        for method in ("do_execute", "do_executemany", "do_execute_no_params"):
            setattr(dialect, method, partial(_execute, leaders, getattr(dialect, method)))
        dialect.do_commit = partial(_commit, leaders, dialect.do_commit)  # type: ignore[method-assign]
    leaders.append(maintainer)
    try:
        yield
    finally:
        leaders.remove(maintainer)


def _execute(
    leaders: list[Maintainer], execute: Callable[..., None], cursor: Any, sql: str, *rest: Any, **named: Any
) -> None:
    context = named.get("context") or (rest[-1] if rest else None)
    if not isinstance(context, ExecutionContext) or not (link := _Link.of(leaders, context.root_connection.connection)):
        return execute(cursor, sql, *rest, **named)
    link.execute(sql, lambda text: execute(cursor, text, *rest, **named))


def _commit(leaders: list[Maintainer], commit: Callable[[Any], None], pooled: Any) -> None:
    link = _Link.of(leaders, pooled) if isinstance(pooled, sqlalchemy.PoolProxiedConnection) else None
    return commit(pooled) if link is None else link.commit(partial(commit, pooled))


class _Link:
    """The triggers on one of the engine's connections. DuckDB's errors in the engine's own work pass unchanged."""

    def __init__(self, leader: Maintainer, wrapper: Any) -> None:
        own, self._leader, self._wrapper = leader.session, leader, wrapper
        self._session = Session(wrapper.execute("SELECT 1"), is_lent=True, timeout=own.timeout, home=own.home)
        self._session.cluster = own.cluster
        self._maintainer = Maintainer(self._session, leader)

    @classmethod
    def of(cls, leaders: list[Maintainer], pooled: sqlalchemy.PoolProxiedConnection) -> _Link | None:
        for leader in leaders[:1]:
            link = pooled.info.get(cls)
            if link is None or link._leader is not leader:
                link = pooled.info[cls] = cls(leader, pooled.dbapi_connection)
            link._save_unread_rows()
            return link
        return None

    def execute(self, sql: str, execute: Callable[[str], None]) -> None:
        session = self._session
        try:
            *leading, last = parse(session, sql)
        except duckdb.Error, ValueError:  # There is no statement, or the dialect will rewrite it, or DuckDB refuse it.
            return execute(sql)
        for statement in leading:
            session.call(raw_sql.run, self._maintainer, statement)
        if last.kind == "TRANSACTION" and last.words[0] in ("commit", "end"):
            self.commit(session.connection.commit)
            return execute("")
        own_transaction = session.call(self._prepare, last)
        try:
            execute(last.parsed.query if leading else sql)
        except BaseException:
            session.transactions.rollback(own_transaction)
            raise
        if own_transaction:
            self._save_unread_rows()
            self.commit(session.connection.commit)

    def commit(self, commit: Callable[[], object]) -> None:
        session, transactions = self._session, self._session.transactions
        transaction = session.call(lambda: transactions.current and transactions.prepare_commit())
        try:
            commit()
        except BaseException:
            transactions.rollback(transaction)
            raise
        if transaction:
            session.finish_commit(transaction)

    def _prepare(self, statement: Statement) -> Transaction | None:
        """Refresh what a statement needs, and note its write. Return a transaction that was begun for it alone."""
        maintainer, transactions = self._maintainer, self._session.transactions
        joined, is_write = transactions.current, statement.may_write and not self._session.read_only
        if statement.kind == "TRANSACTION" or (joined and joined.failure):
            return None
        if is_write and not joined:
            maintainer.begin(every_model, is_users=True)
        if transaction := transactions.current:
            transaction.is_ended_by_rsdb = True
        try:
            if statement.may_name_a_view:
                with maintainer.before_read(lambda memo: statement.models_read(memo.states.values())):
                    raw_sql.require_fresh(maintainer, statement)
            elif transaction and not is_write:  # It may read a model through a view of the user's own.
                maintainer.follow_pending()
            if transaction and is_write:
                # The first write looks for flaws that were there before, so that this transaction is not blamed.
                with maintainer.before_write(no_model if transaction.writes or not joined else every_model):
                    transaction.writes += 1
                    maintainer.after_write(raw_sql.describe(maintainer, statement), may_wait=True)
        except BaseException:
            transactions.rollback(None if joined else transaction)
            raise
        return None if joined else transaction

    def _save_unread_rows(self) -> None:
        """Any call through the dialect's wrapper makes it keep the rows that the engine has yet to fetch."""
        with suppress(duckdb.Error):
            self._wrapper.execute("")
