"""Handles Ctrl-C, which should stop a long query at once, but never between steps that belong together."""

import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from weakref import WeakSet

import duckdb

import rsdb

STATUS, MESSAGE = 130, "Interrupted. A write that had not committed was rolled back."
_REQUESTS, _PAUSE_SECONDS = 12, 0.25

databases: WeakSet[rsdb.Database] = WeakSet()
"""Ctrl-C stops the queries of these."""


def stop_queries_on_interrupt() -> None:
    """Python cannot handle a signal while DuckDB is in one long task, so a thread interrupts the query."""
    signals = socket.socketpair()
    signals[1].setblocking(False)
    signal.set_wakeup_fd(signals[1].fileno())

    def interrupt() -> None:
        signals[0].recv(1)
        for _ in range(_REQUESTS):
            time.sleep(_PAUSE_SECONDS)
            while signal.getsignal(signal.SIGINT) is not signal.default_int_handler:  # It is deferred.
                time.sleep(_PAUSE_SECONDS)
            for db in list(databases):
                db.interrupt()
        # DuckDB sometimes never stops. Exiting is safe, because its files survive a crash.
        print("\x1b[?25h\n" * sys.stderr.isatty() + MESSAGE, file=sys.stderr, flush=True)  # Gives the cursor back.
        os._exit(STATUS)

    threading.Thread(target=interrupt, daemon=True).start()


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
    """Return whether Ctrl-C caused the error. DuckDB wraps it in errors of its own."""
    while error is not None and not isinstance(error, KeyboardInterrupt | duckdb.InterruptException):
        error = error.__cause__ or error.__context__
    return error is not None
