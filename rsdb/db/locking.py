"""Which connection a thread uses, when it may, and when its callbacks run."""

import inspect
import threading
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import wraps
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, TypeVar

import duckdb

from rsdb.db.steps import translating_errors
from rsdb.errors import ConflictError, Error
from rsdb.kernels import cluster

if TYPE_CHECKING:
    from rsdb.db.transactions import Transaction

T = TypeVar("T")
Callback = Callable[[], object]


@dataclass
class _Line:
    connection: duckdb.DuckDBPyConnection
    transaction: Transaction | None = None
    is_in_snapshot: bool = False
    depth: int = 0
    due: deque[Callback] = field(default_factory=deque)
    is_calling_back: bool = False


class Turns(ABC):
    """Each thread gets a connection of its own, unless the one connection is lent: then they share it.

    Calls take turns, and so do whole transactions. Between the calls of one, other threads may read.
    """

    def __init__(self, connection: duckdb.DuckDBPyConnection, is_lent: bool, timeout: float) -> None:
        self.is_lent, self.timeout, self.is_closed = is_lent, timeout, False
        self.cluster: cluster.Cluster | None = None
        self._first = _Line(connection)
        self._local: Any = SimpleNamespace() if is_lent else threading.local()
        self._local.line = self._first
        self._monitor = threading.Condition()
        self._writer: threading.Thread | None = None

    @property
    def connection(self) -> duckdb.DuckDBPyConnection:
        return self._line.connection

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Keep other threads out of a call. Its callbacks run afterwards, so they may wait for those threads."""
        line = None
        try:
            with self._monitor, translating_errors():
                if self.is_closed:
                    raise Error("The database is closed. Connect to it again.")
                if self.is_lent:
                    self._wait_for_writer()
                line = self._line
                line.depth += 1
                outer = cluster.current.set(self.cluster)
                try:
                    if self.is_lent and line.depth == 1:
                        self._join_callers_transaction()
                    yield
                finally:
                    cluster.current.reset(outer)
                    line.depth -= 1
        finally:
            if line and line.due and not line.depth:
                self._call_back(line)

    @abstractmethod
    def _join_callers_transaction(self) -> None: ...

    @property
    def _line(self) -> _Line:
        if not hasattr(self._local, "line"):
            self._local.line = self._first if self.is_closed else _Line(self._first.connection.cursor())
        return self._local.line

    def _wait_for_writer(self) -> None:
        def is_free() -> bool:
            return self._writer in (None, threading.current_thread()) or not self._writer.is_alive()

        if not self._monitor.wait_for(is_free, min(self.timeout, threading.TIMEOUT_MAX)):
            raise ConflictError(
                f"Another thread has kept a transaction open for {self.timeout:g} s.\n"
                "End it sooner, or connect with a longer timeout."
            )

    def _call_back(self, line: _Line) -> None:
        """All are called, in order, whatever one of them raises. The first exception is raised at the end."""
        with self._monitor:
            if line.is_calling_back:
                return
            line.is_calling_back = True
        errors = []
        try:
            while line.due:
                try:
                    line.due.popleft()()
                except Exception as error:
                    errors.append(error)
        finally:
            line.is_calling_back = False
        if errors:
            errors[0].add_note("This was raised by a callback. The write that it was told of is committed.")
            raise errors[0]


def taking_turns[T](cls: type[T]) -> type[T]:
    """Make each public method of a class that has a `_session` one turn, inherited methods included."""

    def in_turn(method: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(method)
        def call(self: Any, /, *arguments: Any, **keywords: Any) -> Any:
            with self._session.turn():
                return method(self, *arguments, **keywords)

        return call

    for name, method in inspect.getmembers(cls, inspect.isfunction):
        if not name.startswith("_") and name != "close":
            setattr(cls, name, in_turn(method))
    return cls
