"""How transactions begin and end.

DuckDB has no savepoints, and after any failed statement its commit rolls back in silence. Here that commit raises.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

import duckdb

from rsdb.db.connections import Callback, Connections, Owner, Transaction
from rsdb.db.locking import Locks
from rsdb.db.sql_text import render
from rsdb.db.write_detector import WriteDetector
from rsdb.errors import Error


class Transactions:
    """Every method acts on the connection of the calling thread or task."""

    def __init__(self, connections: Connections, locks: Locks, detector: WriteDetector) -> None:
        self._connections, self._locks, self._detector = connections, locks, detector

    @property
    def current(self) -> Transaction | None:
        return self._connections.channel.transaction

    @contextmanager
    def block(self, read_only: bool = False, is_begun: bool = False) -> Iterator[Transaction]:
        """Commit the block whole or not at all. Inside an open transaction, join that one.

        A `read_only` block sees one snapshot, and waits for no other thread's transaction. With `is_begun`,
        the caller has just begun the open transaction, and the block ends it.
        """
        joined = self.current and not is_begun
        transaction = self.current or self.begin(read_only)
        writes = transaction.writes
        try:
            yield transaction
            if not joined:
                self.commit()
        except BaseException as error:
            if not joined:
                self.rollback(transaction)
            elif transaction.writes != writes:
                self.abort(transaction, error)
            raise

    def begin(self, read_only: bool = False, is_users: bool = False, typed: str | None = None) -> Transaction:
        """Begin a transaction, with the user's own BEGIN statement if one was `typed`."""
        if not read_only:
            self._locks.wait_for_writer()
        channel = self._connections.channel
        owner = None if typed and self._connections.is_lent else Owner.current()
        transaction = Transaction(owner, is_users=is_users)
        try:
            channel.transaction = transaction  # Set first, so that no moment of Ctrl-C can leave it open unnoticed.
            connection = channel.connection
            self._detector.begin(transaction, partial(connection.execute, typed) if typed else connection.begin)
            if not read_only:
                self._locks.hold_writer(transaction)
        except BaseException:
            self.rollback(transaction)
            raise
        return transaction

    def commit(self) -> None:
        transaction = self.prepare_commit()
        try:
            self._connections.channel.connection.commit()
        except BaseException:
            self._detector.doubt()  # Ctrl-C may have come just after the commit.
            self.rollback(transaction)
            raise
        self.finish_commit(transaction)

    def prepare_commit(self) -> Transaction:
        """Do all that precedes the commit itself. If any of it fails, roll back."""
        transaction = self.current
        if transaction is None:
            raise Error("No transaction is open, so there is none to commit. It was ended earlier.")
        try:
            if transaction.id is not None and self._read_id() != transaction.id:
                transaction.failure = transaction.failure or Error("DuckDB refused a query, and aborted it.")
            if failure := transaction.failure:
                raise Error(
                    f"The transaction was rolled back, because a step in it failed: {_reason(failure)}\n"
                    "Run it again without that step."
                ) from failure
            for check in transaction.before_commit:
                check()
            if transaction.owner is None and transaction.after_commit:
                self._remove_marker(transaction)
            self._detector.before_end(transaction)
        except BaseException:
            self.rollback(transaction)
            raise
        return transaction

    def finish_commit(self, transaction: Transaction) -> None:
        self._connections.channel.callbacks += transaction.after_commit
        self._end(transaction)

    def rollback(self, transaction: Transaction | None) -> None:
        """Roll a transaction back, unless it has ended already."""
        with self._locks.call:
            if transaction is None or transaction is not self.current:
                return
            with suppress(duckdb.Error):  # The error that led here matters more.
                self._connections.channel.connection.rollback()
            transaction.is_rolled_back = True
            self._end(transaction)

    def abort(self, transaction: Transaction, failure: BaseException) -> None:
        """Abort it in DuckDB too, so that nobody can read or commit half a write, even on the bare connection."""
        with self._locks.call, suppress(duckdb.Error):
            if transaction is self.current:
                transaction.failure = transaction.failure or failure
                self._execute("SELECT error('A write through rsdb failed half-way.')")

    def after_commit(self, callback: Callback) -> None:
        """Call back once the open transaction has committed. If it is rolled back, never call."""
        channel = self._connections.channel
        transaction = channel.transaction
        if transaction and transaction.owner is None and not transaction.after_commit:
            # rsdb may not see this transaction end. The view tells afterwards whether it was committed.
            self._execute(render(t"CREATE OR REPLACE TEMP VIEW {_marker(transaction):name} AS SELECT 1"))
        (transaction.after_commit if transaction else channel.callbacks).append(callback)

    def note_failure(self, error: BaseException) -> BaseException:
        """Record whether a statement's error has aborted the transaction, and return the error to raise."""
        transaction = self.current
        if transaction and transaction.failure and "transaction is aborted" in str(error):
            return aborted(transaction.failure)
        if transaction and not transaction.failure and self._read_id() is None:
            transaction.failure = error
        return error

    def end_abandoned(self) -> None:
        """Roll back what a call left open when Ctrl-C struck, or what a finished task or thread left open."""
        transaction = self.current
        if transaction and (not transaction.is_users or (transaction.owner and transaction.owner.has_ended)):
            self._detector.doubt()
            self.rollback(transaction)
            if transaction.is_users:  # The caller may count on being inside it.
                raise Error(
                    "An asyncio task or a thread ended with its transaction open. That was rolled back, and this call "
                    "was not made.\nBegin and end a transaction in the same task or notebook cell."
                )

    def follow_lender(self) -> None:
        """Find out what the owner of a lent connection has begun, ended or written on it since the last call."""
        known, now = self.current, self._read_id()
        if known and now not in (known.id, None):
            self._detector.doubt()
            self._end(known)
            if known.after_commit and known.owner is None:
                known.is_rolled_back = not self._has_marker(known)
                self._remove_marker(known)
                self._connections.channel.callbacks += () if known.is_rolled_back else known.after_commit
            now = self._read_id()
        if not self.current and (now is None or now == self._read_id()):
            self._detector.doubt()
            self._connections.channel.transaction = Transaction(None, now, is_users=True, is_ended_by_rsdb=False)
        if known and known is not self.current and known.owner:
            raise Error("rsdb's transaction was ended on the bare connection. Let the `with` block end it.")

    def _end(self, transaction: Transaction) -> None:
        self._locks.release_writer(transaction)
        self._connections.channel.transaction = None
        self._detector.after_end(transaction)

    def _read_id(self) -> int | None:
        """Return None if the transaction is aborted. Outside one, each statement has a number of its own."""
        try:
            ((number,),) = self._execute("SELECT current_transaction_id()")
        except duckdb.TransactionException:
            return None
        if not self.current:
            self._detector.note_statement()
        return number

    def _has_marker(self, transaction: Transaction) -> bool:
        query = t"SELECT 1 FROM duckdb_views() WHERE temporary AND view_name = {_marker(transaction)}"
        return bool(self._execute(render(query)))

    def _remove_marker(self, transaction: Transaction) -> None:
        self._execute(render(t"DROP VIEW IF EXISTS temp.main.{_marker(transaction):name}"))

    def _execute(self, sql: str) -> list[tuple[int]]:
        return self._connections.channel.connection.execute(sql).fetchall()


def aborted(failure: BaseException) -> Error:
    error = Error(f"The transaction is aborted, because a step in it failed: {_reason(failure)}\nRoll it back.")
    error.__cause__ = failure
    return error


def _marker(transaction: Transaction) -> str:
    return f"_rsdb_committed_{transaction.id}"


def _reason(failure: BaseException) -> str:
    return str(failure) or type(failure).__name__
