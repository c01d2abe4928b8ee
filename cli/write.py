"""The Write section: the commands that change a table, and with it its models."""

from typing import Annotated

import duckdb
import typer

import rsdb
from rsdb.db.sql_text import name
from rsdb.progress import progress
lazy from rsdb.triggers.statement_analysis import only_reads as is_read

from .base import command, tell_change
from .keys import read_keys, standard_input
from .location import Location, ModelLocation, roll_back, table_name
from .options import Output, ReadingFlags, RowsFile, drained, flag, items
from .shapes import changes_model
from .streaming import stream_rows


@command("Write")
@changes_model
def insert(model: rsdb.Model, file: RowsFile, reading: ReadingFlags) -> rsdb.Change:
    """Add rows to a model's table: all of them, or none.

    Example: rsdb insert loans.duckdb loans today.csv
    """
    with progress("Inserting"):
        return model.insert(file, **reading.keywords)


@command("Write")
@changes_model
def upsert(model: rsdb.Model, file: RowsFile, reading: ReadingFlags) -> rsdb.Change:
    """Update the rows whose keys exist, in the columns that the file has, and add the others.

    Example: rsdb upsert loans.duckdb loans outcomes.csv
    """
    with progress("Upserting"):
        return model.upsert(file, **reading.keywords)


@command("Write")
@changes_model
def update(model: rsdb.Model, file: RowsFile, reading: ReadingFlags) -> rsdb.Change:
    """Update the rows whose keys exist, in the columns that the file has, and ignore the others.

    Example: rsdb update loans.duckdb loans outcomes.csv
    """
    with progress("Updating"):
        return model.update(file, **reading.keywords)


@command("Write")
def delete(
    location: ModelLocation,
    keys: Annotated[
        list[str] | None, typer.Argument(metavar="KEY", help="Keys, or - for those on standard input.")
    ] = None,
    where: Annotated[str | None, flag(None, "SQL", "Delete the rows that meet this condition.")] = None,
) -> None:
    """Delete rows from a model's table, by key or by a condition. Unknown keys are ignored.

    Example: rsdb delete loans.duckdb loans 7 8 9
    """
    if bool(keys) == bool(where):
        raise typer.BadParameter("Give either keys or --where.")
    drained(keys)
    with location.writing() as db:
        model = db.model(location.model)
        if where:
            definition = model.definition
            matches = db.sql(f"FROM {table_name(db, model)}").set_alias(definition.table).filter(where)
            tell_change(model.delete(matches.project(str(name(definition.key.name)))))
        else:
            tell_change(model.delete(read_keys(model, keys or [])))


@command("Write")
def move(
    location: ModelLocation,
    add: Annotated[list[str] | None, flag(None, "KEYS", "The objects that join the subset, or -.")] = None,
    remove: Annotated[list[str] | None, flag(None, "KEYS", "The objects that leave it, or -.")] = None,
) -> None:
    """Move objects into and out of the subset that a boolean decision stands for.

    Example: rsdb move loans.duckdb loans --add 1,2,3 --remove 4
    """
    joining, leaving = items(add) or [], items(remove) or []
    if not (add or remove) or ("-" in joining and "-" in leaving):
        raise typer.BadParameter("Give --add, --remove or both. Only one of them can be -.")
    drained(joining + leaving)
    with location.open_model(write=True) as model:
        tell_change(model.move(read_keys(model, joining), read_keys(model, leaving)))


@command("Write")
def sql(
    database: Location,
    query: Annotated[str, typer.Argument(metavar="SQL", help="Statements, or - for those on standard input.")],
    output: Output,
) -> None:
    """Run any SQL, and print the last statement's result. The models follow each write.

    Example: rsdb sql loans.duckdb "SELECT * FROM loans_summary"
    """
    query = standard_input() if query == "-" else query
    statements = duckdb.extract_statements(query)
    kinds = {statement.type.name for statement in statements}
    only_reads = all(map(is_read, statements))
    opened = database.reading if only_reads else database.creating if "CREATE" in kinds else database.writing
    with opened() as db:
        writer = output.writer()
        for model in () if only_reads else db.models():
            db.model(model).on_change(tell_change)
        with progress("Running SQL"):
            result = db.sql(query)
        if roll_back(db):
            raise rsdb.Error("The SQL left a transaction open, so that was rolled back.\nEnd it with COMMIT.")
        if result is not None:
            with writer:
                writer.write(result)


@command("Write")
def stream(
    location: ModelLocation,
    reading: ReadingFlags,
    output: Output,
    file: Annotated[str, typer.Argument(metavar="FILE", help="CSV or JSON Lines. - is standard input.")] = "-",
    batch_size: Annotated[int, typer.Option(metavar="N", min=1, help="Commit after this many rows.")] = 20_000,
    wait: Annotated[float, typer.Option(metavar="SECONDS", min=0, help="Or once a row has waited so long.")] = 0.25,
) -> None:
    """Insert rows as they come, and print each one's regions as of its arrival. Ctrl-C ends it.

    Example: tail -n +1 -f today.csv | rsdb stream loans.duckdb loans --format jsonl
    """
    stream_rows(location, file, reading, output, batch_size, wait)
