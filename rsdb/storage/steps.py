"""The named steps of `sql/steps` as text, and what DuckDB raises as what rsdb raises."""

import builtins
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from string import Template
from types import FunctionType
from typing import Any, TypeVar

import duckdb

from rsdb.errors import ConflictError, Error
from rsdb.resources import ROOT
from rsdb.storage.quoting import Sql, literal

T = TypeVar("T")

_WRITING = ("ALTER", "CREATE", "DELETE", "DROP", "INSERT", "MERGE", "TRUNCATE", "UPDATE")
_CONFLICT = re.compile(r"TransactionContext Error: .*(conflict|another transaction)", re.IGNORECASE)
_in_empty_scope = FunctionType((lambda _rsdb_call: _rsdb_call()).__code__, {"__builtins__": builtins})


@cache
def _template(step: str) -> Template:
    text = (ROOT / "sql" / "steps" / f"{step}.sql").read_text(encoding="utf-8")
    return Template(re.sub(r"(?m)^\s*--.*\n", "", text).strip())


def render(step: str, /, **parts: object) -> Sql:
    """A step's SQL, with each `$part` filled in: as it is if `Sql`, else as a literal."""
    return Sql(_template(step).substitute({key: literal(part) for key, part in parts.items()}))


def writes(step: str) -> bool:
    return _template(step).template.startswith(_WRITING)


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
