"""Running users' SQL so that the triggers fire."""

import re
from collections.abc import Callable
from typing import Any, TypeVar

import duckdb
from duckdb import StatementType

from rsdb.errors import Error
from rsdb.maintenance.triggers import Triggers
from rsdb.state import catalog

T = TypeVar("T")
Run = Callable[[Any], T]

_PASSIVE = {"ANALYZE", "ATTACH", "CALL", "DETACH", "EXPORT", "LOAD", "PRAGMA", "PREPARE", "SET", "VACUUM"}
_WRITING_WORDS = re.compile(r"\b(insert|update|delete|merge|truncate|copy)\b", re.IGNORECASE)


def run_script(triggers: Triggers, sql: str, last: Run[T]) -> T | None:
    """Run each statement in turn. The last is run by `last`, which also fetches its result."""
    session = triggers.session
    with session.translating_errors():
        statements = session.connection.extract_statements(sql)
    result = None
    for number, statement in enumerate(statements, 1):
        result = _run(triggers, statement, last if number == len(statements) else session.connection.execute)
    return result


def may_write(statement: duckdb.Statement) -> bool:
    if statement.type == StatementType.SELECT:  # As is `WITH gone AS (DELETE ...) SELECT`.
        return bool(_WRITING_WORDS.search(statement.query))
    return statement.type.name not in _PASSIVE


def _run(triggers: Triggers, statement: duckdb.Statement, run: Run[Any]) -> Any:
    session = triggers.session
    if statement.type == StatementType.TRANSACTION:
        return _steer_transaction(triggers, statement.query)
    triggers.look_around()
    if not may_write(statement):
        with session.translating_errors():
            return run(statement)
    with session.transaction():
        with session.translating_errors():
            result = run(statement)
        for store in catalog.stores(session):
            triggers.follow_unknown_write(store, suspected=store.definition.table.lower() in statement.query.lower())
    return result


def _steer_transaction(triggers: Triggers, sql: str) -> None:
    session = triggers.session
    verb = sql[duckdb.tokenize(sql)[0][0] :].lower()
    if verb.startswith(("begin", "start")):
        if session.in_transaction:
            raise Error("A transaction is open already, and DuckDB cannot nest them. End it first.")
        triggers.look_around()
        session.begin()
    elif not session.in_transaction:
        raise Error("No transaction is open, so there is none to end. Start one with BEGIN.")
    elif verb.startswith(("commit", "end")):
        session.commit()
    else:
        session.rollback()
