"""Which DuckDB connection each thread and task uses."""

import sys
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any
from weakref import WeakKeyDictionary, WeakSet
lazy import asyncio

import duckdb

from rsdb.db.prepared import PreparedStatements

type Callback = Callable[[], object]
type Task = asyncio.Task[Any]  # A dataclass would import a lazy module that a field names directly.


@dataclass(frozen=True)
class Owner:
    """Who began a transaction: an asyncio task, or else a whole thread with any tasks that it runs meanwhile."""

    thread: threading.Thread
    task: Task | None

    @classmethod
    def current(cls) -> Owner:
        return cls(threading.current_thread(), _current_task())

    @property
    def is_current(self) -> bool:
        return self.thread is threading.current_thread() and (self.task is None or self.task is _current_task())

    @property
    def has_ended(self) -> bool:
        return self.task.done() if self.task else not self.thread.is_alive()


@dataclass(eq=False)
class Transaction:
    owner: Owner | None
    """None if the owner of a lent connection began it there, or may end it there."""
    id: int | None = None
    """DuckDB's number for it. It is read only where the user's code could end or abort the transaction."""
    is_users: bool = False
    """Whether it lasts beyond one call. Any other transaction is ended by the call that began it."""
    is_ended_by_rsdb: bool = True
    """Whether rsdb expects the last word before its commit. It does not if the lender began it."""
    writes: int = 0
    writes_elsewhere: bool = False
    """Whether it has written to an attached database, which bars it from writing to this one."""
    failure: BaseException | None = None
    is_rolled_back: bool = False
    before_commit: list[Callback] = field(default_factory=list)
    after_commit: list[Callback] = field(default_factory=list)
    memo: Any = None
    """What the triggers have learnt in it. `WriteDetector` carries that on to the next transaction."""


@dataclass(eq=False)
class Channel:
    """One connection, and what is under way on it."""

    connection: duckdb.DuckDBPyConnection
    transaction: Transaction | None = None
    is_in_call: bool = False
    callbacks: deque[Callback] = field(default_factory=deque)
    """These are due once the call has ended."""
    is_calling_back: bool = False
    has_local_state: bool = False
    """Whether it has temporary objects, variables or settings that another connection would lack."""
    prepared: PreparedStatements = field(default_factory=PreparedStatements)
    results: WeakKeyDictionary[_Scope, duckdb.DuckDBPyConnection] = field(default_factory=WeakKeyDictionary)


class _Scope:
    """A thread's current context. Each call of `asyncio.to_thread` has a new one."""

    def __init__(self) -> None:
        self.thread = threading.current_thread()


_scope: ContextVar[_Scope] = ContextVar("rsdb_scope")


class Connections:
    """Each thread gets a connection of its own, unless the one connection is lent. Then they all share it."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, is_lent: bool) -> None:
        self.is_lent, self._first = is_lent, connection
        self.opened: WeakSet[duckdb.DuckDBPyConnection] = WeakSet([connection])
        self.of_results: WeakSet[duckdb.DuckDBPyConnection] = WeakSet()
        self._local: Any = SimpleNamespace() if is_lent else threading.local()
        self._local.channel = Channel(connection)

    @property
    def channel(self) -> Channel:
        """The thread's channel. While another task has a transaction open there, it is a second one."""
        channel = self._local_channel("channel")
        owner = channel.transaction and channel.transaction.owner
        if owner and owner.task and not (self.is_lent or owner.is_current or owner.has_ended):
            return self._local_channel("spare")
        return channel

    def for_results(self) -> duckdb.DuckDBPyConnection:
        """Return the connection for relations that are handed to the user.

        It runs no transaction, so fetching a relation in any thread neither sees nor disturbs a write.
        The relations of one thread share it, because DuckDB can join only those of one connection.
        """
        if self.is_lent:
            return self._first
        scope = _scope.get(None)
        if scope is None or scope.thread is not threading.current_thread():
            _scope.set(scope := _Scope())
        results = self._local_channel("channel").results
        if scope not in results:
            results[scope] = self.open()
            self.of_results.add(results[scope])
        return results[scope]

    def has_made(self, relation: duckdb.DuckDBPyRelation) -> bool:
        """Whether a relation is on a connection for results. DuckDB tells only by refusing to join it to others."""
        for connection in self.of_results:
            with suppress(duckdb.InvalidInputException, duckdb.ResourceInUseException):
                connection.sql("SELECT 1").cross(relation)
                return True
        return False

    def forget_results(self) -> None:
        """Leave the connection for results to the relations that use it, and take a new one next time."""
        self._local_channel("channel").results.clear()

    def settings_differ(self) -> bool:
        """Whether the thread's connection has settings that a new one would lack."""
        query = "SELECT name, value FROM duckdb_settings() ORDER BY name ASC"
        with self._first.cursor() as new:
            return self.channel.connection.execute(query).fetchall() != new.execute(query).fetchall()

    def open(self) -> duckdb.DuckDBPyConnection:
        connection = self._first.cursor()
        self.opened.add(connection)
        return connection

    def _local_channel(self, role: str) -> Channel:
        if not hasattr(self._local, role):
            setattr(self._local, role, Channel(self.open()))
        return getattr(self._local, role)


def _current_task() -> Task | None:
    if "asyncio" not in sys.modules:  # Then no task runs, and a small command is spared the import.
        return None
    try:
        return asyncio.current_task()
    except RuntimeError:
        return None
