"""Proof, without a scan, that no other connection has committed since rsdb's last transaction.

DuckDB locks other processes out, so only connections in this process can write. The proof needs
all of them to be rsdb's own, both then and now, and one of two signs that none came and went:

- DuckDB numbers its transactions, and the numbers since then have no gap.
- Every commit that writes changes the database's files, and they have not changed.

The second sign is needed because fetching a relation also takes a number. Any doubt means a scan.
"""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import duckdb

from rsdb.db.connections import Connections, Transaction

_READING = "SELECT txid_current(), current_database(), count FROM duckdb_connection_count()"
_COARSEST_CLOCK_NS = 2_000_000_000  # Some file systems round a file's time to two seconds.

type _FileStamps = tuple[tuple[int, int] | None, ...]


@dataclass
class _Reading:
    transaction: Transaction
    number: int
    files: _FileStamps
    files_are_proof: bool


class WriteDetector:
    def __init__(self, connections: Connections, catalog: str, path: str | None) -> None:
        self._connections, self._catalog = connections, catalog
        self._paths = [path + ending for ending in ("", ".wal", ".wal.checkpoint")] if path else []
        self._last: _Reading | None = None
        self._memo: Any = None

    def begin(self, transaction: Transaction, start: Callable[[], object]) -> None:
        """Start a transaction, and give it the memo of the last one if nothing else has been written since."""
        last, memo = self._last, self._memo
        self.doubt()
        if not (first := self._read(transaction, start)):
            return
        has_gap = not last or first.number != last.number + 1
        self._last = self._read_again(first, start) if has_gap and self._connections.of_results else first
        if self._last and last and last.files == first.files and (not has_gap or last.files_are_proof):
            transaction.memo = memo

    def before_end(self, transaction: Transaction) -> None:
        last = self._last
        if not last or last.transaction is not transaction or last.files != self._stamp_files():
            self.doubt()

    def after_end(self, transaction: Transaction) -> None:
        """Keep a transaction's memo, unless its writes were undone or another transaction began meanwhile."""
        last = self._last
        if not last or last.transaction is not transaction or (transaction.is_rolled_back and transaction.writes):
            return self.doubt()
        self._memo = transaction.memo
        if transaction.writes:  # Another commit could hide in this one, but it would leave a gap.
            last.files, last.files_are_proof = self._stamp_files(), False

    def note_statement(self) -> None:
        """Account for a statement that rsdb has run outside a transaction, which took a number."""
        if self._last:
            self._last.number += 1

    def doubt(self) -> None:
        self._last = self._memo = None

    def _read(self, transaction: Transaction, start: Callable[[], object]) -> _Reading | None:
        """Start the transaction. Return None if another connection could write unseen."""
        start()
        files = self._stamp_files()
        ((number, catalog, count),) = self._connections.channel.connection.execute(_READING).fetchall()
        transaction.id = number if transaction.is_users else None
        # That query began the snapshot of the current database only, so it must be the right one.
        if count != len(self._connections.opened) or catalog != self._catalog or files != self._stamp_files():
            return None
        return _Reading(transaction, number, files, self._are_settled(files))

    def _read_again(self, first: _Reading, start: Callable[[], object]) -> _Reading | None:
        """A gap may be a relation's write that is still running in another thread. Start anew once none can be."""
        if any(map(_is_busy, self._connections.of_results)):
            return None
        self._connections.channel.connection.rollback()
        second = self._read(first.transaction, start)
        return second if second and (second.number, second.files) == (first.number + 1, first.files) else None

    def _stamp_files(self) -> _FileStamps:
        return tuple(map(_stamp, self._paths))

    def _are_settled(self, files: _FileStamps) -> bool:
        """Whether the next commit is sure to change the stamps. With no log, it may change only the file's time."""
        if not files or files[0] is None:
            return False
        if files[1] is not None and files[1][0] > 0:
            return True
        may_skip_log = self._connections.is_lent  # Its owner can have attached the file with NO_WAL_WRITES.
        return not may_skip_log and time.time_ns() - files[0][1] > _COARSEST_CLOCK_NS


def _is_busy(connection: duckdb.DuckDBPyConnection) -> bool:
    try:
        _ = connection.description
    except duckdb.ResourceInUseException:
        return True
    return False


def _stamp(path: str) -> tuple[int, int] | None:
    with suppress(OSError):
        status = os.stat(path)
        return status.st_size, status.st_mtime_ns
    return None
