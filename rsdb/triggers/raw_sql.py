"""Running users' SQL so that the triggers fire, and so that it never reads a stale view."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from rsdb.db.connections import Transaction
from rsdb.db.session import Session
from rsdb.db.sql_text import Sql, render
from rsdb.db.tables import Column
from rsdb.errors import ConflictError, Error, UnfitError
from rsdb.state import views
from rsdb.state.model_state import ModelState
from rsdb.triggers.maintainer import Maintainer, every_model, no_model
from rsdb.triggers.memo import Memo, Write
from rsdb.triggers.statement_analysis import Statement, parse
lazy from rsdb.maintenance import row_images


def run_script(maintainer: Maintainer, sql: str, parameters: Any = None, as_relation: bool = False) -> Any:
    """Run each statement in turn. The last one gets the parameters, and gives its rows or its relation."""
    if not isinstance(sql, str):
        raise Error(f"The SQL is {sql!r}. Give it as text.")
    transactions, parameters = maintainer.session.transactions, _plain(parameters)
    statements, outer, result = parse(maintainer.session, sql), transactions.current, None
    for number, statement in enumerate(statements, 1):
        is_last = number == len(statements)
        try:
            result = run(maintainer, statement, parameters if is_last else None, as_relation and is_last)
        except BaseException as error:
            if transactions.current is not outer:  # The script began it, and can no longer end it.
                transactions.rollback(transactions.current)
            if isinstance(error, Error) and number > 1:
                kept = "" if transactions.current else " What was committed before it stays."
                error.args = (f"{error}\nThat was statement {number} of {len(statements)}.{kept}",)
            raise
    return result


def run(maintainer: Maintainer, statement: Statement, parameters: Any = None, as_relation: bool = False) -> Any:
    session = maintainer.session
    if statement.kind == "TRANSACTION":
        return _steer_transaction(maintainer, statement)
    try:
        if statement.may_write and not session.home.read_only:  # There DuckDB refuses all but temporary writes.
            return _write(maintainer, statement, parameters, as_relation)
        return _read(maintainer, statement, parameters, as_relation)
    except Error as error:
        _explain_refusal(maintainer, error)
        raise
    finally:
        if statement.may_change_connection:
            _note_connection_change(maintainer, statement)


def require_fresh(maintainer: Maintainer, statement: Statement) -> None:
    """Raise the problem of a model that the statement reads. Its view's own error would abort the transaction."""
    if maintainer.memo.problems:
        for state in statement.models_read(maintainer.memo.states.values()):
            maintainer.fresh_state(state.definition.name)


def describe(maintainer: Maintainer, statement: Statement) -> Write:
    """Return what a statement's text tells about the table that it writes to."""
    surroundings, transaction = maintainer.memo.read_surroundings(), maintainer.transaction
    if statement.writes_elsewhere(surroundings):
        transaction.writes_elsewhere = True
    is_plain = surroundings.names_are_plain and not maintainer.memo.has_triggers
    table = statement.table_in(maintainer.session.catalog) if is_plain else None
    return Write(table, only_deletes=statement.kind == "DELETE", only_inserts=statement.only_inserts)


def _read(maintainer: Maintainer, statement: Statement, parameters: Any, as_relation: bool) -> Any:
    session = maintainer.session
    with maintainer.before_read(no_model if session.read_only and not statement.may_name_a_view else every_model):
        require_fresh(maintainer, statement)
        if statement.kind == "SELECT" and not as_relation:
            with _guards_skipped(maintainer, statement):
                return _perform(session, statement, parameters, as_relation)
    return _perform(session, statement, parameters, as_relation)  # Some statements cannot run in a transaction.


@contextmanager
def _guards_skipped(maintainer: Maintainer, statement: Statement) -> Iterator[None]:
    """Spare the views their scans while every model that a query can reach is known to be fresh."""
    session, memo = maintainer.session, maintainer.memo
    if not statement.may_name_a_view or len(memo.fresh) < len(memo.states) or memo.read_surroundings().has_others:
        yield
        return
    try:
        session.rows(t"SET VARIABLE {views.CHECKED_IN:name} = txid_current()")
        yield
    finally:
        if maintainer.transaction.is_users:  # Otherwise the number expires with this call's snapshot.
            with suppress(Error):
                session.rows(t"RESET VARIABLE {views.CHECKED_IN:name}")


def _write(maintainer: Maintainer, statement: Statement, parameters: Any, as_relation: bool) -> Any:
    session, joined, results = maintainer.session, maintainer.session.transactions.current, []
    # The models may wait for the next read or the commit, unless a lender could make those without rsdb.
    may_wait = joined is not None and not session.is_lent

    def concerned(memo: Memo) -> list[ModelState]:
        may_read_a_model = (
            not may_wait or statement.may_read_tables or (memo.pending and statement.may_call(memo.macros))
        )
        return every_model(memo) if may_read_a_model else []

    for attempt in session.attempts():
        with attempt, maintainer.before_write(concerned):
            require_fresh(maintainer, statement)
            write = describe(maintainer, statement)
            maintainer.transaction.writes += 1
            result, write = _perform_write(maintainer, statement, parameters, as_relation, write, may_wait)
            results.append(result)
            if statement.kind in ("INSERT", "COPY") and results[-1] == [(0,)] != results[0]:
                raise ConflictError(
                    "Another connection's write came between, and the rows can be read only once. Retry."
                )
            maintainer.after_write(
                write, may_wait and (write.keys is not None or not maintainer.memo.watchers(write.table))
            )
    return results[-1]


def _perform_write(
    maintainer: Maintainer, statement: Statement, parameters: Any, as_relation: bool, write: Write, may_wait: bool
) -> tuple[Any, Write]:
    """Run a write, and return its result along with the keys that it has touched, if those can be told."""
    session = maintainer.session
    if not (watcher := _watcher(maintainer, write)):
        return _perform(session, statement, parameters, as_relation), write
    state, key = watcher
    keys_sql = t"{row_images.key_sql(state.definition)} AS id"
    # An insert can give the model its rows' images at the same time.
    gives_images = write.only_inserts and not may_wait and state.id in maintainer.memo.fresh
    if query := statement.with_returning(
        render(row_images.inserted_sql(state.definition) if gives_images else keys_sql)
    ):
        told = session.users_arrow(query, parameters, statement.likely_writes_few)
        count = t'SELECT {len(told)}::BIGINT AS "Count"'
        result = session.relation(count) if as_relation else [(len(told),)]
    else:
        result = _perform(session, statement, parameters, as_relation)
        if not (found := statement.key_condition(key, parameters)):
            return result, write
        query = render(t"SELECT {keys_sql} FROM {state.source} WHERE {Sql(found[0])}")
        told, gives_images = session.users_arrow(query, found[1], statement.likely_writes_few), False
    images = frozendict({state.id: told} if gives_images else {})
    return result, write._replace(key=state.definition.key.name, keys=told["id"], images=images)


def _watcher(maintainer: Maintainer, write: Write) -> tuple[ModelState, Column] | None:
    """Return a model on the written table that could use the write's keys, and its key column."""
    memo = maintainer.memo
    for state in memo.watchers(write.table) if write.table else ():
        # An UPDATE for a blocked model may correct only part of a row, so its rows are not singled out.
        if not state.definition.on_view and (write.only_inserts or not memo.problems):
            with suppress(UnfitError):
                key = maintainer.table(state).find(state.definition.key.name)
                return (state, key) if key and key.type == state.definition.key.type else None
    return None


def _perform(session: Session, statement: Statement, parameters: Any, as_relation: bool) -> Any:
    if not as_relation:
        return session.users_rows(statement.parsed, parameters)
    is_query = statement.kind == "SELECT" and not statement.may_write
    is_fixed = not is_query or session.connections.channel.has_local_state
    return session.guarded(session.user_relation, statement.parsed, is_fixed)


def _explain_refusal(maintainer: Maintainer, error: Error) -> None:
    """Where a view that the statement did not name has refused, raise its model's own, better error."""
    transaction = maintainer.session.transactions.current
    if views.REFRESH_ADVICE not in str(error) or error.__cause__ is None or (transaction and transaction.failure):
        return
    with maintainer.before_read(every_model):
        for state in maintainer.memo.states.values():
            if views.stale_message(state.definition.name) in str(error):
                views.check_unshadowed(maintainer.session, maintainer.fresh_state(state.definition.name).definition)


def _note_connection_change(maintainer: Maintainer, statement: Statement) -> None:
    session = maintainer.session
    if transaction := session.transactions.current:
        maintainer.memo.surroundings = None
    elif not statement.may_write:
        session.detector.doubt()
    channel = session.connections.channel
    if not (session.is_lent or channel.has_local_state or (transaction and transaction.failure)):
        channel.has_local_state = statement.makes_local_state or (
            statement.kind == "SET" and session.connections.settings_differ()
        )


def _steer_transaction(maintainer: Maintainer, statement: Statement) -> None:
    transactions, verb = maintainer.session.transactions, statement.words[0]
    current: Transaction | None = transactions.current
    if verb in ("begin", "start"):
        if current:
            raise Error("A transaction is open already, and DuckDB cannot nest them. End it first.")
        maintainer.begin(every_model, is_users=True, typed=statement.parsed.query)
    elif not current:
        raise Error("No transaction is open, so there is none to end. Start one with BEGIN.")
    elif verb in ("commit", "end"):
        transactions.commit()
    else:
        transactions.rollback(current)


def _plain(parameter: Any) -> Any:
    """DuckDB refuses NumPy's numbers, which is what a frame's cells are."""
    if isinstance(parameter, dict):
        return {key: _plain(each) for key, each in parameter.items()}
    if isinstance(parameter, list | tuple):
        return [_plain(each) for each in parameter]
    return parameter.item() if isinstance(parameter, np.integer | np.floating | np.bool_) else parameter
