"""Chooses a format and a destination, and writes relations to them."""

import os
from contextlib import AbstractContextManager, ExitStack, suppress
from pathlib import Path
from typing import Any, Self

import duckdb
import pyarrow as pa

from rsdb.db.session import Session
from rsdb.errors import Error, listed
from rsdb.io import destination, output_formats

FORMATS: dict[str, type[output_formats.Format]] = {
    "table": output_formats.Table,
    "csv": output_formats.Csv,
    "json": output_formats.Json,
    "jsonl": output_formats.JsonLines,
    "parquet": output_formats.Parquet,
}
_SUFFIXES = {"": "csv", ".csv": "csv", ".json": "json", ".jsonl": "jsonl", ".ndjson": "jsonl"}
_SUFFIXES |= {".parquet": "parquet", ".txt": "table"}


def write(
    session: Session, relation: duckdb.DuckDBPyRelation, format: str | None = None, output: Path | None = None
) -> None:
    """Write the rows to a file, by default in its suffix's format, or as a table to standard output."""
    with Writer(session, format, output) as writer:
        writer.write(relation)


def opened(session: Session, output: str | os.PathLike[str] | None) -> AbstractContextManager[destination.Destination]:
    """A destination for text that is no table."""
    return destination.opened(_checked(session, output))


class Writer:
    """Successive relations under one header. A file appears when the block ends without an error."""

    def __init__(self, session: Session, format: str | None = None, output: Path | None = None) -> None:
        self._session = session
        self._path = _checked(session, output)
        self._kind = FORMATS[_choose(format, self._path)]
        self._last: duckdb.DuckDBPyRelation | None = None

    def __enter__(self) -> Self:
        self._stack = ExitStack()
        self._format = self._kind(self._session, self._stack.enter_context(destination.opened(self._path)))
        return self

    @property
    def closed(self) -> bool:
        """Whether the reader of the pipe has gone, so that more rows would be in vain."""
        return self._format.destination.closed

    def write(self, relation: duckdb.DuckDBPyRelation) -> None:
        if self.closed:
            return
        self._last = relation
        try:
            with self._session.translating_errors():
                self._format.write(relation)
        except (pa.ArrowException, OSError) as error:
            if getattr(error, "errno", None):
                raise
            raise Error(str(error)) from error  # A query that fails midway does so inside Arrow's reader.

    def __exit__(self, *failure: Any) -> None:
        if failure[0] is None:
            with self._stack:
                self._format.finish(self._last)
        else:
            with suppress(OSError, pa.ArrowException):
                self._format.abandon()
            self._stack.__exit__(*failure)


def _checked(session: Session, output: str | os.PathLike[str] | None) -> Path | None:
    path = None if output is None or str(output) == "-" else Path(output).expanduser()
    if path and path.exists():
        databases = [row[0] for row in session.rows("output/database_files")]
        if any(os.path.exists(database) and path.samefile(database) for database in databases):
            raise Error(f'The output "{output}" is the database itself. Name another file.')
    return path


def _choose(format: str | None, path: Path | None) -> str:
    if format is None and path is not None and path.suffix.lower() not in _SUFFIXES:
        raise Error(
            f'There is no output format for "{path.suffix}" files. '
            f"Use one of {listed(filter(None, _SUFFIXES))}, or give --format."
        )
    format = format or ("table" if path is None else _SUFFIXES[path.suffix.lower()])
    if format not in FORMATS:
        raise Error(f'There is no output format "{format}". The formats are {listed(FORMATS)}.')
    if format == "parquet" and path is None:
        raise Error("Parquet is written to files only. Name one with --output.")
    return format
