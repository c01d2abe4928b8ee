"""The arguments and flags that commands share: how rows are read, and where tables go."""

import io
import shutil
import sys
from dataclasses import asdict, dataclass, field
from pathlib import Path
from string.templatelib import Template
from typing import Annotated, Any, Literal
lazy import tempfile

import duckdb
import typer

from rsdb.db.sql_text import joined, render
lazy from rsdb.io import destination
lazy from rsdb.io.output_formats import harmless
lazy from rsdb.io.write import TableWriter

ClassFilter = Annotated[str | None, typer.Option("--class", "--cls", metavar="CLASS", help="Only this class.")]


def drained(given: Any) -> Any:
    """Read all of standard input now if `-` is given. The command that feeds it may need the database first."""
    if given == "-" or (isinstance(given, list) and "-" in given):
        copy = tempfile.TemporaryFile()  # noqa: SIM115
        shutil.copyfileobj(sys.stdin.buffer, copy)
        copy.seek(0)
        sys.stdin = io.TextIOWrapper(copy)
    return given


RowsFile = Annotated[
    str, typer.Argument(metavar="FILE", callback=drained, help="A file of rows, or - for standard input.")
]


def flag(panel: str | None, metavar: str | None, help: str, *names: str) -> Any:
    """Return a flag that the help lists under the heading `panel`."""
    return typer.Option(*names, metavar=metavar, help=help, rich_help_panel=panel)


def items(lists: list[str] | None) -> list[str] | None:
    """Return the items of a comma-separated flag, which may also be repeated. A backslash protects a comma."""
    if not lists:
        return None
    parts = ",".join(lists).replace("\\,", "\0").split(",")
    return [part.replace("\0", ",").strip() for part in parts if part.strip()]


_FILE = "Reading the file"


@dataclass(frozen=True)
class ReadingFlags:
    """The fields of `rsdb.io.ReadOptions`. `--format` is the output's, so the input's is `--input-format`."""

    input_format: Annotated[
        Literal["csv", "json", "jsonl", "parquet", "xlsx", "arff", "keel"] | None,
        flag(_FILE, "FORMAT", "csv, json, jsonl, parquet, xlsx, arff or keel. By default, what the file holds."),
    ] = None
    header: Annotated[bool | None, flag(_FILE, None, "Whether a line names the columns.", "--header/--no-header")] = (
        None
    )
    names: Annotated[list[str] | None, flag(_FILE, "A,B", "The columns' names, in place of the file's.")] = None
    missing: Annotated[
        list[str] | None, flag(_FILE, "A,B", "The texts that mean missing. An empty cell always does.")
    ] = None
    text: Annotated[list[str] | None, flag(_FILE, "A,B", "Columns that a new table keeps as text.")] = None
    encoding: Annotated[str | None, flag(_FILE, "NAME", "Such as cp1252, gbk or utf-16. By default, UTF-8.")] = None
    delimiter: Annotated[str | None, flag(_FILE, "CHAR", "One character, tab, or space for runs of spaces.")] = None
    decimal: Annotated[str | None, flag(_FILE, "CHAR", "The decimal mark: a point or a comma.")] = None
    date_format: Annotated[str | None, flag(_FILE, "PATTERN", "For dates such as 31/12/2025: %d/%m/%Y.")] = None
    skip: Annotated[int | None, flag(_FILE, "N", "The number of lines above the table.")] = None
    skip_footer: Annotated[int | None, flag(_FILE, "N", "The number of lines below the table.")] = None
    sheet: Annotated[str | None, flag(_FILE, "NAME", "A workbook's sheet, by name or by number from 1.")] = None
    allow_similar: Annotated[
        bool, flag(_FILE, None, 'Take "Yes" for a new value, though the table has "yes".', "--allow-similar")
    ] = False

    @property
    def keywords(self) -> dict[str, Any]:
        """The flags as keywords for any call that takes rows."""
        given = asdict(self) | {name: items(getattr(self, name)) for name in ("names", "missing", "text")}
        given["format"] = given.pop("input_format")
        return given


OutputFile = Annotated[
    Path | None, flag("Output", "FILE", "Write to this file, in place of standard output.", "--output", "-o")
]


@dataclass(frozen=True)
class Output:
    """Where a command's table goes."""

    format: Annotated[
        Literal["table", "csv", "json", "jsonl", "parquet"] | None,
        flag("Output", "FORMAT", "table, csv, json, jsonl or parquet. By default a table, or as the file's suffix."),
    ] = None
    output: OutputFile = None
    path: Path | None = field(default=None, compare=False)
    """The database, which must not be overwritten. The field of this name in `Location` supplies it."""

    def writer(self) -> TableWriter:
        """Return a writer. Make it before changing the database, so that a bad destination is refused first."""
        return TableWriter(self.format, self.output, self._databases)

    def write(self, table: duckdb.DuckDBPyRelation, is_small: bool = False) -> None:
        with self.writer() as writer:
            writer.write(table, is_small)

    def write_text(self, text: object) -> None:
        """Write lines that are not a table."""
        with destination.opened(destination.checked(self.output, self._databases)) as opened:
            opened.write(harmless(f"{text}\n", opened))

    @property
    def _databases(self) -> list[Path]:
        return [self.path.expanduser()] if self.path else []


def values(**columns: list[Any]) -> duckdb.DuckDBPyRelation:
    """Return a table of Python values, with one list for each column."""
    unnested = joined(t"unnest(?) AS {column:name}" for column in columns)
    return constant_table(t"SELECT {unnested}", *columns.values())


def constant_table(query: Template, *parameters: object) -> duckdb.DuckDBPyRelation:
    """Return the result of a query that reads no table."""
    table = duckdb.sql(render(query), params=parameters or None)
    assert table is not None
    return table
