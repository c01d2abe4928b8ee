"""Turning what DuckDB and Python raise into what rsdb raises."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import duckdb

from rsdb.errors import ConflictError, Error, OutOfMemoryError

_CONFLICT = re.compile(r"TransactionContext Error: .*(conflict|another transaction)", re.IGNORECASE)
_INTERRUPT = re.compile(r"(?m)(^|: )KeyboardInterrupt\b")  # Ctrl-C struck while DuckDB was calling Python.


def translated(error: BaseException) -> BaseException:
    """Return the exception to raise in place of this one, which may be the same."""
    if isinstance(error, RuntimeError) and str(error) == "Query interrupted":
        return KeyboardInterrupt()
    if isinstance(error, Error) or not isinstance(error, duckdb.Error | MemoryError):
        return error
    message = str(error).partition("\n\nLINE ")[0].strip()
    result: Error
    if _INTERRUPT.search(message):
        return KeyboardInterrupt()
    if isinstance(error, MemoryError | duckdb.OutOfMemoryException):
        detail = message.partition("\n")[0]
        result = OutOfMemoryError(
            f"There is not enough memory for this call, so it has changed nothing. {detail}\n"
            "Free some memory, give fewer rows at a time, or use a window or fewer attributes."
        )
    elif _CONFLICT.match(message):
        result = ConflictError(
            f"Another connection is changing the same data. {message}\n"
            "Run the transaction again once the other has ended."
        )
    else:
        result = Error(message)
    result.__cause__ = error
    return result


@contextmanager
def translating_errors() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if (result := translated(error)) is error:
            raise
        raise result from result.__cause__
