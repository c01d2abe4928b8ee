"""Triggers on a SQLAlchemy engine. They fire in the engine's own transaction, before it reads or commits."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any

import duckdb
import sqlalchemy
from sqlalchemy import event

from rsdb.db.session import Session
from rsdb.errors import Error
from rsdb.state import catalog
from rsdb.triggers import raw_sql
from rsdb.triggers.maintainer import Triggers
from rsdb.triggers.statement_analysis import Statement, may_write, parse


@contextmanager
def own_connection(engine: sqlalchemy.Engine) -> Iterator[duckdb.DuckDBPyConnection]:
    """A connection to the engine's database that takes no place in its pool."""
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
            pooled.detach()  # Or the pool might close it, and its duplicate with it.
        yield connection


@dataclass
class _Link:
    """What the triggers know about one of the engine's connections."""

    triggers: Triggers
    is_due: bool = False
    appended: bool = False
    commits_statement: bool = False


class EngineTriggers:
    def __init__(self, engine: sqlalchemy.Engine, triggers: Triggers) -> None:
        self._engine, self._own = engine, triggers
        self._events: dict[str, Any] = {
            "before_cursor_execute": self._before,
            "after_cursor_execute": self._after,
            "handle_error": self._on_error,
            "commit": self._commit,
            "rollback": self._rollback,
        }
        for name, handler in self._events.items():
            event.listen(engine, name, handler, **({"retval": True} if handler == self._before else {}))

    def remove(self) -> None:
        for name, handler in self._events.items():
            event.remove(self._engine, name, handler)

    def _link(self, connection: sqlalchemy.Connection) -> _Link:
        wrapper: Any = connection.connection.dbapi_connection
        wrapper.execute("")  # Makes the dialect save the rows that the engine has yet to fetch.
        if self not in connection.info:
            own = self._own.session
            session = Session(wrapper.execute("SELECT 1"), is_lent=True, timeout=own.timeout, home=own.home)
            session.cluster = own.cluster
            connection.info[self] = _Link(Triggers(session, leader=self._own))
        return connection.info[self]

    def _before(self, connection: sqlalchemy.Connection, _: Any, sql: str, parameters: Any, *__: Any) -> Any:
        link = self._link(connection)
        session = link.triggers.session
        try:
            *leading, last = parse(session, sql)
        except Error, ValueError:  # No statement, or one that the dialect will rewrite or DuckDB refuse.
            return sql, parameters
        with session.turn():
            for statement in leading:
                self._fire(link)
                raw_sql.run(link.triggers, statement)
            if last.kind == "TRANSACTION" and last.words[0] in ("commit", "end"):
                self._commit(connection)
                return "", ()
            self._prepare(link, last)
        return last.parsed.query if leading else sql, parameters

    def _prepare(self, link: _Link, statement: Statement) -> None:
        triggers, session = link.triggers, link.triggers.session
        if statement.kind == "TRANSACTION" or (session.current and session.current.failure):
            return
        is_write = may_write(statement.parsed) and not session.read_only
        read = [state.definition.name for state in statement.models_read()]
        if read or not is_write:
            self._fire(link)
        for model in read:
            triggers.fresh(model)
        if is_write:
            if not (session.current and session.current.has_looked):
                triggers.look_around()  # To know afterwards which faults are this transaction's.
            link.commits_statement = not session.current
            transaction = session.current or session.begin()
            transaction.has_looked = True
            transaction.writes_elsewhere |= statement.writes_elsewhere
            link.is_due, link.appended = True, link.appended or statement.appends

    def _after(self, connection: sqlalchemy.Connection, *_: Any) -> None:
        if (link := connection.info.get(self)) and link.commits_statement:
            self._commit(connection)

    def _on_error(self, context: sqlalchemy.engine.ExceptionContext) -> None:
        connection = context.connection
        if connection and not connection.invalidated and (link := connection.info.get(self)) and link.commits_statement:
            link.triggers.session.rollback()
            self._rollback(connection)

    def _commit(self, connection: sqlalchemy.Connection) -> None:
        """Commit here, as the engine has no event for afterwards. Its own commit then finds nothing to do."""
        link = self._link(connection)
        session = link.triggers.session
        with session.turn():
            try:
                if session.current:
                    session.current.before_commit.insert(0, lambda: self._fire(link))
                    session.commit()
            finally:
                self._rollback(connection)

    def _rollback(self, connection: sqlalchemy.Connection) -> None:
        if not connection.invalidated and (link := connection.info.get(self)):
            link.is_due = link.appended = link.commits_statement = False

    def _fire(self, link: _Link) -> None:
        session = link.triggers.session
        if link.is_due and session.current:
            with session.transaction():
                session.current.writes += 1  # So that a refusal aborts it.
                for state in catalog.states(session):
                    link.triggers.follow_or_wait(state, link.appended)
        link.is_due = link.appended = False
