"""Opening a database file, which another process may hold, or which may be no database."""

import os
import re
import time

import duckdb

from rsdb.db.forks import refuse_inherited
from rsdb.errors import ConflictError, Error

_POLL_SECONDS = 0.05
_FIND_PATH = "SELECT path FROM duckdb_databases() WHERE database_name = current_database()"
_LOCKED = re.compile(r"Could not set lock on file|File is already open in")
_HOLDER = re.compile(r"(?:held|open) in\s+(.*?\(PID \d+\))", re.DOTALL)


def open_file(database: str | os.PathLike[str], read_only: bool, timeout: float) -> duckdb.DuckDBPyConnection:
    """Connect, and wait for another process's lock if need be.

    Never read the file here: closing any handle on it would release this process's lock.
    """
    path, deadline = os.fspath(database), time.monotonic() + timeout
    refuse_inherited(os.path.expanduser(path))
    while True:
        try:
            connection = duckdb.connect(path, read_only=read_only)
            break
        except duckdb.Error as error:
            if not _LOCKED.search(str(error)):
                raise _unopened(path, error) from error
            if time.monotonic() >= deadline:
                raise _locked(path, error, timeout) from error
        time.sleep(_POLL_SECONDS)
    is_in_memory = connection.execute(_FIND_PATH).fetchall() == [(None,)]
    if is_in_memory and path and not path.startswith(":"):  # DuckDB's way of showing a CSV or Parquet file.
        connection.close()
        raise _no_database(path)
    return connection


def _locked(path: str, error: duckdb.Error, timeout: float) -> Error:
    holder = found[1] if (found := _HOLDER.search(str(error))) else "another process"
    return ConflictError(
        f'Database "{path}" is locked by {holder}, and was not released within {timeout:g} s.\n'
        "Let that process close it, or wait longer with timeout= (--timeout)."
    )


def _unopened(path: str, error: duckdb.Error) -> Error:
    message = str(error)
    is_data_file = "in-memory database in read-only mode" in message and os.path.isfile(path)
    if "not a valid DuckDB database" in message or is_data_file or os.path.isdir(path):
        return _no_database(path)
    if "database does not exist" in message:
        return Error(f'Database "{path}" does not exist. Check the path, or connect for writing to create it.')
    if "different configuration" in message:
        return Error(
            f'Database "{path}" is open in this process already, with other settings or another read_only.\n'
            "Close it first, or give that connection or engine to rsdb.connect."
        )
    return Error(f'"{path}" cannot be opened as a DuckDB database. {message}')


def _no_database(path: str) -> Error:
    return Error(
        f'"{path}" is not a DuckDB database.\n'
        "Name a database, new or existing. A file of rows goes into it with `load`."
    )
