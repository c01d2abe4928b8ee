"""Chooses a format and a destination, and writes relations to them."""

from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Self

import duckdb
lazy import pyarrow as pa

from rsdb.db.failures import translating_errors
from rsdb.errors import Error, listed
from rsdb.io import destination, output_formats

FORMATS: dict[str, type[output_formats.OutputFormat]] = {
    "table": output_formats.AlignedTable,
    "csv": output_formats.Csv,
    "json": output_formats.Json,
    "jsonl": output_formats.JsonLines,
    "parquet": output_formats.Parquet,
}
_SUFFIXES = {"": "csv", ".csv": "csv", ".json": "json", ".jsonl": "jsonl", ".ndjson": "jsonl"}
_SUFFIXES |= {".parquet": "parquet", ".txt": "table"}


class TableWriter:
    """Writes successive relations under one header. A file appears when the block ends without an error.

    Without `output` the rows go to standard output. The format follows the file's suffix, unless it is given.
    """

    def __init__(self, format: str | None = None, output: Path | None = None, databases: Iterable[Path] = ()) -> None:
        self._path = destination.checked(output, databases)
        self._kind = FORMATS[_choose(format, self._path)]
        self._last: duckdb.DuckDBPyRelation | None = None

    def __enter__(self) -> Self:
        self._stack = ExitStack()
        self._format = self._kind(self._stack.enter_context(destination.opened(self._path)))
        return self

    @property
    def closed(self) -> bool:
        """Whether the reader of the pipe has gone, so that more rows would be in vain."""
        return self._format.destination.closed

    def write(self, relation: duckdb.DuckDBPyRelation, is_small: bool = False) -> None:
        """Write more rows. Those of a relation that `is_small` are fetched at once, which starts sooner."""
        if self.closed:
            return
        self._last = relation
        try:
            with translating_errors():
                self._format.write(relation, is_small)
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
