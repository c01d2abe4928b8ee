"""The arguments and flags that commands share: how rows are read, and where tables go."""

import io
import shutil
import sys
import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import duckdb
import typer

import rsdb
from rsdb.db.sql_text import joined, name

if TYPE_CHECKING:
    from rsdb.io.write import TableWriter

ModelName = Annotated[str, typer.Argument(metavar="MODEL", help="The model's name.")]
AnyModel = Annotated[str | None, typer.Argument(metavar="MODEL", help="A model's name. By default, every model.")]


def drained(given: Any) -> Any:
    """Given `-`, take all of standard input now: the command that feeds it may need the same database first."""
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
    """A flag, under that heading of the help."""
    return typer.Option(*names, metavar=metavar, help=help, rich_help_panel=panel)


def items(lists: list[str] | None) -> list[str] | None:
    """The items of a comma-separated flag, which may also be repeated. A backslash protects a comma."""
    if not lists:
        return None
    parts = ",".join(lists).replace("\\,", "\0").split(",")
    return [part.replace("\0", ",").strip() for part in parts if part.strip()]


_FILE = "Reading the file"


@dataclass(frozen=True)
class Reading:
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
        """For any call that takes rows."""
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

    def write(self, db: rsdb.Database, table: duckdb.DuckDBPyRelation) -> None:
        with self.writer(db) as writer:
            writer.write(table)

    def write_columns(self, db: rsdb.Database, /, **columns: list[Any]) -> None:
        """Write lists of Python values, one list to a column."""
        unnested = joined(f"unnest(?) AS {name(column)}" for column in columns)
        self.write(db, db._session.connection.sql(f"SELECT {unnested}", params=list(columns.values())))

    def write_text(self, db: rsdb.Database, text: object) -> None:
        """Write lines that are no table."""
        from rsdb.io import output_formats
        from rsdb.io.destination import checked, opened

        with opened(checked(self.output, [db._session.path or ""])) as destination:
            destination.write(output_formats.harmless(f"{text}\n", destination))

    def writer(self, db: rsdb.Database) -> TableWriter:
        """Open it before a write to the database, so that a bad destination is refused first."""
        from rsdb.io.write import TableWriter

        return TableWriter(self.format, self.output, [Path(db._session.path or "")])
