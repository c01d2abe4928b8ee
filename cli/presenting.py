"""The commands that describe a model to people."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from rsdb.model.presenting import RULE_LIMIT

from .base import command, tell
from .location import Location
from .options import ModelName, Output, OutputFile, flag

Format = Literal["table", "csv", "json", "jsonl", "parquet", "text", "sql"]


@command("Decide")
def rules(
    database: Location,
    model: ModelName,
    cls: Annotated[str | None, typer.Option("--class", "--cls", metavar="CLASS", help="Only this class.")] = None,
    kind: Annotated[Literal["certain", "possible"] | None, typer.Option(help="Only rules of this kind.")] = None,
    min_support: Annotated[int, typer.Option(metavar="N", min=1, help="Only rules that hold for N objects.")] = 1,
    limit: Annotated[
        int, typer.Option(metavar="N", min=0, help="Grow at most N rules of each kind; 0 for no limit.")
    ] = RULE_LIMIT,
    format: Annotated[
        Format | None, flag("Output", "FORMAT", "table, csv, json, jsonl, parquet; text; or sql for one CASE.")
    ] = None,
    output: OutputFile = None,
) -> None:
    """Short certain and possible rules, as a table, as text or as a SQL CASE.

    Example: rsdb rules loans.duckdb loans --min-support 20 --format text
    """
    if format is None and output and output.suffix.lower() == ".sql":
        format = "sql"
    with database.reading(model) as db:
        find = db.model(model).rules
        if format == "text" or format == "sql":
            text = find(cls, kind, format=format, min_support=min_support, limit=limit or None)
            Output(output=output).write_text(db, text)
        else:
            with Output(format, output).writer(db) as writer:
                writer.write(find(cls, kind, min_support=min_support, limit=limit or None))


@command("Decide")
def report(
    database: Location,
    model: ModelName,
    page: Annotated[
        Path | None, typer.Argument(metavar="FILE", help="The page to write, or - for standard output.")
    ] = None,
    output: Annotated[Path | None, flag("Output", "FILE", "The same as FILE.", "--output", "-o")] = None,
) -> None:
    """One self-contained HTML page: regions, probabilities, maps, error against deferral, reduct and flips.

    Example: rsdb report loans.duckdb loans loans.html
    """
    if not (file := page or output) or (page and output):
        raise typer.BadParameter("Name one file to write, such as report.html, or - for standard output.")
    with database.reading(model) as db:
        db.model(model).report(file)
    if str(file) != "-":
        tell(f'Wrote "{file}".')
