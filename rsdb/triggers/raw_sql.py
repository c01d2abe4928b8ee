"""Running users' SQL so that the triggers fire, and so that it never reads a stale view."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rsdb.db.steps import unseen
from rsdb.errors import ConflictError, Error
from rsdb.state import catalog, views
from rsdb.state.model_state import ModelState
from rsdb.triggers.maintainer import Triggers
from rsdb.triggers.statement_analysis import Statement, may_write, parse


def run_script(triggers: Triggers, sql: str, parameters: Any = None, lazily: bool = False) -> Any:
    """Run each statement in turn. The last gets the parameters, and gives its rows or, `lazily`, its relation."""
    if not isinstance(sql, str):
        raise Error(f"The SQL is {sql!r}. Give it as text.")
    session, parameters = triggers.session, _plain(parameters)
    statements, outer, result = parse(session, sql), session.current, None
    for number, statement in enumerate(statements, 1):
        is_last = number == len(statements)
        try:
            result = run(triggers, statement, parameters if is_last else None, lazily and is_last)
        except BaseException as error:
            if session.current and session.current is not outer:  # The script's own, which it can no longer end.
                session.rollback()
            if isinstance(error, Error) and number > 1:
                kept = "" if session.current else " What was committed before it stays."
                error.args = (f"{error}\nThat was statement {number} of {len(statements)}.{kept}",)
            raise
    return result


def run(triggers: Triggers, statement: Statement, parameters: Any = None, lazily: bool = False) -> Any:
    session = triggers.session
    if statement.kind == "TRANSACTION":
        return _steer_transaction(triggers, statement)

    def perform() -> Any:
        with session.translating_errors():
            if lazily:
                return unseen(session.connection.sql, statement.parsed)
            return unseen(session.connection.execute, statement.parsed, parameters).fetchall()

    is_write = (
        may_write(statement.parsed) and not session.home.read_only
    )  # There DuckDB refuses all but temporary writes.
    states = catalog.states(session)
    read = statement.models_read(states)
    action = _with_triggers(triggers, statement, perform) if is_write else perform
    if transaction := session.current:  # A view's refusal would abort it, so look first.
        if session.is_lent or not transaction.has_looked:
            triggers.look_around(state for state in states if state not in read)
        for state in read:
            triggers.catch_up(state)
        transaction.has_looked = True
        return action()
    if is_write:
        triggers.look_around(state for state in states if state.definition.name in triggers.behind)
    else:
        triggers.look_around(state for state in states if state not in read)
        triggers.has_looked |= not read
        for state in read if lazily else ():
            triggers.catch_up(state)
    return _letting_views_check(triggers, states, read, action)


def _plain(parameter: Any) -> Any:
    """DuckDB refuses NumPy's numbers, which is what a frame's cells are."""
    if isinstance(parameter, dict):
        return {key: _plain(each) for key, each in parameter.items()}
    if isinstance(parameter, list | tuple):
        return [_plain(each) for each in parameter]
    return parameter.item() if isinstance(parameter, np.integer | np.floating | np.bool_) else parameter


def _with_triggers(triggers: Triggers, statement: Statement, perform: Callable[[], Any]) -> Callable[[], Any]:
    session, results = triggers.session, []
    # rsdb gets a last word only in a transaction that it ends itself.
    can_wait = session.current and (session.current.is_typed or not session.current.is_callers)

    def work() -> Any:
        transaction = session.current
        assert transaction
        is_elsewhere = statement.writes_elsewhere
        transaction.writes += 1
        results.append(perform())
        if statement.appends and results[-1] == [(0,)] != results[0]:
            raise ConflictError("Another connection's write came between, and the rows can be read only once. Retry.")
        transaction.writes_elsewhere |= is_elsewhere
        session.has_catalog &= statement.kind != "DROP"
        for state in catalog.states(session):
            (triggers.follow_or_wait if can_wait else triggers.follow)(state, appended=statement.appends)
        return results[-1]

    return lambda: triggers.write(work)


def _letting_views_check(
    triggers: Triggers, states: list[ModelState], read: list[ModelState], action: Callable[[], Any]
) -> Any:
    """A view scans its table anyway. Only if it fails are the models caught up, and the statement run again."""
    try:
        return action()
    except Error as error:
        refusing = [state for state in states if views.stale_message(state.definition.name) in str(error)]
        before = [(state.version, state.checksum) for state in read]
        for state in refusing or read:  # A view also fails for a lost column, which its model explains better.
            triggers.catch_up(state)
            views.check_unshadowed(state.session, state.definition)
        if not refusing and before == [(state.version, state.checksum) for state in read]:
            raise
    triggers.look_around()
    return action()


def _steer_transaction(triggers: Triggers, statement: Statement) -> None:
    session, verb = triggers.session, statement.words[0]
    if verb in ("begin", "start"):
        if session.in_transaction:
            raise Error("A transaction is open already, and DuckDB cannot nest them. End it first.")
        triggers.look_around()
        session.begin(typed=statement.parsed.query).has_looked = True
    elif not session.in_transaction:
        raise Error("No transaction is open, so there is none to end. Start one with BEGIN.")
    elif verb in ("commit", "end"):
        session.commit()
    else:
        session.rollback()
