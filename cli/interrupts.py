"""Ctrl-C: it stops a query at once, and never splits what must be done whole."""

import signal
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from weakref import WeakSet

import duckdb

import rsdb

_PATIENCE_SECONDS = 0.25

databases: WeakSet[rsdb.Database] = WeakSet()


def stop_queries_on_interrupt() -> None:
    """Python cannot handle a signal while DuckDB is in one long task, so a thread tells the open `databases`."""
    signals = socket.socketpair()
    signals[1].setblocking(False)
    signal.set_wakeup_fd(signals[1].fileno())

    def watch() -> None:
        signals[0].recv(1)
        while True:  # Until the command has ended, since DuckDB can miss a single request.
            time.sleep(_PATIENCE_SECONDS)
            for db in list(databases) if signal.getsignal(signal.SIGINT) is signal.default_int_handler else ():
                with suppress(duckdb.Error):  # It is closed.
                    db._session.connection.interrupt()

    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def deferred() -> Iterator[None]:
    """Hold a first Ctrl-C back until the block ends. A second one ends the block."""
    interrupted = False

    def defer(*_: object) -> None:
        nonlocal interrupted
        if interrupted:
            raise KeyboardInterrupt
        interrupted = True

    previous = signal.signal(signal.SIGINT, defer)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
    if interrupted:
        raise KeyboardInterrupt


def is_cause_of(error: BaseException | None) -> bool:
    """DuckDB wraps Ctrl-C in errors of its own."""
    while error is not None and not isinstance(error, KeyboardInterrupt | duckdb.InterruptException):
        error = error.__cause__ or error.__context__
    return error is not None
