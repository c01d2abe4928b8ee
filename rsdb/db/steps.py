"""The named steps of `sql/steps` as text, and what DuckDB raises as what rsdb raises."""

import builtins
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from types import FunctionType
from typing import Any, TypeVar

import duckdb

from rsdb.errors import ConflictError, Error

T = TypeVar("T")

_CONFLICT = re.compile(r"TransactionContext Error: .*(conflict|another transaction)", re.IGNORECASE)
_in_empty_scope = FunctionType((lambda _rsdb_call: _rsdb_call()).__code__, {"__builtins__": builtins})


def unseen[T](method: Callable[..., T], *arguments: Any) -> T:
    """Call DuckDB from a scope with no variables, since it takes an unknown table for one of its caller's."""
    return _in_empty_scope(partial(method, *arguments))


@contextmanager
def translating_errors() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        if str(error) == "Query interrupted":
            raise KeyboardInterrupt from None
        raise
    except duckdb.Error as error:
        message = str(error).partition("\n\nLINE ")[0].strip()
        if re.search(r"(?m)(^|: )KeyboardInterrupt\b", message):  # It struck while DuckDB was calling Python.
            raise KeyboardInterrupt from None
        if _CONFLICT.match(message):
            advice = "Run the transaction again once the other has ended."
            raise ConflictError(f"Another connection is changing the same data. {message}\n{advice}") from error
        raise Error(message) from error
