"""How transactions begin and end.

DuckDB has no savepoints, and after any failed statement its commit rolls back in silence. Here that commit raises.
"""

import random
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import TypeVar

import duckdb

from rsdb.db.locking import Callback, Turns
from rsdb.db.sql_text import render
from rsdb.db.steps import translating_errors
from rsdb.errors import ConflictError, Error

T = TypeVar("T")


@dataclass
class Transaction:
    id: int | None = None
    """DuckDB's number for it. Asked for only where the user's code runs inside, and could end or abort it."""
    is_callers: bool = False
    """Whether the owner of a lent connection began it, and may end it there."""
    is_typed: bool = False
    """Whether it was begun by a BEGIN that went through rsdb."""
    writes: int = 0
    failure: BaseException | None = None
    before_commit: list[Callback] = field(default_factory=list)
    after_commit: list[Callback] = field(default_factory=list)
    has_looked: bool = False
    """Whether the models were compared with their tables in this snapshot."""
    writes_elsewhere: bool = False
    """Whether it has written to an attached database, which bars it from writing to this one."""


class Transactions(Turns):
    @property
    def current(self) -> Transaction | None:
        return self._line.transaction

    @property
    def in_transaction(self) -> bool:
        return self.current is not None

    @contextmanager
    def translating_errors(self) -> Iterator[None]:
        """Turn DuckDB's errors into rsdb's, and note whether they have aborted the transaction."""
        try:
            with translating_errors():
                yield
        except BaseException as error:
            transaction = self.current
            if transaction and transaction.failure and "transaction is aborted" in str(error):
                raise _aborted(transaction.failure) from transaction.failure
            if transaction and not transaction.failure and self._transaction_id() is None:
                transaction.failure = error
            raise

    @contextmanager
    def transaction(self, for_user: bool = False) -> Iterator[None]:
        """Commit the block whole or not at all. Inside an open transaction, join that one."""
        with self.turn():
            joined = self.current
        writes = joined.writes if joined else 0
        try:  # From before BEGIN to after COMMIT, so that Ctrl-C at any moment leaves nothing open.
            if not joined:
                self.begin(for_user)
            yield
            if not joined:
                self.commit()
        except BaseException as error:
            if joined and joined.writes != writes:
                self._abort(joined, error)
            elif not joined and self._writer is threading.current_thread():
                self.rollback()
            raise

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """For reads that must agree with each other. Unlike a transaction, it waits for no other thread's."""
        with self.turn():
            if self.in_transaction or self._line.is_in_snapshot:
                yield
                return
            try:
                self._line.is_in_snapshot = True
                self.connection.begin()
                yield
            finally:
                self._line.is_in_snapshot = False
                self.connection.rollback()

    def atomically(self, work: Callable[[], T]) -> T:
        """Do the work in a transaction. If that is its own, and loses to another connection's, start over."""
        with self.turn():
            deadline, pause = time.monotonic() + (0 if self.in_transaction else self.timeout), 0.002
            while True:
                try:
                    with self.transaction():
                        return work()
                except ConflictError:
                    if time.monotonic() >= deadline:
                        raise
                # The rival's thread may need a turn to finish. A lent connection cannot be let go in mid-call.
                (time.sleep if self.is_lent else self._monitor.wait)(pause * random.random())
                pause = min(2 * pause, 0.1)

    def begin(self, for_user: bool = False, typed: str | None = None) -> Transaction:
        with self.turn():
            self._wait_for_writer()
            try:
                self.connection.execute(typed or "BEGIN")
                number = self._transaction_id() if for_user or typed else None
                transaction = Transaction(number, is_callers=self.is_lent and bool(typed), is_typed=bool(typed))
                self._line.transaction = transaction
                self._writer = None if transaction.is_callers else threading.current_thread()
            except BaseException:  # Ctrl-C, which must not leave it open.
                self.rollback()
                raise
            return transaction

    def commit(self) -> None:
        with self.turn():
            transaction = self.current
            if transaction is None:
                raise Error("No transaction is open, so there is none to commit. It was ended earlier.")
            try:
                if transaction.id is not None and self._transaction_id() != transaction.id:
                    transaction.failure = transaction.failure or Error("DuckDB refused a query, and aborted it.")
                if failure := transaction.failure:
                    raise Error(
                        f"The transaction was rolled back, because a step in it failed: {_reason(failure)}\n"
                        "Run it again without that step."
                    ) from failure
                for check in transaction.before_commit:
                    check()
                if transaction.is_callers and transaction.after_commit:
                    self.connection.execute(render("transactions/remove_mark", id=transaction.id))
                self.connection.commit()
            except BaseException:
                self.rollback()
                raise
            self._line.due += transaction.after_commit
            self._end()

    def rollback(self) -> None:
        with self._monitor:
            try:
                with suppress(duckdb.Error):  # The error that led here matters more.
                    self.connection.rollback()
            finally:
                self._end()

    def after_commit(self, callback: Callback) -> None:
        """Call back once the open transaction has committed; never, if it is rolled back."""
        transaction = self.current
        if transaction and transaction.is_callers and not transaction.after_commit:
            self.connection.execute(render("transactions/leave_mark", id=transaction.id))
        (transaction.after_commit if transaction else self._line.due).append(callback)

    def close(self) -> None:
        """Roll back what rsdb began, and refuse further calls. Whoever opened the connection closes it."""
        try:
            if self.is_lent and self.current:
                with suppress(Error), self.turn():  # To learn whether the caller has ended it.
                    pass
        finally:
            with self._monitor:
                if self.current and (self.current.is_typed or not self.current.is_callers):
                    self.rollback()
                self.is_closed, self._writer = True, None
                self._monitor.notify_all()

    def _end(self) -> None:
        self._line.transaction = None
        if self._writer is threading.current_thread() or self.is_lent:
            self._writer = None
            self._monitor.notify_all()

    def _transaction_id(self) -> int | None:
        """None if the transaction is aborted. Outside one, each statement has a number of its own."""
        try:
            return self.connection.execute(render("transactions/current_id")).fetchall()[0][0]
        except duckdb.TransactionException:
            return None

    def _abort(self, transaction: Transaction, failure: BaseException) -> None:
        """In DuckDB too, so that nobody can read or commit half a write, not even on the bare connection."""
        with self._monitor, suppress(duckdb.Error):
            if transaction is self.current:
                transaction.failure = transaction.failure or failure
                self.connection.execute(render("transactions/abort")).fetchall()

    def _join_callers_transaction(self) -> None:
        """Find out what the connection's owner has begun or ended since the last call."""
        known, now = self.current, self._transaction_id()
        if known and now in (known.id, None):
            return
        if known and known.id is None and not known.is_callers:  # One of rsdb's own steps.
            return
        if known:
            self._end()
            if known.after_commit and known.is_callers and self._has_committed(known):
                self._line.due += known.after_commit
            now = self._transaction_id()
        if now is None or now == self._transaction_id():
            self._line.transaction = Transaction(now, is_callers=True)
        if known and not known.is_callers:
            raise Error("rsdb's transaction was ended on the bare connection. Let the `with` block end it.")

    def _has_committed(self, transaction: Transaction) -> bool:
        is_marked = self.connection.execute(render("transactions/find_mark", id=transaction.id)).fetchall()
        self.connection.execute(render("transactions/remove_mark", id=transaction.id))
        return bool(is_marked)


def _reason(failure: BaseException) -> str:
    return str(failure) or type(failure).__name__


def _aborted(failure: BaseException) -> Error:
    return Error(f"The transaction is aborted, because a step in it failed: {_reason(failure)}\nRoll it back.")
